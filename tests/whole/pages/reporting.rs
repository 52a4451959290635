use serde_json::Value;

use super::{Browser, SMALL, SMALL_TPC, numbers, points};
use crate::common::Shell;

const VARIABLES: [&str; 5] = ["pt", "eta", "phi", "radius", "pileup"];

/// The numerator and the denominator of a plot of shares, over all its bins.
fn totals(report: &Value, plot: &str) -> [u64; 2] {
    let bins =
        || points(report, plot, 0).iter().map(|bin| (bin["y"].as_f64().unwrap(), bin["entries"].as_u64().unwrap()));
    [
        bins().map(|(y, entries)| (y * entries as f64 / 100.0).round() as u64).sum(),
        bins().map(|(_, entries)| entries).sum(),
    ]
}

fn counts(figures: &Value, name: &str) -> [u64; 2] {
    ["numerator", "denominator"].map(|part| figures["details"][name][part].as_u64().unwrap())
}

fn sum_of_bars(report: &Value, name: &str) -> f64 {
    report["bars"][name]["rows"].as_array().into_iter().flatten().map(|row| row[1][0].as_f64().unwrap()).sum()
}

/// For a sample so small that the cut flow covers it all.
fn assert_cut_flow_adds_up(report: &Value, efficiency: &str) {
    let figures = &report["figures"];
    let [found, selected] = counts(figures, efficiency);
    assert_eq!(sum_of_bars(report, "losses"), (selected - found) as f64);
    let last = &report["bars"]["candidates_left"]["rows"].as_array().unwrap().last().unwrap()[1];
    let per_event = last[0].as_f64().unwrap() + last[1].as_f64().unwrap();
    assert_eq!(figures["tracks"], per_event * figures["events"].as_f64().unwrap());
}

fn assert_has_rates(report: &Value) {
    for (rate, variable) in
        ["efficiency", "fake", "duplicate"].into_iter().flat_map(|rate| VARIABLES.map(|variable| (rate, variable)))
    {
        let bins = points(report, &format!("{rate}_vs_{variable}"), 0);
        let is_inside =
            |bin: &Value| (bin["interval"][0].as_f64()..=bin["interval"][1].as_f64()).contains(&bin["y"].as_f64());
        assert!(!bins.is_empty() && bins.iter().all(is_inside), "{rate} against {variable}: {bins:?}");
    }
}

#[test]
fn the_plots_add_up_to_the_printed_figures_in_run_and_in_evaluate() {
    let shell = Shell::new();
    shell.ok(&format!("run {SMALL} --threads 2 -o out"));
    let figures = shell.json("evaluate out/sim out/reco --json");
    let [report, again] = ["out/report.json", "out/reco/report.json"].map(|name| numbers(&shell, name));
    assert!(
        report["plots"] == again["plots"] && report["tables"] == again["tables"] && report["bars"] == again["bars"]
    );
    assert_has_rates(&report);
    for variable in ["phi", "radius", "pileup"] {
        assert_eq!(totals(&report, &format!("efficiency_vs_{variable}")), counts(&figures, "efficiency_4_layers"));
    }
    assert!(totals(&report, "efficiency_vs_pt")[1] > 2 * totals(&report, "efficiency_vs_phi")[1]);
    for variable in ["pt", "eta", "phi", "pileup"] {
        assert_eq!(totals(&report, &format!("fake_vs_{variable}")), counts(&figures, "fake"));
        assert_eq!(totals(&report, &format!("duplicate_vs_{variable}")), counts(&figures, "duplicate"));
    }
    assert_eq!(totals(&report, "vertex_efficiency_vs_pileup"), counts(&figures, "vertex_efficiency_all"));
    let widths: Vec<_> =
        points(&report, "d0_resolution_vs_pt", 0).iter().map(|bin| bin["y"].as_f64().unwrap()).collect();
    assert!(widths[0] > 2.0 * widths[widths.len() - 1], "{widths:?}");
    let area: f64 = points(&report, "z0_pull", 0).iter().map(|bin| 0.25 * bin["y"].as_f64().unwrap()).sum();
    assert!((0.95..1.000_001).contains(&area), "{area}");

    assert!(
        sum_of_bars(&report, "stage_times_cpu") > 0.0
            && report["reconstruction"]["settings"]["doublets"]["min_pt"].is_f64()
    );

    assert_cut_flow_adds_up(&report, "efficiency_4_layers");

    let Some(mut browser) = Browser::start() else { return };
    browser.open(&shell.path("out/report.html"));
    let figures = report["plots"].as_object().unwrap().len() + report["bars"].as_object().unwrap().len();
    assert_eq!(browser.texts("figure svg").len(), figures);
    assert_eq!(
        serde_json::from_slice::<Value>(&browser.download("#save-json").1).unwrap()["plots"]["fake_vs_eta"]["title"],
        "Fake tracks"
    );
    let (name, svg) = browser.download("[data-name=efficiency_vs_eta] .save-svg");
    browser.assert_quiet();
    std::fs::write(shell.path(&name), svg).unwrap();
    browser.open(&shell.path("efficiency_vs_eta.svg"));
    assert!(browser.texts("parsererror").is_empty() && browser.texts("text").contains(&"Efficiency [%]".to_owned()));
    assert_eq!(browser.texts("path > title").len(), points(&report, "efficiency_vs_eta", 0).len());
}

