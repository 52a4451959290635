//! Tables as people save them give the result of clean ones, or a message that names the doubt.

mod arrow;
mod text;

use std::path::{Path, PathBuf};

use helixa::internal::{HitOptions, read_hits};
use helixa_core::hits::Hits;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::common::{Rig, Shell, reference_data};
use crate::foreign::muon_event;

/// A header, and the rows below it.
pub type Cells = Vec<Vec<String>>;
type Form = fn(Cells) -> String;

pub fn cells_of(text: &str) -> Cells {
    text.lines().map(|line| line.split(',').map(str::to_owned).collect()).collect()
}

pub fn joined(cells: &[Vec<String>], separator: &str) -> String {
    cells.iter().map(|row| row.join(separator) + "\n").collect()
}

fn with_each(mut cells: Cells, rows: std::ops::Range<usize>, change: impl Fn(&str) -> String) -> Cells {
    cells.iter_mut().take(rows.end).skip(rows.start).flatten().for_each(|cell| *cell = change(cell));
    cells
}

fn with_values(cells: Cells, change: impl Fn(&str) -> String) -> Cells {
    with_each(cells, 1..usize::MAX, change)
}

fn shuffled(mut cells: Cells) -> Cells {
    cells[1..].shuffle(&mut rand_pcg::Pcg64::seed_from_u64(1));
    cells
}

fn with_index_and_note(mut cells: Cells) -> Cells {
    for (index, row) in cells.iter_mut().enumerate() {
        row.reverse();
        row.insert(0, index.checked_sub(1).map_or_else(String::new, |index| index.to_string()));
        row.push(if index == 0 { "note" } else { "\"v1.2; a, b\"" }.to_owned());
    }
    cells
}

fn as_float(value: &str) -> String {
    if value.contains(['.', 'e']) { value.to_owned() } else { format!("{value}.0") }
}

/// Between them they have every change that must not matter.
const FORMS: [Form; 5] = [
    |cells| format!("\u{feff}{}", joined(&cells, ";").replace('.', ",").replace('\n', "\r\n")),
    |cells| joined(&with_each(with_values(cells, as_float), 0..1, |name| name.replace('_', " ").to_uppercase()), "\t"),
    |cells| joined(&with_index_and_note(shuffled(cells)), ","),
    |cells| format!("Run 7: x y z\nEvent,12\n\n{},,,\n \n", joined(&cells, ", ").replacen('\n', "\n\n", 2)),
    |cells| joined(&with_each(cells, 0..usize::MAX, |cell| format!("\"{}\"", cell.replace('.', ","))), ","),
];

/// Writes the tables of a folder to the folder `messy/FOLDER`, beside its other files.
fn copy_in_form(shell: &Shell, folder: &str, form: Form) {
    for entry in shell.path(folder).read_dir().unwrap() {
        let name = format!("{folder}/{}", entry.unwrap().file_name().to_str().unwrap());
        let text = shell.read(&name);
        shell.write(&format!("messy/{name}"), &if name.ends_with(".csv") { form(cells_of(&text)) } else { text });
    }
}

/// The tracks with their hits, from a folder that is removed again.
pub fn tracks_of(shell: &Shell, input_and_options: &str) -> [String; 2] {
    shell.ok(&format!("reconstruct {input_and_options} --backend cpu --format csv -o found"));
    let tables = ["tracks", "track_hits"].map(|name| shell.read(&format!("found/{name}.csv")));
    std::fs::remove_dir_all(shell.path("found")).unwrap();
    assert!(tables[0].lines().count() > 1, "{input_and_options} gives no track");
    tables
}

/// Event 0 of a simulation in `trackml`, as the challenge's file has it.
pub fn as_trackml(hits: &str) -> String {
    let row = |row: &Vec<String>| format!("{},{},1,{},{}\n", row[1], row[4..7].join(","), row[2], row[3]);
    "hit_id,x,y,z,volume_id,layer_id,module_id\n".to_owned() + &cells_of(hits)[1..].iter().map(row).collect::<String>()
}

