// A counting sort into bins, after which each row finds its rank within its bin. The CPU twin is `sort_on_cpu`.

// Slots within a bin are handed out in any order. Ranking makes the result independent of that order.
#kernel COUNT_BINS
fn count_bins(row: u32) {
    let bin = keys_get(given.sort.bin, row);
    if (bin == NONE) { return; }
    keys_set(given.sort.slot, row, atomicAdd(&bins_words[bins_at(given.sort.count, bin)], 1u));
}

// Returns the first position of a row's bin and the one after its last. The range is empty if the row is left out.
fn bin_places(row: u32) -> vec2<u32> {
    let bin = keys_get(given.sort.bin, row);
    if (bin == NONE) { return vec2(0u); }
    return bins_get(given.sort.first, bin) + vec2(0u, bins_get(given.sort.count, bin));
}

#kernel GROUP_BY_BIN
fn group_by_bin(row: u32) {
    let places = bin_places(row);
    if (places.x == places.y) { return; }
    keys_set(given.sort.grouped, places.x + keys_get(given.sort.slot, row), row);
}

#kernel RANK_IN_BIN
fn rank_in_bin(row: u32) {
    let places = bin_places(row);
    if (places.x == places.y) { return; }
    let key = keys_get(given.sort.key, row);
    var place = places.x;
    for (var i = places.x; i < places.y; i++) {
        let other = keys_get(given.sort.grouped, i);
        let other_key = keys_get(given.sort.key, other);
        place += u32(other_key < key || (other_key == key && other < row));
    }
    sorted_set(given.sort.source, place, row);
}
