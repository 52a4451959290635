//! Columns of the hits that are readable, but hold something else than they should.

use super::{MUONS, assert_silent, cure_in, number_after, reconstruct, simulate, warning_with};
use crate::common::Shell;

/// Writes `bare/hits.csv` anew from the simulated hits, with other values in some columns.
fn spoil(shell: &Shell, columns: &[&str], change: fn(f64) -> f64) {
    let text = shell.read("sim/hits.csv");
    let (header, rows) = text.split_once('\n').unwrap();
    let changed = |(name, cell): (&str, &str)| {
        if columns.contains(&name) { change(cell.parse().unwrap()).to_string() } else { cell.to_owned() }
    };
    let row = |line: &str| header.split(',').zip(line.split(',')).map(changed).collect::<Vec<_>>().join(",") + "\n";
    shell.write("bare/hits.csv", &format!("{header}\n{}", rows.lines().map(row).collect::<String>()));
}

fn muons() -> (Shell, String) {
    let shell = Shell::new();
    simulate(&shell, MUONS);
    (shell, reconstruct("bare --detector cms-pixel"))
}

#[test]
fn errors_in_another_unit_and_variances_are_told_apart() {
    let (shell, line) = muons();
    let check = |change, words: [&str; 2]| {
        spoil(&shell, &["sigma_u", "sigma_v"], change);
        warning_with(&shell, &line, &words);
    };
    check(|sigma| sigma * sigma, ["`sigma_u` is 1/100 of", "seem to be variances:"]);
    check(|sigma| 0.1 * sigma, ["`sigma_v` is 1/10 of", "`sigma_u [cm]`"]);
    check(|sigma| 1000.0 * sigma, ["`sigma_u` is 1000 times", "`sigma_u [um]`"]);
    assert_silent(&shell, &format!("{line} --ignore-column sigma_u --ignore-column sigma_v"));
    shell.write(
        "bare/hits.csv",
        &shell.read("bare/hits.csv").replacen("sigma_u,sigma_v", "sigma_u [um],sigma_v [um]", 1),
    );
    assert_silent(&shell, &line);
}

#[test]
fn errors_that_the_detector_and_the_hits_both_overstate_show_in_the_chi2() {
    let (shell, line) = muons();
    spoil(&shell, &["sigma_u", "sigma_v"], |_| 0.3);
    let wide = ["barrel.sigma_u", "barrel.sigma_v", "disk.sigma_u", "disk.sigma_v"]
        .map(|key| format!("--set sensors.{key}=0.3"));
    let line = format!("{line} {} --set doublets.max_layer_error=1", wide.join(" "));
    let warning = warning_with(&shell, &line, &["median chi2", "too large"]);
    assert!(number_after(&warning, "is only ") < 0.05, "{warning}");
}

#[test]
fn sizes_in_pixels_are_noticed_if_the_chain_cuts_on_them() {
    let (shell, line) = muons();
    spoil(&shell, &["size_u", "size_v"], |size| (size / 8.0).ceil());
    warning_with(&shell, &line, &["`size_v` below 8", "multiply it by 8"]);
    assert_silent(&shell, &format!("{line} --ignore-column size_v"));
    assert_silent(&shell, &format!("{line} --chain triplet"));
}

#[test]
fn mirrored_hits_are_off_their_modules() {
    let (shell, line) = muons();
    let line = format!("{line} --modules sim/modules.csv");
    assert_silent(&shell, &line);
    spoil(&shell, &["x"], |x| -x);
    let warning = warning_with(&shell, &line, &["outside the module", "every charge is wrong"]);
    assert!(number_after(&warning, "typically by ") > 20.0, "{warning}");
}

#[test]
fn events_under_another_name_do_not_become_one_in_silence() {
    let (shell, line) = (Shell::new(), reconstruct("hits.csv --detector cms-pixel"));
    let name_events = |name: &str| shell.write("hits.csv", &format!("{name},x,y,z\n0,29,0,0\n1,29,0,0\n"));
    for name in ["entry", "Entry$", "ev", "iev"] {
        name_events(name);
        shell.refused(&line, &["hits.csv:1", &name.to_lowercase(), "rename it if it is `event`"]);
    }
    name_events("shot");
    assert!(shell.run_with(&[], &line).err.contains("so they are all one event"));
    shell.write("hits.csv", "event,entry,x,y,z\n0,0,29,0,0\n1,1,29,0,0\n");
    assert!(shell.ok(&line).starts_with("2 events"));
}

#[test]
fn a_sensors_errors_in_micrometres_are_named_with_their_cure() {
    let shell = Shell::new();
    let in_micrometres = "--set sensors.barrel.sigma_u=10 --set sensors.barrel.sigma_v=20";
    let line = |errors: &str| format!("simulate {MUONS} {errors} --force -o wrong");
    let warning = warning_with(&shell, &line(in_micrometres), &["`barrel`", "100 times its pitch"]);
    assert_eq!(cure_in(&warning), "--set sensors.barrel.sigma_u=0.01 --set sensors.barrel.sigma_v=0.02");
    assert_silent(&shell, &line(cure_in(&warning)));

    simulate(&shell, MUONS);
    warning_with(&shell, &reconstruct(&format!("sim {in_micrometres}")), &["100 times its pitch"]);
}
