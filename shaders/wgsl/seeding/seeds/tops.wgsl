#import schedule/allowance.wgsl
#import seeding/seeds/conformal.wgsl
#import seeding/seeds/reach.wgsl

// Floats above zero order as their bits do. Most tops set no record, and so need no atomic.
fn raise(at: u32, value: f32) {
    if (bitcast<u32>(value) > middles_load(at)) { atomicMax(&middles_words[at], bitcast<u32>(value)); }
}

#kernel MAP_TOPS
fn map_top(row: u32) {
    let middle = tops_middle(row);
    let mapped = conformal(space_points_row(middle), tops_unsorted_point(row), 1.0);
    set_tops_key(row, ordered_bits(mapped.cot + 0.0));
    raise(middles_var_cot_at(middle), mapped.var_cot);
    raise(middles_inverse_chord_at(middle), mapped.inverse_chord);
    raise(middles_cot_at(middle), abs(mapped.cot));
}

#kernel SORT_TOPS
fn sort_tops(row: u32) {
    let middle = tops_middle(row);
    let first = middles_first_top(middle);
    let key = tops_key(row);
    let end = first + middles_tops(middle);
    var place = first;
    // Equal slopes keep their order.
    for (var other = first; other < end; other++) { place += u32(tops_key(other) < key + u32(other < row)); }
    set_tops_point(place, tops_unsorted_point(row));
    set_tops_cot(place, from_ordered_bits(key));
}

// Charges a bottom for the tops within its reach, and says whether it may try them.
fn may_try(row: u32, reach: Reach) -> bool {
    if (!is_costly(reach.end - reach.first)) { return true; }
    var above = vec2(reach.first + given.allowance.unit, reach.end);
    if (!(tops_cot(above.x - 1u) <= reach.highest_cot)) { return true; }
    while (above.x < above.y) {
        let middle = (above.x + above.y) >> 1u;
        if (tops_cot(middle) <= reach.highest_cot) { above.x = middle + 1u; } else { above.y = middle; }
    }
    return spend(bottoms_event(row), above.x - reach.first);
}

// Marks the tops that a bottom hides, and says whether it may have a triplet.
#kernel HIDE
fn hide_tops(row: u32) {
    let reach = reach_of(row);
    // The next scan drops the marks of a stopped event.
    if (!may_try(row, reach)) { return; }
    var hidden_end = reach.first;
    var has_triplet = false;
    for (var top = reach.first; top < reach.end && tops_cot(top) <= reach.highest_cot; top++) {
        let tried = try_top(reach, top);
        if (ends_sweep(reach, top, tried)) { break; }
        if (!tried.is_possible) { hidden_end = top + 1u; } else if (tried.is_kinked) { hidden_end = top; }
        has_triplet |= tried.is_triplet;
    }
    if (given.cuts.sweep != 0u && hidden_end > middles_first_top(bottoms_middle(row))) {
        atomicMin(&tops_words[tops_key_at(hidden_end - 1u)], ordered_bits(reach.bottom.cot));
    }
    set_bottoms_is_hopeful(row, u32(has_triplet));
}
