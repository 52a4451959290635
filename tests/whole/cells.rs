//! From fired cells to hits, and on to tracks.

use std::collections::BTreeSet;
use std::sync::Arc;

use helixa::internal::Config;
use helixa_core::cells::{Cell, CellLinks, CellTime, CellTimes, Cells};
use helixa_core::detector::Detector;
use helixa_core::table::{Companion, Table};
use helixa_systems::cells::STAGES;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::common::{Rig, Shell, assert_within, backends, gpu, read_csv};
use crate::faults::subject::name_of;
use crate::faults::twins::faults_of_stages;

/// The module of the telescope's device under test, which has 400 by 192 pixels of 50 µm.
const DUT: u32 = 3;
const IN_TELESCOPE: &str = "--detector telescope --backend cpu --format csv --force -o out";

/// The telescope with a chain that starts from cells.
pub fn rig_of_cells(settings: &[&str]) -> Rig {
    let mut config = Config::new(None, settings).unwrap();
    let mut detector = Detector::new(config.detector("telescope").unwrap()).unwrap();
    detector.has_cells = true;
    let mut rig = Rig::new("vertices", &[]);
    rig.detector = Arc::new(detector);
    rig.chain = config.chain("beam-tracks", &rig.detector).unwrap();
    rig
}

/// Cells in a corner of two modules, in read-out order, at a density at which clusters take any shape.
fn random_cells(random: &mut Pcg64) -> (Cells, Vec<f32>) {
    let (mut cells, mut times, share) = (Vec::new(), Vec::new(), random.random_range(0.05..0.6));
    for (module, place) in [0, DUT].into_iter().flat_map(|module| (0..400).map(move |place| (module, place))) {
        if random.random_bool(share) {
            cells.push(Cell {
                module,
                channel_u: place % 20,
                channel_v: place / 20,
                charge: random.random_range(1.0..9.0),
            });
            times.push(f32::from(random.random_range(0..6u8)));
        }
    }
    let mut cells = Cells::from_iter(cells);
    *cells.companion_mut() = Companion::of(CellTimes::from_iter(times.iter().map(|&t| CellTime { t })));
    (cells, times)
}

/// Each cell's lowest row among those that it is connected to, by comparing all pairs until nothing changes.
fn roots_by_all_pairs(count: usize, touch: impl Fn(usize, usize) -> bool) -> Vec<u32> {
    let pairs = Vec::from_iter((0..count).flat_map(|a| (0..a).map(move |b| (a, b))).filter(|&(a, b)| touch(a, b)));
    let mut roots = Vec::from_iter(0..count as u32);
    while pairs.iter().any(|&(a, b)| roots[a] != roots[b]) {
        for &(a, b) in &pairs {
            [roots[a], roots[b]] = [roots[a].min(roots[b]); 2];
        }
    }
    roots
}

#[test]
fn clusters_are_the_connected_components_of_any_neighbourhood() {
    let random = &mut Pcg64::seed_from_u64(4);
    for (reach_u, reach_v, corners, window) in
        [(1, 1, true, 9.0), (1, 1, false, 9.0), (1, 2, true, 2.0), (3, 0, true, 1.0), (2, 2, false, 0.0)]
    {
        let settings =
            [format!("clusters={{reach_u={reach_u},reach_v={reach_v},corners={corners},time_window={window}}}")];
        let mut rig = rig_of_cells(&[&settings[0]]);
        rig.chain.plugins.truncate(1);
        for placement in backends() {
            let slot = &mut rig.slot(&placement, &["cell_links"]);
            for _ in 0..6 {
                let (cells, times) = random_cells(random);
                let touch = |a: usize, b: usize| {
                    let [du, dv] =
                        [&cells.channel_u, &cells.channel_v].map(|channels| channels[a].abs_diff(channels[b]));
                    let is_near = du <= reach_u && dv <= reach_v && (corners || du == 0 || dv == 0);
                    cells.module[a] == cells.module[b] && is_near && (times[a] - times[b]).abs() <= window
                };
                slot.run(&[&cells]).unwrap();
                assert_eq!(
                    slot.get::<CellLinks>().unwrap().root,
                    roots_by_all_pairs(cells.rows(), touch),
                    "{settings:?}"
                );
            }
        }
    }
}

