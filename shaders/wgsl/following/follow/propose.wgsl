const OVERLAP_MM: f32 = 4.0;

fn is_same_crossing(a: u32, b: u32) -> bool {
    let is_apart = spots_module(a) == NONE || spots_module(a) != spots_module(b);
    let gap = length(vec2(spots_x(a) - spots_x(b), spots_y(a) - spots_y(b)));
    return a == b || (spots_surface(a) == spots_surface(b) && is_apart && gap < OVERLAP_MM);
}

fn is_spare(middle: u32, top: u32, odds: f32) -> bool {
    let onward = proposals_bottom(top);
    return bitcast<u32>(odds) < claims_best(top) || (onward != NONE && is_same_crossing(middle, onward));
}

#kernel PROPOSE
fn propose_seeds(middle: u32) {
    if (filling() && proposals_count(middle) == 0u) { return; }
    let own = proposals_row(middle);
    var count = 0u;
    for (var rank = 0u; rank < given.rules.seeds_per_hit; rank++) {
        let ends = select(vec2(own.bottom, own.top), vec2(own.second_bottom, own.second_top), rank == 1u);
        if (ends.y == NONE || (given.rules.thin != 0u && is_spare(middle, ends.y, select(own.odds, own.second_odds, rank == 1u)))) { continue; }
        if (filling()) { set_starts(own.first + count, Start(given.rules.max_hits, 0u, ends.x, middle, ends.y, 0u, 0.0, 0u)); }
        count++;
    }
    set_proposals_count(middle, count);
}

#kernel TAKE
fn take_seed(row: u32) {
    if (given_places_count(row) == 0u) { return; }
    let hits = cell_keys_begin(seeds_event(row)) + vec3(seeds_bottom(row), seeds_middle(row), seeds_top(row));
    set_starts(given_places_first(row), Start(given.rules.max_hits, 0u, cell_keys_spot(hits.x), cell_keys_spot(hits.y), cell_keys_spot(hits.z), 0u, 0.0, 0u));
}
