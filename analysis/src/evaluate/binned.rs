//! Sums in fine, fixed bins, which are joined into wider ones only for a plot.

use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};
use std::ops::Range;

use helixa_shaders::evaluate::bins::{
    ABS_ETA_BINS, ABS_ETA_BINS_PER_UNIT, D0_BINS, ETA_BINS, ETA_BINS_PER_UNIT, FIRST_ETA_PLACE, FIRST_PHI_PLACE,
    FIRST_PT_PLACE, FIRST_RADIUS_PLACE, JET_BINS, LEAST_DISTANCE, LOWEST_PT_GEV, LOWEST_PT_STEP, MULTIPLICITY_BINS,
    PHI_BINS, PT_BINS, RADIUS_BINS, STEP_OF_ONE, STEPS_PER_DECADE,
};
use helixa_shaders::evaluate::sums::{CLASS_DETAILS, CLASS_ELECTRONS, CLASS_SIGNAL, CLASSES, D0_DETAILS, JET_DETAILS};
use serde::{Deserialize, Serialize};

use super::tally::Share;

/// The most bins that a plot has between its tails.
const MAX_BINS: i32 = 32;
/// Sparse bins in a tail are joined until they hold this share of all entries.
const TAIL_SHARE: f64 = 0.005;
/// The number of entries that this share asks for is kept between these two.
const ENOUGH_ENTRIES: f64 = 100.0;
const MIN_ENTRIES: f64 = 10.0;
/// An axis may leave out this share of the entries of its outermost bin.
const STRAY_SHARE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Variable {
    Pt,
    Eta,
    Phi,
    /// The distance from the beam at which a particle is made.
    Radius,
    /// The collisions of an event.
    PileUp,
    /// The particles of a collision, or the tracks of a vertex.
    Multiplicity,
    Momentum,
    /// The slope to the z axis, in mrad.
    Slope,
    /// The size of a particle's d0.
    ImpactParameter,
    /// The distance in eta and phi to the axis of the nearest true jet.
    JetDistance,
    AbsEta,
    /// A particle's collision, or its species. Their bins are not joined.
    Collision,
    Species,
}

impl Variable {
    /// The first bin of [`Radius`](Self::Radius) also holds all that is closer to the beam.
    pub const MIN_RADIUS_MM: f64 = 0.1;
    /// The first bin of pT also holds all below it, since delta electrons would stretch the axis by two decades.
    pub const MIN_PT_GEV: f32 = LOWEST_PT_GEV;

    pub fn is_log(self) -> bool {
        matches!(self, Self::Pt | Self::Radius | Self::Multiplicity | Self::Momentum | Self::Slope)
            || matches!(self, Self::ImpactParameter | Self::JetDistance)
    }

