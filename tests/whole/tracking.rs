//! Constructed tracks with known answers.

use std::f64::consts::{FRAC_PI_2, PI};

use helixa_core::hits::{Hit, Hits};
use helixa_core::table::{Column, Table};

use crate::common::{
    CHAINS, Rig, Shell, assert_within, backends, barrel_track, cpu, gaussian_physics, hit, invented_detector,
};

const BARREL: [u16; 4] = [0, 1, 2, 3];

#[test]
fn exact_tracks_are_found_and_fitted_on_the_axes_and_across_the_seam() {
    let azimuths = [0.0, -1e-8, 0.02, -0.02, FRAC_PI_2, -FRAC_PI_2, PI, -PI, PI - 0.02, 0.02 - PI, PI / 256.0];
    let cases: Vec<_> =
        azimuths.iter().flat_map(|&phi| [0.7, -0.7, 30.0, 1e4, f64::INFINITY].map(|pt| (phi, pt))).collect();
    for chain in CHAINS {
        let rig = Rig::new(chain, &[]);
        let events: Vec<Hits> = cases
            .iter()
            .map(|&(phi, pt)| barrel_track(&rig.detector, &BARREL, pt, phi, 0.75).into_iter().collect())
            .collect();
        for placement in backends() {
            let tracks = rig.reconstruct(&placement, &events).tracks;
            assert_eq!(tracks.n_hits, vec![4; cases.len()], "{chain}");
            for (row, &(phi, pt)) in cases.iter().enumerate() {
                let track = tracks.row(row);
                let errors = [
                    f64::from(track.charge as f32 / track.pt) - 1.0 / pt,
                    (f64::from(track.phi) - phi + PI).rem_euclid(2.0 * PI) - PI,
                    f64::from(track.eta) - 2f64.ln(),
                ];
                assert!(errors.iter().all(|error| error.abs() < 5e-5), "{phi} {pt}: {track:?}");
                assert!(track.d0.abs() < 1e-3, "{phi} {pt}: {track:?}");
                assert!(track.z0.abs() < 1e-3, "{phi} {pt}: {track:?}");
            }
        }
    }
}

#[test]
fn each_barrel_cluster_is_held_to_the_length_that_the_slope_implies() {
    // At cot = 1.5 a track crosses 22.8 eighths of a pixel. `ca` expects 6 more, within 12.5. A quadruplet
    // needs all four hits, and a length of 0 is unknown.
    let cases = [(16, false), (17, true), (41, true), (42, false), (0, true)];
    let rig = Rig::new("ca", &["walk.min_hits=4"]);
    for layer in 0..BARREL.len() {
        let events = cases.map(|(size, _)| {
            let mut hits = barrel_track(&rig.detector, &BARREL, 20.0, 0.3, 1.5).into_iter().collect::<Hits>();
            hits.size_v.fill(29);
            hits.size_v[layer] = size;
            hits
        });
        for placement in backends() {
            let tracks = rig.reconstruct(&placement, &events).tracks;
            let found: Vec<_> = tracks.offsets().ranges().map(|rows| !rows.is_empty()).collect();
            assert_eq!(found, cases.map(|(_, is_kept)| is_kept), "layer {layer}");
        }
    }
}

#[test]
fn the_hole_rule_keeps_only_the_triplets_that_point_at_the_gap() {
    // The track is at z = 160 cot at the radius of the hole, which spans 250 to 330.
    let cases: [(&[u16], f64, bool); 8] = [
        (&[0, 1, 2], 0.0, false),
        (&[0, 1, 2], 245.0, false),
        (&[0, 1, 2], 255.0, true),
        (&[0, 1, 2], -290.0, true),
        (&[0, 1, 2], 325.0, true),
        (&[0, 1, 2], -335.0, false),
        (&[1, 2, 3], 100.0, false),
        (&BARREL, 100.0, true),
    ];
    let (early, standard) = (Rig::new("ca-early", &[]), Rig::new("ca-patatrack", &[]));
    let events =
        cases.map(|(layers, z, _)| Hits::from_iter(barrel_track(&early.detector, layers, 20.0, 0.3, z / 160.0)));
    for placement in backends() {
        let counts = |rig: &Rig| {
            rig.reconstruct(&placement, &events).tracks.offsets().ranges().map(|rows| rows.len()).collect::<Vec<_>>()
        };
        assert_eq!(counts(&early), cases.map(|(.., is_kept)| usize::from(is_kept)));
        assert_eq!(counts(&standard), [1; 8]);
        assert_eq!(counts(&Rig::new("ca-patatrack", &["walk.min_hits=4"])), [0, 0, 0, 0, 0, 0, 0, 1]);
    }
}