#[test]
fn every_form_of_every_table_gives_the_same_result() {
    let (shell, few) = (Shell::new(), "--scenario muons --set gun.count=6 --format csv");
    shell.ok(&format!("simulate {few} --events 3 -o pixels"));
    shell.ok(&format!(
        "simulate {few} --events 2 --detector alice-tpc --set gun.eta_min=-0.8 --set gun.eta_max=0.8 -o tpc"
    ));
    shell.ok(&format!("simulate {few} --events 1 --detector trackml -o strips"));
    shell.write("trackml/event1-hits.csv", &as_trackml(&shell.read("strips/hits.csv")));
    shell.ok("reconstruct pixels --backend cpu --format csv -o reco");
    let results = |root: &str| {
        let tracks =
            ["pixels", "tpc", "trackml --detector trackml"].map(|input| tracks_of(&shell, &format!("{root}/{input}")));
        let figures = ["reco", "reco/track_hits.csv"]
            .map(|found| shell.ok(&format!("evaluate {root}/pixels {root}/{found} --json --no-report")));
        shell.ok(&format!("reconstruct {root}/reco --chain vertices --backend cpu --format csv -o again"));
        let vertices = shell.read("again/vertices.csv");
        std::fs::remove_dir_all(shell.path("again")).unwrap();
        (tracks, figures, vertices)
    };
    let expected = results(".");
    for (index, form) in FORMS.into_iter().enumerate() {
        ["pixels", "tpc", "trackml", "reco"].iter().for_each(|folder| copy_in_form(&shell, folder, form));
        assert_eq!(results("messy"), expected, "form {index}");
    }
}

#[test]
fn the_forms_of_the_files_of_acts_give_the_same_tracks() {
    let Some(data) = reference_data("acts-generic") else { return };
    let (shell, options) =
        (muon_event(&data, &["measurements", "spacepoint"]), "--detector trackml --modules detectors.csv");
    let expected = tracks_of(&shell, &format!("in {options}"));
    for index in [0, 2, 3] {
        copy_in_form(&shell, "in", FORMS[index]);
        assert_eq!(tracks_of(&shell, &format!("messy/in {options}")), expected, "form {index}");
    }
    // Its geometry ids have more digits than a float holds.
    copy_in_form(&shell, "in", FORMS[1]);
    shell.refused(&format!("reconstruct messy/in {options} -o out"), &[".csv:2", "store the column as integers"]);
}

#[test]
fn every_form_of_a_field_map_gives_the_same_detector() {
    let (shell, map) = (Shell::new(), "r,z,br,bz\n0,-600,0,2\n0,600,0,2.1\n200,-600,0.01,2\n200,600,-0.01,1.9\n");
    let detector = |text: &str| {
        shell.write("map.csv", text);
        shell.ok("config cms-pixel --set field.map=map.csv")
    };
    let expected = detector(map);
    assert!(expected.contains("2.1") && !expected.contains("2.09"), "{expected}");
    FORMS.iter().for_each(|form| assert_eq!(detector(&form(cells_of(map))), expected));
}

/// Each event's number, ids and hits.
type Events = Vec<(u64, Vec<u64>, Hits)>;

fn events(rig: &Rig, path: &Path) -> helixa::Result<Events> {
    let events = read_hits(path, &rig.detector, &HitOptions::new(&Default::default()))?.events;
    Ok(events.into_iter().map(|event| (event.number, event.ids, event.table)).collect())
}

pub fn parquet_sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/parquet").join(name)
}

/// Two small events as clean CSV, and a folder for other forms of them.
struct Sample {
    shell: Shell,
    rig: Rig,
    text: String,
    expected: Events,
}

