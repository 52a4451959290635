//! Tracks through planes, and straight ones through barrels.

use helixa_core::hits::{Hit, Hits};
use helixa_core::results::PlaneStates;
use helixa_core::table::Table;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::Value;

use crate::common::{Found, Rig, Shell, assert_within, backends, cpu, gpu, hit, read_csv};
use crate::faults::events::Event;
use crate::faults::subject::planar_subjects;

/// The figures of a run that must give no warning.
fn figures_of(shell: &Shell, options: &str) -> Value {
    let ran = shell.run_with(&[], &format!("run {options} --backend cpu --no-report --force -o out"));
    assert!(ran.status == Some(0) && !ran.err.contains("warning"), "{options}: {}", ran.err);
    shell.json("evaluate out/sim out/reco --no-report --json")
}

const RIGHT_PULLS: [(&str, f64, f64); 2] = [("tx_pull", 0.9, 1.15), ("ty_pull", 0.9, 1.15)];
const RIGHT_MOMENTA: [(&str, f64, f64); 4] = [
    ("p_bias", -0.5, 0.5),
    ("qop_pull", 0.9, 1.15),
    ("charge_right", 99.0, 100.0),
    ("efficiency_primary", 98.5, 100.0),
];

#[test]
fn each_preset_finds_its_particles_with_the_right_errors() {
    let shell = Shell::new();
    let telescope = figures_of(&shell, "--detector telescope --events 400");
    assert_within(&telescope, &[&RIGHT_PULLS[..], &[("efficiency", 99.5, 100.0), ("fake", 0.0, 0.5)]].concat());
    let spectrometer = figures_of(&shell, "--detector spectrometer --events 100");
    assert_within(
        &spectrometer,
        &[&RIGHT_PULLS[..], &RIGHT_MOMENTA, &[("fake", 0.0, 3.0), ("vertex_efficiency", 95.0, 100.0)]].concat(),
    );
    let velo = figures_of(&shell, "--detector lhcb-velo --scenario pp --set collisions.pileup=6 --events 15");
    assert_within(
        &velo,
        &[
            ("efficiency_primary", 99.4, 100.0),
            ("fake", 0.0, 2.0),
            ("vertex_efficiency", 90.0, 100.0),
            ("vertex_z_pull", 0.7, 1.3),
        ],
    );
}

#[test]
fn a_map_in_three_dimensions_gives_the_momenta_too() {
    let shell = Shell::new();
    let mut map = "x,y,z,bx,by,bz\n".to_owned();
    for (x, y, step) in (0..9 * 41).map(|node| (1500 * (node % 3 - 1), 1500 * (node / 3 % 3 - 1), node / 9)) {
        let along = (-(f64::from(step - 20) / 7.0).powi(2)).exp();
        map += &format!("{x},{y},{},{},{},0\n", 100 * step, 0.3 * along, -1.2 * along * (1.0 + f64::from(x) / 6000.0));
    }
    shell.write("map.csv", &map);
    let gun = "--set collisions.signal=gun --set gun={count=3,p_min=5,p_max=50,eta_min=3,eta_max=5}";
    assert_within(
        &figures_of(
            &shell,
            &format!("--detector spectrometer --set field.map=map.csv --scenario muons {gun} --events 300"),
        ),
        &[&RIGHT_PULLS[..], &RIGHT_MOMENTA].concat(),
    );
}

#[test]
fn stereo_strips_behind_a_magnet_are_joined_to_the_right_tracks() {
    let shell = Shell::new();
    for gap in [0, 10] {
        let strips = format!("readout='strips',pitch_v=600,sigma_v=173,stereo=0.1,stereo_gap={gap}");
        let settings =
            String::from_iter(strips.split(',').map(|setting| format!(" --set sensors.downstream.{setting}")));
        let figures = figures_of(&shell, &format!("--detector spectrometer --events 30{settings}"));
        assert_within(
            &figures,
            &[("efficiency_primary", 96.0, 100.0), ("charge_right", 98.0, 100.0), ("qop_pull", 0.85, 1.25)],
        );
    }
}

