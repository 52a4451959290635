fn take_seed(row: u32) {
    if (given_places_count(row) == 0u) { return; }
    let hits = cell_keys_begin(seeds_event(row)) + vec3(seeds_bottom(row), seeds_middle(row), seeds_top(row));
    set_starts(given_places_first(row), Start(given.rules.max_hits, 0u, cell_keys_spot(hits.x), cell_keys_spot(hits.y), cell_keys_spot(hits.z), 0u, 0.0, 0u));
}
