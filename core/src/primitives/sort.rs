//! A counting sort into bins, with each bin then ranked by key. Ties keep the order of the rows.

use helixa_shaders::primitives as kernels;

use super::{Limit, Ration, column_index, scan_on_cpu};
use crate::gpu::{Access, Recorder};
use crate::notes::Notes;
use crate::table::Table;
use crate::{NONE, constants};

constants! {
    struct Sort { bin: u32, key: u32, slot: u32, grouped: u32, count: u32, first: u32, source: u32 }
}

impl Recorder {
    /// Sorts the rows of `keys` by their columns `bin` and `key` into the column `source` of
    /// `sorted`.
    ///
    /// A bin is a row of `bins` in the same event, or [`NONE`] to leave the row out. `bins` must have the same number
    /// of rows in every event, and gets each bin's `count` and `first` row. `keys` needs the scratch columns `slot` and
    /// `grouped`. Ranking is quadratic in the size of a bin, which `limit` bounds.
    pub fn sort(&mut self, keys: &mut dyn Table, bins: &mut dyn Table, sorted: &mut dyn Table, limit: Limit) {
        self.sort_within(keys, bins, sorted, limit, None);
    }

    /// Like [`sort`](Self::sort), but the rows of a bin that is too full are left out, and the event goes on.
    pub fn sort_rationed(
        &mut self,
        keys: &mut dyn Table,
        bins: &mut dyn Table,
        sorted: &mut dyn Table,
        ration: Ration,
    ) {
        self.sort_within(keys, bins, sorted, ration.limit, Some(ration));
    }

    fn sort_within(
        &mut self,
        keys: &mut dyn Table,
        bins: &mut dyn Table,
        sorted: &mut dyn Table,
        limit: Limit,
        ration: Option<Ration>,
    ) {
        let [bin, key, slot, grouped] = ["bin", "key", "slot", "grouped"].map(|name| column_index(keys, name));
        let [count, first] = ["count", "first"].map(|name| column_index(bins, name));
        let sort = Sort { bin, key, slot, grouped, count, first, source: column_index(sorted, "source") };
        self.fill(bins, "count", 0);
        self.for_rows(&kernels::COUNT_BINS, keys)
            .generic("keys", keys, Access::Write)
            .generic("bins", bins, Access::Atomic)
            .constant("sort", &sort);
        if let Some(ration) = ration {
            self.ration(bins, "count", ration);
        }
        self.scan(bins, ["count", "first"], sorted, Some(limit));
        for kernel in [&kernels::GROUP_BY_BIN, &kernels::RANK_IN_BIN] {
            self.for_rows(kernel, keys)
                .generic("keys", keys, Access::Write)
                .generic("bins", bins, Access::Read)
                .generic("sorted", sorted, Access::Write)
                .constant("sort", &sort);
        }
    }
}

/// The twin of [`Recorder::sort`], on the columns `[bin, key]`, `[slot, grouped]` and
/// `[count, first]`. It shapes `sorted`, and returns what belongs in its column `source`.
pub fn sort_on_cpu<'a>(
    keys: [&[u32]; 2],
    workspace: [&'a mut [u32]; 2],
    bins: [&mut [u32]; 2],
    sorted: &mut dyn Table,
    limit: Limit,
    notes: &mut Notes,
) -> &'a [u32] {
    sort_within_on_cpu(keys, workspace, bins, sorted, limit, None, notes)
}

/// The twin of [`Recorder::sort_rationed`], with the arguments of [`sort_on_cpu`].
pub fn sort_rationed_on_cpu<'a>(
    keys: [&[u32]; 2],
    workspace: [&'a mut [u32]; 2],
    bins: [&mut [u32]; 2],
    sorted: &mut dyn Table,
    ration: Ration,
    notes: &mut Notes,
) -> &'a [u32] {
    sort_within_on_cpu(keys, workspace, bins, sorted, ration.limit, Some(ration), notes)
}

fn sort_within_on_cpu<'a>(
    [bin, key]: [&[u32]; 2],
    [slot, grouped]: [&'a mut [u32]; 2],
    [count, first]: [&mut [u32]; 2],
    sorted: &mut dyn Table,
    limit: Limit,
    ration: Option<Ration>,
    notes: &mut Notes,
) -> &'a [u32] {
    count.fill(0);
    let binned = || bin.iter().enumerate().filter(|(_, bin)| **bin != NONE).map(|(row, bin)| (row, *bin as usize));
    for (row, bin) in binned() {
        slot[row] = count[bin];
        count[bin] += 1;
    }
    let bins = count.len() / notes.events().max(1);
    let events = (0..notes.events()).map(|event| event * bins..(event + 1) * bins);
    if let Some(ration) = ration {
        events.clone().enumerate().for_each(|(event, rows)| ration.apply(&mut count[rows], event, notes));
    }
    scan_on_cpu(events, count, first, sorted, Some(limit), notes);
    for (row, bin) in binned().filter(|(_, bin)| count[*bin] != 0) {
        grouped[(first[bin] + slot[row]) as usize] = row as u32;
    }
    for (&first, &count) in first.iter().zip(&*count).filter(|(_, count)| **count > 1) {
        grouped[first as usize..][..count as usize]
            .sort_unstable_by_key(|&row| u64::from(key[row as usize]) << 32 | u64::from(row));
    }
    &grouped[..sorted.rows()]
}

/// Returns a sort key that orders as the number does.
pub fn ordered_bits(value: f32) -> u32 {
    let bits = value.to_bits();
    if bits >> 31 == 0 { bits | 1 << 31 } else { !bits }
}
