//! What one run of a chain achieved, and the limits on that.

use bevy_ecs::prelude::Resource;
use helixa_core::schedule::{Clock, Slot, Times};
use serde::{Deserialize, Serialize};

use crate::evaluate::{Criteria, Share, Study, TruthView, Verdicts};
use crate::explain::Product;
use crate::page::{Cell, number};

/// Counts that are summed over some events. The fields' names are keys in `trials.jsonl`.
#[derive(Clone, Copy, Debug, Default, Resource, Serialize, Deserialize)]
pub struct Figures {
    pub events: u64,
    /// The events that reached a work limit.
    pub stopped: u64,
    /// The particles that the criteria select.
    pub selected: u64,
    /// The selected particles that were found.
    pub found: u64,
    /// The tracks or seeds that the chain made.
    pub made: u64,
    pub fakes: u64,
    pub duplicates: u64,
    /// The time in the chain's stages, on one thread or on the GPU.
    pub seconds: f64,
}

impl Figures {
    /// Counts one event of a slot's latest batch. The time is left at zero.
    pub fn judge(slot: &Slot, event: usize, truth: &TruthView, product: Product, criteria: &Criteria) -> Self {
        let hit_lists = product.hit_lists(slot, event);
        let verdicts = truth.judge(criteria, hit_lists.iter().map(Vec::as_slice));
        Self { stopped: slot.notes().is_stopped(event).into(), ..Self::of_event(&verdicts) }
    }

    pub(super) fn of_event(Verdicts { tracks, particles }: &Verdicts) -> Self {
        let selected = || particles.iter().filter(|particle| particle.is_selected);
        Self {
            events: 1,
            selected: selected().count() as u64,
            found: selected().filter(|particle| particle.track.is_some()).count() as u64,
            made: tracks.len() as u64,
            fakes: tracks.iter().filter(|track| track.particle.is_none()).count() as u64,
            duplicates: tracks.iter().filter(|track| track.is_duplicate).count() as u64,
            ..Self::default()
        }
    }

    /// Takes the counts of an evaluation. It knows neither the time nor the events that were stopped.
    pub fn of_study(study: &Study) -> Self {
        Self {
            events: study.events,
            selected: study.efficiency.whole,
            found: study.efficiency.part,
            made: study.fakes.whole,
            fakes: study.fakes.part,
            duplicates: study.duplicates.part,
            ..Self::default()
        }
    }

    /// Adds the counts, but not the time.
    pub fn add(&mut self, other: &Self) {
        self.events += other.events;
        self.stopped += other.stopped;
        self.selected += other.selected;
        self.found += other.found;
        self.made += other.made;
        self.fakes += other.fakes;
        self.duplicates += other.duplicates;
    }

    /// Takes the time of the stages and transfers that `counts` accepts. A GPU without timestamps is timed by its
    /// host's wait.
    pub fn set_time(&mut self, times: &Times, counts: impl Fn(&str) -> bool) {
        let has_timestamps = times.parts.iter().any(|part| part.clock == Clock::Gpu);
        let parts = times.parts.iter().filter(|part| match part.clock {
            Clock::Host => !has_timestamps && part.name == "wait",
            Clock::Cpu | Clock::Gpu => counts(&part.name),
        });
        self.seconds = parts.map(|part| part.seconds).sum();
    }

    pub fn efficiency(&self) -> Share {
        Share { part: self.found, whole: self.selected }
    }

    /// Returns the names of the [`cells`](Self::cells).
    pub fn columns() -> Vec<&'static str> {
        ["efficiency", "error"].into_iter().chain(Cost::ALL.map(Cost::name)).collect()
    }

    /// Returns the efficiency, its error, and the costs. The error is half the length of the 68 % interval.
    pub fn cells(&self) -> impl Iterator<Item = Cell> + use<> {
        let error = self.efficiency().interval().map(|[low, high]| 0.5 * (high - low));
        let cell = |cost: Cost| Cell::from(cost.share(self).map_or(Some(cost.of(self)), |share| share.percent()));
        [self.efficiency().percent().into(), error.into()].into_iter().chain(Cost::ALL.map(cell))
    }
}