#[test]
fn the_stages_agree_with_their_twins() {
    let Some(gpu) = gpu() else { return };
    let random = &mut Pcg64::seed_from_u64(5);
    let events = Vec::from_iter((0..5).map(|_| random_cells(random).0));
    let mask = "clusters.masked=[[3,4,4],[0,1,2],[0,2,2]]";
    let mut rig =
        rig_of_cells(&["sensors.hybrid.sigma_t=1", "clusters.time_window=2", "clusters.charge_offset=1", mask]);
    rig.chain.plugins.truncate(STAGES.len());
    let faults = faults_of_stages("cells", &rig, &STAGES, &crate::common::pieces(&events), &gpu);
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_module_with_every_pixel_lit_is_one_hit_at_its_centre() {
    let shell = Shell::new();
    let rows = String::from_iter((0..400 * 192).map(|place| format!("0,3,{},{}\n", place % 400, place / 400)));
    shell.write("cells.csv", &format!("event,layer,channel_u,channel_v\n{rows}"));
    for backend in backends().map(|placement| name_of(&placement)) {
        shell.ok(&format!("reconstruct cells.csv --keep hits {}", IN_TELESCOPE.replace("cpu", backend)));
        let [hit] = &read_csv(&shell.path("out/hits.csv"))[..] else { panic!("one hit is expected") };
        assert_eq!(hit["n_cells"], "76800");
        assert!(["x", "y"].iter().all(|&axis| hit[axis].parse::<f64>().unwrap().abs() < 0.002), "{hit:?}");
    }
}

#[test]
fn a_hit_is_at_the_weighted_mean_and_repeats_and_masked_cells_are_left_out() {
    let shell = Shell::new();
    shell.write(
        "cells.csv",
        "event,layer,channel_u,channel_v,charge\n0,3,201,96,3\n0,3,200,96,1\n0,3,201,96,2\n0,3,202,96,9\n",
    );
    shell.write("noisy.csv", "module_id,channel_u,channel_v\n3,202,96\n");
    let ran = shell.run_with(
        &[],
        &format!("reconstruct cells.csv --set clusters.masked=noisy.csv --keep hits,hit_cells {IN_TELESCOPE}"),
    );
    assert!(ran.status == Some(0) && ran.err.contains("repeated_cells: 1"), "{}", ran.err);
    let [hit] = &read_csv(&shell.path("out/hits.csv"))[..] else { panic!("one hit is expected") };
    for (column, expected) in [("x", 0.0625), ("y", 0.025), ("n_cells", 2.0), ("charge", 4.0)] {
        assert!((hit[column].parse::<f64>().unwrap() - expected).abs() < 1e-5, "{column} of {hit:?}");
    }
    let ids = Vec::from_iter(read_csv(&shell.path("out/hit_cells.csv")).into_iter().map(|cell| cell["hit_id"].clone()));
    assert_eq!(ids, ["0", "0", "0", "-1"]);
}

#[test]
fn cells_that_the_detector_cannot_have_are_refused_with_their_line() {
    let shell = Shell::new();
    let faults =
        [("0,3,400,0", "0 to 399"), ("0,3,0,192", "0 to 191"), ("0,7,0,0", "no layer 7"), ("0,3,-1,0", "channel_u")];
    for (row, cause) in faults {
        shell.write("cells.csv", &format!("event,layer,channel_u,channel_v\n0,3,399,191\n{row}\n"));
        shell.refused(&format!("reconstruct cells.csv {IN_TELESCOPE}"), &["cells.csv:3", cause]);
    }
    shell.write("cells.csv", "event,layer,channel_u,channel_v\n0,3,399,191\n");
    shell.refused(
        &format!("reconstruct cells.csv --set clusters.time_window=2 {IN_TELESCOPE}"),
        &["clusters.time_window", "`frame`"],
    );
}

#[test]
fn simulated_cells_give_the_tracks_that_hits_do() {
    let shell = Shell::new();
    let [of_hits, of_cells] = ["", "--cells"].map(|option| {
        shell.ok(&format!("simulate --events 8 --backend cpu {option} -o sim{option}"));
        shell.ok(&format!("reconstruct sim{option} --backend cpu -o reco{option}"));
        shell.json(&format!("evaluate sim{option} reco{option} --no-report --json"))
    });
    let least = of_hits["efficiency_4_layers"].as_f64().unwrap() - 0.3;
    assert_within(
        &of_cells,
        &[("efficiency_4_layers", least, 100.0), ("fake", 0.0, 2.0), ("d0_pull", 0.9, 1.15), ("z0_pull", 0.85, 1.15)],
    );
}

#[test]
fn both_backends_simulate_the_same_cells() {
    let (Some(_), shell) = (gpu(), Shell::new()) else { return };
    let [expected, found] = ["cpu", "gpu"].map(|backend| {
        shell.ok(&format!(
            "simulate --detector telescope --events 100 --cells --format csv --backend {backend} -o {backend}"
        ));
        let cells = read_csv(&shell.path(&format!("{backend}/cells.csv"))).into_iter();
        BTreeSet::from_iter(
            cells.map(|cell| ["event", "module_id", "channel_u", "channel_v"].map(|column| cell[column].clone())),
        )
    });
    let different = expected.symmetric_difference(&found).count();
    assert!(expected.len() > 3000 && 200 * different < expected.len(), "{different} of {}", expected.len());
}