#[test]
fn a_magnet_in_the_wrong_place_is_noticed() {
    let shell = Shell::new();
    shell.ok("simulate --detector spectrometer --events 10 --backend cpu -o sim");
    let ran = shell.run_with(&[], "reconstruct sim --set field.dipole.z=[10,30] --backend cpu -o out");
    assert!(ran.err.contains("has measured the momenta of only") && !ran.err.contains("beam.z"), "{}", ran.err);
}

#[test]
fn a_barrel_without_a_field_has_straight_tracks_and_their_vertices() {
    let figures = figures_of(
        &Shell::new(),
        "--set field.uniform=0 --chain auto --scenario pp --set collisions.pileup=5 --events 10",
    );
    assert_within(
        &figures,
        &[("efficiency_primary", 98.0, 100.0), ("fake", 0.0, 4.0), ("vertex_efficiency", 85.0, 100.0)],
    );
}

#[test]
fn any_line_through_a_telescope_is_fitted_exactly() {
    let (rig, random) = (Rig::on("telescope", "beam-tracks", &[]), &mut Pcg64::seed_from_u64(2));
    let lines =
        Vec::from_iter((0..50).map(|_| [4.0, 3.0, 1e-3, 1e-3].map(|reach: f32| random.random_range(-reach..reach))));
    let on_layer = |[x, y, tx, ty]: [f32; 4], layer: u16| {
        let z = 50.0 * f32::from(layer);
        Hit { sigma_u: 0.0033, sigma_v: 0.0033, ..hit(layer, [x + tx * z, y + ty * z, z]) }
    };
    let events = Vec::from_iter(lines.iter().map(|&line| Hits::from_iter((0..7).map(|layer| on_layer(line, layer)))));
    for placement in backends() {
        let slot = &mut rig.slot(&placement, &["tracks", "plane_states"]);
        slot.run(&crate::common::pieces(&events)).unwrap();
        let states = slot.get::<PlaneStates>().unwrap();
        assert_eq!(states.rows(), lines.len());
        for (state, [x, y, tx, ty]) in (0..lines.len()).map(|row| (states.row(row), lines[row])) {
            assert!((state.x - x).abs().max((state.y - y).abs()) < 1e-5 && state.z == 0.0, "{state:?}");
            assert!((state.tx - tx).abs().max((state.ty - ty).abs()) < 1e-7, "{state:?}");
        }
    }
}

#[test]
fn tracks_run_from_their_collision_whichever_way_they_fly() {
    let mut rig = Rig::on("lhcb-velo", "planes", &["collisions.pileup=0", "physics.noise=0"]);
    let events = rig.hits("pp", 0..5);
    let Found { tracks, track_hits, .. } = rig.reconstruct(&cpu(), &events);
    let mut backwards = 0;
    for (event, hits) in events.iter().enumerate() {
        let mut listed = &track_hits.hit[track_hits.event(event)];
        for track in tracks.event(event).map(|row| tracks.row(row)) {
            let own = listed.split_off(..track.n_hits as usize).unwrap();
            assert!(own.is_sorted_by_key(|&row| hits.z[row as usize] * track.eta.signum()), "{track:?}");
            backwards += usize::from(track.eta < 0.0);
        }
    }
    assert!(5 * backwards > tracks.rows(), "{backwards} of {}", tracks.rows());
}

#[test]
fn a_device_under_test_gets_its_own_efficiency_and_resolution() {
    let shell = Shell::new();
    shell.ok("simulate --detector telescope --events 600 --set physics.hit_efficiency=0.9 --backend cpu -o sim");
    shell.ok(
        "reconstruct sim --set planes.exclude=['DUT'] --keep residuals,crossings --format csv --backend cpu -o out",
    );
    let of_dut = |table: &str| {
        Vec::from_iter(read_csv(&shell.path(&format!("out/{table}.csv"))).into_iter().filter(|row| row["layer"] == "3"))
    };
    let (crossings, residuals) = (of_dut("crossings"), of_dut("residuals"));
    let efficiency = crossings.iter().filter(|row| row["hit_id"] != "-1").count() as f64 / crossings.len() as f64;
    assert!(crossings.len() > 1000 && (0.87..0.93).contains(&efficiency), "{efficiency} of {}", crossings.len());
    let [residual, of_track] =
        ["u", "var_track_u"].map(|column| residuals.iter().map(move |row| row[column].parse::<f64>().unwrap()));
    let resolution =
        (residual.zip(of_track).map(|(u, variance)| u * u - variance).sum::<f64>() / residuals.len() as f64).sqrt();
    assert!((0.011..0.013).contains(&resolution), "{resolution} mm");
    assert!(read_csv(&shell.path("out/tracks.csv")).iter().all(|track| track["n_hits"] != "7"));
}

