// One invocation per outer hit. Its neighbours in the workgroup are its neighbours in azimuth, so
// they read nearly the same inner hits.

const WORD_BITS: u32 = 32u;

// A bit for each of a word's worth of the window's points, from `start`.
fn test_word(pair: Pair, outer: End, reach: f32, window: Window, start: u32) -> u32 {
    var bits = 0u;
    for (var index = min(start + WORD_BITS, window.count); index > start; index--) {
        let inner = doublet_ends_row(window_point(window, index - 1u));
        bits = 2u * bits + u32(is_doublet(pair, inner, outer, reach));
    }
    return bits;
}

fn find_doublets(row: u32) {
    var first = 0u;
    if (filling()) {
        if (doublets_by_hit_count(row) == 0u) { return; }
        first = doublets_by_hit_first(row);
    }
    let outer = doublet_ends_row(row);
    let layer = points_layer_key(row) % given.cuts.layers;
    let first_key = points_layer_key(row) - layer;
    let range = given.by_outer_layer[layer];
    var count = 0u;
    var tests = 0u;
    var word = 0u;
    for (var index = range.first; index < range.end; index++) {
        let pair = given.pairs[index];
        if (!may_be_outer(pair, outer)) { continue; }
        let reach = reach_of(pair, outer);
        let window = find_window(first_key + pair.inner, i32(outer.phi), i32(reach));
        tests += window.count;
        for (var start = 0u; start < window.count && tests <= given.cuts.max_tests; start += WORD_BITS) {
            var bits: u32;
            if (filling() && word < PASSED_WORDS) { bits = passed_get(word, row); } else { bits = test_word(pair, outer, reach, window, start); }
            if (filling()) {
                for (; bits != 0u; bits &= bits - 1u) {
                    set_doublets(first + count, Doublet(window_point(window, start + firstTrailingBit(bits)), row));
                    count++;
                }
            } else {
                if (word < PASSED_WORDS) { passed_set(word, row, bits); }
                count += countOneBits(bits);
            }
            word++;
        }
    }
    if (!filling()) { set_doublets_by_hit_count(row, select(count, EXCEEDED, tests > given.cuts.max_tests)); }
}
