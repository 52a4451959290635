//! The TPC chain: ALICE's own links, the physics on simulated events, and the twins.

use std::collections::{BTreeSet, HashMap};

use helixa_core::hits::{TpcHit, TpcHits};
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::Table;
use helixa_systems::tpc::links::Neighbours;

use crate::common::{Found, OUTPUTS, Rig, Shell, assert_within, backends, cpu, gpu, pieces, read_csv, reference_data};

fn run(slot: &mut Slot, events: &[TpcHits]) -> Found {
    slot.run(&pieces(events)).unwrap();
    Found::in_slot(slot)
}

/// The clusters of a particle from (0, 0, `z0`), without scattering or smearing.
fn clusters_of(rig: &Rig, pt: f64, phi: f64, cot: f64, z0: f64) -> TpcHits {
    let (tpc, curvature) = (rig.detector.description.tpc.as_ref().unwrap(), rig.detector.bending() / pt);
    let mut hits = Vec::new();
    for (row, pads) in (0..).zip(tpc.rows()) {
        for sector in 0..tpc.sectors_per_side {
            let angle = phi - tpc.sector_angle(sector);
            let sin = angle.sin() - curvature * pads.x;
            let (y, arc) =
                ((sin.asin().cos() - angle.cos()) / curvature, (angle.sin().asin() - sin.asin()) / curvature);
            if angle.cos() > 0.0 && y.abs() < pads.half_width {
                let z = z0 + cot * arc;
                hits.push(TpcHit {
                    sector: (sector + if z < 0.0 { tpc.sectors_per_side } else { 0 }) as u16,
                    row,
                    y: y as f32,
                    z: z as f32,
                });
            }
        }
    }
    hits.into_iter().collect()
}

#[test]
fn both_window_modes_give_the_links_of_alice() {
    let Some(data) = reference_data("tpc-golden") else { return };
    let shell = Shell::new();
    let in_mm = |text: &str| 10.0 * text.parse::<f64>().unwrap();
    let line = |row: HashMap<String, String>| {
        format!("{},0,{},{},{}\n", row["cluster_id"], row["row"], in_mm(&row["y"]), in_mm(&row["z"]))
    };
    shell.write(
        "hits.csv",
        &("hit_id,sector,row,y,z\n".to_owned()
            + &read_csv(&data.join("clusters.csv.gz")).into_iter().map(line).collect::<String>()),
    );
    let sorted = read_csv(&data.join("hits.csv.gz"));
    assert_eq!(sorted.len(), 7253);
    for (mode, dzdr, over_the_cap) in [("dzdr", 2.5, 144), ("vertex", 0.0, 69)] {
        for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
            shell.ok(&format!("reconstruct hits.csv --detector alice-tpc --chain tpc-links --set tpc.dzdr={dzdr} --backend {backend} --format csv -o out"));
            let found = read_csv(&shell.path("out/links.csv"));
            let golden = read_csv(&data.join(format!("links-{mode}.csv.gz")));
            // The reference marks the links that rounding may decide.
            let firm = golden.iter().filter(|row| row["fragile"] != "1").count();
            assert!(100 * firm >= 99 * sorted.len(), "only {firm} links are compared");
            for (hit, expected) in sorted.iter().zip(golden) {
                let links = &found[hit["cluster_id"].parse::<usize>().unwrap()];
                let cleaned = |side: &str| {
                    if expected[&format!("clean_{side}")] == "-1" {
                        "-1"
                    } else {
                        &expected[&format!("{side}_cluster")]
                    }
                };
                let wanted = [
                    &expected["up_cluster"],
                    &expected["down_cluster"],
                    cleaned("up"),
                    cleaned("down"),
                    &expected["start"],
                ];
                let is_same =
                    ["up", "down", "clean_up", "clean_down", "start"].map(|name| links[name].as_str()) == wanted;
                assert!(is_same || expected["fragile"] == "1", "{mode} on the {backend}: {links:?} for {expected:?}");
            }
            let info: serde_json::Value = serde_json::from_str(&shell.read("out/run.json")).unwrap();
            assert_eq!(info["counts"]["clusters_over_max_candidates"], over_the_cap);
        }
    }
}

