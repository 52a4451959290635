//! Text tables as other programs write them, and files that are no tables.

use std::io::Write;
use std::process::{Command, Stdio};

use super::{Cells, Sample, cells_of, joined, tracks_of, with_each};
use crate::common::{Shell, program};

const OPTIONS: &str = "--detector cms-pixel --backend cpu --format csv";

fn with_column(mut cells: Cells, name: &str, change: impl Fn(&str) -> String) -> Cells {
    let position = cells[0].iter().position(|found| found == name).unwrap();
    cells[1..].iter_mut().for_each(|row| row[position] = change(&row[position]));
    cells
}

/// The coordinates in another unit, under the names that `heading` gives them.
fn in_unit(cells: Cells, per_mm: f64, heading: impl Fn(&str) -> String) -> Cells {
    let scaled = |value: &str| (value.parse::<f64>().unwrap() * per_mm).to_string();
    let cells = ["x", "y", "z"].iter().fold(cells, |cells, name| with_column(cells, name, scaled));
    with_each(cells, 0..1, |name| if name.len() == 1 { heading(name) } else { name.to_owned() })
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of).collect()
}

#[test]
fn what_other_programs_write_gives_the_same_hits() {
    let sample = Sample::new();
    let cells = cells_of(&sample.text);
    let (names, rows) = (&cells[0], &cells[1..]);
    let aligned = with_each(cells.clone(), 0..usize::MAX, |cell| format!("{cell:>14}"));
    let indexed: Cells =
        (0..).zip(&cells).map(|(row, cells)| [vec![format!("{row}")], cells.clone()].concat()).collect();
    let geant4_columns: String = names.iter().map(|name| format!("#column double {name}\n")).collect();
    let layer_name = |layer: &str| sample.rig.detector.layers[layer.parse::<usize>().unwrap()].name.clone();
    let mut forms = vec![
        joined(&aligned, " "),
        joined(&with_each(cells.clone(), 0..usize::MAX, |cell| format!("{cell:<14}")), " ").replace('\n', "\r\n"),
        format!("# {}\n{}", names.join(" "), joined(&aligned[1..], " ")),
        joined(&indexed, " ").replacen('0', "", 1),
        format!("{}\n{}", names.join(" "), joined(rows, " ").replace('\n', " \n")),
        format!("{}\n{}", names.join(","), joined(rows, ",").replace('\n', ",\n")),
        sample.text.replacen('\n', ",\n", 1),
        sample.text.replace('\n', "\n# a remark, with \"quotes\"\n#\n"),
        format!("{}#{}", sample.text, joined(&rows[..1], ",")),
        sample.text.replace('\n', "\r"),
        format!("{}/I\n{}", names.join("/D:"), joined(rows, " ")),
        format!("#class tools::wcsv::ntuple\n#title hits\n#separator 59\n{geant4_columns}{}", joined(rows, ";")),
        joined(&with_column(cells.clone(), "layer", layer_name), ","),
        joined(&in_unit(cells.clone(), 0.1, |name| format!("{name} [cm]")), ","),
        joined(&in_unit(cells.clone(), 0.1, |name| format!("{name} (cm)")), " "),
        joined(&in_unit(cells.clone(), 1e3, |name| format!("{name}/µm")), "\t"),
        joined(&in_unit(cells.clone(), 1e-3, |name| format!("{name}_m")), ";"),
    ]
    .into_iter()
    .map(String::into_bytes)
    .collect::<Vec<_>>();
    forms.extend([u16::to_le_bytes, u16::to_be_bytes].map(|order| utf16(&sample.text, order)));
    // In Latin-1, these characters are the bytes of their numbers.
    forms.push(sample.text.replace('\n', ",µs été\n").chars().map(|letter| letter as u8).collect());
    for bytes in forms {
        assert_eq!(
            sample.of_file("hits.txt", &bytes),
            Ok(sample.expected.clone()),
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn a_file_that_is_no_table_is_called_what_it_is() {
    let sample = Sample::new();
    let cases: [(&[u8], [&str; 2]); 6] = [
        (b"root\0\0\xf4\x2c", ["a ROOT file", "uproot"]),
        (b"ARROW1\0\0", ["Feather", "Parquet or CSV"]),
        (b"PK\x03\x04\x14\0", ["zip", "unpack"]),
        (b"\xef\xbb\xbf<?xml version='1.0'?>\n<x/>\n", ["XML", "Parquet or CSV"]),
        (b"*****\n*    Row   *  x *  y *  z *\n*****\n*  0 * 29 * 0 * 0 *\n", ["`TTree::Scan`", "uproot"]),
        (b"x\0,\0y\0,\0z\0\n\0", ["UTF-16 without a byte-order mark", "UTF-8"]),
    ];
    for (bytes, words) in cases {
        let message = sample.of_file("hits.csv", bytes).unwrap_err();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
    assert!(sample.of_file("hits.parquet", b"ARROW1\0\0").unwrap_err().contains("Feather"));
}

#[test]
fn layers_that_count_from_one_are_refused_with_a_cure_that_works() {
    let (shell, sample) = (Shell::new(), Sample::new());
    let from_one =
        with_column(cells_of(&sample.text), "layer", |layer| (layer.parse::<u32>().unwrap() + 1).to_string());
    let message = sample.of_file("hits.csv", joined(&from_one, ",").as_bytes()).unwrap_err();
    assert!(message.contains("Layers count from 0") && message.contains("`--ignore-column layer`"), "{message}");

    shell.ok("simulate --scenario muons --events 2 --format csv -o sim");
    let wrong = with_column(cells_of(&shell.read("sim/hits.csv")), "layer", |_| "99".to_owned());
    let expected = tracks_of(&shell, "sim");
    shell.write("sim/hits.csv", &joined(&wrong, ","));
    assert_eq!(tracks_of(&shell, "sim --ignore-column layer"), expected);
}

#[test]
fn an_ignored_column_is_as_good_as_absent() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 2 --format csv -o sim");
    let mut cells = with_column(cells_of(&shell.read("sim/hits.csv")), "sigma_v", |_| "0.05".to_owned());
    shell.write("sim/hits.csv", &joined(&cells, ","));
    let with_errors = tracks_of(&shell, "sim");
    let ignoring = tracks_of(&shell, "sim --ignore-column SIGMA_V");
    let position = cells[0].iter().position(|name| name == "sigma_v").unwrap();
    cells.iter_mut().for_each(|row| drop(row.remove(position)));
    shell.write("sim/hits.csv", &joined(&cells, ","));
    assert_eq!(tracks_of(&shell, "sim"), ignoring);
    assert_ne!(with_errors, ignoring);
    let messages = shell
        .run_with(&[], "reconstruct sim --backend cpu --ignore-column sigma_v --ignore-column SIZE_V -o misspelt")
        .err;
    assert!(messages.contains("`--ignore-column sigma_v` has no effect"), "{messages}");
    assert!(!messages.contains("`--ignore-column SIZE_V` has no effect"), "{messages}");
}

#[test]
fn a_unit_in_the_header_is_not_applied_twice_under_the_option() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 2 --format csv -o sim");
    let cells: Cells = cells_of(&shell.read("sim/hits.csv")).iter().map(|row| row[..7].to_vec()).collect();
    shell.write("mm.csv", &joined(&cells, ","));
    shell.write("cm.csv", &joined(&in_unit(cells, 0.1, |name| format!("{name} [cm]")), ","));
    let [_, expected] = tracks_of(&shell, "mm.csv --detector cms-pixel");
    for unit in ["mm", "cm", "m"] {
        assert_eq!(tracks_of(&shell, &format!("cm.csv --detector cms-pixel --unit {unit}"))[1], expected, "{unit}");
    }
}

#[test]
fn settings_may_be_utf16_or_have_remarks_in_latin1() {
    let shell = Shell::new();
    let expected = shell.ok("config cms-pixel --set field.uniform=2.5");
    let text = "extends = 'cms-pixel'\nfield.uniform = 2.5\n";
    for bytes in [utf16(text, u16::to_le_bytes), [b"# 25 \xb5m\n", text.as_bytes()].concat()] {
        std::fs::write(shell.path("detector.toml"), bytes).unwrap();
        assert_eq!(shell.ok("config --detector detector.toml"), expected);
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_like_a_file_even_if_its_events_are_out_of_order() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 3 --format csv -o text");
    shell.ok("simulate --scenario muons --events 3 -o parquet");
    let mut cells = cells_of(&shell.read("text/hits.csv"));
    cells[1..].reverse();
    shell.write("hits.csv", &joined(&cells, ","));
    let [expected, _] = tracks_of(&shell, "hits.csv --detector cms-pixel");
    for file in ["hits.csv", "parquet/hits.parquet"] {
        let mut command = Command::new(program());
        command.args(format!("reconstruct /dev/stdin {OPTIONS} -o piped").split(' ')).current_dir(shell.0.path());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&std::fs::read(shell.path(file)).unwrap()).unwrap();
        let ran = child.wait_with_output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        assert_eq!(shell.read("piped/tracks.csv"), expected, "{file}");
    }
}

#[test]
fn results_can_be_written_beside_their_hits_again_and_again() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 2 --format csv -o sim");
    shell.write("hits.csv", &shell.read("sim/hits.csv"));
    let [expected, _] = tracks_of(&shell, "hits.csv --detector cms-pixel");
    for line in ["hits.csv", "hits.csv", "hits.csv --force", ". --chain ca-patatrack", "hits.csv"] {
        shell.ok(&format!("reconstruct {line} {OPTIONS} -o ."));
    }
    assert_eq!(shell.read("tracks.csv"), expected);
    assert_eq!(shell.read("earlier/1/tracks.csv"), expected);
    assert_eq!(shell.read("hits.csv"), shell.read("sim/hits.csv"));
    // The true vertices and the `run.json` of a simulation do belong to its hits.
    shell.refused(&format!("reconstruct sim/hits.csv {OPTIONS} --force -o sim"), &["the input"]);
}
