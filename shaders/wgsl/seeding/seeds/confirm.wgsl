// Drops the seeds whose three points are all on heavier ones. choose.rs explains the method.

#import seeding/seeds/grades.wgsl

// The bottom, middle and top point of a triplet. A point's index in this vector is its role.
fn points_of(triplet: u32) -> vec3<u32> {
    let doublet = triplets_doublet(triplet);
    return vec3(viable_bottoms_point(doublet), viable_bottoms_middle(doublet), triplets_top(triplet));
}

// Fills in a chosen triplet. With confirmation, it also puts it at the head of the lists of its three points.
#kernel LIST
fn list_choice(row: u32) {
    let source = chosen_source(row);
    let points = points_of(source);
    var after = vec3(NONE);
    for (var role = 0u; role < 3u * given.cuts.confirms; role++) {
        after[role] = atomicExchange(&point_lists_words[point_lists_entry_at(points[role])], 3u * row + role);
    }
    let weight = weights_weight(source);
    set_chosen(row, Choice(source, 1u, 0u, points.x, points.y, points.z, weight, after.x, after.y, after.z));
}

fn next_entry(entry: u32) -> u32 {
    let row = entry / 3u;
    return vec3(chosen_after_bottom(row), chosen_after_middle(row), chosen_after_top(row))[entry % 3u];
}

// Whether each of the points is on a heavier choice whose middle point comes before `middle_end`.
fn is_outweighed(points: vec3<u32>, weight: f32, middle_end: u32) -> bool {
    for (var role = 0u; role < 3u; role++) {
        var entry = point_lists_entry(points[role]);
        while (entry != NONE && !(chosen_middle(entry / 3u) < middle_end && chosen_weight(entry / 3u) > weight)) {
            entry = next_entry(entry);
        }
        if (entry == NONE) { return false; }
    }
    return true;
}

// Drops a triplet that the first choices of earlier middle points outweigh, which frees its place.
#kernel REVIEW
fn review_triplet(row: u32) {
    let points = points_of(row);
    if (is_outweighed(points, weights_weight(row), points.y)) { set_weights_grade(row, UNCONFIRMED); }
}

// Drops a final choice that those of the same or earlier middle points outweigh.
#kernel CONFIRM
fn confirm_choice(row: u32) {
    let choice = chosen_row(row);
    let points = vec3(choice.bottom, choice.middle, choice.top);
    set_chosen_is_seed(row, u32(!is_outweighed(points, choice.weight, choice.middle + 1u)));
}