#[test]
fn the_chain_meets_its_physics_targets() {
    let shell = Shell::new();
    for (scenario, events, efficiency) in [("pp", 400, 99.0), ("pbpb-central", 1, 97.0)] {
        shell.ok(&format!(
            "run --detector alice-tpc --scenario {scenario} --events {events} --seed 11 --backend cpu --no-report -o out"
        ));
        let figures = shell.json("evaluate out/sim out/reco --json --no-report");
        assert_within(
            &figures,
            &[
                ("efficiency", efficiency, 100.0),
                ("clone", 0.0, 3.0),
                ("clone_all_tracks", 0.0, 3.0),
                ("fake", 0.0, 1.0),
            ],
        );
        assert_within(&figures, &["qopt_pull", "d0_pull", "z0_pull"].map(|name| (name, 0.8, 1.25)));
        assert_within(
            &figures,
            &[("pt_bias", -0.2, 0.2), ("vertex_efficiency_all", 85.0, 100.0), ("vertex_fake", 0.0, 2.0)],
        );
    }
}

#[test]
fn the_twins_agree_and_batches_change_no_bit() {
    let mut rig = Rig::on("alice-tpc", "tpc", &["ions.dn_deta=100"]);
    let mut events: Vec<TpcHits> = rig.simulate("pbpb-central", 0..3).into_iter().map(|event| event.tpc_hits).collect();
    // Repeated clusters make ties, and nearly empty events must leave no trace.
    events[0] = (0..events[0].rows()).chain((0..events[0].rows()).step_by(50)).map(|row| events[0].row(row)).collect();
    events.splice(1..1, [TpcHits::from_iter([]), TpcHits::from_iter([events[0].row(0)])]);
    let mut twin = rig.slot(&cpu(), &[]);
    let expected = run(&mut twin, &events);
    assert!(expected.tracks.rows() > 1000);
    assert!(expected.vertices.offsets().as_slice() == [0, 1, 1, 1, 2, 3]);
    for placement in backends() {
        let mut slot = rig.slot(&placement, &[&OUTPUTS[..], &["row_grids", "clusters", "neighbours"]].concat());
        let (whole, mut joined) = (run(&mut slot, &events), Found::default());
        for table in ["row_grids", "clusters"] {
            let bytes = |slot: &Slot| {
                slot.table(table)
                    .unwrap()
                    .named_columns()
                    .iter()
                    .map(|(_, column)| column.bytes().to_vec())
                    .collect::<Vec<_>>()
            };
            assert!(bytes(&slot) == bytes(&twin), "{table}");
        }
        let ups = |slot: &Slot| slot.get::<Neighbours>().unwrap().up.clone();
        assert!(ups(&slot).iter().zip(ups(&twin)).filter(|(a, b)| *a != b).count() * 10_000 <= ups(&twin).len());
        events.chunks(2).for_each(|batch| joined.append(&run(&mut slot, batch)));
        assert!(joined == whole, "{}", whole.agreement(&expected));
        assert!(whole.agreement(&expected) >= 0.999, "{}", whole.agreement(&expected));
        assert_eq!(whole.vertices.offsets(), expected.vertices.offsets());
        assert!(whole.vertices.z.iter().zip(&expected.vertices.z).all(|(a, b)| (a - b).abs() < 0.02));
    }
}

#[test]
fn one_track_stays_one_across_sectors_the_electrode_and_a_hole() {
    for field in ["field.uniform=0.5", "field.uniform=-0.5"] {
        let rig = Rig::on("alice-tpc", "tpc", &[field, "kalman.energy_loss=0"]);
        // Through several sectors, along a gap, through the electrode, across the seam, and straight.
        let cases = [
            (0.25, 0.3, 0.5, 0.0),
            (-2.0, 0.29, -0.3, 0.0),
            (1.0, 2.0, -0.06, 90.0),
            (0.6, 0.2, 0.0, 0.0),
            (1e4, 0.1, 0.9, -50.0),
        ];
        let mut events = cases.map(|(pt, phi, cot, z0)| clusters_of(&rig, pt, phi, cot, z0)).to_vec();
        events.push(
            (0..events[2].rows()).map(|row| events[2].row(row)).filter(|hit| !(70..90).contains(&hit.row)).collect(),
        );
        assert!(events[..4].iter().filter(|event| BTreeSet::from_iter(&event.sector).len() > 1).count() >= 3);
        for placement in backends() {
            let tracks = run(&mut rig.slot(&placement, &OUTPUTS), &events).tracks;
            assert_eq!(tracks.offsets().as_slice(), [0, 1, 2, 3, 4, 5, 6], "{field}");
            for (row, (pt, _, _, z0)) in cases.into_iter().chain([cases[2]]).enumerate() {
                let (track, clusters) = (tracks.row(row), events[row].rows() as u32);
                assert!(
                    (f64::from(track.charge as f32 / track.pt) - 1.0 / pt).abs() < 0.01,
                    "{field}: {track:?} of {clusters}"
                );
                assert!((f64::from(track.z0) - z0).abs() < 0.5, "{field}: {track:?} of {clusters}");
                assert!(track.d0.abs() < 2.0, "{field}: {track:?} of {clusters}");
                assert!(track.n_hits + 2 >= clusters, "{field}: {track:?} of {clusters}");
            }
        }
    }
}

