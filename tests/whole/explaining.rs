//! `explain`: the cut that it names, and its counts.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::{Shell, assert_within, read_csv};

const PIXEL_EVENTS: &str = "--scenario ttbar-pu50 --set collisions.pileup=20 --events 5";

fn rows<'a>(explanation: &'a Value, table: &str) -> impl Iterator<Item = &'a Value> + Clone {
    explanation[table].as_array().unwrap().iter()
}

/// How a cut is tightened. In a chain's own file, `explain` cannot know which one it is.
#[derive(Clone, Copy)]
enum Way {
    InFile,
    BySet,
}

/// With each `key=value` of `tightened` alone, `key` must be named for 95 % of the particles that this loses.
fn names_the_tightened_cuts(events: &str, chain: &str, way: Way, tightened: &[&str]) {
    let shell = Shell::new();
    shell.ok(&format!("simulate {events} --seed 5 -o sim"));
    let (explain, id) = (format!("explain sim --json --chain {chain}"), |row: &Value| {
        [&row["event"], &row["particle_id"]].map(Value::as_u64)
    });
    let before: BTreeSet<_> = rows(&shell.json(&explain), "missed").map(id).collect();
    for assignment in tightened {
        let (key, limit) = assignment.split_once('=').unwrap();
        shell.write("tight.toml", &format!("extends = '{chain}'\n{assignment}"));
        let after = match way {
            Way::InFile => shell.json("explain sim --json --chain tight.toml"),
            Way::BySet => shell.json(&format!("{explain} --set {assignment}")),
        };
        let lost = rows(&after, "missed").filter(|row| !before.contains(&id(row)));
        let (named, others): (Vec<_>, Vec<_>) = lost.partition(|row| row["cut"] == key);
        let others: Vec<_> = others.iter().map(|row| &row["cut"]).collect();
        println!("{chain} {assignment}: {} of {}", named.len(), named.len() + others.len());
        assert!(named.len() >= 20 && 19 * others.len() <= named.len(), "{assignment}: {}, and {others:?}", named.len());
        if let (Way::InFile, Ok(limit)) = (way, limit.parse::<f64>()) {
            let has_numbers = |row: &&&Value| {
                row["value"].is_number()
                    && row["limit"].as_f64().is_some_and(|stated| (stated / limit - 1.0).abs() < 0.01)
            };
            assert!(10 * named.iter().filter(has_numbers).count() >= 9 * named.len(), "{assignment}: {}", named[0]);
        }
    }
}

#[test]
fn it_names_a_tightened_cut_of_the_pixel_chains() {
    let shared =
        ["doublets.min_pt=1.5", "doublets.max_z0=50", "links.min_pt=2", "quality.min_pt=1.5", "quality.max_d0=0.05"];
    let only_ca = ["doublets.max_size_difference=1", "selection.min_evidence=35"];
    names_the_tightened_cuts(PIXEL_EVENTS, "ca", Way::InFile, &[&shared[..], &only_ca].concat());
    names_the_tightened_cuts(PIXEL_EVENTS, "ca-patatrack", Way::InFile, &shared);
    names_the_tightened_cuts(
        PIXEL_EVENTS,
        "ca-early",
        Way::InFile,
        &["links.theta_barrel=0.0004", "links.max_d0_innermost=0.02"],
    );
}

#[test]
fn it_names_a_tightened_cut_of_the_triplet_chains() {
    let events = format!("--detector trackml {PIXEL_EVENTS}");
    names_the_tightened_cuts(&events, "triplet", Way::InFile, &["pass.z_sigmas=1", "pass.min_layers=12"]);
    names_the_tightened_cuts(
        &events,
        "seeds-acts",
        Way::InFile,
        &["seeds.min_pt=1.5", "seeds.max_d0=0.05", "seeds.max_cot=2"],
    );
}