#[test]
fn run_keeps_residuals_and_crossings_on_a_gpu_as_on_the_cpu() {
    let Some(_) = gpu() else { return };
    let shell = Shell::new();
    for (job, table) in
        [("--scenario muons --events 2", "residuals"), ("--detector telescope --events 100", "crossings")]
    {
        let [on_cpu, on_gpu] = ["cpu", "gpu"].map(|backend| {
            let options = format!("--keep {table},matches --format csv --no-report --force -o out");
            shell.ok(&format!("run {job} --backend {backend} {options}"));
            read_csv(&shell.path(&format!("out/reco/{table}.csv"))).len()
        });
        assert!(on_cpu > 100 && on_cpu.abs_diff(on_gpu) <= on_cpu / 100, "{job}: {on_cpu} and {on_gpu} rows");
    }
}

#[test]
fn unbiased_residuals_of_helices_have_the_stated_width() {
    let shell = Shell::new();
    for (detector, chain) in [("cms-pixel", "ca"), ("trackml", "triplet")] {
        let options = format!("--detector {detector} --chain {chain} --scenario muons --events 10 --keep residuals");
        shell.ok(&format!("run {options} --format csv --backend cpu --no-report --force -o out"));
        let residuals = read_csv(&shell.path("out/reco/residuals.csv"));
        let pull = |row: &std::collections::HashMap<String, String>| {
            row["u"].parse::<f64>().unwrap().powi(2) / row["var_u"].parse::<f64>().unwrap()
        };
        let within = residuals.iter().filter(|row| pull(row) < 1.0).count() as f64 / residuals.len() as f64;
        assert!(residuals.len() > 1000 && (0.63..0.73).contains(&within), "{chain}: {within} of {}", residuals.len());
    }
}

#[test]
fn an_event_past_the_work_limit_is_marked_and_spares_the_others() {
    let subject = planar_subjects()[3].with(&["planes.max_tests=1"]);
    let calm = &subject.busy[0];
    let crowded = (0..60).fold(calm.clone(), |so_far: Event, _| so_far.and(calm));
    for placement in backends() {
        let [before, marked, after] =
            subject.reconstruct(&placement, &[calm.clone(), crowded.clone(), calm.clone()]).try_into().unwrap();
        assert!(
            marked.is_stopped && marked.found.is_empty() && marked.notes.contains_key("crowded_planes"),
            "{marked:?}"
        );
        assert!(before == after && before.found.len() > 20, "{before:?}, {after:?}");
    }
}

#[test]
fn a_chain_that_does_not_suit_the_detector_is_refused() {
    let shell = Shell::new();
    for (options, cause) in [
        ("--detector telescope --chain ca", "parallel beam"),
        ("--detector spectrometer --chain triplet", "--chain auto"),
        ("--detector telescope --chain planes", "beam-tracks"),
        ("--chain planes", "has a field"),
        ("--set field.uniform=0", "--chain auto"),
        ("--detector telescope --set planes.exclude=['T9']", "T9"),
        ("--detector telescope --set planes.min_hits=8", "planes.min_hits"),
    ] {
        shell.refused(&format!("run {options} --events 1 --backend cpu -o out"), &[cause]);
    }
}

#[test]
fn explain_and_tune_work_in_planes() {
    let shell = Shell::new();
    shell.ok("simulate --detector spectrometer --events 12 --backend cpu -o sim");
    assert!(shell.ok("explain sim --set planes.min_hits=7 --backend cpu").contains("planes.min_hits"));
    shell.ok(
        "tune sim --set planes.min_hits=8 --vary planes.min_hits=4,8 --max-fake 5 --trials 2 --backend cpu -o tuned",
    );
    assert!(shell.ok("config --detector spectrometer --chain tuned/tuned.toml").contains("min_hits = 4"));
}