    /// The names of the bins, if they have names.
    pub fn categories(self) -> &'static [&'static str] {
        match self {
            Self::Collision => &["signal", "pile-up"],
            Self::Species => &["e", "μ", "π", "K", "p", "others"],
            _ => &[],
        }
    }

    /// Where its efficiencies begin among a study's details, if that is where they are.
    pub(super) fn first_detail(self) -> Option<u32> {
        match self {
            Self::ImpactParameter => Some(D0_DETAILS),
            Self::JetDistance => Some(JET_DETAILS),
            Self::Collision | Self::Species => Some(CLASS_DETAILS),
            _ => None,
        }
    }

    /// An edge and the width of the fine bins. On a log axis they are logarithms.
    fn grid(self) -> (f64, f64) {
        match self {
            Self::Pt | Self::Momentum | Self::Slope => (0.0, 1.0 / f64::from(STEPS_PER_DECADE)),
            Self::Eta => (0.0, 1.0 / f64::from(ETA_BINS_PER_UNIT)),
            Self::Phi => (-PI, TAU / f64::from(PHI_BINS)),
            Self::Radius => (Self::MIN_RADIUS_MM.log10(), 0.25),
            Self::PileUp | Self::Collision | Self::Species => (-0.5, 1.0),
            Self::ImpactParameter | Self::JetDistance => (f64::from(LEAST_DISTANCE).log10().round(), 0.25),
            Self::AbsEta => (0.0, 1.0 / f64::from(ABS_ETA_BINS_PER_UNIT)),
            // The first bins hold 1, then 2, then 3 and 4.
            Self::Multiplicity => (-0.125, 0.25),
        }
    }

    /// Each fine bin, with its place among a study's sums. The pile-up has no fixed places.
    pub(super) fn places(self) -> impl Iterator<Item = (i32, u32)> {
        let (first_bin, first_place, bins) = match self {
            Self::Slope => (-(STEP_OF_ONE as i32), FIRST_ETA_PLACE, ETA_BINS),
            Self::Pt | Self::Momentum => (LOWEST_PT_STEP as i32 - STEP_OF_ONE as i32, FIRST_PT_PLACE, PT_BINS),
            Self::Eta => (-(ETA_BINS as i32) / 2, FIRST_ETA_PLACE, ETA_BINS),
            Self::Phi => (0, FIRST_PHI_PLACE, PHI_BINS),
            Self::Radius => (0, FIRST_RADIUS_PLACE, RADIUS_BINS),
            Self::Multiplicity => (0, 0, MULTIPLICITY_BINS),
            Self::PileUp => (0, 0, 0),
            Self::ImpactParameter => (0, 0, D0_BINS),
            Self::JetDistance => (0, 0, JET_BINS),
            Self::AbsEta => (0, 0, ABS_ETA_BINS),
            Self::Collision => (0, CLASS_SIGNAL, CLASS_ELECTRONS - CLASS_SIGNAL),
            Self::Species => (0, CLASS_ELECTRONS, CLASSES - CLASS_ELECTRONS),
        };
        (first_bin..).zip(first_place..first_place + bins)
    }

    /// The lower edge, the middle and the upper edge of some bins.
    pub fn extent(self, bins: &Range<i32>) -> [f64; 3] {
        let ((origin, width), [low, high]) = (self.grid(), [bins.start, bins.end].map(f64::from));
        [low, 0.5 * (low + high), high]
            .map(|at| origin + at * width)
            .map(|at| if self.is_log() { 10f64.powf(at) } else { at })
    }
}

/// The sum of some values and of their squares. For a share, each value is 0 or 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sums {
    pub entries: u64,
    pub sum: u64,
    pub squares: u64,
}

impl Sums {
    pub(super) fn of_value(value: u64) -> Self {
        Self { entries: 1, sum: value, squares: value * value }
    }

    pub(super) fn of_share(share: Share) -> Self {
        Self { entries: share.whole, sum: share.part, squares: share.part }
    }

