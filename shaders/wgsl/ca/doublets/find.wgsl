// One invocation per outer hit. Its neighbours in the workgroup are its neighbours in azimuth, so
// they read nearly the same inner hits.

#import ca/doublets/cuts.wgsl
#import ca/hit_index/window.wgsl
#import primitives/constants.rs

const WORD_BITS: u32 = 32u;

#kernel ENDS
fn pack_end(row: u32) {
    set_doublet_ends(row, End(points_r(row), points_z(row), f32(points_phi(row)), points_size(row)));
}

// A bit for each of so many points.
fn test_slopes(pair: Pair, outer: End, first: u32, count: u32) -> u32 {
    var bits = 0u;
    for (var after = first + count; after > first; after--) {
        bits = 2u * bits + u32(fits_in_slope(pair, doublet_ends_row(after - 1u), outer));
    }
    return bits;
}

// A bit for each of a word's worth of the window's points, from `start`.
fn test_word(pair: Pair, outer: End, reach: f32, window: Window, start: u32) -> u32 {
    let count = min(WORD_BITS, window.count - start);
    let before_seam = min(max(window.before_seam, start) - start, count);
    var bits = test_slopes(pair, outer, window.first + start, before_seam);
    bits |= test_slopes(pair, outer, window_point(window, start + before_seam), count - before_seam) << before_seam;
    for (var left = bits; left != 0u; left &= left - 1u) {
        let bit = firstTrailingBit(left);
        let inner = doublet_ends_row(window_point(window, start + bit));
        bits ^= u32(!fits_otherwise(pair, inner, outer, reach)) << bit;
    }
    return bits;
}

// Lanes that write to rows far apart are slow. So the workgroup's first doublets are put together here:
// how far the inner point is from the workgroup's first row, above the lane of the outer one.
const STAGED: u32 = 4000u;
const LANE_BITS: u32 = 8u;
// The distance must fit the other bits.
const MAX_STAGED_POINTS: u32 = 1u << (31u - LANE_BITS);
var<workgroup> staged: array<i32, STAGED>;

// Counts the doublets that end on a point, or writes them. The rows in `stage` go through `staged`.
fn visit_doublets(row: u32, lane: u32, stage: vec2<u32>) {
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
                    let inner = window_point(window, start + firstTrailingBit(bits));
                    if (first + count < stage.y) {
                        staged[first + count - stage.x] = i32(((inner - (row - lane)) << LANE_BITS) | lane);
                    } else {
                        set_doublets(first + count, Doublet(inner, row));
                    }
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

#kernel FIND
fn find_doublets(first_row: u32, lane: u32) {
    var stage = vec2(0u);
    if (filling() && points_rows() < MAX_STAGED_POINTS) {
        let last = doublets_by_hit_row(min(first_row + GROUP_SIZE, points_rows()) - 1u);
        stage.x = doublets_by_hit_first(first_row);
        stage.y = min(last.first + last.count, stage.x + STAGED);
    }
    if (first_row + lane < points_rows()) { visit_doublets(first_row + lane, lane, stage); }
    if (!filling()) { return; }
    workgroupBarrier();
    for (var row = stage.x + lane; row < stage.y; row += GROUP_SIZE) {
        let both = staged[row - stage.x];
        set_doublets(row, Doublet(first_row + u32(both >> LANE_BITS), first_row + u32(both) % GROUP_SIZE));
    }
}
