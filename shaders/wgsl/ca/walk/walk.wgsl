// Depth first, from each outermost cell. MAX_CELLS is the longest path through the layer pairs.

#import primitives/constants.rs

// Several invocations may mark one cell, but all write the same value.
#kernel CONTINUED
fn mark_continued(link: u32) {
    if (killed_is_dead(links_outer(link)) == 0u) { set_walk_counts_continued(links_cell(link), 1u); }
}

// What it reads may turn from 1 to 2 meanwhile, which makes no difference.
#kernel CONTINUED_TWICE
fn mark_continued_twice(link: u32) {
    let outer = links_outer(link);
    if (killed_is_dead(outer) == 0u && walk_counts_continued(outer) != 0u) { set_walk_counts_continued(links_cell(link), 2u); }
}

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

// Writes a point and its twin from the inside out, and returns the next free row.
fn emit_layer(at: u32, point: u32, cell: u32, twin: u32) -> u32 {
    if (twin == NONE) {
        set_candidate_hits(at, CandidateHit(point, cell));
        return at + 1u;
    }
    let is_inside = points_r(twin) < points_r(point);
    set_candidate_hits(at + u32(is_inside), CandidateHit(point, cell));
    set_candidate_hits(at + u32(!is_inside), CandidateHit(twin, NONE));
    return at + 2u;
}

fn emit(depth: u32, candidate: u32, first_hit: u32) {
    var at = first_hit;
    for (var i = 0u; i <= depth; i++) {
        let cell = path[depth - i];
        at = emit_layer(at, cells_inner(cell), cell, killed_inner_twin(cell));
    }
    at = emit_layer(at, cells_outer(path[0]), NONE, killed_outer_twin(path[0]));
    set_candidates(candidate, Candidate(first_hit, at - first_hit, depth + 2u));
}

fn inner_hits(cell: u32) -> u32 {
    return 1u + u32(killed_inner_twin(cell) != NONE);
}

// Returns the number of candidates and of their hits. Writes the first `room.candidates`.
fn walk_from(root: u32, room: WalkCount) -> vec2<u32> {
    var found = vec2(0u);
    var depth = 0u;
    var steps = 0u;
    var n_hits = inner_hits(root) + 1u + u32(killed_outer_twin(root) != NONE);
    path[0] = root;
    next_link[0] = 0u;
    loop {
        let cell = path[depth];
        if (next_link[depth] == cells_links(cell)) {
            if (depth == 0u) { break; }
            depth--;
            n_hits -= inner_hits(cell);
            continue;
        }
        steps++;
        if (steps > given.walk.max_steps) { return vec2(0u, EXCEEDED); }
        let inner = links_cell(cells_first_link(cell) + next_link[depth]);
        next_link[depth]++;
        if (killed_is_dead(inner) != 0u) { continue; }
        depth++;
        n_hits += inner_hits(inner);
        path[depth] = inner;
        next_link[depth] = 0u;
        if (is_candidate(depth)) {
            if (found.x < room.candidates) { emit(depth, room.first_candidate + found.x, room.first_hit + found.y); }
            found += vec2(1u, n_hits);
        }
    }
    return found;
}

#kernel WALK
fn walk_inwards(cell: u32) {
    var room = WalkCount();
    var is_root: bool;
    if (filling()) {
        room = walk_counts_row(cell);
        is_root = room.candidates != 0u;
    } else {
        is_root = killed_is_dead(cell) == 0u && walk_counts_continued(cell) <= given.walk.fall_back;
    }
    var found = vec2(0u);
    if (is_root) { found = walk_from(cell, room); }
    if (!filling()) {
        set_walk_counts_candidates(cell, found.x);
        set_walk_counts_hits(cell, found.y);
    }
}
