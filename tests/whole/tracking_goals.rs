//! The section `[tracking]` in `config` and in `tune`.

use crate::common::{Shell, assert_within};

#[test]
fn config_prints_the_values_from_which_a_chain_was_derived() {
    let shell = Shell::new();
    let text = shell.ok("config ca --set tracking.min_pt=0.25");
    let section = text.split_once("[tracking]\n").unwrap().1;
    assert!(section.contains("# min_pt = 0.25\n") && section.contains("# max_d0 = 1.5"), "{section}");
    assert!(!shell.ok("config ca-patatrack").contains("[tracking]"));
}

#[test]
fn tune_varies_the_threshold_from_which_the_cuts_are_derived() {
    let shell = Shell::new();
    let soft = "--set gun.count=40 --set gun.pt_min=0.2 --set gun.pt_max=0.3 --set gun.eta_min=-1 --set gun.eta_max=1";
    shell.ok(&format!("simulate --scenario muons --events 6 {soft} --backend cpu -o sim"));
    let search =
        "tune sim --vary tracking.min_pt=0.15,0.48,1 --criteria min_pt=0.15 --max-fake 5 --backend cpu -o tuned";
    shell.ok(search);
    assert!(shell.read("tuned/tuned.toml").contains("#   tracking.min_pt = 0.15"));
    shell.ok("reconstruct sim --chain tuned/tuned.toml --backend cpu -o reco");
    let figures = shell.json("evaluate sim reco --criteria min_pt=0.15 --no-report --json");
    assert_within(&figures, &[("criteria_efficiency", 95.0, 100.0)]);
    shell.refused(&format!("{search}-too --chain ca-patatrack"), &["tracking.min_pt"]);
}
