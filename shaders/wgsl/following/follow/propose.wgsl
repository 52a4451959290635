// Starts a candidate from each seed of a pass. This is the twin of seeds.rs.

#import following/follow/constants.rs

// Whether two hits are one, or may be one track's hits on overlapping modules.
fn is_same_crossing(a: u32, b: u32) -> bool {
    let is_other_module = grid_hits_module(a) == NONE || grid_hits_module(a) != grid_hits_module(b);
    let gap = length(vec2(grid_hits_x(a) - grid_hits_x(b), grid_hits_y(a) - grid_hits_y(b)));
    return a == b || (grid_hits_surface(a) == grid_hits_surface(b) && is_other_module && gap < OVERLAP_MM);
}

// Whether a likelier triplet has the same top hit, or the top hit's best triplet continues this one outwards.
fn is_redundant(middle: u32, top: u32, odds: f32) -> bool {
    let onward_bottom = best_triplets_bottom(top);
    return bitcast<u32>(odds) < claims_best(top) || (onward_bottom != NONE && is_same_crossing(middle, onward_bottom));
}

fn start_candidate(row: u32, bottom: u32, middle: u32, top: u32) {
    set_pass_candidates(row, PassCandidate(given.settings.max_hits, 0u, bottom, middle, top, 0u, 0.0, 0.0, 0u, 0u, 0u));
}

#kernel PROPOSE
fn propose_seeds(middle: u32) {
    if (filling() && best_triplets_count(middle) == 0u) { return; }
    let best = best_triplets_row(middle);
    var count = 0u;
    for (var rank = 0u; rank < given.settings.seeds_per_hit; rank++) {
        let bottom = select(best.bottom, best.second_bottom, rank == 1u);
        let top = select(best.top, best.second_top, rank == 1u);
        let odds = select(best.odds, best.second_odds, rank == 1u);
        if (top == NONE || (given.settings.thin != 0u && is_redundant(middle, top, odds))) { continue; }
        if (filling()) { start_candidate(best.first + count, bottom, middle, top); }
        count++;
    }
    set_best_triplets_count(middle, count);
}

// Takes a seed of an earlier stage.
#kernel TAKE
fn take_seed(row: u32) {
    if (input_seed_places_count(row) == 0u) { return; }
    let first_hit = cell_keys_begin(seeds_event(row));
    let bottom = cell_keys_grid_hit(first_hit + seeds_bottom(row));
    let middle = cell_keys_grid_hit(first_hit + seeds_middle(row));
    let top = cell_keys_grid_hit(first_hit + seeds_top(row));
    start_candidate(input_seed_places_first(row), bottom, middle, top);
}
