// Turns a user's doublets, which name hits, into those of the cellular automaton, which name points.

#import primitives/constants.rs

#kernel PLACE_HITS
fn place_hit(row: u32) {
    set_points_of_hits_point(points_source(row), row);
}

// Returns the first of an event's given doublets whose outer hit is not below `hit`.
fn first_ending_on(event: u32, hit: u32) -> u32 {
    var low = given_doublets_begin(event);
    var high = given_doublets_end(event);
    while (low < high) {
        let middle = (low + high) / 2u;
        if (given_doublets_outer(middle) < hit) { low = middle + 1u; } else { high = middle; }
    }
    return low;
}

fn is_paired(inner_layer: u32, outer_layer: u32) -> bool {
    let range = given.by_outer_layer[outer_layer];
    for (var index = range.first; index < range.end; index++) {
        if (given.pairs[index].inner == inner_layer) { return true; }
    }
    return false;
}

// Counts or writes the doublets whose outer hit is the point `row`.
#kernel DOUBLETS
fn import_doublets(row: u32) {
    if (filling() && doublets_by_hit_count(row) == 0u) { return; }
    let layers = given.choice.layers;
    let event = points_layer_key(row) / layers;
    let layer = points_layer_key(row) % layers;
    let first_hit = points_of_hits_begin(event);
    let hit = points_source(row) - first_hit;
    var count = 0u;
    let end = first_ending_on(event, hit + 1u);
    for (var index = first_ending_on(event, hit); index < end; index++) {
        let inner = points_of_hits_point(first_hit + given_doublets_inner(index));
        if (given_doublets_score(index) < given.choice.min_score || inner == NONE) { continue; }
        if (!is_paired(points_layer_key(inner) % layers, layer)) {
            if (!filling()) { add_note(event, given.choice.unpaired_note); }
            continue;
        }
        if (filling()) { set_doublets(doublets_by_hit_first(row) + count, Doublet(inner, row)); }
        count++;
    }
    if (!filling()) { set_doublets_by_hit_count(row, count); }
}
