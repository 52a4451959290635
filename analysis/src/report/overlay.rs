//! The plots of one study, or of several on top of each other in common bins.

use std::ops::Range;

use crate::design::ResolutionGrid;
use crate::evaluate::{Binned, Criteria, Study, Variable};
use crate::page::{Axis, Page, Plot, Point, Series, Style};

pub struct Overlay<'a> {
    /// Each study comes with its label. There is at least one, and all have the same selection.
    pub studies: Vec<(&'a str, &'a Study)>,
    /// The first note of every plot: which events these are.
    pub sample: String,
    /// The analytic resolution, which is drawn over that of a single study.
    pub expected: Option<&'a ResolutionGrid>,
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
        Variable::ImpactParameter => "d0",
        Variable::JetDistance => "jet_distance",
        Variable::AbsEta => "abs_eta",
        Variable::Collision => "collision",
        Variable::Species => "species",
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
        Variable::ImpactParameter => format!("{qualifier} |d0| [mm]"),
        Variable::JetDistance => "ΔR to the axis of the nearest true jet".to_owned(),
        Variable::AbsEta => format!("{qualifier} |η|"),
        Variable::Collision => "Collision".to_owned(),
        Variable::Species => "Species".to_owned(),
    };
    let categories = variable.categories().iter().map(|&name| name.to_owned()).collect();
    Axis { is_log: variable.is_log(), is_whole: variable == Variable::PileUp, categories, ..Axis::linear(label) }
}

pub(super) fn joined(all: impl Iterator<Item = Binned>) -> Binned {
    let mut joint = Binned::default();
    all.for_each(|binned| joint.merge(&binned));
    joint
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

    /// Does what [`fill`](Self::fill) does for a plot against a variable. `estimate` gives a study's value in some fine
    /// bins, with its interval and its entries, and `entries` has those of all studies.
    pub(super) fn fill_bins(
        &self,
        mut plot: Plot,
        (variable, entries): (Variable, &Binned),
        estimate: impl Fn(&Study, &Range<i32>) -> Option<(f64, [f64; 2], u64)>,
    ) -> Plot {
        let (all_bins, shown) = (entries.bins_against(variable), entries.shown_against(variable));
        if all_bins.first().zip(all_bins.last()).is_some_and(|(first, last)| (first.start..last.end) != shown) {
            let [low, _, high] = variable.extent(&shown);
            plot.x.range = Some([low, high]);
        }
        self.fill(plot, |label, study| {
            let point = |bins: &Range<i32>| {
                let (y, interval, count) = estimate(study, bins)?;
                let [low, _, high] = variable.extent(bins);
                // A wide bin may hold a single value, such as a gun's fixed pT, and its marker then stands there.
                let visible = bins.start.max(shown.start)..bins.end.min(shown.end);
                let [_, x, _] = variable.extent(&entries.filled_part(visible));
                Some(Point { x, y, bin: Some([low, high]), interval: Some(interval), entries: Some(count) })
            };
            Series::new(label, Style::Markers, all_bins.iter().filter_map(point))
        })
    }

    /// How the studies match, which differs if some are of seeds.
    pub(super) fn matching(&self) -> String {
        let of_tracks = self.all().find(|study| !study.is_of_seeds).map(|study| study.criteria.matching());
        let of_seeds = self.all().find(|study| study.is_of_seeds).map(|study| study.criteria.matching());
        match (of_tracks, of_seeds) {
            (Some(tracks), Some(seeds)) => format!("{tracks}, and for seeds {seeds}"),
            (tracks, seeds) => tracks.or(seeds).unwrap_or_default(),
        }
    }

    /// Adds every section of physics for which there are numbers.
    pub fn add_to(&self, page: &mut Page) {
        self.add_rates(page);
        self.add_hits(page);
        self.add_fits(page);
        self.add_vertices(page);
    }
}
