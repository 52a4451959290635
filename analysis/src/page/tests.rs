use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::scale::Scale;
use super::text::json_in_script;
use super::*;

const PIECES: [&str; 16] =
    ["<", ">", "&", "\"", "'", "</script>", "<!--", "=", "+", "-", "@", "\t", "\n", ",", " ", "pT"];

fn awkward_texts() -> impl Iterator<Item = String> {
    let mut random = Pcg64::seed_from_u64(1);
    (0..2000)
        .map(move |_| (0..random.random_range(0..6)).map(|_| PIECES[random.random_range(0..PIECES.len())]).collect())
}

#[test]
fn escaping_leaves_no_markup_and_loses_nothing() {
    for text in awkward_texts() {
        let escaped = escape(&text);
        assert!(!escaped.contains(['<', '>', '"', '\'']), "{escaped}");
        let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&amp;", "&")];
        assert_eq!(entities.iter().fold(escaped, |text, (entity, plain)| text.replace(entity, plain)), text);
        let embedded = json_in_script(&json!({ &text: text }));
        assert!(!embedded.contains('<'));
        assert_eq!(serde_json::from_str::<Value>(&embedded).unwrap(), json!({ &text: text }));
    }
    assert_eq!(escape("a\0\u{1b}b"), "a\u{fffd}\u{fffd}b");
}

#[test]
fn no_text_in_a_csv_is_a_formula() {
    for text in awkward_texts() {
        let mut table = Table::new("t", "T", &[text.as_str(), "value"]);
        table.row([text.as_str().into(), (-1.5).into()]);
        let csv = table.csv();
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(csv.as_bytes());
        let lines: Vec<_> = reader.records().map(Result::unwrap).collect();
        assert_eq!((lines.len(), &lines[1][1]), (2, "-1.5"));
        for cell in [&lines[0][0], &lines[1][0]] {
            assert!(cell == text || cell == format!("'{text}"));
            assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.starts_with('\t'), "{cell}");
        }
    }
}

#[test]
fn numbers_keep_four_digits() {
    let values = [0.0, 99.4567, 100.0, 123_456.7, -0.000_123_456, 1.5e-9, f64::NAN];
    assert_eq!(values.map(number), ["0", "99.46", "100", "123457", "-0.0001235", "1.500e-9", "-"]);
}

#[test]
fn a_terminal_gets_a_wrapped_caption_and_numbers_on_the_right() {
    let mut table = Table::new("t", "Title", &["name", "size"]).with_caption(&"word ".repeat(23));
    table.row(["a".into(), Cell::WithUnit(bytes(12_500.0))]);
    table.row(["b".into(), Cell::WithUnit(bytes(3.0))]);
    let text = table.text_with_heading();
    let first_line = ["word"; 22].join(" ");
    let expected = ["Title", &first_line, "word", "  name     size", "  a     12.5 kB", "  b         3 B"];
    assert_eq!(text.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn any_axis_holds_its_values_and_has_distinct_labels() {
    let mut random = Pcg64::seed_from_u64(2);
    for round in 0..2000 {
        let axis = if round % 2 == 0 { Axis::linear("x") } else { Axis::log("x") };
        let low = 10f64.powf(random.random_range(-8.0..8.0));
        let values = [low, low * (1.0 + 10f64.powf(random.random_range(-3.0..6.0)))];
        let scale = Scale::fit(&axis, values.into_iter(), false, [0.0, 400.0]);
        assert!(values.iter().all(|&value| (1.0..399.0).contains(&scale.place(value))), "{values:?}");
        let labels: Vec<_> = scale.ticks(55.0).into_iter().filter_map(|tick| tick.label).collect();
        assert!(
            (1..=10).contains(&labels.len()) && labels.windows(2).all(|pair| pair[0] != pair[1]),
            "{values:?}: {labels:?}"
        );
    }
}

#[test]
fn impossible_values_reach_no_coordinate() {
    let values = [f64::NAN, f64::INFINITY, f64::MIN, f64::MAX, -1.0, 0.0, 1e-320, 1.0];
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        for (axis, style) in [(Axis::log("y"), Style::Line), (Axis::percent("y"), Style::Steps)] {
            let points = [Point { bin: Some([a, b]), interval: Some([b, a]), ..Point::at(a, b) }, Point::at(b, a)];
            let series = Series::new("s", style, points);
            let plot = Plot::new("p", "P", axis.clone(), axis.clone()).with(series.clone()).with(series);
            let svg = plot.with_ratios("r").svg() + &Bars::new("b", "B", axis, [("row".to_owned(), vec![a, b])]).svg();
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{a}, {b}");
        }
    }
}

#[test]
fn ratios_pair_points_by_x_and_add_their_errors() {
    let point = |x, y: f64, error: f64| Point { interval: Some([y - error, y + error]), ..Point::at(x, y) };
    let plot = Plot::new("p", "P", Axis::linear("x"), Axis::linear("y"))
        .with(Series::new("A", Style::Markers, [point(1.0, 10.0, 2.0), point(2.0, 0.0, 1.0)]))
        .with(Series::new("B", Style::Markers, [point(0.0, 1.0, 0.0), point(1.0, 20.0, 3.0), point(2.0, 1.0, 0.0)]));
    assert_eq!(plot.with_ratios("B / A").ratios.unwrap().series[0].points, [point(1.0, 2.0, 0.5)]);
}

#[test]
fn a_page_replaces_only_an_earlier_page() {
    let (folder, page) = (tempfile::tempdir().unwrap(), Page::new("Title", ""));
    let path = |name: &str| folder.path().join(name);
    let write = |name| helixa_io::store::Guard::new(false).write(page.documents(&path(name))?);
    write("new/page.html").and_then(|_| write("new/page.html")).unwrap();
    std::fs::write(path("run.json"), "{}").unwrap();
    assert!(write("run.html").is_err() && write("page.json").is_err());
    assert!(std::fs::read_to_string(path("run.json")).unwrap() == "{}" && !path("run.html").exists());
}
