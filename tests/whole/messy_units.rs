//! Hits in cm or m, or from another detector, are noticed, and `--unit` converts them.

use crate::common::{Shell, read_csv, reference_data};
use crate::foreign::text_of;
use crate::messy_tables::{as_trackml, cells_of, joined, tracks_of};

const LENGTHS: &str =
    "x y z sigma_u sigma_v z0 center_x center_y center_z half_u half_v local0 local1 global_x global_y global_z";
const UNITS: [(&str, f64); 2] = [("cm", 10.0), ("m", 1000.0)];
const FRUITLESS: &str = "hits are on tracks or seeds";

fn in_unit(text: &str, mm: f64) -> String {
    let mut cells = cells_of(text);
    for (column, name) in cells[0].clone().iter().enumerate() {
        let power = if name.starts_with("var_") { 2 } else { LENGTHS.split(' ').any(|found| found == name).into() };
        for row in cells[1..].iter_mut().filter(|_| power > 0) {
            row[column] = (row[column].parse::<f64>().unwrap() / mm.powi(power)).to_string();
        }
    }
    joined(&cells, ",")
}

/// The same hits on each track, and the same numbers but for rounding.
fn assert_alike([tracks, hits]: &[String; 2], expected: &[String; 2]) {
    assert_eq!(hits, &expected[1]);
    let (cells, expected) = (cells_of(tracks), cells_of(&expected[0]));
    for name in ["pt", "var_d0", "var_z0"] {
        let column = cells[0].iter().position(|found| found == name).unwrap();
        for (ours, theirs) in cells.iter().zip(&expected).skip(1) {
            let [ours, theirs] = [ours, theirs].map(|row| row[column].parse::<f64>().unwrap());
            assert!((ours / theirs - 1.0).abs() < 0.01, "{name}: {ours} and {theirs}");
        }
    }
}

/// Without `--unit`, and with a wrong one, the message names the right one.
fn check_units(shell: &Shell, files: &[&str], input: &str) {
    let (expected, texts) = (tracks_of(shell, input), Vec::from_iter(files.iter().map(|name| shell.read(name))));
    let refused = |option: &str, advice: &str| {
        shell.refused(
            &format!("reconstruct {input} {option} --backend cpu -o out"),
            &[&format!("give `--unit {advice}`")],
        );
    };
    refused("--unit cm", "mm");
    for (unit, mm) in UNITS {
        files.iter().zip(&texts).for_each(|(name, text)| shell.write(name, &in_unit(text, mm)));
        refused("", unit);
        refused(if unit == "m" { "--unit cm" } else { "--unit m" }, unit);
        assert_alike(&tracks_of(shell, &format!("{input} --unit {unit}")), &expected);
    }
}

fn simulate(options: &str) -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("simulate --scenario muons --set gun.count=20 --events 1 --format csv {options} -o sim"));
    shell
}

#[test]
fn our_hits_and_modules() {
    let shell = simulate("");
    shell.ok("reconstruct sim --backend cpu --format csv -o clean");
    check_units(&shell, &["sim/hits.csv"], "sim");
    shell.write("sim/modules.csv", &in_unit(&shell.read("sim/modules.csv"), 10.0));
    shell.ok("reconstruct sim --unit m --backend cpu -o reco");
    let ran = shell.run_with(&[], "evaluate sim reco --json");
    assert!(ran.err.contains("modules.csv fits the detector in cm") && ran.err.contains("truth is taken to be in mm"));
    let efficiency = serde_json::from_str::<serde_json::Value>(&ran.out).unwrap()["efficiency_4_layers"].clone();
    assert!(
        efficiency.as_f64() > Some(80.0)
            && efficiency == shell.json("evaluate sim clean --json --no-report")["efficiency_4_layers"]
    );
    // The report would give this as its reason for having no cut flow.
    assert!(!shell.read("reco/report.html").contains("do not fit"));
    shell.ok("display sim reco -o event.html");
    shell.ok("explain sim --unit m");

    shell.write("list/tracks.csv", &in_unit(&shell.read("clean/tracks.csv"), 10.0));
    let vertex = |input: &str, folder: &str| {
        shell.ok(&format!("reconstruct {input} --chain vertices --backend cpu --format csv -o {folder}"));
        let row = read_csv(&shell.path(&format!("{folder}/vertices.csv"))).remove(0);
        ["z", "weight"].map(|name| row[name].parse::<f64>().unwrap())
    };
    let (converted, expected) = (vertex("list --unit cm", "a"), vertex("clean", "b"));
    assert!((0..2).all(|index| (converted[index] / expected[index] - 1.0).abs() < 1e-3), "{converted:?} {expected:?}");
}

