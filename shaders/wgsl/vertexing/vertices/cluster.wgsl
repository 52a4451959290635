// The twin of vertices/cluster.rs. Each function is one step over all tracks.

#import schedule/allowance.wgsl

fn is_near(a: u32, b: u32) -> bool {
    return abs(line_z(a) - line_z(b)) <= given.finder.max_distance;
}

// The first near track and the one after the last, by bisection. The track itself is among them.
fn near_rows(row: u32) -> vec2<u32> {
    let event = line_event(row);
    var below = vec2(line_begin(event), row);
    while (below.x < below.y) {
        let middle = (below.x + below.y) >> 1u;
        if (is_near(middle, row)) { below.y = middle; } else { below.x = middle + 1u; }
    }
    var above = vec2(row + 1u, line_end(event));
    while (above.x < above.y) {
        let middle = (above.x + above.y) >> 1u;
        if (is_near(middle, row)) { above.x = middle + 1u; } else { above.y = middle; }
    }
    return vec2(below.x, above.x);
}

fn are_compatible(a: u32, b: u32) -> bool {
    let distance = line_z(a) - line_z(b);
    return distance * distance <= given.finder.max_chi2 * (line_variance(a) + line_variance(b));
}

fn are_neighbours(a: u32, b: u32) -> bool {
    return given.finder.near_is_enough != 0u || are_compatible(a, b);
}

fn is_core(row: u32) -> bool {
    return line_density(row) >= given.finder.min_neighbours;
}

// Whether a compatible track is denser, or is core, as the method asks.
fn leads(other: u32, row: u32) -> bool {
    let outranks = line_density(other) > line_density(row) || (line_density(other) == line_density(row) && other < row);
    return select(is_core(other), outranks, given.finder.follows_density != 0u) && are_compatible(row, other);
}

// The closest track that leads this one, or NONE.
fn closest_leader(row: u32) -> u32 {
    let event = line_event(row);
    var closest = NONE;
    var least = given.finder.max_distance;
    for (var other = row + 1u; closest == NONE && other < line_end(event) && line_z(other) - line_z(row) <= least; other++) {
        if (leads(other, row)) {
            closest = other;
            least = line_z(other) - line_z(row);
        }
    }
    for (var after = row; after > line_begin(event) && line_z(row) - line_z(after - 1u) <= least; after--) {
        if (leads(after - 1u, row)) {
            closest = after - 1u;
            least = line_z(row) - line_z(closest);
        }
    }
    return closest;
}

fn root_of(start: u32) -> u32 {
    var row = start;
    var parent = parents_parent(row);
    while (parent != row) {
        row = parent;
        parent = parents_parent(row);
    }
    return row;
}

// Hangs the higher root under the lower. In whatever order that happens, a component's root ends
// up as its lowest row.
fn unite(first: u32, second: u32) {
    var a = first;
    var b = second;
    while (a != b) {
        let high = max(a, b);
        b = min(a, b);
        a = atomicMin(&parents_words[parents_parent_at(high)], b);
        if (a == high) { break; }
    }
}

#kernel GATHER
fn gather_track(row: u32) {
    let track = track_list_row(line_source(row));
    let pt = min(track.pt, given.finder.pt_max);
    set_line_z(row, track.z0);
    set_line_variance(row, track.var_z0);
    set_line_pt2(row, pt * pt);
    set_parents_parent(row, row);
}

#kernel DENSITY
fn count_neighbours(row: u32) {
    var density = 0u;
    let near = near_rows(row);
    if (is_costly(near.y - near.x) && !spend(line_event(row), near.y - near.x)) { return; }
    if (line_variance(row) <= given.finder.max_seed_variance) {
        for (var other = near.x; other < near.y; other++) {
            density += u32(other != row && are_neighbours(row, other));
        }
    }
    set_line_density(row, density);
}

#kernel LINK
fn choose_parent(row: u32) {
    if (has_stopped(line_event(row))) { return; }
    if (given.finder.follows_density != 0u) {
        let leader = closest_leader(row);
        if (leader != NONE) { set_parents_parent(row, leader); }
    } else if (is_core(row)) {
        for (var other = near_rows(row).x; other < row; other++) {
            let is_edge = is_core(other) && are_neighbours(row, other);
            if (is_edge && parents_parent(row) != parents_parent(other)) { unite(row, other); }
        }
    }
}

#kernel LABEL
fn join_cluster(row: u32) {
    var root = select(row, NONE, has_stopped(line_event(row)));
    if (root != NONE && given.finder.follows_density == 0u && !is_core(row)) { root = closest_leader(row); }
    if (root != NONE) {
        root = root_of(root);
        if (!is_core(root)) { root = NONE; }
    }
    set_line_cluster(row, root);
    set_line_vertex(row, root);
}
