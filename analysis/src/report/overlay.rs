//! The plots of one study, or of several on top of each other in common bins.

use std::ops::Range;

use crate::evaluate::{Binned, Criteria, Study, Variable};
use crate::page::{Axis, Page, Plot, Point, Series};

pub struct Overlay<'a> {
    /// Each study comes with its label. There is at least one, and all have the same selection.
    pub studies: Vec<(&'a str, &'a Study)>,
    /// The first note of every plot: which events these are.
    pub sample: String,
}

/// Returns a variable's part of a plot's name.
pub(super) fn key_of(variable: Variable) -> &'static str {
    match variable {
        Variable::Pt => "pt",
        Variable::Momentum => "p",
        Variable::Slope => "slope",
        Variable::Eta => "eta",
        Variable::Phi => "phi",
        Variable::Radius => "radius",
        Variable::PileUp => "pileup",
        Variable::Multiplicity => "multiplicity",
    }
}

/// `qualifier` goes before the variable's name, as "True" does. For the multiplicity it is the whole label.
pub(super) fn axis_of(variable: Variable, qualifier: &str) -> Axis {
    let label = match variable {
        Variable::Pt => format!("{qualifier} pT [GeV]"),
        Variable::Momentum => format!("{qualifier} p [GeV]"),
        Variable::Slope => format!("{qualifier} slope to the z axis [mrad]"),
        Variable::Eta => format!("{qualifier} η"),
        Variable::Phi => format!("{qualifier} φ [rad]"),
        Variable::Radius => format!("{qualifier} production radius [mm]"),
        Variable::PileUp => "Pile-up: collisions in the event".to_owned(),
        Variable::Multiplicity => qualifier.to_owned(),
    };
    Axis { is_log: variable.is_log(), is_whole: variable == Variable::PileUp, ..Axis::linear(label) }
}

pub(super) fn point_in(variable: Variable, bins: &Range<i32>, y: f64, interval: [f64; 2], entries: u64) -> Point {
    let [low, x, high] = variable.extent(bins);
    Point { x, y, bin: Some([low, high]), interval: Some(interval), entries: Some(entries) }
}

pub(super) fn common_bins(all: impl Iterator<Item = Binned>) -> Vec<Range<i32>> {
    let mut joint = Binned::default();
    all.for_each(|binned| joint.merge(&binned));
    joint.plot_bins()
}

impl Overlay<'_> {
    pub(super) fn all(&self) -> impl Iterator<Item = &Study> {
        self.studies.iter().map(|(_, study)| *study)
    }

    pub(super) fn criteria(&self) -> &Criteria {
        &self.studies[0].1.criteria
    }

    pub(super) fn variables(&self) -> [Variable; 5] {
        self.studies[0].1.variables()
    }

    /// Returns "track" or "seed", for use in titles.
    pub(super) fn noun(&self) -> &'static str {
        if self.all().all(|study| study.is_of_seeds) { "seed" } else { "track" }
    }

    /// Adds the sample's note and a series for each study. With several studies, it also adds a panel of ratios.
    pub(super) fn fill(&self, mut plot: Plot, series: impl Fn(&str, &Study) -> Series) -> Plot {
        plot.notes.insert(0, self.sample.clone());
        plot.series.extend(self.studies.iter().map(|(label, study)| series(label, study)));
        if self.studies.len() > 1 { plot.with_ratios("Ratio") } else { plot }
    }

    /// Adds every section of physics for which there are numbers.
    pub fn add_to(&self, page: &mut Page) {
        self.add_rates(page);
        self.add_fits(page);
        self.add_vertices(page);
    }
}
