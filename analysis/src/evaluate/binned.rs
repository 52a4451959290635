//! Sums in fine, fixed bins, which are joined into wider ones only for a plot.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use std::f64::consts::{PI, TAU};
use std::ops::Range;

/// A plot has at most so many bins.
const MAX_BINS: i32 = 32;
/// Sparse bins in a tail are joined until they hold this share of all entries, ...
const TAIL_SHARE: f64 = 0.005;
/// ... or so many.
const ENOUGH_ENTRIES: f64 = 100.0;
const MIN_ENTRIES: f64 = 10.0;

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
}

impl Variable {
    /// The first bin of [`Radius`](Self::Radius) also holds all that is closer to the beam.
    pub const MIN_RADIUS_MM: f64 = 0.1;
    /// The same for pT. Delta electrons would stretch the axis by two decades.
    pub const MIN_PT_GEV: f64 = 0.05;

    pub fn is_log(self) -> bool {
        matches!(self, Self::Pt | Self::Radius | Self::Multiplicity)
    }

    /// An edge and the width of the fine bins. On a log axis they are logarithms.
    fn grid(self) -> (f64, f64) {
        match self {
            Self::Pt | Self::Eta => (0.0, 0.05),
            Self::Phi => (-PI, TAU / 24.0),
            Self::Radius => (Self::MIN_RADIUS_MM.log10(), 0.25),
            Self::PileUp => (-0.5, 1.0),
            // The first bins hold 1, then 2, then 3 and 4.
            Self::Multiplicity => (-0.125, 0.25),
        }
    }

    pub fn bin(self, value: f32) -> Option<i32> {
        let value = match self {
            Self::Phi => (f64::from(value) + PI).rem_euclid(TAU) - PI,
            Self::Radius => f64::from(value).max(Self::MIN_RADIUS_MM),
            Self::Pt if value > 0.0 => f64::from(value).max(Self::MIN_PT_GEV),
            _ => value.into(),
        };
        let (origin, width) = self.grid();
        let place = (if self.is_log() { value.log10() } else { value } - origin) / width;
        (place.abs() < i16::MAX.into()).then(|| place.floor() as i32)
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
    pub fn add(&mut self, bin: i32, value: u64) {
        self.0.entry(bin).or_default().add(Sums { entries: 1, sum: value, squares: value * value });
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&bin, &sums)| self.0.entry(bin).or_default().add(sums));
    }

    pub fn within(&self, bins: &Range<i32>) -> Sums {
        let mut total = Sums::default();
        self.0.range(bins.clone()).for_each(|(_, &sums)| total.add(sums));
        total
    }

    /// Adjacent ranges of fine bins that hold every entry: of one width, but for wider ones in sparse tails.
    pub fn plot_bins(&self) -> Vec<Range<i32>> {
        let (Some(&first), Some(&last)) = (self.0.keys().next(), self.0.keys().next_back()) else { return Vec::new() };
        let entries = |bins: &Range<i32>| self.within(bins).entries as f64;
        let total = entries(&(first..last + 1));
        let least = (TAIL_SHARE * total).clamp(MIN_ENTRIES, ENOUGH_ENTRIES);
        // A few far entries must not widen all bins.
        let inner = || self.0.keys().filter(|&&bin| entries(&(first..bin + 1)).min(entries(&(bin..last + 1))) > least);
        let span = inner().next().zip(inner().next_back()).map_or(last - first, |(low, high)| high - low) + 1;
        let most = MAX_BINS.min((total / MIN_ENTRIES) as i32).max(1);
        let mut widths =
            [1, 10, 100, 1000, 10_000].into_iter().flat_map(|decade| [1, 2, 4, 5].map(|digit| digit * decade));
        let width = widths.find(|width| span <= most * width).unwrap_or(span);
        let even: Vec<_> =
            (first.div_euclid(width)..=last.div_euclid(width)).map(|at| at * width..(at + 1) * width).collect();
        let peak = (0..even.len()).max_by_key(|&at| self.within(&even[at]).entries).unwrap_or(0);
        let mut centre = even[peak].clone();
        let mut join = |inwards: &mut dyn Iterator<Item = &Range<i32>>| {
            let (mut joined, mut open) = (Vec::new(), None);
            for bins in inwards {
                let wider = open.take().map_or(bins.clone(), |open| union(&open, bins));
                if entries(&wider) >= least { joined.push(wider) } else { open = Some(wider) }
            }
            // What is left lies next to the peak, whose bin stays as it is where it can.
            if let Some(open) = open {
                let neighbour = joined.last_mut().unwrap_or(&mut centre);
                *neighbour = union(neighbour, &open);
            }
            joined
        };
        let (below, above) = (join(&mut even[..peak].iter()), join(&mut even[peak + 1..].iter().rev()));
        let mut all: Vec<_> = below.into_iter().chain([centre]).chain(above.into_iter().rev()).collect();
        let end = all.len() - 1;
        (all[0].start, all[end].end) = (first, last + 1);
        all
    }
}

fn union(a: &Range<i32>, b: &Range<i32>) -> Range<i32> {
    a.start.min(b.start)..a.end.max(b.end)
}
