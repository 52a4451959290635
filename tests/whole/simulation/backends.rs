//! The simulator's kernels against their CPU twin, also on the events that are hardest for a GPU.

use std::collections::HashMap;

use glam::Vec3;
use helixa_core::ErrorKind;
use helixa_core::table::Table;
use helixa_sim::SimulatedEvent;

use super::{beam_of, hepmc, only, particles, simulator_on};
use crate::common::{Shell, cpu, gpu};

/// The least share of either backend's hits that the other must have too, within a tenth of their errors.
const LEAST_AGREEMENT: f64 = 0.995;
/// No cluster of the preset TPC has a smaller error.
const TPC_ERROR_MM: f32 = 0.6;

/// Each hit's event and readout element, its position, and the smaller of its errors.
fn hits_of(events: &SimulatedEvent) -> Vec<((usize, u32), Vec3, f32)> {
    let hit = |event, row| {
        if events.tpc_hits.rows() > 0 {
            let hit = events.tpc_hits.row(row);
            return (
                (event, u32::from(hit.sector) << 16 | u32::from(hit.row)),
                Vec3::new(0.0, hit.y, hit.z),
                TPC_ERROR_MM,
            );
        }
        let hit = events.hits.row(row);
        ((event, hit.module), Vec3::new(hit.x, hit.y, hit.z), hit.sigma_u.min(hit.sigma_v))
    };
    (0..events.ids.events()).flat_map(|event| events.ids.event(event).map(move |row| hit(event, row))).collect()
}

fn share_found_in(events: &SimulatedEvent, others: &SimulatedEvent) -> f64 {
    let mut by_element = HashMap::<_, Vec<Vec3>>::new();
    hits_of(others)
        .into_iter()
        .for_each(|(element, position, _)| by_element.entry(element).or_default().push(position));
    let hits = hits_of(events);
    let is_found = |(element, position, error): &&((usize, u32), Vec3, f32)| {
        by_element.get(element).is_some_and(|others| others.iter().any(|other| other.distance(*position) < 0.1 * error))
    };
    hits.iter().filter(is_found).count() as f64 / hits.len() as f64
}

/// Returns the GPU's events, unless there is none.
#[track_caller]
fn assert_agreement(detector: &str, scenario: &str, settings: &str, events: u64) -> Option<SimulatedEvent> {
    let [on_cpu, on_gpu] = [cpu(), gpu()?]
        .map(|backend| simulator_on(&backend, detector, scenario, settings).1.try_batch(0..events).unwrap());
    let shares = [share_found_in(&on_cpu, &on_gpu), share_found_in(&on_gpu, &on_cpu)];
    println!("{detector} {scenario}: {shares:?} of {} hits agree", on_cpu.ids.rows());
    assert!(shares.iter().all(|&share| share >= LEAST_AGREEMENT), "{detector} {settings}: {shares:?}");
    let rows = |events: &SimulatedEvent| [events.truth.rows(), events.particles.rows(), events.ancestors.rows()];
    for (here, there) in rows(&on_cpu).into_iter().zip(rows(&on_gpu)) {
        assert!(here.abs_diff(there) <= here / 200, "{detector} {settings}: {here} and {there} rows");
    }
    assert_eq!(on_cpu.collisions.vertex_id, on_gpu.collisions.vertex_id);
    assert!(on_cpu.collisions.z.iter().zip(&on_gpu.collisions.z).all(|(here, there)| (here - there).abs() < 1e-3));
    Some(on_gpu)
}

#[test]
fn both_backends_make_the_same_hits_in_silicon_and_in_gas() {
    assert_agreement("cms-pixel", "ttbar-pu50", "defects.shift=0.05 defects.dead_fraction=0.02", 3);
    assert_agreement("trackml", "ttbar-pu200", "collisions.pileup=30", 2);
    assert_agreement("alice-tpc", "pbpb-central", "ions.dn_deta=200", 2);
}

#[test]
fn both_backends_make_the_same_hits_from_every_generator() {
    let shell = Shell::new();
    shell.write("in.hepmc", &hepmc::file(6, "GEV MM", [1.0; 2]));
    let files = format!("hepmc.signal={0} hepmc.pileup={0}", shell.path("in.hepmc").display());
    let jets = "collisions.signal=jets jets.count=5 jets.b_fraction=0.5";
    for settings in [jets, "collisions.signal=displaced", "collisions.signal=gun", "collisions.signal=none", &files] {
        assert_agreement("cms-pixel", "ttbar-pu50", &format!("collisions.pileup=8 {settings}"), 4);
    }
}

