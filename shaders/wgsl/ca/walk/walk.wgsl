// A depth-first search inwards from each outermost cell. The CPU twin is systems/src/ca/walk/cpu.rs.
// The launch defines MAX_CELLS as the number of cells on the longest path through the layer pairs, and
// IS_SECOND_WALK as 1 once the events that exceed a work limit have their note.

#import ca/walk/constants.rs
#import primitives/constants.rs

// Marks the cells that a living cell continues outwards. Invocations that mark the same cell write the same value.
#kernel CONTINUED
fn mark_continued(link: u32) {
    if (killed_is_dead(links_outer(link)) == 0u) { set_walk_counts_continued(links_cell(link), 1u); }
}

// Marks the cells that are continued by two cells in a row. A mark that it reads may turn from 1 to 2 meanwhile, which
// makes no difference.
#kernel CONTINUED_TWICE
fn mark_continued_twice(link: u32) {
    let outer = links_outer(link);
    if (killed_is_dead(outer) == 0u && walk_counts_continued(outer) != 0u) {
        set_walk_counts_continued(links_cell(link), 2u);
    }
}

// The stack of the search: the cells of the path from the outside in, and the next link to try at each.
var<private> path: array<u32, MAX_CELLS>;
var<private> next_link: array<u32, MAX_CELLS>;

fn points_at_hole(first: u32, last: u32) -> bool {
    let dr = points_r(last) - points_r(first);
    let dz = points_z(last) - points_z(first);
    let z_times_dr = abs(points_z(first) * dr + (given.walk.hole_radius - points_r(first)) * dz);
    return z_times_dr > given.walk.hole_z_min * abs(dr) && z_times_dr < given.walk.hole_z_max * abs(dr);
}

fn keeps_hole_rule(depth: u32, n_layers: u32) -> bool {
    return n_layers > TRIPLET || given.walk.hole_rule == 0u
        || points_at_hole(cells_inner(path[depth]), cells_outer(path[0]));
}

fn is_candidate(depth: u32) -> bool {
    let n_layers = depth + 2u;
    return n_layers >= given.walk.min_hits && cells_starts(path[depth]) != 0u && keeps_hole_rule(depth, n_layers);
}

// Writes a point and its overlap hit, if any, in order of radius. Returns the next free row.
fn add_layer(at: u32, point: u32, cell: u32, overlap: u32) -> u32 {
    if (overlap == NONE) {
        set_candidate_hits(at, CandidateHit(point, cell));
        return at + 1u;
    }
    let is_inside = points_r(overlap) < points_r(point);
    set_candidate_hits(at + u32(is_inside), CandidateHit(point, cell));
    set_candidate_hits(at + u32(!is_inside), CandidateHit(overlap, NONE));
    return at + 2u;
}

fn write_candidate(depth: u32, candidate: u32, first_hit: u32) {
    var at = first_hit;
    for (var i = 0u; i <= depth; i++) {
        let cell = path[depth - i];
        at = add_layer(at, cells_inner(cell), cell, killed_inner_overlap(cell));
    }
    at = add_layer(at, cells_outer(path[0]), NONE, killed_outer_overlap(path[0]));
    set_candidates(candidate, Candidate(first_hit, at - first_hit, depth + 2u));
}

fn hits_on_inner_layer(cell: u32) -> u32 {
    return 1u + u32(killed_inner_overlap(cell) != NONE);
}

fn position_of(point: u32) -> vec3<f32> {
    return vec3(points_x(point), points_y(point), points_z(point));
}

// Returns the living cell inside `outer` that `link_cost` ranks first, or NONE.
fn best_link(outer: u32) -> u32 {
    let middle = position_of(cells_inner(outer));
    let last = position_of(cells_outer(outer));
    let first_link = cells_first_link(outer);
    var best = NONE;
    var best_cost = 0.0;
    for (var link = first_link; link < first_link + min(cells_links(outer), MAX_RANKED_LINKS); link++) {
        let cell = links_cell(link);
        let cost = link_cost(position_of(cells_inner(cell)), middle, last);
        if (killed_is_dead(cell) == 0u && (best == NONE || cost < best_cost)) {
            best = cell;
            best_cost = cost;
        }
    }
    return best;
}

// Returns the number of candidates that end on `root`, and that of their hits. It writes the first `room.candidates`.
fn walk_from(root: u32, room: WalkCount, max_steps: u32, is_best_only: bool) -> vec2<u32> {
    var found = vec2(0u);
    var depth = 0u;
    var steps = 0u;
    var n_hits = hits_on_inner_layer(root) + 1u + u32(killed_outer_overlap(root) != NONE);
    path[0] = root;
    next_link[0] = 0u;
    loop {
        let cell = path[depth];
        if (next_link[depth] == cells_links(cell) || depth + 1u == MAX_CELLS) {
            if (depth == 0u) { break; }
            depth--;
            n_hits -= hits_on_inner_layer(cell);
            continue;
        }
        steps++;
        if (steps > max_steps) { return vec2(0u, EXCEEDED); }
        var inner = links_cell(cells_first_link(cell) + next_link[depth]);
        next_link[depth]++;
        if (is_best_only) {
            inner = best_link(cell);
            next_link[depth] = cells_links(cell);
            if (inner == NONE) { continue; }
        }
        if (killed_is_dead(inner) != 0u) { continue; }
        depth++;
        n_hits += hits_on_inner_layer(inner);
        path[depth] = inner;
        next_link[depth] = 0u;
        if (is_candidate(depth)) {
            if (found.x < room.candidates) {
                write_candidate(depth, room.first_candidate + found.x, room.first_hit + found.y);
            }
            found += vec2(1u, n_hits);
        }
    }
    return found;
}

fn has_many_siblings(root: u32) -> bool {
    let outer = cells_outer(root);
    return (root >= DENSE_SIBLINGS && cells_outer(root - DENSE_SIBLINGS) == outer)
        || (root + DENSE_SIBLINGS < cells_rows() && cells_outer(root + DENSE_SIBLINGS) == outer);
}

// Tells whether the root's event has exceeded a work limit, and the root is in a dense region of it.
fn follows_best_only(root: u32) -> bool {
    if (IS_SECOND_WALK == 0u) { return false; }
    if (state_load(note_at(cells_event(root), given.walk.limit_note)) == 0u) { return false; }
    return has_many_siblings(root) || walk_from(root, WalkCount(), given.walk.dense_steps, false).y == EXCEEDED;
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
    if (is_root) {
        let is_best_only = follows_best_only(cell);
        found = walk_from(cell, room, select(given.walk.max_steps, MAX_CELLS, is_best_only), is_best_only);
    }
    if (!filling()) {
        set_walk_counts_candidates(cell, found.x);
        set_walk_counts_hits(cell, found.y);
    }
}

// A root whose hits the work limit has given up has no candidates either.
#kernel FORGET_GIVEN_UP
fn forget_given_up(cell: u32) {
    if (walk_counts_hits(cell) == 0u) { set_walk_counts_candidates(cell, 0u); }
}
