//! A bound on the comparisons that a stage makes in one event.

use super::{Note, Notes};
use crate::constants;
use crate::primitives::{Limit, Ration};
use crate::table::Table;

constants! {
    /// The work limit of a search whose cost does not show in the size of any table.
    ///
    /// [`Setup::allowance`](crate::schedule::Setup::allowance) makes one. The comparisons of each row are divided by
    /// `unit` and rounded down before they are counted. So an ordinary row adds nothing and needs no atomic operation,
    /// and the total does not depend on the order of the rows.
    pub struct Allowance {
        /// The number of comparisons that count as one unit.
        unit: u32,
        /// The most units that an event may use.
        units: u32,
        /// The index of the unreported note that counts an event's units. Once they are rationed, it holds the most
        /// units that a row may use.
        counter: u32,
        /// The index of the note that a stopped event gets.
        note: u32,
        /// It is 1 for kernels that run after [`Recorder::ration_tests`](crate::gpu::Recorder::ration_tests).
        is_rationed: u32,
    }
}

impl Allowance {
    /// The highest limit, in millions of comparisons. In units of 64 comparisons or more, it fits 31 bits.
    pub const MAX_MILLIONS: f64 = 1e5;

    pub(crate) fn new(millions: u32, unit: u32, counter: Note, note: Note) -> Self {
        let units = (u64::from(millions) * 1_000_000 / u64::from(unit)).min(i32::MAX as u64) as u32;
        Self { unit, units, counter: counter.index(), note: note.index(), is_rationed: 0 }
    }

    /// Returns the most comparisons that a row may make, so that an event whose rows want to make `tests` stays within
    /// the limit. If that refuses any row, the event gets the note.
    pub fn most_tests(&self, notes: &mut Notes, event: usize, tests: impl Iterator<Item = usize>) -> usize {
        let unit = self.unit as usize;
        let costs = Vec::from_iter(tests.filter(|&tests| tests >= unit).map(|tests| (tests / unit) as u32));
        let cap = self.ration().cap(&costs).unwrap_or(0);
        if costs.iter().any(|&cost| cost > cap) {
            notes.give_up_part(event, Note(self.note));
        }
        (cap as usize).saturating_add(1).saturating_mul(unit) - 1
    }

    /// The costs are known before the work is done, so no event has too many to be rationed.
    pub(crate) fn ration(&self) -> Ration {
        let limit = Limit { per_row: u32::MAX, per_event: self.units, note: Note(self.note) };
        Ration { max_counted: Limit::EXCEEDED, ..limit.sparing(0) }
    }

    /// Charges a row of `table` with `tests` comparisons, and says whether it may make them.
    /// If not, its event is stopped.
    #[inline(always)]
    pub fn covers(&self, notes: &mut Notes, table: &dyn Table, row: usize, tests: usize) -> bool {
        tests < self.unit as usize || self.spend(notes, table, row, tests)
    }

    #[cold]
    fn spend(&self, notes: &mut Notes, table: &dyn Table, row: usize, tests: usize) -> bool {
        let event = table.offsets().as_slice()[1..].partition_point(|&end| end as usize <= row);
        if notes.add_many(event, Note(self.counter), (tests / self.unit as usize) as u32) > self.units {
            notes.stop(event, Note(self.note));
        }
        !notes.is_stopped(event)
    }
}