#[test]
fn later_legs_of_loopers_are_left_out_unless_asked_for() {
    let gun = ["gun.count=10", "gun.pt_min=0.13", "gun.pt_max=0.16", "gun.eta_min=0.1", "gun.eta_max=0.2"];
    let tracks = |placement: &Placement, setting: &str| {
        let mut rig = Rig::on("alice-tpc", "tpc", &[&gun[..], &[setting]].concat());
        let events: Vec<_> = rig.simulate("muons", 0..3).into_iter().map(|event| event.tpc_hits).collect();
        run(&mut rig.slot(placement, &OUTPUTS), &events).tracks.rows()
    };
    let all = tracks(&cpu(), "tpc_loopers.max_radius=0");
    for placement in backends() {
        let first = tracks(&placement, "tpc_loopers.max_radius=1600");
        assert!(first >= 30, "{first} of {all}");
        assert!(all - first >= 4 * (all - 30) / 5, "{first} of {all}");
    }
}

#[test]
fn a_cluster_far_outside_its_sector_is_refused() {
    let shell = Shell::new();
    let line = "reconstruct hits.csv --detector alice-tpc -o out";
    let with = |cluster: &str| shell.write("hits.csv", &format!("sector,row,y,z\n0,0,0,5\n{cluster}\n"));
    with("0,0,152,-2");
    shell.ok(line);
    for (cluster, cause) in [
        ("0,0,400,5", "`y`"),
        ("0,0,0,-500", "`z`"),
        ("36,0,0,5", "sector 36"),
        ("0,152,0,5", "row 152"),
        ("0,0,nan,5", "`y`"),
    ] {
        with(cluster);
        shell.refused(line, &["hits.csv:3", cause]);
    }
    shell.refused("reconstruct hits.csv --detector cms-pixel --chain tpc -o out", &["TPC", "cms-pixel"]);
    for chain in ["ca", "triplet", "seeds-acts"] {
        shell.refused(&format!("reconstruct hits.csv --detector alice-tpc --chain {chain} -o out"), &["TPC"]);
    }
}

#[test]
fn residuals_leave_out_their_own_cluster_and_have_the_right_errors() {
    let shell = Shell::new();
    shell.ok("simulate --detector alice-tpc --scenario muons --set gun.count=40 --events 2 --format csv -o events");
    let residuals = |output: &str| {
        let printed = shell.ok(&format!("reconstruct events --keep residuals --backend cpu --format csv -o {output}"));
        assert!(printed.contains("row 151"), "{printed}");
        read_csv(&shell.path(&format!("{output}/residuals.csv")))
    };
    let number = |row: &HashMap<String, String>, column: &str| row[column].parse::<f64>().unwrap();
    let before = residuals("before");
    assert!(before.len() > 3000, "{}", before.len());
    for axis in ["u", "v"] {
        let squares: f64 =
            before.iter().map(|row| number(row, axis).powi(2) / number(row, &format!("var_{axis}"))).sum();
        let pull = (squares / before.len() as f64).sqrt();
        assert!((0.93..1.07).contains(&pull), "the pull along {axis} is {pull}");
    }

    // A cluster that moves must leave the track where it was, even at the track's end, where it has most weight.
    let chosen = &before[0];
    let is_chosen = |row: &HashMap<String, String>| ["event", "hit_id"].iter().all(|&key| row[key] == chosen[key]);
    let line = |row: HashMap<String, String>| {
        let y = number(&row, "y") + if is_chosen(&row) { 0.25 } else { 0.0 };
        format!("{},{},{},{},{y},{}\n", row["event"], row["hit_id"], row["sector"], row["row"], row["z"])
    };
    let moved: String = read_csv(&shell.path("events/hits.csv")).into_iter().map(line).collect();
    shell.write("events/hits.csv", &format!("event,hit_id,sector,row,y,z\n{moved}"));
    let after = residuals("after");
    let shift = number(after.iter().find(|row| is_chosen(row)).unwrap(), "u") - number(chosen, "u");
    assert!((shift - 0.25).abs() < 0.005, "the residual has moved by {shift} mm");
}
