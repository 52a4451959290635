//! `--chain auto`.

use helixa::{Backend, Chain, Detector, Reconstructor};

use super::barrels::Barrels;
use crate::common::Shell;

const FOUR: [f64; 4] = [30.0, 60.0, 100.0, 150.0];

#[test]
fn auto_is_the_preset_that_suits_the_detector_and_says_why() {
    let shell = Shell::new();
    shell.write("eight.toml", &Barrels::at(&[20.0, 40.0, 70.0, 110.0, 160.0, 220.0, 300.0, 400.0]).toml());
    shell.write("strips.toml", &Barrels { strip_layers: 1, ..Barrels::at(&FOUR) }.toml());
    shell.write("coarse.toml", &Barrels { sigma_u: 0.1, sigma_v: 0.2, ..Barrels::at(&FOUR[..3]) }.toml());
    shell.write("large.toml", &Barrels::at(&[50.0, 200.0, 500.0, 900.0]).toml());
    for (detector, chain, reason) in [
        ("cms-pixel", "ca", "pixel layers"),
        ("trackml", "triplet", "strips"),
        ("alice-tpc", "tpc", "time projection chamber"),
        ("eight.toml", "triplet", "8 layers"),
        ("strips.toml", "triplet", "strips"),
        ("large.toml", "triplet", "bend"),
        ("coarse.toml", "ca", "3 pixel layers"),
    ] {
        let ran = shell.run_with(&[], &format!("config --chain auto --detector {detector}"));
        assert!(ran.err.contains(&format!("is `{chain}`")) && ran.err.contains(reason), "{detector}: {}", ran.err);
        assert_eq!(ran.out, shell.ok(&format!("config --chain {chain} --detector {detector}")), "{detector}");
    }
}

#[test]
fn auto_is_taken_wherever_a_chain_is_named_and_is_no_default() {
    let shell = Shell::new();
    let detector = Barrels { strip_layers: 1, ..Barrels::at(&FOUR) }.toml();
    shell.write("plain.toml", &detector);
    shell.write("auto.toml", &format!("chain = 'auto'\n{detector}"));
    shell.write("chain.toml", "extends = 'auto'\npass.max_holes = 3");
    let first_stage = |options: &str| {
        shell.ok(&format!("run {options} --scenario muons --events 1 --backend cpu --no-report --force -o out"));
        serde_json::from_str::<serde_json::Value>(&shell.read("out/reco/run.json")).unwrap()["settings"]["stages"][0]
            .clone()
    };
    assert_eq!(first_stage("--detector plain.toml"), "hit_index");
    assert_eq!(first_stage("--detector plain.toml --chain auto"), "follow");
    assert_eq!(first_stage("--detector plain.toml --chain chain.toml"), "follow");
    assert_eq!(first_stage("--detector auto.toml"), "follow");

    let build = |detector: &str| {
        let chain = Chain::preset("auto")?.set("pass.max_holes", 3)?;
        Reconstructor::builder().detector(&Detector::preset(detector)?).chain(chain).backend(Backend::Cpu).build()
    };
    assert!(build("trackml").is_ok());
    assert!(build("cms-pixel").is_err_and(|error| error.to_string().contains("pass.max_holes")));
}
