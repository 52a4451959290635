// Marks the tops that a bottom hides, and says whether it may have a triplet.
fn hide_tops(row: u32) {
    let reach = reach_of(row);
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
