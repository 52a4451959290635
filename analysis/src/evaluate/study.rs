//! The numbers behind the plots of a report, by the user's criteria. They add up over events in any order.

use std::collections::BTreeMap;

use bevy_ecs::prelude::Resource;
use helixa_shaders::evaluate::bins::ABS_ETA_BINS;
use helixa_shaders::evaluate::rules::DEMANDS;
use helixa_shaders::evaluate::sums::{
    CELLS_PER_MEAN, CELLS_PER_RATE, COUNT_BINS, COUNT_DETAILS, DETAIL_CELLS, DISTRIBUTIONS, DUPLICATE_TRACK,
    EFFICIENCY_CELLS, FAKE_TRACK, FITTED_CELLS, FLOW_CELLS, LEADING_CELLS, MEAN_DETAILS, PLOT_CELLS, SLICES,
    TRACK_OUTCOMES, VERTEX_EFFICIENCY_CELLS, VERTEX_FAKE_CELLS,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::binned::{Binned, Sums, Variable};
use super::criteria::Criteria;
use super::figures::CRITERIA_EFFICIENCY;
use super::histogram::{CoarseHistogram, FineHistogram};
use super::tally::{Share, Tally};

/// What is summed in bins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rate {
    Efficiency,
    Fakes(Placing),
    Duplicates(Placing),
    VertexEfficiency,
    VertexFakes,
    VerticesPerEvent,
}

/// Whose pT, eta and phi put a track into a bin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Placing {
    Fitted,
    /// Those of the particle that made most of its hits. Seeds and bare lists of hits have no others.
    Leading,
}

/// What is counted of each track.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TrackCount {
    Hits,
    Holes,
    SharedHits,
}

#[derive(Clone, Debug, Default, Resource, Serialize, Deserialize)]
pub struct Study {
    /// This and `is_of_seeds` are set by [`merged`](Self::merged).
    #[serde(skip)]
    pub criteria: Criteria,
    /// Whether seeds stand in for tracks.
    pub is_of_seeds: bool,
    /// Whether its first two axes are those of the momentum and the slope, and not of pT and eta.
    #[serde(default)]
    pub has_slopes: bool,
    pub events: u64,
    pub efficiency: Share,
    pub fakes: Share,
    pub duplicates: Share,
    /// The rates against the pile-up, whose axis has no end.
    #[serde(serialize_with = "rates_as_pairs", deserialize_with = "rates_from_pairs")]
    by_pile_up: Rates,
    /// These four are laid out as `helixa_shaders::evaluate::sums` says. They are empty before the first event.
    pub(super) cells: Vec<u64>,
    #[serde(default)]
    pub(super) details: Vec<u64>,
    pub(super) distributions: Vec<FineHistogram>,
    pub(super) slices: Vec<CoarseHistogram>,
}

type Rates = BTreeMap<Rate, Binned>;

/// The keys of a JSON object must be strings, so the rates are stored as a list of pairs.
fn rates_as_pairs<S: Serializer>(rates: &Rates, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rates)
}

fn rates_from_pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Rates, D::Error> {
    Vec::deserialize(deserializer).map(Rates::from_iter)
}

impl Study {
    pub(super) fn make_room(&mut self) {
        self.cells.resize(PLOT_CELLS as usize, 0);
        self.details.resize(DETAIL_CELLS as usize, 0);
        self.distributions.resize_with(DISTRIBUTIONS as usize, Default::default);
        self.slices.resize_with(SLICES as usize, Default::default);
    }

    pub(super) fn add_at_pile_up(&mut self, rate: Rate, pile_up: usize, sums: Sums) {
        if sums.entries > 0 {
            self.by_pile_up.entry(rate).or_default().add_sums(pile_up as i32, sums);
        }
    }

    /// The variables against which it has the tracks' rates. It has their resolutions against the first two.
    pub fn variables(&self) -> [Variable; 5] {
        let [first, second] =
            if self.has_slopes { [Variable::Momentum, Variable::Slope] } else { [Variable::Pt, Variable::Eta] };
        [first, second, Variable::Phi, Variable::Radius, Variable::PileUp]
    }

    fn has(&self, variable: Variable) -> bool {
        matches!(variable, Variable::Multiplicity | Variable::AbsEta) || self.variables().contains(&variable)
    }