#[test]
fn both_backends_read_a_field_map_alike() {
    let shell = Shell::new();
    let node =
        |(r, z): (i32, i32)| format!("{r},{z},{},{}\n", 1e-7 * f64::from(r * z), 3.0 - 1e-3 * f64::from(z.abs()));
    let nodes = [0, 20, 90, 300].into_iter().flat_map(|r| [-600, -100, 0, 250, 600].map(|z| (r, z)));
    shell.write("map.csv", &("r,z,br,bz\n".to_owned() + &nodes.map(node).collect::<String>()));
    assert_agreement("cms-pixel", "muons", &format!("gun.count=1000 field.map={}", shell.path("map.csv").display()), 1);
}

/// With a looser tolerance than rounding, this would not notice two columns that are swapped.
#[test]
fn every_column_is_the_same_but_for_rounding() {
    let settings = "gun.count=150 gun.pdg=310 physics.noise=0.3 physics.loopers=false gun.eta_min=-1 gun.eta_max=1";
    let Some(gpu) = gpu() else { return };
    let [cpu_event, gpu_event] =
        [cpu(), gpu].map(|backend| simulator_on(&backend, "cms-pixel", "muons", settings).1.event(0));
    let tables = |event: &SimulatedEvent| -> Vec<(String, Vec<f64>)> {
        let SimulatedEvent { hits, ids, extras, truth, times, particles, ancestors, collisions, .. } = event;
        let tables: [&dyn Table; 8] = [hits, ids, extras, truth, times, particles, ancestors, collisions];
        let columns = tables.into_iter().flat_map(|table| table.named_columns());
        let values = |column: helixa_core::table::Column| {
            (0..column.rows()).map(|row| format!("{:?}", column.display(row)).parse().unwrap()).collect()
        };
        columns.map(|(name, column)| (name.to_owned(), values(column))).collect()
    };
    for ((name, here), (_, there)) in tables(&cpu_event).into_iter().zip(tables(&gpu_event)) {
        assert!(!here.is_empty() && here.len() == there.len(), "{name}");
        let differing =
            here.iter().zip(&there).filter(|(here, there)| (*here - *there).abs() > 1e-3 + 1e-4 * here.abs());
        assert!(differing.count() <= here.len() / 200, "{name}");
    }
}

#[test]
fn a_gpu_gives_the_same_events_in_any_batches() {
    let Some(gpu) = gpu() else { return };
    let simulator = simulator_on(&gpu, "cms-pixel", "ttbar-pu50", "collisions.pileup=6").1;
    let first = u64::from(u32::MAX) - 1;
    let whole = simulator.try_batch(first..first + 4).unwrap();
    let mut joined = simulator.event(first);
    for part in [first + 1..first + 3, first + 3..first + 4].map(|numbers| simulator.try_batch(numbers).unwrap()) {
        joined.hits.append(&part.hits);
        joined.truth.append(&part.truth);
        joined.particles.append(&part.particles);
        joined.ancestors.append(&part.ancestors);
    }
    assert!(whole.hits == joined.hits && whole.truth == joined.truth);
    assert!(whole.particles == joined.particles && whole.ancestors == joined.ancestors);
    // The upper half of an event's number counts too.
    assert!(simulator.event(first + 2).hits != simulator.event(0).hits);
}

#[test]
fn a_looper_makes_its_50_turns() {
    // Its circle is 42 mm wide, and passes through the first layer in each turn.
    let gun = format!("{} gun.eta_min=0.01 gun.eta_max=0.01 beam.z=5", beam_of(20, 13, 0.024));
    for backend in crate::common::backends() {
        let event =
            simulator_on(&backend, "cms-pixel", "muons", &only(&format!("{gun} physics.loopers=true"))).1.event(0);
        assert_eq!(event.truth.leg.iter().max(), Some(&99));
        // Some pass between two staves.
        assert!(particles(&event).filter(|looper| looper.n_hits >= 90 && looper.n_layers == 1).count() >= 10);
        let turn_ns = std::f32::consts::TAU * 0.024f32.hypot(0.105_658) / 1.142_57e-3 / 299.792_46;
        let last_ns = event.times.time.iter().copied().fold(0.0, f32::max);
        assert!((49.5..50.0).contains(&(last_ns / turn_ns)), "{last_ns}");
    }
}

/// The most particles in a line from a collision to a listed particle.
fn generations(event: &SimulatedEvent) -> usize {
    let parents = [&event.particles.parent_id[..], &event.ancestors.parent_id].concat();
    let parent = |id: &u64| Some(parents[*id as usize - 1]).filter(|&parent| parent != 0);
    event.particles.particle_id.iter().map(|&id| std::iter::successors(Some(id), parent).count()).max().unwrap()
}

