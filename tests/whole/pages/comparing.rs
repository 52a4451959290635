use serde_json::Value;

use super::{Browser, SMALL, points};
use crate::common::{Shell, gpu};

fn figure<'a>(comparison: &'a Value, name: &str) -> &'a Value {
    comparison["tables"]["figures"].as_array().unwrap().iter().find(|row| row["figure"] == name).unwrap()
}

#[test]
fn a_tightened_cut_shows_in_the_ratios_and_breaches_a_threshold() {
    let shell = Shell::new();
    shell.ok(&format!("run {SMALL} -o usual"));
    shell.ok("reconstruct usual/sim --backend cpu --set doublets.min_pt=2 -o tight");
    let comparison = shell.json("compare usual tight --json");
    let efficiency = figure(&comparison, "efficiency");
    assert_eq!(efficiency["B"], shell.json("evaluate usual/sim tight --json --no-report")["efficiency_4_layers"]);
    assert!(efficiency["B - A"].as_f64() < Some(-10.0) && comparison["backends"].is_null());
    assert_eq!(comparison["tables"]["settings"].to_string(), r#"[{"setting":"doublets.min_pt","A":"0.48","B":"2.0"}]"#);
    let ratios = comparison["plots"]["efficiency_vs_pt"]["ratios"]["series"][0]["points"].as_array().unwrap();
    for ratio in ratios {
        let [a, b] = [0, 1].map(|side| {
            points(&comparison, "efficiency_vs_pt", side).iter().find(|point| point["x"] == ratio["x"]).unwrap()
        });
        assert_eq!(ratio["y"], b["y"].as_f64().unwrap() / a["y"].as_f64().unwrap());
    }
    assert!(ratios[1]["y"].as_f64() < Some(0.5) && ratios[ratios.len() - 1]["y"].as_f64() > Some(0.9), "{ratios:?}");

    let status = |sides: &str, threshold: &str| {
        shell.run_with(&[], &format!("compare {sides} --threshold {threshold}")).status.unwrap()
    };
    assert_eq!(
        ["5", "100", "efficiency=-5", "fake=100,unshared=1", "misspelt=1"]
            .map(|threshold| status("usual tight", threshold)),
        [1, 0, 1, 1, 2]
    );
    assert_eq!([status("usual usual/reco", "0,unshared=0"), status("tight usual", "efficiency=-5")], [0, 0]);
    shell.refused("compare tight tight", &["--input"]);

    let Some(mut browser) = Browser::start() else { return };
    browser.open(&shell.path("compare.html"));
    let texts = browser.texts("[data-name=efficiency_vs_pt] text");
    assert!(["usual", "tight", "Ratio"].iter().all(|text| texts.contains(&(*text).to_owned())), "{texts:?}");
    browser.assert_quiet();
}

#[test]
fn another_programs_tracks_need_only_their_hits() {
    let shell = Shell::new();
    shell.ok(&format!("run {SMALL} -o own"));
    // The same tracks under other ids and in reverse, but for those of event 3.
    let table = shell.read("own/reco/track_hits.csv");
    let rows =
        table.lines().skip(1).filter(|line| !line.starts_with("3,")).map(|line| line.replacen(',', ",900", 1) + "\n");
    shell.write(
        "theirs.csv",
        &rows.fold(String::new(), |text, row| row + &text).replacen("", "event,track_id,hit_id\n", 1),
    );
    let comparison = shell.json("compare own theirs.csv --json");
    let agreement = &comparison["agreement"];
    assert!(
        agreement["shared"] == agreement["tracks"][1] && agreement["differing_events"] == serde_json::json!([3]),
        "{agreement}"
    );
    assert!((-40.0..-10.0).contains(&figure(&comparison, "efficiency")["B - A"].as_f64().unwrap()));
    assert!(figure(&comparison, "pt_resolution")["B"].is_null() && !points(&comparison, "fake_vs_eta", 1).is_empty());

    shell.write("theirs.csv", "event,track_id,hit_id\n0,1,0\n0,1,99999999\n");
    shell.refused("compare own theirs.csv", &["theirs.csv:3", "no hit 99999999"]);
    shell.write("theirs.csv", "event,track_id\n");
    shell.refused("compare own theirs.csv", &["theirs.csv:1", "hit_id"]);
}

#[test]
fn two_backends_are_compared_stage_by_stage() {
    let (Some(_), shell) = (gpu(), Shell::new()) else { return };
    shell.ok("run --events 1 --set collisions.pileup=5 --backend cpu -o cpu");
    shell.ok("reconstruct cpu/sim --backend gpu -o gpu");
    let backends = shell.json("compare cpu gpu --json --threshold unshared=1")["backends"].take();
    let stages = backends["stages"].as_array().unwrap();
    // The index is made of integers, while the fit's floats are rounded differently.
    assert!(stages[0]["stage"] == "hit_index" && stages[0]["changed_floats"] == 0 && stages.len() > 10, "{backends}");
    let first =
        stages.iter().find(|stage| stage["changed_floats"] != 0 || stage["resized"] != serde_json::json!([])).unwrap();
    assert!(
        backends["first_difference"] == first["stage"] && first["largest_change"].as_f64() < Some(0.05),
        "{backends}"
    );

    shell.ok("reconstruct cpu/sim --backend cpu --set doublets.min_pt=2 -o tight");
    let text = shell.ok("compare gpu tight --input cpu/sim");
    assert!(text.contains("not compared stage by stage") && text.contains("doublets.min_pt"), "{text}");
}

#[test]
fn tracks_are_never_judged_by_the_truth_of_other_events() {
    let (shell, events) = (Shell::new(), "--scenario muons --events 2");
    shell.ok(&format!("run {events} --backend cpu --no-report -o few"));
    shell.ok(&format!("simulate {events} --set gun.count=17 -o many"));
    shell.ok("reconstruct many --backend cpu --format csv -o found");
    shell.refused("compare few found", &["found", "another scenario"]);
    shell.refused("evaluate many few/reco", &["another scenario"]);
    shell.refused("compare few few --input many", &["--input"]);
    shell.refused("explain few", &["its events are in", "sim"]);

    let lists = shell.read("found/track_hits.csv");
    shell.write("theirs.csv", &lists.replacen("event", "event_id", 1));
    let comparison = shell.json("compare found theirs.csv --input many --threshold 0 --json");
    assert!(figure(&comparison, "efficiency").is_object());
    shell.write("theirs.csv", &lists.replacen("event", "number", 1));
    shell.refused("evaluate many theirs.csv", &["theirs.csv", "no column `event`"]);
}

#[test]
fn a_changed_cut_is_a_decision_and_a_changed_error_is_not() {
    use std::sync::Arc;

    use helixa::internal::Config;
    use helixa_analysis::compare::StageDifference;
    use helixa_analysis::explain::Product;
    use helixa_core::schedule::{Placement, Slot};

    let slot = |(setting, error_factor): (&str, f32)| {
        let mut config = Config::new(None, &[setting]).unwrap();
        let detector = Arc::new(helixa_core::detector::Detector::new(config.detector("cms-pixel").unwrap()).unwrap());
        let mut event = helixa_sim::Simulator::new(detector.clone(), config.scenario("muons").unwrap(), 1).event(0);
        event.hits.sigma_v.iter_mut().for_each(|sigma| *sigma *= error_factor);
        let schedule = config.chain("ca", &detector).unwrap().schedule(&detector).unwrap();
        let mut slot = Slot::new(schedule, &Placement::default(), &[]).unwrap();
        slot.run(&[&event.hits]).map(|()| slot).unwrap()
    };
    let (loose, tight) = ("doublets.max_z0=120", "doublets.max_z0=0.001");
    let usual = slot((loose, 1.0));
    let against =
        |other: Slot| StageDifference::between([&usual, &other], Product::Tracks, &["doublets"], &["tracks"]).unwrap();
    // The nudge is of the size of rounding. A larger one moves a track across the cut between two qualities.
    let [same, nudged, cut] = [(loose, 1.0), (loose, 1.000_002), (tight, 1.0)].map(|change| against(slot(change)));
    assert!(!same.decides() && same.changed_floats == 0, "{same:?}");
    assert!(!nudged.decides() && nudged.changed_floats > 0 && nudged.largest_change < 0.01, "{nudged:?}");
    assert!(cut.resized[0].1 > cut.resized[0].2 && cut.changed_hit_lists > 0, "{cut:?}");
}
