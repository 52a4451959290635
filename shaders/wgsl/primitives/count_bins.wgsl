// Slots within a bin are handed out in any order. Ranking makes the result independent of it.
fn count_bins(row: u32) {
    let bin = keys_get(given.sort.bin, row);
    if (bin == NONE) { return; }
    keys_set(given.sort.slot, row, atomicAdd(&bins_words[bins_at(given.sort.count, bin)], 1u));
}
