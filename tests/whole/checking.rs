//! The warnings of docs/checks.md: a wrong set-up gets one with its measured value and its cure, a clean one gets none.

mod beam;
mod hits;
mod idle;
mod layout;
mod runs;

use crate::common::Shell;

const MUONS: &str = "--scenario muons --events 10 --set gun.count=30 --backend cpu";

/// Runs a command that must succeed, and returns its warnings.
fn warnings(shell: &Shell, line: &str) -> Vec<String> {
    let ran = shell.run_with(&[], line);
    assert_eq!(ran.status, Some(0), "{line}: {}", ran.err);
    ran.err.lines().filter_map(|line| line.strip_prefix("warning: ")).map(str::to_owned).collect()
}

fn assert_silent(shell: &Shell, line: &str) {
    assert_eq!(warnings(shell, line), [""; 0], "{line}");
}

/// Returns the one warning that has all the `words`.
fn warning_with(shell: &Shell, line: &str, words: &[&str]) -> String {
    let all = warnings(shell, line);
    let matching: Vec<_> = all.iter().filter(|warning| words.iter().all(|word| warning.contains(word))).collect();
    assert_eq!(matching.len(), 1, "{line}: no single warning has {words:?}: {all:#?}");
    matching[0].clone()
}

/// Returns the number that follows `label` in a text.
fn number_after(text: &str, label: &str) -> f64 {
    let rest = text.split_once(label).unwrap_or_else(|| panic!("`{label}` is not in: {text}")).1;
    rest.split([' ', '`']).next().unwrap().parse().unwrap()
}

/// Returns the options that a warning quotes to be copied.
fn cure_in(warning: &str) -> &str {
    warning.split('`').find(|part| part.starts_with("--")).unwrap()
}

fn reconstruct(input_and_options: &str) -> String {
    format!("reconstruct {input_and_options} --backend cpu --force -o reco")
}

/// Simulates into `sim`, and copies the hits to `bare/hits.csv`, where no `run.json` or table of modules is beside them.
fn simulate(shell: &Shell, options: &str) {
    shell.ok(&format!("simulate {options} --format csv --force -o sim"));
    shell.write("bare/hits.csv", &shell.read("sim/hits.csv"));
}

#[test]
fn clean_input_gets_no_warning() {
    let shell = Shell::new();
    let alone = "--scenario pp --set minbias.dn_deta=0 --set collisions.signal";
    for sample in [
        "--events 1",
        "--scenario muons --events 100 --set gun.count=1",
        "--scenario muons --events 2 --set gun.pdg=11 --set gun.phi_min=0 --set gun.phi_max=0.1",
        "--scenario muons --events 1 --set beam.sigma_xy=0.3",
        "--scenario muons --events 20 --set gun.count=10 --set beam.x=1 --set beam.z=-90 --set beam.sigma_z=0",
        &format!("{alone}=displaced --set displaced.count=10 --set displaced.ctau=2 --events 30"),
        &format!("{alone}=jets --set jets.pt_min=500 --set jets.b_fraction=1 --events 5"),
        "--detector trackml --scenario muons --events 1",
        "--detector alice-tpc --scenario pp --events 6",
    ] {
        assert_silent(&shell, &format!("simulate {sample} --backend cpu --force -o sim"));
        assert_silent(&shell, &reconstruct("sim"));
    }
}

#[test]
fn another_field_or_beam_or_resolution_than_in_the_inputs_run_json_is_named() {
    let shell = Shell::new();
    let cases: [(&str, &str, &[&str]); 4] = [
        ("field.uniform=2", "", &["2.000 T", "3.811 T", "off by +90.6 %"]),
        ("field.uniform=-3.8112", "", &["every charge is wrong"]),
        ("beam.y=0.4", "", &["`beam.y` was 0.4 mm and is 0"]),
        ("sensors.barrel.sigma_v=0.06", "--ignore-column sigma_v", &["`sensors.barrel.sigma_v` was 0.06 mm"]),
    ];
    for (change, options, words) in cases {
        simulate(&shell, &format!("{MUONS} --set {change}"));
        let line = reconstruct(&format!("sim --detector cms-pixel {options}"));
        let warning = warning_with(&shell, &line, words);
        assert_eq!(cure_in(&warning), format!("--set {change}"));
        assert_silent(&shell, &format!("{line} --set {change}"));
    }
}

#[test]
fn misaligned_modules_show_in_the_chi2_also_without_tables_and_head_the_report() {
    let shell = Shell::new();
    let sample = "--scenario muons --events 4 --set defects.shift=0.05";
    let words = ["median chi2", "`defects.shift`"];
    let warning = warning_with(&shell, &format!("run {sample} --backend cpu --no-tables -o bare"), &words);
    assert!((3.0..8.0).contains(&number_after(&warning, "tracks is ")), "{warning}");
    let page = shell.read("bare/report.html");
    assert!(page.find("The median chi2").unwrap() < page.find("<div class=\"cards\">").unwrap());

    shell.ok(&format!("simulate {sample} --backend cpu -o sim"));
    assert_eq!(warning_with(&shell, &reconstruct("sim"), &words), warning);
    assert!((0.04..0.1).contains(&number_after(&warning, "--set alignment_error=")), "{warning}");
    assert_silent(&shell, &reconstruct(&format!("sim {}", cure_in(&warning))));
}

#[test]
fn the_warnings_depend_on_neither_threads_nor_batches() {
    let shell = Shell::new();
    // These events have more tracks than the checks look at.
    simulate(&shell, "--scenario muons --events 70 --set beam.x=0.3 --backend cpu");
    let line = reconstruct("bare --detector cms-pixel");
    let alone = warnings(&shell, &format!("{line} --threads 1"));
    assert!((4000.0..4200.0).contains(&number_after(&alone[0], "The d0 of ")), "{alone:?}");
    assert_eq!(warnings(&shell, &format!("{line} --threads 4 --batch 9")), alone);
}

#[test]
fn tables_in_memory_are_checked_in_every_call() {
    let pixels = helixa::Detector::preset("cms-pixel").unwrap();
    let muons =
        |detector| helixa::Simulator::new(detector, helixa::Scenario::preset("muons").unwrap()).events(0..2).unwrap();
    let moved = pixels.clone().set("beam.x", 0.5).unwrap();
    let (clean, off_centre) = (muons(&pixels), muons(&moved));
    let builder = helixa::Reconstructor::builder().chain(helixa::Chain::preset("ca").unwrap());
    let mut reconstructor = builder.backend(helixa::Backend::Cpu).detector(&pixels).build().unwrap();

    let only_hits = off_centre.chunks("hits").fold(helixa::Input::new(), |input, rows| input.with("hits", rows));
    assert!(reconstructor.reconstruct(only_hits).unwrap().warnings()[0].contains("against their azimuth"));
    assert!(reconstructor.reconstruct(&off_centre).unwrap().warnings()[0].contains("--set beam.x=0.5`"));
    assert_eq!(reconstructor.reconstruct(&clean).unwrap().warnings(), [""; 0]);
}
