//! Whole events against those of simulators that we did not write.

use std::collections::HashMap;

use helixa_core::table::Table;
use helixa_sim::truth::NOISE;
use helixa_systems::ca::doublets::Doublets;

use super::{PLACEMENT, assert_near, is_software, mean, only, particles, simulator};
use crate::common::{Found, Rig, backends, cpu, read_csv, reference_data};

fn number(row: &HashMap<String, String>, name: &str) -> f64 {
    row[name].trim().parse().unwrap()
}

fn share(values: &[u16], value: u16) -> f64 {
    mean(values.iter().map(|other| *other == value))
}

fn pile_up_50_looks_like_the_cms_open_data_event() {
    let Some(folder) = reference_data("cms-like-pu50/opendata-event") else { return };
    let theirs: Vec<_> = read_csv(&folder.join("hits.csv.gz")).iter().map(|row| number(row, "layer") as u16).collect();
    let (simulator, mut slot) =
        (simulator("cms-pixel", "ttbar-pu50", "").1, Rig::new("ca-patatrack", &[]).slot(&cpu(), &[]));
    let (mut layers, mut noise, mut counts) = (Vec::new(), Vec::new(), Vec::new());
    for event in (0..200).map(|number| simulator.event(number)) {
        let tracks = Found::by(&mut slot, std::slice::from_ref(&event.hits)).tracks.rows();
        counts.push([event.hits.rows(), slot.get::<Doublets>().unwrap().rows(), tracks]);
        layers.extend(&event.hits.layer);
        noise.extend(
            super::truth(&event)
                .filter(|row| row.particle_id == NOISE)
                .map(|row| event.hits.layer[row.hit_id as usize]),
        );
    }
    let all_noise = noise.len() as f64 / layers.len() as f64;
    println!("noise: {all_noise:.3}");
    for layer in 0..10 {
        let name = format!("layer {layer} with noise {:.3}", all_noise * share(&noise, layer) / share(&layers, layer));
        assert_near(&name, share(&layers, layer), share(&theirs, layer), 0.15);
    }
    let stated = &read_csv(&folder.join("peer_counts.csv"))[0];
    for (column, name) in ["hits", "doublets", "tracks"].into_iter().enumerate() {
        counts.sort_by_key(|counts| counts[column]);
        let [low, median, high] = [5, 100, 194].map(|rank| counts[rank][column] as f64);
        println!("{name}: {} against {low}, {median}, {high}", number(stated, name));
        assert!((low..=high).contains(&number(stated, name)), "{name}");
    }
}

fn pile_up_200_fills_the_volumes_as_trackml_does() {
    let Some(folder) = reference_data("trackml") else { return };
    let rows = ["000001005", "000021069"]
        .into_iter()
        .flat_map(|event| read_csv(&folder.join(format!("event{event}-hits.csv.gz"))));
    let theirs: Vec<_> = rows.map(|row| number(&row, "volume_id") as u16).collect();
    let (detector, simulator) = simulator("trackml", "ttbar-pu200", "");
    let volume_of = |layer: u16| {
        let layer = &detector.layers[usize::from(layer)];
        let barrel = [8, 13, 17]["PSL".find(&layer.name[..1]).unwrap()];
        if layer.is_barrel {
            barrel
        } else if layer.position > 0.0 {
            barrel + 1
        } else {
            barrel - 1
        }
    };
    let (mut volumes, mut noise) = (Vec::new(), Vec::new());
    for event in (0..10).map(|number| simulator.event(number)) {
        volumes.extend(event.hits.layer.iter().copied().map(volume_of));
        let rows = super::truth(&event).filter(|row| row.particle_id == NOISE);
        noise.extend(rows.map(|row| volume_of(event.hits.layer[row.hit_id as usize])));
    }
    let all_noise = noise.len() as f64 / volumes.len() as f64;
    println!("hits: {}, noise: {all_noise:.3}", volumes.len() / 10);
    for volume in [7, 8, 9, 12, 13, 14, 16, 17, 18] {
        let name =
            format!("volume {volume} with noise {:.3}", all_noise * share(&noise, volume) / share(&volumes, volume));
        assert_near(&name, share(&volumes, volume), share(&theirs, volume), 0.2);
    }
}

fn soft_collisions_have_the_spectrum_of_pythia() {
    let Some(path) = reference_data("hepmc/minbias.hepmc3.gz") else { return };
    let [ours, pythia] =
        [(String::new(), 2000), (format!("hepmc.signal={}", path.display()), 100)].map(|(source, events)| {
            let simulator = simulator("cms-pixel", "pp", &only(&format!("physics.min_pt=1e4 {source}"))).1;
            let pts = |number| {
                let event = simulator.event(number);
                particles(&event)
                    .filter(|particle| particle.origin == 0 && particle.eta.abs() < 2.5)
                    .map(|particle| particle.pt)
                    .collect::<Vec<_>>()
            };
            let pts: Vec<f32> = (0..events).flat_map(pts).collect();
            let above = |least: f32| mean(pts.iter().map(|pt| *pt > least));
            [pts.len() as f64 / (5 * events) as f64, mean(pts.iter().copied()), above(0.2), above(0.9), above(2.0)]
        });
    // The 100 collisions fix the density only to 9 %, and are at 14 TeV.
    let figures = [("dN/deta", 0.25), ("mean pT", 0.05), ("above 0.2", 0.05), ("above 0.9", 0.1), ("above 2", 0.25)];
    for (index, (name, tolerance)) in figures.into_iter().enumerate() {
        assert_near(name, ours[index], pythia[index], tolerance);
    }
}

/// A software driver would take many minutes over these samples. `backends` compares its hits with the CPU's instead.
#[test]
fn the_cpu_and_a_hardware_gpu_match_the_reference_data() {
    for placement in backends().filter(|placement| !is_software(placement)) {
        PLACEMENT.set(placement);
        pile_up_50_looks_like_the_cms_open_data_event();
        pile_up_200_fills_the_volumes_as_trackml_does();
        soft_collisions_have_the_spectrum_of_pythia();
    }
    PLACEMENT.take();
}