    /// `None` if nothing was counted for this plot.
    pub fn rate(&self, rate: Rate, variable: Variable) -> Option<Binned> {
        if let Some(first_cell) = variable.first_detail() {
            let share_at =
                |place| self.details.get((first_cell + place * CELLS_PER_RATE) as usize..).map(Share::of_cells);
            let is_counted = rate == Rate::Efficiency && !self.details.is_empty();
            return is_counted.then(|| Binned::of(variable, |place| share_at(place).map(Sums::of_share)))?;
        }
        if !self.has(variable) {
            return None;
        }
        if variable == Variable::PileUp {
            return self.by_pile_up.get(&rate).cloned();
        }
        let of_tracks = |placing| if placing == Placing::Fitted { FITTED_CELLS } else { LEADING_CELLS };
        // Each bin has some cells, of which one holds the numerator.
        let (first_cell, cells_per_bin, numerator) = match (rate, variable == Variable::Multiplicity) {
            (Rate::Efficiency, false) => (EFFICIENCY_CELLS, CELLS_PER_RATE, 1),
            (Rate::Fakes(placing), false) => (of_tracks(placing), TRACK_OUTCOMES, FAKE_TRACK),
            (Rate::Duplicates(placing), false) => (of_tracks(placing), TRACK_OUTCOMES, DUPLICATE_TRACK),
            (Rate::VertexEfficiency, true) => (VERTEX_EFFICIENCY_CELLS, CELLS_PER_RATE, 1),
            (Rate::VertexFakes, true) => (VERTEX_FAKE_CELLS, CELLS_PER_RATE, 1),
            _ => return None,
        };
        Binned::of(variable, |place| {
            let first = (first_cell + place * cells_per_bin) as usize;
            let cells = self.cells.get(first..first + cells_per_bin as usize)?;
            Some(Sums::of_share(Share { part: cells[numerator as usize], whole: cells.iter().sum() }))
        })
    }

    /// The number of tracks at each value of a count, up to the last that any has.
    pub fn tracks_by(&self, count: TrackCount) -> &[u64] {
        let first = (COUNT_DETAILS + count as u32 * COUNT_BINS) as usize;
        let all = self.details.get(first..first + COUNT_BINS as usize).unwrap_or_default();
        &all[..all.iter().rposition(|&tracks| tracks > 0).map_or(0, |last| last + 1)]
    }

    /// The sums of a count against the tracks' |eta|.
    pub fn sums_of(&self, count: TrackCount) -> Option<Binned> {
        Binned::of(Variable::AbsEta, |place| {
            let first = (MEAN_DETAILS + (count as u32 * ABS_ETA_BINS + place) * CELLS_PER_MEAN) as usize;
            let &[entries, sum, squares] = self.details.get(first..)?.first_chunk()?;
            Some(Sums { entries, sum, squares })
        })
    }

    /// The particles that are left after each of the criteria's demands in turn.
    pub fn selection_flow(&self) -> [u64; DEMANDS as usize] {
        let by_demands_passed = self.cells.iter().skip(FLOW_CELLS as usize).take(DEMANDS as usize + 1);
        std::array::from_fn(|demand| by_demands_passed.clone().skip(demand + 1).sum())
    }

    /// One of the `DISTRIBUTION_*` of `helixa_shaders::evaluate::sums`.
    pub fn distribution(&self, distribution: u32) -> FineHistogram {
        self.distributions.get(distribution as usize).cloned().unwrap_or_default()
    }

    /// The histograms of a residual in each fine bin of a variable that has any. `first_slice` is one of the `*_SLICES`
    /// of `helixa_shaders::evaluate::sums`.
    pub fn slices(&self, first_slice: u32, variable: Variable) -> impl Iterator<Item = (i32, &CoarseHistogram)> {
        let slice_at = move |(bin, place): (i32, u32)| Some((bin, self.slices.get((first_slice + place) as usize)?));
        variable.places().filter_map(slice_at).filter(move |(_, slice)| self.has(variable) && !slice.is_empty())
    }

    /// The result is the same in whatever parts the events were added.
    pub fn merged(criteria: Criteria, is_of_seeds: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self { criteria, is_of_seeds, ..Self::default() };
        for part in parts {
            whole.events += part.events;
            whole.has_slopes |= part.has_slopes;
            whole.efficiency.merge(part.efficiency);
            whole.fakes.merge(part.fakes);
            whole.duplicates.merge(part.duplicates);
            part.by_pile_up.iter().for_each(|(&rate, binned)| whole.by_pile_up.entry(rate).or_default().merge(binned));
            merge_lists(&mut whole.cells, part.cells, |count, more| *count += more);
            merge_lists(&mut whole.details, part.details, |count, more| *count += more);
            merge_lists(&mut whole.distributions, part.distributions, FineHistogram::merge);
            merge_lists(&mut whole.slices, part.slices, CoarseHistogram::merge);
        }
        whole
    }
}

/// A list may be empty, or be the shorter one of an earlier release's checkpoint.
fn merge_lists<T: Default>(whole: &mut Vec<T>, part: Vec<T>, merge: impl Fn(&mut T, &T)) {
    if whole.is_empty() {
        *whole = part;
    } else {
        whole.resize_with(whole.len().max(part.len()), T::default);
        whole.iter_mut().zip(&part).for_each(|(total, more)| merge(total, more));
    }
}

impl Tally {
    /// Adds the figures by the user's criteria, which are printed only if they were asked for.
    pub fn add_totals(&mut self, study: &Study) {
        self.set_share(CRITERIA_EFFICIENCY, study.efficiency);
        self.set_share("criteria_fake", study.fakes);
        self.set_share("criteria_duplicate", study.duplicates);
        self.criteria = Some(study.criteria.clone());
    }
}