    fn add(&mut self, other: Self) {
        *self = Self {
            entries: self.entries + other.entries,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
        };
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Binned(BTreeMap<i32, Sums>);

impl Binned {
    /// Takes the sums at each of a variable's places. Returns `None` if a place has none, or all are empty.
    pub(super) fn of(variable: Variable, sums_at: impl Fn(u32) -> Option<Sums>) -> Option<Self> {
        let mut binned = Self::default();
        for (bin, place) in variable.places() {
            binned.add_sums(bin, sums_at(place)?);
        }
        (!binned.0.is_empty()).then_some(binned)
    }

    /// The bins of a plot against this variable.
    pub fn bins_against(&self, variable: Variable) -> Vec<Range<i32>> {
        match variable.categories().len() as i32 {
            0 => self.plot_bins(),
            count => (0..count).map(|bin| bin..bin + 1).collect(),
        }
    }

    /// The fine bins that such a plot shows. A few stray entries far out stay in its outer bins, but do not stretch it.
    pub fn shown_against(&self, variable: Variable) -> Range<i32> {
        let bins = self.bins_against(variable);
        let (Some(first), Some(last)) = (bins.first(), bins.last()) else { return 0..0 };
        let whole = first.start..last.end;
        if !variable.is_log() && variable != Variable::Eta {
            return whole;
        }
        // Most of the last bin's entries lie below the end, and those of the first above the start.
        let is_stray = |stray: Range<i32>, of: &Range<i32>| self.entries(&stray) <= STRAY_SHARE * self.entries(of);
        let start = first.clone().rfind(|&bin| is_stray(first.start..bin, first)).unwrap_or(first.start);
        let end = (last.start + 1..=last.end).find(|&bin| is_stray(bin..last.end, last)).unwrap_or(last.end);
        let width = bins.iter().map(|bins| bins.len()).min().unwrap_or(0) as i32;
        start.min(first.end - width)..end.max(last.start + width)
    }

    /// These bins without the empty ones at either end, or all of them if none has an entry.
    pub fn filled_part(&self, bins: Range<i32>) -> Range<i32> {
        let mut filled = self.0.range(bins.clone()).map(|(&bin, _)| bin);
        filled.next().map_or(bins, |first| first..filled.next_back().unwrap_or(first) + 1)
    }

    pub fn add(&mut self, bin: i32, value: u64) {
        self.add_sums(bin, Sums::of_value(value));
    }

    pub fn add_sums(&mut self, bin: i32, sums: Sums) {
        if sums.entries > 0 {
            self.0.entry(bin).or_default().add(sums);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&bin, &sums)| self.0.entry(bin).or_default().add(sums));
    }

    pub fn within(&self, bins: &Range<i32>) -> Sums {
        let mut total = Sums::default();
        self.0.range(bins.clone()).for_each(|(_, &sums)| total.add(sums));
        total
    }

    fn entries(&self, bins: &Range<i32>) -> f64 {
        self.within(bins).entries as f64
    }

    /// Adjacent ranges of fine bins that hold every entry: of one width, but for wider ones in sparse tails.
    pub fn plot_bins(&self) -> Vec<Range<i32>> {
        let (Some(&first), Some(&last)) = (self.0.keys().next(), self.0.keys().next_back()) else { return Vec::new() };
        let filled = first..last + 1;
        let min_entries = (TAIL_SHARE * self.entries(&filled)).clamp(MIN_ENTRIES, ENOUGH_ENTRIES);
        let width = self.plot_bin_width(&filled, min_entries);
        let even: Vec<_> =
            (first.div_euclid(width)..=last.div_euclid(width)).map(|at| at * width..(at + 1) * width).collect();
        let peak = (0..even.len()).max_by_key(|&at| self.within(&even[at]).entries).unwrap_or(0);
        let mut centre = even[peak].clone();
        let below = self.join_tail(even[..peak].iter(), min_entries, &mut centre);
        let above = self.join_tail(even[peak + 1..].iter().rev(), min_entries, &mut centre);
        let mut all: Vec<_> = below.into_iter().chain([centre]).chain(above.into_iter().rev()).collect();
        let end = all.len() - 1;
        all[0].start = filled.start;
        all[end].end = filled.end;
        all
    }

    /// A round number of fine bins. The outermost `min_entries` on each side do not count, so that a few far entries
    /// do not widen all bins.
    fn plot_bin_width(&self, filled: &Range<i32>, min_entries: f64) -> i32 {
        let is_inner = |&bin: &i32| {
            self.entries(&(filled.start..bin + 1)) > min_entries && self.entries(&(bin..filled.end)) > min_entries
        };
        let lowest = self.0.keys().copied().find(is_inner).unwrap_or(filled.start);
        let highest = self.0.keys().copied().rfind(is_inner).unwrap_or(filled.end - 1);
        let span = highest - lowest + 1;
        let max_bins = MAX_BINS.min((self.entries(filled) / MIN_ENTRIES) as i32).max(1);
        let mut round_widths =
            [1, 10, 100, 1000, 10_000].into_iter().flat_map(|decade| [1, 2, 4, 5].map(|digit| digit * decade));
        round_widths.find(|width| span <= max_bins * width).unwrap_or(span)
    }

    /// Joins the bins of one side, from the outermost inwards, until each has `min_entries`.
    fn join_tail<'a>(
        &self,
        inwards: impl Iterator<Item = &'a Range<i32>>,
        min_entries: f64,
        centre: &mut Range<i32>,
    ) -> Vec<Range<i32>> {
        let mut joined = Vec::new();
        let mut open = None;
        for bins in inwards {
            let wider = open.take().map_or(bins.clone(), |open| union(&open, bins));
            if self.entries(&wider) >= min_entries { joined.push(wider) } else { open = Some(wider) }
        }
        // What is left lies next to the peak, whose bin stays as it is where it can.
        if let Some(open) = open {
            let neighbour = joined.last_mut().unwrap_or(centre);
            *neighbour = union(neighbour, &open);
        }
        joined
    }
}

fn union(a: &Range<i32>, b: &Range<i32>) -> Range<i32> {
    a.start.min(b.start)..a.end.max(b.end)
}
