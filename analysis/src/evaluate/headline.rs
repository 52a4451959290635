//! The few figures that a terminal shows first. They have names in words, so that each key still begins only one line.

use super::figures::CRITERIA_EFFICIENCY;
use super::report::{Figure, Report};
use crate::page::significant;

const MOST_FIGURES: usize = 12;

/// A figure's key, its name in words, and its unit with the factor that leads to it.
type Headline = (&'static str, &'static str, &'static str, f64);

/// The first ones that a reconstruction has are shown.
#[rustfmt::skip]
const BY_RANK: [Headline; 30] = [
    (CRITERIA_EFFICIENCY, "Efficiency by your criteria", "%", 1.0),
    ("efficiency_4_layers", "Efficiency above 0.9 GeV, on 4 layers", "%", 1.0),
    ("efficiency_3_layers", "Efficiency above 0.9 GeV, on 3 layers", "%", 1.0),
    ("efficiency", "Efficiency", "%", 1.0),
    ("efficiency_times_acceptance", "Efficiency times acceptance", "%", 1.0),
    ("efficiency_central", "Efficiency times acceptance", "%", 1.0),
    ("efficiency_primary", "Efficiency for primaries", "%", 1.0),
    ("seed_efficiency", "Seeding efficiency from 1 GeV", "%", 1.0),
    ("trackml_score", "TrackML score", "", 1.0),
    ("fake", "Fake rate", "%", 1.0),
    ("duplicate", "Duplicate rate", "%", 1.0),
    ("clone_all_tracks", "Clone rate", "%", 1.0),
    ("hits_per_track", "Hits per track", "", 1.0),
    ("pt_resolution", "Resolution of pT", "%", 1.0),
    ("p_resolution", "Resolution of p", "%", 1.0),
    ("d0_resolution_mm", "Resolution of d0", "µm", 1e3),
    ("z0_resolution_mm", "Resolution of z0", "µm", 1e3),
    ("tx_resolution_mrad", "Resolution of the slope in x", "mrad", 1.0),
    ("t0_resolution_ps", "Resolution of t0", "ps", 1.0),
    ("vertex_efficiency", "Collisions found", "%", 1.0),
    ("vertex_z_resolution_mm", "Resolution of a vertex's z", "µm", 1e3),
    ("k0s_efficiency", "Efficiency for K0S", "%", 1.0),
    ("efficiency_in_jets", "Efficiency in jets", "%", 1.0),
    ("efficiency_soft", "Efficiency from 0.5 to 0.9 GeV", "%", 1.0),
    ("qopt_pull", "Pull of q/pT", "", 1.0),
    ("qop_pull", "Pull of q/p", "", 1.0),
    ("tx_pull", "Pull of the slope in x", "", 1.0),
    ("holes_per_track", "Holes per track", "", 1.0),
    ("seed_fake", "Fake seeds", "%", 1.0),
    ("seed_duplicate", "Duplicate seeds", "%", 1.0),
];

impl Report {
    pub(super) fn headline(&self) -> String {
        let figures: Vec<Figure> = self.figures().flat_map(|group| group.figures).collect();
        let find = |name: &str| figures.iter().find(|figure| figure.name == name);
        let cases = |name: &str| find(name).and_then(|figure| figure.denominator).unwrap_or(0);
        // Where most particles cross only three layers, those on four are no fair sample.
        let has_four_layers = 2 * cases("efficiency_4_layers") > cases("efficiency_3_layers");
        let left_out = if has_four_layers { "efficiency_3_layers" } else { "efficiency_4_layers" };
        let line = |&(name, words, unit, factor): &Headline| {
            let figure = find(name).filter(|_| name != left_out)?;
            let value = factor * figure.value?;
            let value = if figure.interval.is_some() { format!("{value:.2}") } else { significant(value) };
            let interval = figure.interval.map_or(String::new(), |[low, high]| format!("[{low:.2}, {high:.2}]"));
            Some(format!("  {words:<40}{value:>9} {unit:<5}{interval}").trim_end().to_owned() + "\n")
        };
        let lines: String = BY_RANK.iter().filter_map(line).take(MOST_FIGURES).collect();
        if lines.is_empty() {
            lines
        } else {
            format!("In brief. The groups below define these, and give all others.\n{lines}")
        }
    }
}
