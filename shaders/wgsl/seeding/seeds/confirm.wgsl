fn points_of(triplet: u32) -> vec3<u32> {
    return vec3(hopefuls_point(triplets_doublet(triplet)), hopefuls_middle(triplets_doublet(triplet)), triplets_top(triplet));
}

// Puts a chosen triplet on the lists of its three points.
#kernel LIST
fn list_choice(row: u32) {
    let source = chosen_source(row);
    let points = points_of(source);
    var after = vec3(NONE);
    for (var role = 0u; role < 3u * given.cuts.confirms; role++) {
        after[role] = atomicExchange(&uses_words[uses_entry_at(points[role])], 3u * row + role);
    }
    set_chosen(row, Choice(source, 1u, 0u, points.x, points.y, points.z, weights_weight(source), after.x, after.y, after.z));
}

// Whether each of the points has a heavier choice of a middle point below `middle_end`.
fn is_outweighed(points: vec3<u32>, weight: f32, middle_end: u32) -> bool {
    for (var role = 0u; role < 3u; role++) {
        var entry = uses_entry(points[role]);
        while (entry != NONE && !(chosen_middle(entry / 3u) < middle_end && chosen_weight(entry / 3u) > weight)) {
            entry = vec3(chosen_after_bottom(entry / 3u), chosen_after_middle(entry / 3u), chosen_after_top(entry / 3u))[entry % 3u];
        }
        if (entry == NONE) { return false; }
    }
    return true;
}

#kernel REVIEW
fn review_triplet(row: u32) {
    let points = points_of(row);
    if (is_outweighed(points, weights_weight(row), points.y)) { set_weights_grade(row, 0u); }
}

#kernel CONFIRM
fn confirm_choice(row: u32) {
    let own = chosen_row(row);
    set_chosen_is_seed(row, u32(!is_outweighed(vec3(own.bottom, own.middle, own.top), own.weight, own.middle + 1u)));
}
