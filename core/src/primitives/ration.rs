//! Keeps an event within a work limit by giving up only its costliest rows.
//!
//! The cost of a row grows with the density of the hits around it, so the rows that are given up are those of the
//! region that explodes. They are all the rows above a cap, which is the highest that lets the others fit. It follows
//! from counts alone, so it is the same on every backend.

use helixa_shaders::primitives as kernels;

use super::{Limit, column_index};
use crate::gpu::{Access, Recorder};
use crate::notes::{Allowance, Note, Notes};
use crate::table::Table;
use crate::{NONE, constants};

/// Rows must be counted before they can be rationed, and a CPU counts this many in about a second.
const MAX_COUNTED: u32 = 1 << 28;

/// A [`Limit`] that gives up rows, and stops an event only if that does not help.
#[derive(Clone, Copy, Debug)]
pub struct Ration {
    pub limit: Limit,
    /// A row that costs at most this is an ordinary one. If the ordinary rows alone exceed the limit of an event, then
    /// it is crowded throughout, and is stopped.
    pub spared: u32,
    /// An event that costs more than this is stopped, since it would take too long to count its rows.
    pub max_counted: u32,
}

impl Limit {
    /// Makes a ration that does not give up rows with a cost of at most `spared` to meet `per_event`.
    pub fn sparing(self, spared: u32) -> Ration {
        let per_row = self.per_row.min(Self::EXCEEDED - 1);
        let per_event = self.per_event.min(Self::EXCEEDED - 1);
        let max_counted = per_event.saturating_mul(2).max(MAX_COUNTED);
        Ration { limit: Self { per_row, per_event, ..self }, spared: spared.min(per_row), max_counted }
    }
}

impl Ration {
    /// Returns the highest cost of a row that is kept, or `None` if the event must be stopped.
    pub fn cap(&self, costs: &[u32]) -> Option<u32> {
        let sum_up_to = |cap: u32| {
            let sum: u64 = costs.iter().map(|&cost| if cost <= cap { u64::from(cost) } else { 0 }).sum();
            sum.min(Limit::EXCEEDED.into()) as u32
        };
        let Limit { per_row, per_event, .. } = self.limit;
        let total = sum_up_to(per_row);
        if total <= per_event {
            return Some(per_row);
        }
        if total > self.max_counted || sum_up_to(self.spared) > per_event {
            return None;
        }
        let mut low = self.spared;
        let mut high = costs.iter().copied().fold(low, u32::max).min(per_row);
        while low < high {
            let middle = high - (high - low) / 2;
            if sum_up_to(middle) <= per_event {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        Some(low)
    }

    /// The twin of [`Recorder::ration`], for the `counts` of one event. It stops the event itself if need be.
    pub fn apply(&self, counts: &mut [u32], event: usize, notes: &mut Notes) {
        let Some(cap) = self.cap(counts) else {
            notes.stop(event, self.limit.note);
            return counts.fill(0);
        };
        if counts.iter().copied().fold(0, u32::max) > cap {
            notes.give_up_part(event, self.limit.note);
            counts.iter_mut().filter(|count| **count > cap).for_each(|count| *count = 0);
        }
    }
}

constants! {
    struct Rationing {
        column: u32,
        /// The column is divided by this to give a row's cost.
        unit: u32,
        max_per_row: u32,
        max_per_event: u32,
        spared: u32,
        max_counted: u32,
        note: u32,
        rationed_note: u32,
        /// The unreported note that gets the event's cap, or [`NONE`].
        cap_note: u32,
    }
}

impl Rationing {
    fn new(table: &dyn Table, column: &str, ration: Ration) -> Self {
        Self {
            column: column_index(table, column),
            unit: 1,
            max_per_row: ration.limit.per_row,
            max_per_event: ration.limit.per_event,
            spared: ration.spared,
            max_counted: ration.max_counted,
            note: ration.limit.note.index(),
            rationed_note: Note::RATIONED.index(),
            cap_note: NONE,
        }
    }
}

impl Recorder {
    /// Sets the counts of the rows that are given up to zero, if this is the [`rationed`](Self::rationed) form.
    ///
    /// A scan with the ration's limit must follow. It stops the events that are still too large.
    pub fn ration(&mut self, table: &mut dyn Table, count: &str, ration: Ration) {
        if self.rationed() {
            self.launch_rationing(table, Rationing::new(table, count, ration));
        }
    }

    /// Decides which rows may make the comparisons that the column `tests` has for them. Given the allowance that is
    /// returned, a kernel's `spend` refuses the other rows and stops no event.
    pub fn ration_tests(&mut self, table: &mut dyn Table, tests: &str, allowance: &Allowance) -> Allowance {
        let rationing = Rationing::new(table, tests, allowance.ration());
        self.launch_rationing(table, Rationing { unit: allowance.unit, cap_note: allowance.counter, ..rationing });
        Allowance { is_rationed: 1, ..*allowance }
    }

    fn launch_rationing(&mut self, table: &dyn Table, rationing: Rationing) {
        let launch = self.for_events(&kernels::RATION).generic("parent", table, Access::Write);
        launch.constant("rationing", &rationing).0.state = Access::Write;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cap_is_the_highest_that_lets_the_rest_fit() {
        let cap = |per_row, per_event, spared| {
            Limit { per_row, per_event, note: Note::STOPPED }.sparing(spared).cap(&[1, 2, 2, 30, 50, Limit::EXCEEDED])
        };
        assert_eq!(cap(40, 35, 2), Some(40));
        assert_eq!(cap(u32::MAX, 84, 2), Some(49));
        assert_eq!(cap(u32::MAX, 34, 2), Some(29));
        assert_eq!(cap(u32::MAX, 4, 1), Some(1));
        assert_eq!(cap(u32::MAX, 4, 2), None);
    }
}
