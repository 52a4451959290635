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
