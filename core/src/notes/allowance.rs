//! A bound on the comparisons that a stage makes in one event.

use super::{Note, Notes};
use crate::constants;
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
        /// The index of the unreported note that counts an event's units.
        counter: u32,
        /// The index of the note that a stopped event gets.
        note: u32,
    }
}

impl Allowance {
    /// The highest limit, in millions of comparisons. In units of 64 comparisons or more, it fits 31 bits.
    pub const MAX_MILLIONS: f64 = 1e5;

    pub(crate) fn new(millions: u32, unit: u32, counter: Note, note: Note) -> Self {
        let units = (u64::from(millions) * 1_000_000 / u64::from(unit)).min(i32::MAX as u64) as u32;
        Self { unit, units, counter: counter.index(), note: note.index() }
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
