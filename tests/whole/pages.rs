//! The report, the display and the comparison, as files and in a browser.

pub mod browser;
mod comparing;
mod designing;
mod displaying;
mod reporting;

use serde_json::Value;

use self::browser::Browser;
use crate::common::Shell;

const SMALL: &str = "--events 4 --set collisions.pileup=15 --backend cpu --format csv";
const SMALL_TPC: &str = "--detector alice-tpc --scenario pbpb-central --set ions.dn_deta=60 --events 1 --backend cpu";

fn numbers(shell: &Shell, name: &str) -> Value {
    serde_json::from_str(&shell.read(name)).unwrap()
}

fn points<'a>(numbers: &'a Value, plot: &str, series: usize) -> &'a [Value] {
    numbers["plots"][plot]["series"][series]["points"].as_array().unwrap_or_else(|| panic!("there is no {plot}"))
}

#[test]
fn the_browser_notices_errors_and_requests() {
    let (Some(mut browser), shell) = (Browser::start(), Shell::new()) else { return };
    for (page, complaint) in
        [("<script>missing()</script>", "exceptionThrown"), ("<img src='beside.png'>", "requestWillBeSent")]
    {
        shell.write("page.html", page);
        browser.open(&shell.path("page.html"));
        assert!(format!("{:?}", browser.complaints()).contains(complaint), "{page}");
    }
}

#[test]
fn a_scan_and_a_tuning_have_pages() {
    let (Some(mut browser), shell) = (Browser::start(), Shell::new()) else { return };
    shell.ok(&format!("run {SMALL} --scan doublets.min_pt=0.5,1,2 -o scan"));
    shell.ok("simulate --events 3 --set collisions.pileup=5 -o sim");
    shell.ok("tune sim --vary doublets.min_pt=0.4:1 --trials 4 --backend cpu -o tune");
    for page in ["scan/scan.html", "tune/tune.html"] {
        browser.open(&shell.path(page));
        assert!(browser.texts("figure path > title").len() > 4, "{page}");
        assert!(browser.texts("main").concat().contains("doublets.min_pt"), "{page}");
        assert!(
            browser.download(".save-svg").1.starts_with(b"<svg") && browser.download(".save-csv").0.ends_with(".csv")
        );
        browser.assert_quiet();
    }
}

#[test]
fn names_from_files_stay_text() {
    const DETECTOR: &str = "</script></title><u>d</u>&amp;\"'<!--";
    const LAYER: &str = "<u onclick='x'>L";
    const FOLDER: &str = "=1+<u>'\"&";
    const STAGE: &str = "<u>t</u>]]>";
    let (Some(mut browser), shell) = (Browser::start(), Shell::new()) else { return };
    let mut detector: toml::Table = shell.ok("config cms-pixel").parse().unwrap();
    detector["name"] = DETECTOR.into();
    detector["layers"][0]["name"] = LAYER.into();
    // A key with this name reaches the table of settings that differ.
    let sensors = detector["sensors"].as_table_mut().unwrap();
    sensors.insert("\",=cmd|<u>".to_owned(), sensors.values().next().unwrap().clone());
    shell.write("odd.toml", &detector.to_string());
    shell.ok(&format!("run --scenario muons --events 2 --backend cpu --detector odd.toml -o {FOLDER}"));
    shell.ok("run --scenario muons --events 2 --backend cpu -o plain");
    let mut info = numbers(&shell, &format!("{FOLDER}/reco/run.json"));
    info["times"][1]["name"] = STAGE.into();
    info["settings"]["@SUM(1)"] = 1.into();
    shell.write(&format!("{FOLDER}/reco/run.json"), &info.to_string());
    shell.ok(&format!("compare plain {FOLDER}"));
    shell.ok(&format!("display {FOLDER} -o event.html"));
    let mut open = |page: &str, names: &[&str]| {
        browser.open(&shell.path(page));
        if page == "event.html" {
            browser.eval("await sceneReady.then((scene) => scene.pick(scene.lines.find((line) => scene.event.hits.layer[line.hits[0]] == 0)))");
        }
        let text = browser.texts("h1, p, td, svg").concat();
        assert!(names.iter().all(|name| text.contains(name)), "{page}: {text}");
        assert_eq!(
            browser.eval("[document.querySelectorAll('u').length, document.scripts.length]"),
            serde_json::json!([0, 2])
        );
        browser.assert_quiet();
    };
    open(&format!("{FOLDER}/report.html"), &[DETECTOR]);
    open("event.html", &[DETECTOR, LAYER]);
    open("compare.html", &[DETECTOR, LAYER, FOLDER, STAGE]);
    assert_eq!(browser.eval("DATA.labels[1]"), FOLDER);

    let csv = browser.download("[data-name=settings] .save-csv").1;
    let cells: Vec<Vec<String>> = csv::Reader::from_reader(&csv[..]).deserialize().map(Result::unwrap).collect();
    let cells = cells.concat();
    assert!(
        cells.contains(&"'@SUM(1)".to_owned()) && cells.iter().any(|cell| cell.contains("\",=cmd|<u>")),
        "{cells:?}"
    );
    assert!(!cells.iter().any(|cell| cell.starts_with(['=', '+', '-', '@'])), "{cells:?}");
    std::fs::write(shell.path("saved.svg"), browser.download("[data-name=stage_times_cpu] .save-svg").1).unwrap();
    browser.open(&shell.path("saved.svg"));
    let texts = browser.texts("text");
    assert!([FOLDER, STAGE].iter().all(|name| texts.contains(&(*name).to_owned())), "{texts:?}");
    assert_eq!(browser.number("document.querySelectorAll('u, script, parsererror').length"), 0.0);
}
