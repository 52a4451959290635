//! The exclusive prefix sum, or scan, which turns each row's count of output rows into the position of the first.

use std::ops::Range;

use helixa_shaders::primitives as kernels;

use super::column_index;
use crate::constants;
use crate::gpu::{Access, Grid, Recorder, SCAN_TILES, Shape};
use crate::notes::{Note, Notes};
use crate::table::Table;

/// A bound on the rows that a stage may make. An event that exceeds it is stopped and marked.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// A single row of the stage's input may give at most this number of rows.
    pub per_row: u32,
    /// An event may have at most this number of rows.
    pub per_event: u32,
    /// An event that exceeds either bound gets this note.
    pub note: Note,
}

impl Limit {
    /// A count that exceeds every limit. Sums saturate at this value instead of wrapping.
    pub const EXCEEDED: u32 = kernels::constants::EXCEEDED;

    /// For rows that an earlier limit has bounded already.
    pub const NONE: Self = Self { per_row: u32::MAX, per_event: u32::MAX, note: Note::STOPPED };

    /// For stages that push rows instead of counting them: ends the open event of `table`, and
    /// says whether it was kept. `largest` is the most rows that came from a single row.
    pub fn end_event(&self, table: &mut dyn Table, largest: u32, notes: &mut Notes) -> bool {
        let event = table.events();
        if self.is_passed(&*table, largest) {
            notes.stop(event, self.note);
        }
        let is_kept = !notes.is_stopped(event);
        if !is_kept {
            table.discard_open_event();
        }
        table.end_event();
        is_kept
    }

    /// Tells whether the open event of `table` has already exceeded the limit.
    #[inline]
    pub fn is_passed(&self, table: &(impl Table + ?Sized), largest: u32) -> bool {
        let rows = table.rows() - table.offsets().as_slice()[table.events()] as usize;
        largest > self.per_row || rows > self.per_event as usize
    }
}

constants! {
    struct Scan { count: u32, first: u32, source: u32, max_per_row: u32, max_per_event: u32, note: u32 }
}

constants! {
    struct Fill { column: u32, value: u32 }
}

impl Recorder {
    /// Sets a column to one value.
    pub fn fill(&mut self, table: &mut dyn Table, column: &str, value: u32) {
        let fill = Fill { column: column_index(table, column), value };
        self.for_rows(&kernels::FILL, table).generic("filled", table, Access::Write).constant("fill", &fill);
    }

    /// Gives `child` as many rows as the column `count` of `parent` adds up to, and writes each
    /// parent row's first child row to `first`. The counts of a stopped event become zero.
    pub fn scan(
        &mut self,
        parent: &mut dyn Table,
        [count, first]: [&str; 2],
        child: &mut dyn Table,
        limit: Option<Limit>,
    ) {
        let scan = scan_constants(parent, count, first, limit);
        self.shapes.push((child.schema(), Shape::Counted));
        for kernel in [&kernels::SUM_TILES, &kernels::SCAN_TILES] {
            let grid = Grid::GroupsPerEvent(SCAN_TILES);
            let launch = self.launch(kernel, grid).generic("parent", parent, Access::Write).constant("scan", &scan);
            (launch.0.target, launch.0.state) = (Some(child.schema()), Access::Write);
        }
    }

    /// Scans counts that are 0 or 1, and also writes to the column `source` of `child`
    /// the parent row that each of its rows stands for.
    pub fn compact(
        &mut self,
        parent: &mut dyn Table,
        [count, first]: [&str; 2],
        child: &mut dyn Table,
        limit: Option<Limit>,
    ) {
        self.scan(parent, [count, first], child, limit);
        let scan = Scan { source: column_index(child, "source"), ..scan_constants(parent, count, first, limit) };
        self.for_rows(&kernels::COMPACT, parent)
            .generic("parent", parent, Access::Read)
            .generic("child", child, Access::Write)
            .constant("scan", &scan);
    }
}

fn scan_constants(parent: &dyn Table, count: &str, first: &str, limit: Option<Limit>) -> Scan {
    Scan {
        count: column_index(parent, count),
        first: column_index(parent, first),
        source: 0,
        max_per_row: limit.map_or(u32::MAX, |limit| limit.per_row),
        max_per_event: limit.map_or(u32::MAX, |limit| limit.per_event.min(Limit::EXCEEDED - 1)),
        note: limit.map_or(0, |limit| limit.note.index()),
    }
}

/// The twin of [`Recorder::scan`]. The rows of `child` are zeros.
pub fn scan_on_cpu(
    events: impl Iterator<Item = Range<usize>>,
    count: &mut [u32],
    first: &mut [u32],
    child: &mut dyn Table,
    limit: Option<Limit>,
    notes: &mut Notes,
) {
    child.clear();
    let mut total = 0;
    for (event, rows) in events.enumerate() {
        let counts = &mut count[rows.clone()];
        if let Some(limit) = limit {
            let add =
                |(sum, is_over): (u64, bool), &count: &u32| (sum + u64::from(count), is_over | (count > limit.per_row));
            let (sum, is_over) = counts.iter().fold((0, false), add);
            if is_over || sum > limit.per_event.into() {
                notes.stop(event, limit.note);
            }
        }
        if notes.is_stopped(event) {
            counts.fill(0);
        }
        for (first, count) in first[rows].iter_mut().zip(counts) {
            *first = total;
            total += *count;
        }
        child.set_rows(total as usize);
        child.end_event();
    }
}

/// Does on the CPU what [`Recorder::compact`] adds to a scan: it writes the parent row of each child row.
pub fn compact_on_cpu(count: &[u32], first: &[u32], source: &mut [u32]) {
    // A row that is left out is overwritten by the next that is kept, which spares a branch.
    let end = count.iter().rposition(|&count| count != 0).map_or(0, |last| last + 1);
    for (row, &first) in first[..end].iter().enumerate() {
        source[first as usize] = row as u32;
    }
}