#[test]
fn the_early_rules_allow_a_larger_kink_in_the_barrel() {
    // The middle hit may be 80 mm times theta / 0.9 off the chord: 0.18 mm, or 0.27 mm early on.
    let mut hits = barrel_track(&Rig::new("ca-early", &[]).detector, &[0, 1, 2], 0.55, 0.3, 0.0);
    hits[1].z += 0.2;
    let events = [Hits::from_iter(hits)];
    for placement in backends() {
        assert_eq!(Rig::new("ca-early", &["walk.hole_rule=false"]).reconstruct(&placement, &events).tracks.rows(), 1);
        assert_eq!(Rig::new("ca-patatrack", &[]).reconstruct(&placement, &events).tracks.rows(), 0);
    }
}

#[test]
fn degenerate_hits_give_no_number_that_is_not_finite() {
    for chain in CHAINS {
        let rig = Rig::new(chain, &[]);
        let track = barrel_track(&rig.detector, &BARREL, 2.0, 0.3, 0.5);
        let with_errors = |sigma: f32| track.iter().map(|hit| Hit { sigma_u: sigma, sigma_v: sigma, ..*hit }).collect();
        let events: [Hits; 5] = [
            with_errors(0.0),
            with_errors(f32::INFINITY),
            track.iter().chain(&track).copied().collect(),
            (0..10).map(|layer| hit(layer, [60.0, 0.0, 10.0])).collect(),
            (0..10).map(|layer| hit(layer, [0.0, 0.0, 0.0])).collect(),
        ];
        for placement in backends() {
            let mut slot = rig.slot(&placement, &crate::common::OUTPUTS);
            let found = crate::common::Found::by(&mut slot, &events);
            assert!(found.tracks.event(0).is_empty(), "{chain}");
            assert!(slot.notes().of(0).any(|(name, _)| name == "failed_fits"), "{chain}");
            assert_eq!(found.tracks.event(2).len(), 1, "{chain}");
            for (name, column) in found.tracks.named_columns().into_iter().chain(found.vertices.named_columns()) {
                assert!(
                    !matches!(column, Column::F32(values) if values.iter().any(|value| !value.is_finite())),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn a_rotated_event_has_the_same_tracks() {
    for chain in CHAINS {
        let mut rig = Rig::new(chain, &[]);
        let event = rig.hits("ttbar-pu50", 0..1).remove(0);
        let turned = |angle: f32| -> Hits {
            let turn = |hit: Hit| {
                let [x, y] = glam::Vec2::from_angle(angle).rotate(glam::Vec2::new(hit.x, hit.y)).to_array();
                // Past the detector's modules, so that the errors turn with the hit.
                Hit { x, y, module: hit.module + 1_000_000, ..hit }
            };
            (0..event.rows()).map(|row| turn(event.row(row))).collect()
        };
        let agreement = rig.reconstruct(&cpu(), &[turned(0.0)]).agreement(&rig.reconstruct(&cpu(), &[turned(2.5)]));
        assert!(agreement > 0.99, "{chain}: {agreement}");
    }
}

#[test]
fn a_shifted_beam_or_a_reversed_field_loses_nothing() {
    // So short a beam spot keeps every collision within Patatrack's 120 mm.
    let (shell, sample) = (Shell::new(), format!("--set beam.sigma_z=25 {}", gaussian_physics()));
    for chain in CHAINS {
        for change in ["field.uniform=-3.8112", "beam={x=1.5,y=-1,z=20}"] {
            shell.ok(&format!(
                "run --scenario muons --events 20 --backend cpu --chain {chain} --set {change} {sample} --no-report -o out"
            ));
            let bounds = [
                ("efficiency_4_layers", 98.5, 100.0),
                ("charge_right", 99.9, 100.0),
                ("pt_bias", -0.5, 0.5),
                ("d0_pull", 0.7, 1.3),
            ];
            assert_within(&shell.json("evaluate out/sim out/reco --json --no-report"), &bounds);
        }
    }
}

#[test]
fn ca_works_on_detectors_that_it_has_never_seen() {
    let shell = Shell::new();
    let many: Vec<f64> = (0..12).map(|layer| 30.0 + 20.0 * f64::from(layer)).collect();
    let layouts: [(f64, f64, &[f64], &[f64]); 4] = [
        (1.5, 300.0, &[24.0, 45.0, 70.0, 100.0, 135.0, 175.0], &[]),
        (-4.0, 240.0, &[38.0, 85.0, 140.0, 200.0, 270.0], &[290.0, 380.0, 500.0, 660.0, 850.0]),
        (2.0, 400.0, &many, &[]),
        (4.0, 900.0, &[40.0, 120.0, 250.0, 450.0, 700.0], &[]),
    ];
    for (field, half_length, radii, disks) in layouts {
        let detector = invented_detector(shell.0.path(), field, half_length, radii, disks);
        shell.ok(&format!(
            "run --detector {detector} --events 10 --backend cpu {} --no-report -o out",
            gaussian_physics()
        ));
        let figures = shell.json("evaluate out/sim out/reco --json --no-report");
        println!(
            "{field} T: {}",
            ["efficiency_4_layers", "fake", "duplicate"].map(|name| format!("{name} {}", figures[name])).join(", ")
        );
        assert_within(
            &figures,
            &[
                ("efficiency_4_layers", 97.0, 100.0),
                ("fake", 0.0, 5.0),
                ("duplicate", 0.0, 1.0),
                ("qopt_pull", 0.85, 1.15),
            ],
        );
    }
}

#[test]
fn ca_fits_both_hits_of_an_overlap_and_drops_a_wrong_last_hit() {
    let rig = Rig::new("ca", &[]);
    let track = barrel_track(&rig.detector, &BARREL, f64::INFINITY, 0.0, 0.5);
    let twins = [hit(0, [32.0, 0.0, 16.0]), hit(3, [157.0, 0.0, 78.5])];
    // It passes the link's cuts, but so stiff a track cannot kink that much.
    let wrong = Hit { y: 0.6, ..track[3] };
    let events: [Hits; 2] =
        [track.iter().chain(&twins).copied().collect(), track[..3].iter().copied().chain([wrong]).collect()];
    for placement in backends() {
        let found = rig.reconstruct(&placement, &events);
        assert_eq!(Vec::from_iter(found.hit_lists()), [(0, vec![0, 4, 1, 2, 5, 3]), (1, vec![0, 1, 2])]);
        assert_eq!(found.tracks.ndof, [7, 1]);
    }
}

#[test]
fn the_riemann_fit_agrees_with_the_broken_line() {
    let events = Rig::new("ca", &["gun.pt_min=0.6"]).hits("muons", 0..3);
    for placement in backends() {
        let [broken, riemann] = ["fit.method=broken_line", "fit.method=riemann"]
            .map(|method| Rig::new("ca", &[method]).reconstruct(&placement, &events));
        assert!(broken.track_hits == riemann.track_hits);
        assert!(broken.tracks.pt != riemann.tracks.pt);
        for (a, b) in (0..broken.tracks.rows()).map(|row| (broken.tracks.row(row), riemann.tracks.row(row))) {
            assert!((1.0 / a.pt - 1.0 / b.pt).abs() < 0.2 * a.var_qopt.sqrt(), "{a:?} {b:?}");
            assert!((a.d0 - b.d0).abs() < 0.2 * a.var_d0.sqrt(), "{a:?} {b:?}");
            assert!((a.var_qopt / b.var_qopt - 1.0).abs() < 0.1, "{a:?} {b:?}");
        }
    }
}

#[test]
fn a_far_lower_momentum_cut_costs_ca_no_hard_track() {
    let shell = Shell::new();
    shell.ok(&format!(
        "run --events 1 --backend cpu --set doublets.min_pt=0.05 {} --no-report -o out",
        gaussian_physics()
    ));
    assert_within(&shell.json("evaluate out/sim out/reco --json --no-report"), &[("efficiency_4_layers", 97.0, 100.0)]);
}
