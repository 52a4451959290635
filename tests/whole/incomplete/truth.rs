//! Truth that lacks particles, columns or tables gives the figures that it allows, and names the others.

use serde_json::Value;

use crate::common::Shell;
use crate::messy_tables::{Cells, cells_of, joined};

const EVALUATE: &str = "evaluate sim reco --json --no-report";

/// A small simulation in CSV with its reconstruction, and the figures that its complete truth gives.
struct Sample {
    shell: Shell,
    particles: Cells,
    complete: Value,
}

impl Sample {
    fn new(options: &str) -> Self {
        let shell = Shell::new();
        shell.ok(&format!("run --scenario muons --events 2 --format csv --backend cpu --no-report -o . {options}"));
        Self { particles: cells_of(&shell.read("sim/particles.csv")), complete: shell.json(EVALUATE), shell }
    }

    fn of_pixels() -> Self {
        Self::new("--set gun.count=12 --set gun.eta_min=-1 --set gun.eta_max=1")
    }

    fn column(&self, name: &str) -> usize {
        self.particles[0].iter().position(|found| found == name).unwrap()
    }

    fn write_particles(&self, cells: &Cells) {
        self.shell.write("sim/particles.csv", &joined(cells, ","));
    }

    fn keep_columns(&self, is_kept: impl Fn(&str) -> bool) {
        let kept = |row: &Vec<String>| {
            let named = row.iter().zip(&self.particles[0]);
            named.filter(|(_, name)| is_kept(name)).map(|(value, _)| value.clone()).collect()
        };
        self.write_particles(&self.particles.iter().map(kept).collect());
    }

    /// Checks that every figure is either left out or what the complete truth gives, and returns those left out.
    fn left_out(&self) -> Vec<String> {
        let figures = self.shell.json(EVALUATE);
        let left_out = Vec::from_iter(figures["left_out"].as_object().into_iter().flat_map(|all| all.keys().cloned()));
        for name in self.complete["details"].as_object().unwrap().keys() {
            let expected = if left_out.contains(name) { &Value::Null } else { &self.complete[name] };
            assert_eq!(&figures[name], expected, "{name}");
        }
        left_out
    }
}

#[test]
fn a_missing_column_costs_only_the_figures_that_need_it() {
    let sample = Sample::of_pixels();
    assert!(sample.complete.get("left_out").is_none());
    // Each column comes with a figure that needs it, and one that does not.
    let cases = [
        ("charge", "charge_right", "pt_resolution"),
        ("pt", "efficiency_4_layers", "efficiency_all_particles"),
        ("eta", "efficiency_4_layers", "fake"),
        ("phi", "phi_resolution_mrad", "z0_resolution_mm"),
        ("vx", "d0_resolution_mm", "efficiency_4_layers"),
        ("vz", "z0_pull", "d0_pull"),
        ("origin", "pt_resolution", "efficiency_4_layers"),
        ("vertex_id", "vertex_fake", "vertices"),
    ];
    for (column, lost, kept) in cases {
        sample.keep_columns(|name| name != column);
        let left_out = sample.left_out();
        assert!(left_out.iter().any(|name| name == lost), "{column}: {left_out:?}");
        assert!(left_out.iter().all(|name| name != kept) && sample.complete[kept].is_number(), "{column}");
    }
    sample.keep_columns(|name| name != "n_layers");
    assert_eq!(sample.left_out(), [""; 0], "the layers can be counted from the hits");
}

#[test]
fn a_column_may_be_empty_throughout_but_not_in_part() {
    let sample = Sample::of_pixels();
    let mut cells = sample.particles.clone();
    cells[2][sample.column("vz")].clear();
    sample.write_particles(&cells);
    sample.shell.refused(EVALUATE, &["particles.csv:3", "`vz`"]);
    cells[1..].iter_mut().for_each(|row| row[sample.column("vz")].clear());
    sample.write_particles(&cells);
    assert_eq!(sample.left_out(), ["z0_resolution_mm", "z0_pull"]);
}

#[test]
fn labels_alone_give_fakes_an_efficiency_by_hits_and_a_report() {
    let sample = Sample::of_pixels();
    let by_hits = format!("{EVALUATE} --criteria all,min_hits=4");
    let expected = sample.shell.json(&by_hits)["details"]["criteria_efficiency"].clone();
    assert!(expected["numerator"].as_u64() > Some(15), "{expected}");
    for table in ["particles", "vertices"] {
        std::fs::remove_file(sample.shell.path(&format!("sim/{table}.csv"))).unwrap();
    }
    assert_eq!(sample.shell.json(&by_hits)["details"]["criteria_efficiency"], expected);
    assert_eq!(sample.shell.json(EVALUATE)["details"]["fake"], sample.complete["details"]["fake"]);

    let printed = sample.shell.ok("evaluate sim reco");
    assert!(printed.contains("Left out") && printed.contains("vertices are not evaluated"), "{printed}");
    assert!(sample.shell.read("reco/report.html").contains("does not give"));
    sample.shell.refused("explain sim", &["needs `pt`, `eta`", "--criteria all,min_hits=4"]);
    assert_eq!(sample.shell.json("explain sim --criteria all,min_hits=4 --json")["found"], expected["numerator"]);
}

#[test]
fn tracks_of_unlisted_particles_are_no_fakes_and_count_in_no_efficiency() {
    let sample = Sample::of_pixels();
    let mut listed = sample.particles.clone();
    listed.retain(|row| !["2", "5"].contains(&row[sample.column("particle_id")].as_str()));
    sample.write_particles(&listed);
    let ran = sample.shell.run_with(&[], EVALUATE);
    assert!(ran.err.contains("4 in all"), "{}", ran.err);

    let figures: Value = serde_json::from_str(&ran.out).unwrap();
    for name in ["fake", "duplicate", "vertex_fake"] {
        assert_eq!(figures["details"][name], sample.complete["details"][name], "{name}");
    }
    assert_eq!(figures["details"]["efficiency_all_particles"]["denominator"], listed.len() - 1);
    assert!(figures["pt_resolution"].is_number() && figures["truth_notes"][0].is_string(), "{figures}");
}

#[test]
fn a_tpc_without_kinematics_has_fakes_and_clones() {
    let sample = Sample::new("--detector alice-tpc --set gun.count=3 --set gun.eta_min=-0.5 --set gun.eta_max=0.5");
    let by_rows = format!("{EVALUATE} --criteria all,min_layers=15,purity=0.9");
    let expected = sample.shell.json(&by_rows)["criteria_efficiency"].clone();
    sample.keep_columns(|name| ["event", "particle_id"].contains(&name));
    let left_out = sample.left_out();
    assert!(left_out.iter().any(|name| name == "efficiency"), "{left_out:?}");
    assert!(left_out.iter().all(|name| name != "fake" && name != "clone_all_tracks"), "{left_out:?}");
    assert!(expected.as_f64() > Some(50.0));
    assert_eq!(sample.shell.json(&by_rows)["criteria_efficiency"], expected);
}

#[test]
fn hits_that_were_numbered_anew_are_not_matched_with_the_truth() {
    let sample = Sample::of_pixels();
    sample.shell.ok("reconstruct sim --ignore-column Hit_ID --backend cpu -o reco");
    sample.shell.refused(EVALUATE, &["`--ignore-column Hit_ID`", "remove that column"]);
}
