//! Samples as they reach a user: in parts, cut short, among other files, or with incomplete truth.

mod truth;

use crate::common::Shell;

fn in_parts() -> Shell {
    let shell = Shell::new();
    shell.ok("run --scenario muons --events 3 --events-per-file 2 --backend cpu --no-report -o .");
    shell
}

#[test]
fn a_folder_of_parts_may_be_named_as_a_file_is() {
    let shell = in_parts();
    shell.ok("reconstruct sim/hits --backend cpu -o again");
    let figures = |line: &str| shell.json(&format!("evaluate {line} --json --no-report"))["details"]["fake"].clone();
    assert!(figures("sim reco")["denominator"].as_u64() > Some(200));
    for other in ["sim/hits again", "sim reco/track_hits"] {
        assert_eq!(figures(other), figures("sim reco"), "{other}");
    }
    assert!(shell.ok("reconstruct reco/tracks --chain vertices --backend cpu -o vertices").starts_with("3 events"));
    shell.refused("reconstruct reco/tracks --chain vertices --force -o reco", &["input"]);
}

#[test]
fn a_missing_part_is_refused() {
    for table in ["sim/truth", "reco/tracks"] {
        let (shell, part) = (in_parts(), format!("{table}/part-000001.parquet"));
        std::fs::remove_file(shell.path(&part)).unwrap();
        shell.refused("evaluate sim reco", &[&part, "missing"]);
    }
}

#[test]
fn a_truth_that_lacks_events_or_misspells_its_ids_gets_a_warning() {
    let shell = Shell::new();
    shell.write("in/hits.csv", "event,hit_id,x,y,z\n0,0,29,0,1\n1,0,29,0,1\n");
    let cases = [
        ("event,hit_id,particle_id\n0,0,5\n1,0,0\n", None),
        ("event,hit_id,particle_id\n0,0,5\n", Some("no row in `truth`")),
        ("event,HitID,particle_id\n0,0,5\n1,0,0\n", Some("If `hitid` holds the hits' ids")),
    ];
    for (truth, expected) in cases {
        shell.write("in/truth.csv", truth);
        let ran = shell.run_with(&[], "reconstruct in --detector cms-pixel --keep doublets --backend cpu -o out");
        let warning = ran.err.lines().find(|line| line.starts_with("warning"));
        assert!(ran.status == Some(0) && warning.is_some() == expected.is_some(), "{}", ran.err);
        assert!(ran.err.contains(expected.unwrap_or_default()), "{}", ran.err);
    }
}

#[test]
fn force_spares_a_folder_of_other_things() {
    let shell = in_parts();
    for folder in ["mine", "reco"] {
        shell.write(&format!("{folder}/tracks/notes.txt"), "thesis");
        shell.refused(&format!("reconstruct sim --events-per-file 2 --force -o {folder}"), &["more than parts"]);
        assert_eq!(shell.read(&format!("{folder}/tracks/notes.txt")), "thesis");
    }
}