#[test]
fn a_shower_of_secondaries_is_followed_to_its_end() {
    let tube = |radius: u32| format!("{{name='T{radius}',r=[{radius},{radius}],z=[-500,500],material=1}}");
    let tubes = Vec::from_iter((1..25).map(tube)).join(",");
    let settings = format!("{} passive=[{tubes}] physics.loopers=false", beam_of(3, 2212, 3000.0));
    let Some(events) = assert_agreement("cms-pixel", "muons", &settings, 2) else { return };
    assert!(events.particles.rows() > 5000, "{}", events.particles.rows());
}

#[test]
fn a_chain_of_decays_may_have_more_generations_than_there_are_rounds() {
    // Each Z boson turns at once into a muon and the next Z boson.
    let mut lines = "P 1 0 23 1 0 0 92 91 2\n".to_owned();
    for parent in (1..80).step_by(2) {
        lines += &format!("P {} {parent} 13 1 {} 0 5 0.1 1\n", parent + 1, 0.1 * f64::from(parent));
        lines += &format!("P {} {parent} 23 1 0 0 92 91 2\n", parent + 2);
    }
    let shell = Shell::new();
    let start = "HepMC::Version 3.03.01\nHepMC::Asciiv3-START_EVENT_LISTING\nE 0 40 81\nU GEV MM\n";
    shell.write("in.hepmc", &format!("{start}{lines}HepMC::Asciiv3-END_EVENT_LISTING\n"));
    let settings = only(&format!("hepmc.signal={} beam.z=30 beam.sigma_z=0", shell.path("in.hepmc").display()));
    for backend in crate::common::backends() {
        let event = simulator_on(&backend, "cms-pixel", "muons", &settings).1.event(0);
        assert_eq!([event.particles.rows(), event.ancestors.rows(), generations(&event)], [40, 40, 41]);
        assert!(particles(&event).all(|muon| muon.n_layers >= 3));
    }
}

#[test]
fn empty_events_stay_empty_among_busy_ones() {
    for backend in crate::common::backends() {
        let simulator = simulator_on(&backend, "cms-pixel", "pp", "collisions.signal=none collisions.pileup=0.7").1;
        let events = simulator.try_batch(0..20).unwrap();
        let is_empty = |event: &usize| events.collisions.event(*event).is_empty();
        let (empty, busy): (Vec<_>, Vec<_>) = (0..20).partition(is_empty);
        assert!(empty.len() > 3 && busy.iter().any(|&event| events.hits.event(event).len() > 100));
        for event in empty {
            assert!(events.truth.event(event).is_empty() && events.particles.event(event).is_empty());
            let alone = simulator.event(event as u64);
            assert_eq!(
                [alone.hits.events(), alone.hits.rows(), alone.truth.rows(), alone.ancestors.rows()],
                [1, 0, 0, 0]
            );
        }
    }
}

#[test]
fn an_overfull_module_is_left_to_the_cpu() {
    let Some(gpu) = gpu() else { return };
    let gun = format!("{} gun.phi_min=0.1 gun.phi_max=0.1 beam.z=30", beam_of(17_000, 13, 10.0));
    let refused = simulator_on(&gpu, "cms-pixel", "muons", &only(&gun)).1.try_batch(0..1).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::TooDense);
    let settings = Vec::from_iter(only(&gun).split_whitespace().map(|setting| format!("--set {setting}"))).join(" ");
    let printed = Shell::new().ok(&format!("simulate --backend gpu --scenario muons --events 1 {settings} -o out"));
    assert!(printed.contains("68000 hits"), "{printed}");
}

/// The whole loop runs as one submission, so the tables of all its stages must also have different names.
#[test]
fn run_on_a_gpu_gives_the_figures_that_evaluate_finds_in_its_tables() {
    let Some(_) = gpu() else { return };
    let shell = Shell::new();
    let samples = [
        "--set collisions.pileup=5 --events 10",
        "--detector trackml --scenario muons --events 2",
        "--detector alice-tpc --scenario pp --events 3",
    ];
    for sample in samples {
        let in_loop = shell.json(&format!("run --backend gpu --no-report --json --force {sample} -o out"));
        assert!(shell.read("out/sim/run.json").contains("\"backend\": \"gpu\""));
        let stored = shell.json("evaluate out/sim out/reco --no-report --json");
        assert!(stored["tracks"].as_u64().unwrap() > 10);
        for (name, details) in stored["details"].as_object().unwrap() {
            for count in ["numerator", "denominator"] {
                assert_eq!(in_loop["details"][name][count], details[count], "{sample}: {name}");
            }
            let [here, there] = [&in_loop, &stored].map(|figures| figures[name].as_f64().unwrap_or(-1.0));
            assert!((here - there).abs() <= 1e-4 * there.abs().max(1.0), "{sample}: {name}: {here} and {there}");
        }
    }
}
