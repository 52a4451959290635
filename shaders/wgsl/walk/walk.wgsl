// Depth first, from each outermost cell. MAX_CELLS is the longest path through the layer pairs.

// Cells from the outside in, and the next link to try at each.
var<private> path: array<u32, MAX_CELLS>;
var<private> next_link: array<u32, MAX_CELLS>;

fn points_at_hole(first: u32, last: u32) -> bool {
    let dr = points_r(last) - points_r(first);
    let dz = points_z(last) - points_z(first);
    let z_times_dr = abs(points_z(first) * dr + (given.walk.hole_radius - points_r(first)) * dz);
    return z_times_dr > given.walk.hole_z_min * abs(dr) && z_times_dr < given.walk.hole_z_max * abs(dr);
}

fn is_candidate(depth: u32) -> bool {
    let n_hits = depth + 2u;
    return n_hits >= given.walk.min_hits && cells_starts(path[depth]) != 0u
        && (n_hits > 3u || given.walk.hole_rule == 0u || points_at_hole(cells_inner(path[depth]), cells_outer(path[0])));
}

fn emit(depth: u32, candidate: u32, first_hit: u32) {
    set_candidates(candidate, Candidate(first_hit, depth + 2u));
    for (var i = 0u; i <= depth; i++) {
        let cell = path[depth - i];
        set_candidate_hits(first_hit + i, CandidateHit(cells_inner(cell), cell));
    }
    set_candidate_hits(first_hit + depth + 1u, CandidateHit(cells_outer(path[0]), NONE));
}

// Returns the number of candidates and of their hits. Writes the first `room.candidates`.
fn walk_from(root: u32, room: WalkCount) -> vec2<u32> {
    var found = vec2(0u);
    var depth = 0u;
    var steps = 0u;
    path[0] = root;
    next_link[0] = 0u;
    loop {
        let cell = path[depth];
        if (next_link[depth] == cells_links(cell)) {
            if (depth == 0u) { break; }
            depth--;
            continue;
        }
        steps++;
        if (steps > given.walk.max_steps) { return vec2(0u, EXCEEDED); }
        let inner = links_cell(cells_first_link(cell) + next_link[depth]);
        next_link[depth]++;
        if (killed_is_dead(inner) != 0u) { continue; }
        depth++;
        path[depth] = inner;
        next_link[depth] = 0u;
        if (is_candidate(depth)) {
            if (found.x < room.candidates) { emit(depth, room.first_candidate + found.x, room.first_hit + found.y); }
            found += vec2(1u, depth + 2u);
        }
    }
    return found;
}

fn walk_inwards(cell: u32) {
    var room = WalkCount();
    var is_root: bool;
    if (filling()) {
        room = walk_counts_row(cell);
        is_root = room.candidates != 0u;
    } else {
        is_root = killed_is_dead(cell) == 0u && walk_counts_is_continued(cell) == 0u;
    }
    var found = vec2(0u);
    if (is_root) { found = walk_from(cell, room); }
    if (!filling()) {
        set_walk_counts_candidates(cell, found.x);
        set_walk_counts_hits(cell, found.y);
    }
}