/// Explains the [`Figures::columns`] under a table's title.
pub const COLUMNS_CAPTION: &str = "The efficiency, its statistical error, and the fake and duplicate rates are in \
    percent. `count_per_event` counts tracks or seeds. `ms_per_event` is the time of one CPU thread or of the GPU.";

/// A figure that tends to rise with the efficiency, and that the user can limit.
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

    /// Returns the name of its column.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fake => "fake",
            Self::Duplicate => "duplicate",
            Self::Count => "count_per_event",
            Self::Time => "ms_per_event",
        }
    }

    /// Returns the option that limits it.
    pub fn option(self) -> &'static str {
        match self {
            Self::Fake => "--max-fake",
            Self::Duplicate => "--max-duplicate",
            Self::Count => "--max-count",
            Self::Time => "--max-time",
        }
    }

    /// Names a value with its unit, such as `a fake rate of 1 %`. `product` is "tracks" or "seeds".
    pub fn in_words(self, value: f64, product: &str) -> String {
        let value = number(value);
        match self {
            Self::Fake => format!("a fake rate of {value} %"),
            Self::Duplicate => format!("a duplicate rate of {value} %"),
            Self::Count => format!("{value} {product} per event"),
            Self::Time => format!("{value} ms per event"),
        }
    }

    /// Returns the label of its axis.
    pub fn label(self, product: &str) -> String {
        match self {
            Self::Fake => format!("Fake {product} [%]"),
            Self::Duplicate => format!("Duplicate {product} [%]"),
            Self::Count => format!("Number of {product} per event"),
            Self::Time => "Time per event [ms]".to_owned(),
        }
    }

    /// Returns the numerator and denominator of a rate, or `None` for another cost.
    pub fn share(self, figures: &Figures) -> Option<Share> {
        let of_made = |part| Some(Share { part, whole: figures.made });
        match self {
            Self::Fake => of_made(figures.fakes),
            Self::Duplicate => of_made(figures.duplicates),
            Self::Count | Self::Time => None,
        }
    }

    /// Returns its value: a percentage, a count per event, or milliseconds per event.
    pub fn of(self, figures: &Figures) -> f64 {
        if let Some(share) = self.share(figures) {
            return share.percent().unwrap_or(0.0);
        }
        let total = if self == Self::Time { 1e3 * figures.seconds } else { figures.made as f64 };
        total / figures.events.max(1) as f64
    }

    /// Returns the smallest difference that matters: one track for a rate, and otherwise a thousandth of the start.
    fn resolution(self, start: &Figures) -> f64 {
        let one_track = Figures { fakes: 1, duplicates: 1, made: start.made.max(1), ..*start };
        if self.share(start).is_some() { self.of(&one_track) } else { 1e-3 * self.of(&one_track) + f64::EPSILON }
    }
}

/// The highest value that a cost may have, as the user gives it.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Absolute(f64),
    /// A multiple of what the chain has before tuning, on the same events.
    Relative(f64),
}

impl std::str::FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (digits, kind): (_, fn(f64) -> Self) =
            text.strip_suffix('x').map_or((text, Self::Absolute), |digits| (digits, Self::Relative));
        let value = digits.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
        value.map(kind).ok_or("expected a number of 0 or more, or a multiple of the value before tuning, such as 1.5x")
    }
}

impl Bound {
    /// The limit on a cost that is `start` before tuning.
    pub fn given(self, start: f64) -> f64 {
        match self {
            Self::Absolute(max) => max,
            Self::Relative(factor) => factor * start,
        }
    }

    pub fn limit(self, cost: Cost, start: &Figures) -> Limit {
        Limit { cost, max: self.given(cost.of(start)), resolution: cost.resolution(start) }
    }
}

/// A [`Bound`] in the cost's own unit.
#[derive(Clone, Copy)]
pub struct Limit {
    pub cost: Cost,
    pub max: f64,
    resolution: f64,
}

impl Limit {
    /// Returns roughly ln(cost / limit), which is above 0 exactly if the cost is above the limit.
    ///
    /// Adding the resolution keeps it finite where the cost or the limit is 0.
    pub fn excess(&self, figures: &Figures) -> f64 {
        ((self.cost.of(figures) + self.resolution) / (self.max + self.resolution)).ln()
    }
}
