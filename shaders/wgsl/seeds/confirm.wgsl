// Puts a chosen triplet on the lists of its three points.
fn list_choice(row: u32) {
    let source = chosen_source(row);
    let doublet = triplets_doublet(source);
    let points = vec3(bottoms_point(doublet), bottoms_middle(doublet), triplets_top(source));
    var after = vec3(NONE);
    for (var role = 0u; role < 3u * given.cuts.confirms; role++) {
        after[role] = atomicExchange(&uses_words[uses_entry_at(points[role])], 3u * row + role);
    }
    set_chosen(row, Choice(source, 1u, 0u, points.x, points.y, points.z, weights_weight(source), after.x, after.y, after.z));
}

// Whether the same or an earlier middle point has a heavier triplet on this point.
fn is_outweighed(own: Choice, point: u32) -> bool {
    for (var entry = uses_entry(point); entry != NONE;) {
        let other = entry / 3u;
        if (chosen_middle(other) <= own.middle && chosen_weight(other) > own.weight) { return true; }
        entry = vec3(chosen_after_bottom(other), chosen_after_middle(other), chosen_after_top(other))[entry % 3u];
    }
    return false;
}

fn confirm_choice(row: u32) {
    let own = chosen_row(row);
    set_chosen_is_seed(row, u32(!(is_outweighed(own, own.middle) && is_outweighed(own, own.bottom) && is_outweighed(own, own.top))));
}
