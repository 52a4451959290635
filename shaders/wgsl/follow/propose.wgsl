fn propose_seeds(middle: u32) {
    if (filling() && proposals_count(middle) == 0u) { return; }
    let own = proposals_row(middle);
    var count = 0u;
    for (var rank = 0u; rank < given.rules.seeds_per_hit; rank++) {
        let ends = select(vec2(own.bottom, own.top), vec2(own.second_bottom, own.second_top), rank == 1u);
        if (ends.y == NONE || (given.rules.outermost_only != 0u && proposals_bottom(ends.y) == middle)) { continue; }
        if (filling()) { set_starts(own.first + count, Start(given.rules.max_hits, 0u, ends.x, middle, ends.y, 0u, 0.0, 0u)); }
        count++;
    }
    set_proposals_count(middle, count);
}