impl Sample {
    fn new() -> Self {
        let (rig, clean) = (Rig::new("ca", &[]), parquet_sample("hits.csv"));
        let expected = events(&rig, &clean).unwrap();
        Self { shell: Shell::new(), rig, text: std::fs::read_to_string(clean).unwrap(), expected }
    }

    fn of_path(&self, path: &Path) -> Result<Events, String> {
        events(&self.rig, path).map_err(|error| error.to_string())
    }

    fn of_file(&self, name: &str, bytes: &[u8]) -> Result<Events, String> {
        std::fs::write(self.shell.path(name), bytes).unwrap();
        self.of_path(&self.shell.path(name))
    }
}

#[test]
fn a_large_field_map_does_not_swell_the_report() {
    let shell = Shell::new();
    let nodes = (0..100)
        .flat_map(|r| (-100..100).map(move |z| format!("{},{},0,{}\n", 3 * r, 8 * z, 3.8 - 1e-7 * f64::from(r * z))));
    let map = "r,z,br,bz\n".to_owned() + &nodes.collect::<String>();
    shell.write("map.csv", &map);
    let report_bytes = |options: &str| {
        shell.ok(&format!("run --scenario muons --set gun.count=4 --events 1 --backend cpu --force -o out {options}"));
        shell.ok("evaluate out/sim out/reco -o page.html --force");
        ["page.html", "page.json", "out/report.html"].map(|name| shell.read(name).len())
    };
    for (with_map, without) in report_bytes("--set field.map=map.csv").into_iter().zip(report_bytes("")) {
        assert!(with_map < without + map.len() / 10, "{with_map} bytes against {without}");
    }
}

#[test]
fn any_mix_of_forms_gives_the_same_hits() {
    let (shell, rig, clean) = (Shell::new(), Rig::new("ca", &[]), parquet_sample("hits.csv"));
    let (expected, text) = (events(&rig, &clean).unwrap(), std::fs::read_to_string(clean).unwrap());
    let mut random = rand_pcg::Pcg64::seed_from_u64(1);
    for _ in 0..200 {
        let (separator, line_end) =
            ([",", ";", "\t", "|"][random.random_range(0..4)], ["\n", "\r\n"][random.random_range(0..2)]);
        let changes: [fn(Cells) -> Cells; 5] = [
            shuffled,
            |cells| with_values(cells, as_float),
            |cells| with_values(cells, |value| value.replace('-', "\u{2212}")),
            |cells| with_values(cells, |value| format!("\"{}\"", value.replace('.', ","))),
            with_index_and_note,
        ];
        let cells = changes.iter().filter(|_| random.random()).fold(cells_of(&text), |cells, change| change(cells));
        let above = ["", "\u{feff}", "sep=;\n", "A \"title\n\n", "# made on 1.2.2025\n"][random.random_range(0..5)];
        let messy = format!("{above}{}", joined(&cells, separator)).replace('\n', line_end);
        shell.write("hits.csv", if random.random() { messy.trim_end() } else { &messy });
        assert_eq!(events(&rig, &shell.path("hits.csv")).unwrap(), expected, "{messy}");
    }
}

