use super::{Browser, SMALL, numbers};
use crate::common::Shell;

#[test]
fn the_tutorial_leads_from_a_table_to_overlaid_plots() {
    let shell = Shell::new();
    for (name, text) in [
        ("baseline", include_str!("../../../examples/baseline.toml")),
        ("light", include_str!("../../../examples/light.toml")),
    ] {
        assert!(include_str!("../../../docs/tutorial.md").contains(text.split_once('\n').unwrap().1), "{name}");
        shell.write(&format!("examples/{name}.toml"), text);
    }
    shell.follow_tutorial(1);
    let Some(mut browser) = Browser::start() else { return };
    for (page, plots) in [
        ("both", ["material_vs_eta", "pt_resolution_vs_pt"]),
        ("events/scan", ["efficiency_vs_pt", "pt_resolution_vs_eta"]),
    ] {
        browser.open(&shell.path(&format!("design/{page}.html")));
        for plot in plots {
            let texts = browser.texts(&format!("[data-name^={plot}] text")).concat();
            assert!(texts.contains("baseline") && texts.contains("light"), "{plot} of {page}: {texts}");
        }
        assert!(browser.download(".save-svg").1.starts_with(b"<svg"));
        browser.assert_quiet();
    }
}

#[test]
fn every_kind_of_detector_has_a_page_and_so_has_a_tuned_one() {
    let (Some(mut browser), shell) = (Browser::start(), Shell::new()) else { return };
    shell.ok("tune cms-phase2 --minimise d0 --vary layers.B2.barrel.radius=40:90 --trials 3 -o tuned");
    browser.open(&shell.path("tuned/tune.html"));
    assert!(browser.texts("td").contains(&"layers.B2.barrel.radius".to_owned()));
    browser.assert_quiet();
    for detector in ["cms-pixel", "alice-tpc", "telescope", "spectrometer"] {
        shell.ok(&format!("detector {detector} --labels <u>{detector}"));
        browser.open(&shell.path("detector.html"));
        assert!(browser.texts("h1")[0].ends_with(&format!("<u>{detector}")));
        assert!(browser.number("document.querySelectorAll('figure svg').length") >= 2.0, "{detector}");
        assert!(!browser.texts("main").concat().contains("NaN"), "{detector}");
        browser.assert_quiet();
    }
}

#[test]
fn a_grid_and_a_comparison_of_three_have_pages() {
    let (Some(mut browser), shell) = (Browser::start(), Shell::new()) else { return };
    shell.ok(&format!("run {SMALL} --seed 7 --scan doublets.min_pt=0.5,2 --scan walk.min_hits=3,4 -o grid"));
    assert_eq!(shell.read("grid/scan.csv").lines().count(), 5);
    browser.open(&shell.path("grid/scan.html"));
    let text = browser.texts("body").concat();
    assert!(["seed 7", "collisions.pileup", "walk.min_hits"].iter().all(|words| text.contains(words)), "{text}");
    browser.assert_quiet();

    shell.ok(&format!("run {SMALL} -o a"));
    for (side, min_pt) in [("b", 1), ("c", 2)] {
        shell.ok(&format!("reconstruct a/sim --backend cpu --set doublets.min_pt={min_pt} -o {side}"));
    }
    shell.ok("compare a b c");
    let plot = &numbers(&shell, "compare.json")["plots"]["efficiency_vs_pt"];
    assert_eq!([&plot["series"], &plot["ratios"]["series"]].map(|all| all.as_array().unwrap().len()), [3, 2]);
    browser.open(&shell.path("compare.html"));
    assert!(browser.texts("[data-name=efficiency_vs_pt] text").contains(&"c".to_owned()));
    browser.assert_quiet();
}

#[test]
fn a_reports_leading_cause_of_loss_is_that_of_all_events() {
    let shell = Shell::new();
    shell.ok("run --events 30 --backend cpu -o out");
    let bars = &numbers(&shell, "out/report.json")["bars"]["losses"]["rows"];
    let counts: Vec<_> = bars.as_array().unwrap().iter().map(|row| row[1][0].as_f64().unwrap()).collect();
    assert!(counts.is_sorted_by(|a, b| a >= b) && counts.iter().sum::<f64>() >= 60.0, "{bars}");
    let explained = shell.ok("explain out/sim");
    let rows = explained
        .lines()
        .skip_while(|line| !line.contains("percent_of_selected"))
        .skip(1)
        .take_while(|line| !line.is_empty());
    let leading = rows.max_by_key(|line| line.split_whitespace().nth_back(1).unwrap().parse::<u32>().unwrap()).unwrap();
    assert_eq!(leading.split_whitespace().nth(1), bars[0][0].as_str());
}
