// The twin of systems/src/vertexing/vertices/cluster.rs, which explains the methods and their cuts.

#import schedule/allowance.wgsl

fn are_within(a: u32, b: u32, reach: f32) -> bool {
    return abs(sorted_tracks_z(a) - sorted_tracks_z(b)) <= reach;
}

fn near_rows(row: u32) -> vec2<u32> {
    return rows_within(row, given.cuts.max_distance);
}

// Returns the first track within `reach` and the one after the last, by bisection. The track itself is among them.
fn rows_within(row: u32, reach: f32) -> vec2<u32> {
    let event = sorted_tracks_event(row);
    var below = vec2(sorted_tracks_begin(event), row);
    while (below.x < below.y) {
        let middle = (below.x + below.y) >> 1u;
        if (are_within(middle, row, reach)) { below.y = middle; } else { below.x = middle + 1u; }
    }
    var above = vec2(row + 1u, sorted_tracks_end(event));
    while (above.x < above.y) {
        let middle = (above.x + above.y) >> 1u;
        if (are_within(middle, row, reach)) { above.x = middle + 1u; } else { above.y = middle; }
    }
    return vec2(below.x, above.x);
}

fn are_compatible(a: u32, b: u32) -> bool {
    let distance = sorted_tracks_z(a) - sorted_tracks_z(b);
    return distance * distance <= given.cuts.max_chi2 * (sorted_tracks_variance(a) + sorted_tracks_variance(b));
}

fn are_neighbours(a: u32, b: u32) -> bool {
    return given.cuts.near_is_enough != 0u || are_compatible(a, b);
}

fn is_core(row: u32) -> bool {
    return sorted_tracks_density(row) >= given.cuts.min_neighbours;
}

fn outranks(other: u32, row: u32) -> bool {
    let density = sorted_tracks_density(row);
    return sorted_tracks_density(other) > density || (sorted_tracks_density(other) == density && other < row);
}

// A track may follow a compatible track that is denser in the density method, and one that is core in the others.
fn may_follow(row: u32, other: u32) -> bool {
    return select(is_core(other), outranks(other, row), given.cuts.follows_density != 0u) && are_compatible(row, other);
}

// Returns the closest track that this one may follow, or NONE.
fn closest_compatible(row: u32) -> u32 {
    let event = sorted_tracks_event(row);
    let z = sorted_tracks_z(row);
    let end = sorted_tracks_end(event);
    var closest = NONE;
    var least = given.cuts.max_distance;
    for (var other = row + 1u; closest == NONE && other < end && sorted_tracks_z(other) - z <= least; other++) {
        if (may_follow(row, other)) {
            closest = other;
            least = sorted_tracks_z(other) - z;
        }
    }
    for (var after = row; after > sorted_tracks_begin(event) && z - sorted_tracks_z(after - 1u) <= least; after--) {
        if (may_follow(row, after - 1u)) {
            closest = after - 1u;
            least = z - sorted_tracks_z(closest);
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

// Hangs the higher root under the lower. In whatever order that happens, a component's root ends up as its lowest row.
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
    let track = track_list_row(sorted_tracks_source(row));
    let pt = min(track.pt, given.cuts.pt_max);
    set_sorted_tracks_z(row, track.z0);
    set_sorted_tracks_variance(row, track.var_z0);
    set_sorted_tracks_pt2(row, pt * pt);
    set_parents_parent(row, row);
}

#kernel DENSITY
fn count_neighbours(row: u32) {
    var density = 0u;
    let near = near_rows(row);
    if (is_costly(near.y - near.x) && !spend(sorted_tracks_event(row), near.y - near.x)) { return; }
    if (sorted_tracks_variance(row) <= given.cuts.max_seed_variance) {
        for (var other = near.x; other < near.y; other++) {
            density += u32(other != row && are_neighbours(row, other));
        }
    }
    set_sorted_tracks_density(row, density);
}

#kernel LINK
fn choose_parent(row: u32) {
    if (has_stopped(sorted_tracks_event(row))) { return; }
    if (given.cuts.follows_density != 0u) {
        let parent = closest_compatible(row);
        if (parent != NONE) { set_parents_parent(row, parent); }
    } else if (is_core(row)) {
        for (var other = near_rows(row).x; other < row; other++) {
            let is_edge = is_core(other) && are_neighbours(row, other);
            if (is_edge && parents_parent(row) != parents_parent(other)) { unite(row, other); }
        }
    }
}

#kernel LABEL
fn join_cluster(row: u32) {
    var root = select(row, NONE, has_stopped(sorted_tracks_event(row)));
    if (root != NONE && given.cuts.follows_density == 0u && !is_core(row)) { root = closest_compatible(row); }
    if (root != NONE) {
        root = root_of(root);
        if (!is_core(root)) { root = NONE; }
    }
    set_sorted_tracks_cluster(row, root);
    set_sorted_tracks_vertex(row, root);
}
