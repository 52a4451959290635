// Sorts the tops by slope, and finds those that each bottom hides. sweep.rs explains the method.

#import schedule/allowance.wgsl
#import seeding/seeds/conformal.wgsl
#import seeding/seeds/constants.rs
#import seeding/seeds/sweep.wgsl

// Raises a maximum in `middles`. Positive floats order as their bits do. Most values are lower and need no atomic.
fn raise(at: u32, value: f32) {
    if (bitcast<u32>(value) > middles_load(at)) { atomicMax(&middles_words[at], bitcast<u32>(value)); }
}

#kernel MAP_TOPS
fn map_top(row: u32) {
    let middle = tops_middle(row);
    let mapped = conformal_map(space_points_row(middle), tops_unsorted_point(row), TOP_SIDE);
    // Adding zero turns -0 into +0, so that the two sort as equal.
    set_tops_key(row, ordered_bits(mapped.cot + 0.0));
    raise(middles_max_var_cot_at(middle), mapped.var_cot);
    raise(middles_max_inverse_chord_at(middle), mapped.inverse_chord);
    raise(middles_max_cot_at(middle), abs(mapped.cot));
}

#kernel SORT_TOPS
fn sort_tops(row: u32) {
    let middle = tops_middle(row);
    let first = middles_first_top(middle);
    let key = tops_key(row);
    let end = first + middles_tops(middle);
    var place = first;
    // A top's place is the number of tops that come before it. Equal slopes keep their order.
    for (var other = first; other < end; other++) { place += u32(tops_key(other) < key + u32(other < row)); }
    set_tops_point(place, tops_unsorted_point(row));
    set_tops_cot(place, from_ordered_bits(key));
}

// Counts the tops in a bottom's window, if they are enough to count towards the work limit. Otherwise it returns 0.
fn costly_tests(window: SlopeWindow) -> u32 {
    if (!is_costly(window.end - window.first)) { return 0u; }
    var above = vec2(window.first + given.allowance.unit, window.end);
    if (is_nan(window.highest_cot) || tops_cot(above.x - 1u) > window.highest_cot) { return 0u; }
    while (above.x < above.y) {
        let middle = (above.x + above.y) >> 1u;
        if (tops_cot(middle) <= window.highest_cot) { above.x = middle + 1u; } else { above.y = middle; }
    }
    return above.x - window.first;
}

#kernel COUNT_TESTS
fn count_top_tests(row: u32) {
    set_top_tests_tests(row, costly_tests(find_slope_window(row)));
}

// Marks the tops that a bottom hides, and says whether it may have a triplet.
#kernel HIDE
fn hide_tops(row: u32) {
    let window = find_slope_window(row);
    let cost = costly_tests(window);
    if (cost != 0u && !spend(bottoms_event(row), cost)) {
        set_bottoms_is_viable(row, 0u);
        return;
    }
    var hidden_end = window.first;
    var has_triplet = false;
    for (var top = window.first; top < window.end && tops_cot(top) <= window.highest_cot; top++) {
        let tests = triplet_tests(window, top);
        if (ends_sweep(window, top, tests)) { break; }
        if (!tests.passes_kink_at_min_pt) {
            hidden_end = top + 1u;
        } else if (tests.fails_at_its_pt) {
            hidden_end = top;
        }
        has_triplet |= tests.is_triplet;
    }
    if (given.cuts.sweep != 0u && hidden_end > middles_first_top(bottoms_middle(row))) {
        atomicMin(&tops_words[tops_key_at(hidden_end - 1u)], ordered_bits(window.bottom.cot));
    }
    set_bottoms_is_viable(row, u32(has_triplet));
}
