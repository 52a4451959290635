//! What one run of a chain achieved, and the limits on that.

use helixa_core::schedule::{Clock, Slot, Times};
use serde::{Deserialize, Serialize};

use crate::evaluate::{Criteria, Share, TruthView, Verdicts};
use crate::explain::Product;
use crate::page::Cell;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    pub events: u64,
    /// At a work limit.
    pub stopped: u64,
    pub selected: u64,
    pub found: u64,
    /// Tracks, or seeds.
    pub made: u64,
    pub fakes: u64,
    pub duplicates: u64,
    /// In the chain's stages, on one thread or on the GPU.
    pub seconds: f64,
}

impl Figures {
    /// Of one event of a slot's latest batch, without its time.
    pub fn judge(slot: &Slot, event: usize, known: &TruthView, product: Product, criteria: &Criteria) -> Self {
        let Verdicts { tracks, particles } =
            known.judge(criteria, product.lists(slot, event).iter().map(Vec::as_slice));
        let selected = || particles.iter().filter(|particle| particle.is_selected);
        Self {
            events: 1,
            stopped: slot.notes().is_stopped(event).into(),
            selected: selected().count() as u64,
            found: selected().filter(|particle| particle.track.is_some()).count() as u64,
            made: tracks.len() as u64,
            fakes: tracks.iter().filter(|track| track.particle.is_none()).count() as u64,
            duplicates: tracks.iter().filter(|track| track.is_duplicate).count() as u64,
            seconds: 0.0,
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.events += other.events;
        self.stopped += other.stopped;
        self.selected += other.selected;
        self.found += other.found;
        self.made += other.made;
        self.fakes += other.fakes;
        self.duplicates += other.duplicates;
    }

    /// Takes the time of all stages but the `others`. A GPU without timestamps is timed by its host's wait.
    pub fn set_time(&mut self, times: &Times, others: &[&str]) {
        let has_timestamps = times.parts.iter().any(|part| part.clock == Clock::Gpu);
        let parts =
            times.parts.iter().filter(|part| part.clock != Clock::Host || (!has_timestamps && part.name == "wait"));
        self.seconds = parts.filter(|part| !others.contains(&part.name.as_str())).map(|part| part.seconds).sum();
    }

    pub fn efficiency(&self) -> Share {
        Share { part: self.found, whole: self.selected }
    }

    /// The names of the [`cells`](Self::cells).
    pub fn columns() -> Vec<&'static str> {
        ["efficiency", "error"].into_iter().chain(Cost::ALL.map(Cost::name)).collect()
    }

    /// The error is half of the efficiency's interval.
    pub fn cells(&self) -> impl Iterator<Item = Cell> + use<> {
        let error = self.efficiency().interval().map(|[low, high]| 0.5 * (high - low));
        let cell = |cost: Cost| Cell::from(cost.share(self).map_or(Some(cost.of(self)), |share| share.percent()));
        [self.efficiency().percent().into(), error.into()].into_iter().chain(Cost::ALL.map(cell))
    }
}

/// What efficiency is paid for with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cost {
    Fake,
    Duplicate,
    Count,
    Time,
}

impl Cost {
    pub const ALL: [Self; 4] = [Self::Fake, Self::Duplicate, Self::Count, Self::Time];

    /// Of its column.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fake => "fake",
            Self::Duplicate => "duplicate",
            Self::Count => "count_per_event",
            Self::Time => "ms_per_event",
        }
    }

    pub fn label(self, product: &str) -> String {
        match self {
            Self::Fake => format!("Fake {product} [%]"),
            Self::Duplicate => format!("Duplicate {product} [%]"),
            Self::Count => format!("Number of {product} per event"),
            Self::Time => "Time per event [ms]".to_owned(),
        }
    }

    /// `None` unless it is a rate.
    pub fn share(self, figures: &Figures) -> Option<Share> {
        let of_made = |part| Some(Share { part, whole: figures.made });
        match self {
            Self::Fake => of_made(figures.fakes),
            Self::Duplicate => of_made(figures.duplicates),
            Self::Count | Self::Time => None,
        }
    }

    pub fn of(self, figures: &Figures) -> f64 {
        let total = if self == Self::Time { 1e3 * figures.seconds } else { figures.made as f64 };
        self.share(figures).map_or(total / figures.events.max(1) as f64, |share| share.percent().unwrap_or(0.0))
    }

    /// A difference that is too small to measure.
    pub fn grain(self, start: &Figures) -> f64 {
        let one = Figures { fakes: 1, duplicates: 1, made: start.made.max(1), ..*start };
        if self.share(start).is_some() { self.of(&one) } else { 1e-3 * self.of(&one) + f64::EPSILON }
    }
}

/// The most that a cost may be.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Absolute(f64),
    /// So many times what the chain has at the start, on the same events.
    Relative(f64),
}

impl std::str::FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (digits, kind): (_, fn(f64) -> Self) =
            text.strip_suffix('x').map_or((text, Self::Absolute), |digits| (digits, Self::Relative));
        let value = digits.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
        value.map(kind).ok_or("expected a number from 0, or a multiple of the start such as 1.5x")
    }
}

impl Bound {
    pub fn limit(self, cost: Cost, start: &Figures) -> Limit {
        let most = match self {
            Self::Absolute(most) => most,
            Self::Relative(factor) => factor * cost.of(start),
        };
        Limit { cost, most, grain: cost.grain(start) }
    }
}

#[derive(Clone, Copy)]
pub struct Limit {
    pub cost: Cost,
    pub most: f64,
    grain: f64,
}

impl Limit {
    /// About the logarithm of the cost over its limit. It is above 0 exactly if the limit is passed.
    pub fn excess(&self, figures: &Figures) -> f64 {
        ((self.cost.of(figures) + self.grain) / (self.most + self.grain)).ln()
    }
}