#[test]
fn clusters_of_a_tpc() {
    let shell = simulate("--detector alice-tpc --set gun.eta_min=-0.8 --set gun.eta_max=0.8");
    check_units(&shell, &["sim/hits.csv"], "sim");
    shell.ok("reconstruct sim --unit mm --backend cpu -o insisted");
}

#[test]
fn trackml_hits_and_those_of_another_detector() {
    let shell = simulate("--detector trackml");
    shell.write("in/event1-hits.csv", &as_trackml(&shell.read("sim/hits.csv")));
    shell.refused("reconstruct in --detector cms-pixel -o out", &["event1-hits.csv:", "check `--detector`"]);
    shell.refused("reconstruct sim --detector cms-pixel -o out", &["modules.csv:", "`--detector`"]);
    check_units(&shell, &["in/event1-hits.csv"], "in --detector trackml");
}

#[test]
fn acts_measurements_and_space_points() {
    let Some(data) = reference_data("acts-generic") else { return };
    let shell = Shell::new();
    let unpack = |from: &str, to: &str| shell.write(to, &text_of(&data.join(from)));
    unpack("detectors.csv.gz", "detectors.csv");
    for stem in ["measurements", "spacepoint"] {
        let name = format!("{stem}/event0-{stem}.csv");
        unpack(&format!("muons/event000000000-{stem}.csv.gz"), &name);
        check_units(&shell, &[&name], &format!("{stem} --detector trackml --set field.uniform=2"));
    }
}

#[test]
fn hits_that_only_seem_to_fit_are_noticed() {
    let shell = simulate("");
    let messages = |options: &str| shell.run_with(&[], &format!("reconstruct {options} --backend cpu")).err;
    assert!(!messages("sim -o a").contains(FRUITLESS));
    // Every hit is on a layer, but each layer is turned against the others.
    let turned = |row: &Vec<String>| {
        let [layer, x, y] = [2, 4, 5].map(|column| row[column].parse::<f64>().unwrap());
        format!("{},{},{}\n", x * layer.cos() - y * layer.sin(), x * layer.sin() + y * layer.cos(), row[6])
    };
    let cells = cells_of(&shell.read("sim/hits.csv"));
    shell.write("turned.csv", &("x,y,z\n".to_owned() + &cells[1..].iter().map(turned).collect::<String>()));
    for chain in ["ca", "seeds-acts"] {
        let told = messages(&format!("turned.csv --detector cms-pixel --chain {chain} -o {chain}"));
        assert!(told.contains(FRUITLESS) && told.contains("--unit"), "{told}");
    }

    // In m, all hits are within the tolerance of a layer this close to the beam.
    let close = "--detector cms-pixel --set layers.B1.barrel.radius=9";
    let positions: Vec<_> = cells.iter().filter(|row| row[2] != "0").map(|row| row[4..7].to_vec()).collect();
    shell.write("metres.csv", &in_unit(&(joined(&positions, ",") + &joined(&positions[1..], ",")), 1000.0));
    shell.refused(&format!("reconstruct metres.csv {close} -o out"), &["metres.csv: the hits", "give `--unit m`"]);
}
