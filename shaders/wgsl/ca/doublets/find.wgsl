// The doublet search, with one invocation for each outer hit. The invocations of a workgroup are neighbours in azimuth,
// so they read nearly the same inner hits. The kernel runs twice: to count the doublets, and then to write them.

#import ca/doublets/cuts.wgsl
#import ca/doublets/timing.rs
#import ca/hit_index/times.wgsl
#import ca/hit_index/window.wgsl
#import primitives/constants.rs

const WORD_BITS: u32 = 32u;

#kernel PACK_HITS
fn pack_doublet_hits(row: u32) {
    set_doublet_hits(row, DoubletHit(points_r(row), points_z(row), f32(points_phi(row)), points_size(row)));
}

// Tests the `count` inner hits from the row `first` in (r, z), and returns one bit for each.
fn test_in_rz(pair: Pair, outer: DoubletHit, first: u32, count: u32) -> u32 {
    var bits = 0u;
    for (var after = first + count; after > first; after--) {
        bits = 2u * bits + u32(is_doublet_in_rz(pair, doublet_hits_row(after - 1u), outer));
    }
    return bits;
}

fn is_in_time(inner: u32, outer: u32) -> bool {
    return doublet_time_sigmas(timed_point(inner), timed_point(outer), given.cuts.bending) <= given.cuts.time_sigmas;
}

// Applies all cuts to up to 32 inner hits of the window, from its point number `start`. Returns one bit for each.
fn test_word(pair: Pair, row: u32, outer: DoubletHit, half_width: f32, window: Window, start: u32) -> u32 {
    let count = min(WORD_BITS, window.count - start);
    let before_wrap = min(max(window.before_wrap, start) - start, count);
    var bits = test_in_rz(pair, outer, window.first + start, before_wrap);
    bits |= test_in_rz(pair, outer, window_point(window, start + before_wrap), count - before_wrap) << before_wrap;
    for (var untested = bits; untested != 0u; untested &= untested - 1u) {
        let bit = firstTrailingBit(untested);
        let inner = window_point(window, start + bit);
        var passes = is_doublet_in_azimuth(pair, doublet_hits_row(inner), outer, half_width);
        if (has_hit_times && passes) { passes = is_in_time(inner, row); }
        bits ^= u32(!passes) << bit;
    }
    return bits;
}

// Writing to rows that are far apart is slow, so a workgroup collects its first `STAGED` doublets in shared memory.
// An entry's low `LANE_BITS` hold the lane of the outer hit. The other bits hold the row of the inner hit, relative to
// the workgroup's first row.
const STAGED: u32 = 4000u;
const LANE_BITS: u32 = 8u;
// With more points than this, a relative row would not fit an entry, so nothing is staged.
const MAX_STAGED_POINTS: u32 = 1u << (31u - LANE_BITS);
var<workgroup> staged: array<i32, STAGED>;

// Writes the doublet `doublet_row`, through shared memory if it is in the range `staged_rows`.
fn write_doublet(doublet_row: u32, inner: u32, outer: u32, lane: u32, staged_rows: vec2<u32>) {
    if (doublet_row < staged_rows.y) {
        let relative_inner = inner - (outer - lane);
        staged[doublet_row - staged_rows.x] = i32((relative_inner << LANE_BITS) | lane);
    } else {
        set_doublets(doublet_row, Doublet(inner, outer));
    }
}

// Counts or writes the doublets whose outer hit is the point `row`.
fn visit_doublets(row: u32, lane: u32, staged_rows: vec2<u32>) {
    var first = 0u;
    if (filling()) {
        if (doublets_by_hit_count(row) == 0u) { return; }
        first = doublets_by_hit_first(row);
    }
    let outer = doublet_hits_row(row);
    let layer = points_layer_key(row) % given.cuts.layers;
    let first_key = points_layer_key(row) - layer;
    let range = given.by_outer_layer[layer];
    var count = 0u;
    var tests = 0u;
    var word = 0u;
    for (var index = range.first; index < range.end; index++) {
        let pair = given.pairs[index];
        if (!may_be_outer(pair, outer)) { continue; }
        let half_width = window_half_width(pair, outer);
        let window = find_window(first_key + pair.inner, i32(outer.phi), i32(half_width));
        tests += window.count;
        for (var start = 0u; start < window.count && tests <= given.cuts.max_tests; start += WORD_BITS) {
            var bits: u32;
            if (filling() && word < PASSED_WORDS) {
                bits = passed_get(word, row);
            } else {
                bits = test_word(pair, row, outer, half_width, window, start);
            }
            if (filling()) {
                for (; bits != 0u; bits &= bits - 1u) {
                    let inner = window_point(window, start + firstTrailingBit(bits));
                    write_doublet(first + count, inner, row, lane, staged_rows);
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
    var staged_rows = vec2(0u);
    if (filling() && points_rows() < MAX_STAGED_POINTS) {
        let last = doublets_by_hit_row(min(first_row + GROUP_SIZE, points_rows()) - 1u);
        staged_rows.x = doublets_by_hit_first(first_row);
        staged_rows.y = min(last.first + last.count, staged_rows.x + STAGED);
    }
    if (first_row + lane < points_rows()) { visit_doublets(first_row + lane, lane, staged_rows); }
    if (!filling()) { return; }
    workgroupBarrier();
    for (var row = staged_rows.x + lane; row < staged_rows.y; row += GROUP_SIZE) {
        let entry = staged[row - staged_rows.x];
        set_doublets(row, Doublet(first_row + u32(entry >> LANE_BITS), first_row + u32(entry) % GROUP_SIZE));
    }
}
