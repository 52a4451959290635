//! What the slots of an engine have learnt about the sizes of their tables.
//!
//! Only kernels know how many rows a counted table gets. Each table that turns out too short costs a rerun of the batch,
//! and a chain has dozens of them. So a small first batch runs alone with generous guesses, and all later buffers are
//! sized from the rows that it has had.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A table of unknown size gets this many bytes for each row of the batch's longest table. Tables with wide rows, such as
/// tracks, are short, and long ones, such as doublets, have narrow rows.
const GUESSED_BYTES_PER_ROW: u64 = 48;
/// Guesses take at most this many bytes in all, and at most half of what the budget has left.
const MOST_GUESSED_BYTES: u64 = 1 << 30;
/// Short tables fluctuate most, and cost least. So a table gets twice its rows if that adds at most this many bytes.
const SPARE_BYTES_PER_TABLE: u64 = 8 << 20;
/// If a table is longer than foreseen, the later ones are expected to be so too, by at most this factor.
const MOST_SURPLUS: f64 = 1.25;

#[derive(Default)]
pub(crate) struct Forecast {
    /// For each table, its rows and the rows of the input, summed over all batches.
    sums: Mutex<HashMap<&'static str, [u64; 2]>>,
    first_batch: Mutex<()>,
}

/// A table whose rows only kernels know, with all those that share its rows.
#[derive(Clone, Copy)]
pub(super) struct Counted {
    pub name: &'static str,
    pub row_bytes: u64,
    pub capacity: u64,
    /// The rows that the present batch has been seen to need, which is 0 until its kernels get that far.
    pub need: u64,
    /// All its capacity is read back, so spare rows would cost time.
    pub is_output: bool,
}

impl Forecast {
    fn sums(&self) -> MutexGuard<'_, HashMap<&'static str, [u64; 2]>> {
        self.sums.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for any slot that is finding the sizes of these tables. If they are still unknown, the others then wait.
    pub(super) fn take_turn(&self, tables: &[Counted]) -> Option<MutexGuard<'_, ()>> {
        let turn = self.first_batch.lock().unwrap_or_else(PoisonError::into_inner);
        let sums = self.sums();
        tables.iter().any(|table| !sums.contains_key(table.name)).then_some(turn)
    }

    /// Adds the rows of some tables in a batch whose input had `load` rows.
    pub(super) fn learn(&self, tables: &[Counted], load: u64) {
        let mut sums = self.sums();
        for table in tables {
            let [rows, of_input] = sums.entry(table.name).or_default();
            *rows += table.need;
            *of_input += load;
        }
    }

    /// Returns for each table the rows that are worth reserving, out of `spare_bytes`, before their need is known.
    pub(super) fn wishes(&self, tables: &[Counted], load: u64, spare_bytes: u64) -> Vec<u64> {
        let sums = self.sums();
        let foreseen = |table: &Counted| sums.get(table.name).map(|&[rows, of]| rows as f64 * load as f64 / of as f64);
        let overflowed = tables.iter().filter(|table| table.need > table.capacity);
        let surplus = overflowed.filter_map(|table| Some(table.need as f64 / foreseen(table)?)).fold(1.0, f64::max);
        let longest = tables.iter().map(|table| table.need).fold(load, u64::max);
        let wish = |table: &Counted| match foreseen(table) {
            _ if table.need > 0 => 0,
            Some(rows) => match (rows * surplus.min(MOST_SURPLUS)) as u64 {
                rows if rows <= table.capacity => 0,
                rows if table.is_output => rows,
                rows => rows + rows.min(SPARE_BYTES_PER_TABLE / table.row_bytes),
            },
            None => GUESSED_BYTES_PER_ROW * longest / table.row_bytes,
        };
        let wishes: Vec<u64> = tables.iter().map(wish).collect();

        let is_guess = tables.iter().any(|table| foreseen(table).is_none());
        let allowed = if is_guess { MOST_GUESSED_BYTES.min(spare_bytes / 2) } else { spare_bytes };
        let growth = |(table, &rows): (&Counted, &u64)| rows.saturating_sub(table.capacity) * table.row_bytes;
        let wanted: u64 = tables.iter().zip(&wishes).map(growth).sum();
        let granted = (allowed as f64 / wanted.max(1) as f64).min(1.0);
        // A guess is too rough to be worth a new buffer that is less than twice as large.
        let least_factor = if is_guess { 2 } else { 1 };
        let grant = |(table, rows): (&Counted, u64)| {
            let rows = (rows as f64 * granted) as u64;
            if rows > least_factor * table.capacity { rows } else { 0 }
        };
        tables.iter().zip(wishes).map(grant).collect()
    }
}
