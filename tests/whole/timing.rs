//! Hits with times, from the simulator to vertices in z and t.

use crate::collisions::figures;
use crate::common::{Shell, assert_within, gpu, read_csv};

const TIMED: &str = "--set sensors.barrel.sigma_t=0.03 --set sensors.disk.sigma_t=0.03";

#[test]
fn times_halve_the_fake_tracks_and_the_merged_vertices_at_pile_up_200() {
    let shell = Shell::new();
    let [plain, timed] =
        ["", TIMED].map(|times| figures(&shell, &format!("--scenario ttbar-pu200 --events 6 {times}")));
    let plain = |name: &str| plain[name].as_f64().unwrap();
    assert_within(
        &timed,
        &[
            ("fake", 0.0, 0.5 * plain("fake")),
            ("vertex_merged", 0.0, 0.5 * plain("vertex_merged")),
            ("vertex_efficiency_all", plain("vertex_efficiency_all"), 100.0),
            ("efficiency_4_layers", plain("efficiency_4_layers") - 0.5, 100.0),
            ("t0_pull", 0.85, 1.2),
            ("vertex_t_pull", 0.85, 1.2),
        ],
    );
}

#[test]
fn one_timing_layer_gives_tracks_and_vertices_their_times() {
    let shell = Shell::new();
    let detector = "--detector trackml --chain triplet --set sensors.long_strip.sigma_t=0.03";
    let found = figures(
        &shell,
        &format!("{detector} --scenario muons --set gun={{count=10,eta_min=-0.7,eta_max=0.7}} --events 200"),
    );
    assert_within(
        &found,
        &[("efficiency_4_layers", 99.0, 100.0), ("vertex_t_resolution_ps", 3.0, 15.0), ("vertex_t_pull", 0.8, 1.2)],
    );
}

#[test]
fn without_times_no_table_has_a_column_for_them() {
    let shell = Shell::new();
    for (times, has_times) in [("", false), (TIMED, true)] {
        figures(&shell, &format!("--scenario muons --events 1 {times}"));
        for (table, column) in [("sim/hits", "t"), ("reco/tracks", "t0"), ("reco/vertices", "t")] {
            assert_eq!(
                read_csv(&shell.path(&format!("out/{table}.csv")))[0].contains_key(column),
                has_times,
                "{table}"
            );
        }
    }
}

#[test]
fn a_run_prints_what_evaluate_finds_of_times_and_decays_on_both_backends() {
    let shell = Shell::new();
    for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
        let job =
            format!("run --events 3 --set collisions.pileup=5 {TIMED} --keep secondary_vertices --backend {backend}");
        let printed = shell.ok(&format!("{job} --force -o out"));
        assert!(["t0_pull", "vertex_x_pull", "k0s_efficiency"].iter().all(|name| printed.contains(name)), "{printed}");
        assert!(printed.contains(&shell.ok("evaluate out/sim out/reco")), "{printed}");
        assert!(shell.read("out/report.html").contains("Pull of t0"));
    }
}

#[test]
fn an_impossible_time_is_an_error_with_its_line() {
    let shell = Shell::new();
    for (time, error, column) in
        [("nan", "0.03", "`t`"), ("inf", "0.03", "`t`"), ("0.2", "0", "sigma_t"), ("0.2", "-1", "sigma_t")]
    {
        shell.write("hits.csv", &format!("x,y,z,t,sigma_t\n29,0,0,0.1,0.03\n68,0,0,{time},{error}\n"));
        shell.refused("reconstruct hits.csv --detector cms-pixel -o out", &["hits.csv:3", column]);
    }
}

#[test]
fn times_in_picoseconds_get_a_warning_unless_the_header_says_so() {
    let shell = Shell::new();
    shell.ok(&format!("simulate --scenario muons --events 5 {TIMED} --format csv -o sim"));
    let in_ps = |text: &str| 1000.0 * text.parse::<f64>().unwrap();
    let line = |row: &std::collections::HashMap<String, String>| {
        format!(
            "{},{},{},{},{},{}\n",
            row["event"],
            row["x"],
            row["y"],
            row["z"],
            in_ps(&row["t"]),
            in_ps(&row["sigma_t"])
        )
    };
    let rows = String::from_iter(read_csv(&shell.path("sim/hits.csv")).iter().map(line));
    for (names, is_warned) in [("t,sigma_t", true), ("t [ps],sigma_t [ps]", false)] {
        shell.write("hits.csv", &format!("event,x,y,z,{names}\n{rows}"));
        let ran = shell.run_with(&[], "reconstruct hits.csv --detector cms-pixel --backend cpu --force -o out");
        assert_eq!((ran.status, ran.err.contains("seem to be in ps")), (Some(0), is_warned), "{}", ran.err);
    }
}

#[test]
fn times_without_the_flight_and_variances_for_errors_get_a_warning() {
    let shell = Shell::new();
    let detector = "--detector trackml --set sensors.long_strip.sigma_t=0.03";
    shell.ok(&format!("simulate {detector} --scenario muons --events 30 --set gun={{count=10,eta_min=-0.5,eta_max=0.5}} --format csv -o sim"));
    let hits = read_csv(&shell.path("sim/hits.csv"));
    let cases = [
        (0.0, 1, "", ""),
        (0.5, 1, "", "before light"),
        (0.0, 2, "", "not a variance"),
        (0.0, 1, "--ignore-column t", ""),
    ];
    for (subtracted, power, option, words) in cases {
        let line = |row: &std::collections::HashMap<String, String>| {
            let [x, y, z, t, error] = ["x", "y", "z", "t", "sigma_t"].map(|name| row[name].parse::<f64>().unwrap());
            format!("{},{x},{y},{z},{},{}\n", row["event"], t - subtracted * x.hypot(y) / 300.0, error.powi(power))
        };
        shell.write("hits.csv", &format!("event,x,y,z,t,sigma_t\n{}", String::from_iter(hits.iter().map(line))));
        let ran =
            shell.run_with(&[], &format!("reconstruct hits.csv {detector} {option} --backend cpu --force -o out"));
        assert_eq!((ran.status, ran.err.contains("warning")), (Some(0), !words.is_empty()), "{}", ran.err);
        assert!(ran.err.contains(words), "{}", ran.err);
    }
    let ran = shell.run_with(&[], "reconstruct sim --set sensors.long_strip.sigma_t=0.1 --backend cpu --force -o out");
    assert!(ran.err.contains("--ignore-column sigma_t"), "{}", ran.err);
}