#[test]
fn parquet_from_pandas_and_polars_gives_the_same_hits() {
    let rig = Rig::new("ca", &[]);
    let expected = events(&rig, &parquet_sample("hits.csv")).unwrap();
    let names = parquet_sample("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = names.filter(|name| name.starts_with("pandas") || name.starts_with("polars")).collect();
    assert!(names.len() == 14 && expected.len() == 2);
    names.iter().for_each(|name| assert_eq!(events(&rig, &parquet_sample(name)).unwrap(), expected, "{name}"));
    for (name, cause) in [
        ("range-index", "has not stored the index `hit_id`"),
        ("rounded-ids", "row 1: `hit_id` must be a whole number from 0, not 16777216.0; a float this large"),
        ("missing-value", "row 3: `y` must be a finite number"),
        ("words", "row 3: `layer` must be a number or the name of a layer (B1, B2, "),
    ] {
        let message = events(&rig, &parquet_sample(&format!("refused-{name}.parquet"))).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_doubt_is_named_with_its_line_and_its_cure() {
    let (shell, rig) = (Shell::new(), Rig::new("ca", &[]));
    let cases: [(&[u8], [&str; 2]); 17] = [
        (b"hit_id;x;y;z\n1,000;29.5;0;0\n", [":2: `hit_id` is `1,000`, but line 2 has `29.5`", "one decimal mark"]),
        (b"hit_id;x;y;z\n1;29,5;0;0\n2.000;29,5;0;0\n", [":2: `x` is `29,5`, but line 3 has `2.000`", "thousands"]),
        (b"hit_id\tx\ty\tz\n1,000\t29\t0\t0\n", [":2: `hit_id` is `1,000`", "decimals or thousands"]),
        (b"x;y;z\n29;0;1.234,5\n", [":2: `z`", "without separators of thousands"]),
        (b"x,y,z\n29,5,0,0\n", [":2: `29,5,0,0` has 4 fields", "semicolons or tabs"]),
        (b"x,y,z\nmm,mm,mm\n29,0,0\n", [":2: `x`", "delete this line"]),
        (b"29,0,0\nx,y,z\n29,0,1\n", [":1: ", "above the header"]),
        (b"Title\n\nevt,x,y,z\n1,29,0,0\n", [":3: unknown column `evt`", "rename it if it is `event`"]),
        (b"x [cm],y,z\n2.9,0,0\n", [":1: column `x` is in cm", "`y` states no unit"]),
        (b"x [inch],y,z\n1.1,0,0\n", [":1: column `x` has the unit `inch`", "um, mm, cm, m"]),
        (b"x,y,z,sigma_u/px\n29,0,0,1\n", [":1: column `sigma_u` has the unit `px`", "um, mm, cm, m"]),
        (b"hit_id,x,y,z\n2.25258E+16,29,0,0\n", [":2: `hit_id`", "store the column as integers"]),
        (b"x,y,z\r29,0,0\r29,0\r", [":3: ", "has 2 fields"]),
        (b"x,y,z\n#N/A,0,0\n", [":2: `x`", "not `#N/A`"]),
        (b"x,y,z\n# a,\"b\n29,0,0\n# c\"\n", [":2: ", "fields"]),
        (b"   x  y  z\n0  29  0  0\n", [":2: ", "if the first is an index"]),
        (b"x,y,z\n29,,0\n", [":2: `y`", "not empty"]),
    ];
    shell.write("hits.csv", "x;y;z\n29,5;0.25;-1,5\n");
    let mixed = events(&rig, &shell.path("hits.csv")).unwrap().remove(0).2;
    assert_eq!([mixed.x, mixed.y, mixed.z].concat(), [29.5, 0.25, -1.5]);
    for (bytes, words) in cases {
        std::fs::write(shell.path("hits.csv"), bytes).unwrap();
        let message = events(&rig, &shell.path("hits.csv")).unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn other_columns_are_told_of_once_unless_they_are_ignored() {
    let (shell, line) = (Shell::new(), "reconstruct hits.csv --detector cms-pixel --backend cpu");
    // The events are out of order, so the file is opened again.
    shell.write("hits.csv", ",event,x,y,z,time,Layer No\n0,1,29,0,0,1,7\n1,0,29,0,0,1,7\n");
    shell.refused(&format!("{line} -o out"), &["`layer`", "--ignore-column 'layer_no'"]);
    let ran = shell.run_with(&[], &format!("{line} --ignore-column layer_no -o out"));
    let notes: Vec<_> = ran.err.lines().filter(|line| line.starts_with("note")).collect();
    assert_eq!(
        (ran.status, notes),
        (Some(0), vec!["note: These columns of the hits are not used: one without a name, time."])
    );
}