#[test]
fn it_names_a_tightened_cut_of_the_tpc_chain() {
    let tightened =
        ["tpc.window=3", "tpc.max_kink=1.5", "tpc_tracklets.max_reach=1.8", "tpc_tracklets.min_clusters=140"];
    names_the_tightened_cuts("--detector alice-tpc --scenario pp --events 30", "tpc", Way::InFile, &tightened);
}

#[test]
fn it_names_a_changed_cut_that_loses_particles_together_with_another() {
    let events = "--scenario ttbar-pu50 --events 8";
    names_the_tightened_cuts(events, "ca", Way::BySet, &["selection.min_evidence=24", "selection.min_layer_share=0.9"]);
    names_the_tightened_cuts(events, "ca-patatrack", Way::BySet, &["walk.min_hits=4"]);
    let events = format!("--detector trackml {PIXEL_EVENTS}");
    names_the_tightened_cuts(&events, "seeds-acts", Way::BySet, &["seeds.min_middle_r=110", "seeds.min_gap=50"]);
}

#[test]
fn its_counts_are_those_of_the_reconstruction() {
    let shell = Shell::new();
    shell.ok(&format!("simulate {PIXEL_EVENTS} -o sim"));
    for chain in ["ca", "ca-patatrack"] {
        shell.ok(&format!("reconstruct sim --chain {chain} --backend cpu --keep doublets --format csv -o {chain}"));
        let explanation = shell.json(&format!("explain sim --chain {chain} --json --threads 2 -o tables"));
        assert_eq!(explanation, shell.json(&format!("explain sim --chain {chain} --json --threads 1")));
        let left_by = |stages: &[&str]| {
            let last =
                rows(&explanation, "cuts").filter(|row| stages.iter().any(|stage| row["stage"] == *stage)).last();
            let count = |name: &str| last.unwrap()[name].as_u64().unwrap() as usize;
            [count("true_in") - count("true_removed"), count("false_in") - count("false_removed")]
        };
        let written = |table: &str| read_csv(&shell.path(&format!("{chain}/{table}.csv")));
        let doublets = written("doublets");
        let true_ones = doublets.iter().filter(|row| ["1", "true"].contains(&row["is_true"].as_str())).count();
        // Merged hits make a doublet true twice, and a looper's later hits are not asked about.
        let [own_true, own_false] = left_by(&["doublets"]);
        assert!(500 * own_true.abs_diff(true_ones) < true_ones, "{chain}: {own_true} of {true_ones}");
        assert_eq!(own_false, doublets.len() - true_ones, "{chain}");
        assert_eq!(left_by(&["selection", "duplicates"]).iter().sum::<usize>(), written("tracks").len(), "{chain}");

        let efficiency = 100.0 * explanation["found"].as_f64().unwrap() / explanation["selected"].as_f64().unwrap();
        let bounds = [("efficiency_4_layers", efficiency - 0.01, efficiency + 0.01)];
        assert_within(&shell.json(&format!("evaluate sim {chain} --json")), &bounds);
        assert_eq!(read_csv(&shell.path("tables/missed.csv")).len(), rows(&explanation, "missed").count());
    }
}

#[test]
fn it_names_a_work_limit_and_refuses_what_it_cannot_explain() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 2 --format csv -o sim");
    for limit in ["doublets.max_per_event", "links.max_cells", "links.max_links", "walk.max_candidate_hits"] {
        let explanation = shell.json(&format!("explain sim --json --set {limit}=1"));
        assert!(explanation["found"] == 0 && explanation["losses"][0]["cut"] == "work limit", "{limit}");
    }
    shell.refused("explain sim --chain vertices", &["tracks or seeds"]);
    shell.write("mine/cuts.csv", "\"stage\",\"my notes\"\n");
    shell.refused("explain sim -o mine", &["cuts.csv", "here already"]);
    (0..2).for_each(|_| drop(shell.ok("explain sim -o again")));
    shell.write("bare/hits.csv", &shell.read("sim/hits.csv"));
    shell.refused("explain bare --detector cms-pixel", &["bare", "truth"]);
}