#[test]
fn criteria_change_the_report_and_add_figures_only_when_asked_for() {
    let shell = Shell::new();
    shell.ok("run --detector trackml --chain triplet --events 1 --set collisions.pileup=3 --backend cpu --criteria acts -o out");
    let (report, evaluate) = (numbers(&shell, "out/report.json"), "evaluate out/sim out/reco --json --no-report");
    let usual = shell.json(evaluate);
    assert!(!shell.path("out/reco/report.html").exists() && usual.get("criteria_efficiency").is_none());
    assert_has_rates(&report);
    assert_eq!(totals(&report, "efficiency_vs_phi"), counts(&usual, "acts_efficiency"));
    assert!(report["tables"]["cuts"].to_string().contains("follow"));
    assert_cut_flow_adds_up(&report, "acts_efficiency");

    let by = |criteria: &str| counts(&shell.json(&format!("{evaluate} --criteria {criteria}")), "criteria_efficiency");
    assert_eq!(by("min_layers=3,max_radius=1"), counts(&usual, "efficiency_3_layers_near_beam"));
    let [hard, soft] = ["acts_efficiency", "acts_efficiency_soft"].map(|name| counts(&usual, name));
    assert_eq!(by("acts,min_pt=0.5"), [hard[0] + soft[0], hard[1] + soft[1]]);
    let [loose, whole] = ["trackml", "trackml,strict=false,completeness=1"].map(by);
    assert!(whole[0] < loose[0] && whole[1] == loose[1], "{whole:?}, {loose:?}");
    for (criteria, word) in
        [("atlas", "trackml"), ("purity=2", "criteria.purity"), ("min_tp=1", "min_pt"), ("min_pt=nan", "finite")]
    {
        shell.refused(&format!("{evaluate} --criteria {criteria}"), &[word]);
    }
}

#[test]
fn a_tpc_and_seeds_have_reports() {
    let shell = Shell::new();
    shell.ok(&format!("run {SMALL_TPC} -o tpc"));
    let report = numbers(&shell, "tpc/report.json");
    assert_has_rates(&report);
    assert_eq!(totals(&report, "efficiency_vs_phi"), counts(&report["figures"], "efficiency"));
    assert_eq!(totals(&report, "duplicate_vs_eta"), counts(&report["figures"], "clone_all_tracks"));
    assert!(report["tables"]["cuts"].to_string().contains("tpc_links") && !points(&report, "qopt_pull", 0).is_empty());

    shell.ok("simulate --detector trackml --events 1 --set collisions.pileup=3 -o sim");
    shell.ok("reconstruct sim --chain seeds-acts --backend cpu -o seeds");
    shell.ok("evaluate sim seeds --criteria acts -o seeds.html");
    let report = numbers(&shell, "seeds.json");
    assert_has_rates(&report);
    assert_eq!(totals(&report, "efficiency_vs_phi"), counts(&report["figures"], "seed_efficiency"));
    assert!(report["plots"].get("qopt_pull").is_none() && report["tables"]["cuts"].to_string().contains("seeds"));
}

#[test]
fn evaluate_works_on_old_folders_and_where_no_report_can_be_written() {
    let shell = Shell::new();
    shell.ok("run --scenario muons --events 2 --backend cpu -o out");
    let mut info = numbers(&shell, "out/reco/run.json");
    info.as_object_mut().unwrap().remove("times").unwrap();
    info["settings"]["retired"] = serde_json::json!({ "cut": 1 });
    shell.write("out/reco/run.json", &info.to_string());
    let printed = shell.ok("evaluate out/sim out/reco");
    assert!(shell.read("out/reco/report.html").contains("not shown: unknown setting `retired.cut`"));

    shell.write("out/reco/report.html", "my own notes");
    let ran = shell.run_with(&[], "evaluate out/sim out/reco");
    assert!(ran.status == Some(0) && ran.out == printed && ran.err.contains("warning: no report"), "{}", ran.err);
    shell.refused("evaluate out/sim out/reco -o out/reco/report.html", &["report.html", "here already"]);
    assert_eq!(shell.read("out/reco/report.html"), "my own notes");
    assert_eq!(shell.run_with(&[], "evaluate out/sim out/reco -o out/report.json/under-a-file.html").status, Some(1));
}

#[test]
fn no_report_outlives_the_tracks_that_it_describes() {
    let shell = Shell::new();
    let run = "run --scenario muons --events 2 --backend cpu -o out";
    let names = ["out/report.html", "out/report.json", "out/reco/report.html", "out/reco/report.json"];
    let present = || names.map(|name| shell.path(name).exists());
    for change in ["reconstruct out/sim --backend cpu -o out/reco", "simulate --scenario muons --events 1 -o out/sim"] {
        shell.ok(run);
        shell.ok("evaluate out/sim out/reco");
        shell.ok("reconstruct out/sim --backend cpu -o out/other");
        assert_eq!(present(), [true; 4]);
        shell.ok(change);
        assert_eq!(present(), [false; 4], "{change}");
    }
    shell.ok(run);
    shell.write("out/report.json", "my own notes");
    shell.ok(&format!("{run} --no-report"));
    assert_eq!(present(), [false, true, false, false]);
}
