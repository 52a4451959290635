// Finds the cells to kill. systems/src/ca/fishbone/kill.rs derives the cuts, under the same names.

#import schedule/allowance.wgsl

fn position(point: u32) -> vec3<f32> {
    return vec3(points_x(point), points_y(point), points_z(point));
}

fn has_shorter_parallel(cell: u32) -> bool {
    let inner = cells_inner(cell);
    let outer = cells_outer(cell);
    let origin = position(outer);
    let cell_step = position(inner) - origin;
    let cell_length2 = dot(cell_step, cell_step);
    let siblings = cells_by_hit_row(outer);
    for (var other = siblings.first; other < siblings.first + siblings.count; other++) {
        let other_inner = cells_inner(other);
        let other_step = position(other_inner) - origin;
        let other_length2 = dot(other_step, other_step);
        let normal = cross(cell_step, other_step);
        if (other == cell || dot(normal, normal) > given.fishbone.max_sin2 * cell_length2 * other_length2) { continue; }
        let hit = points_source(inner);
        let other_hit = points_source(other_inner);
        let is_shorter = other_length2 < cell_length2 || (other_length2 == cell_length2 && other_hit < hit);
        if (is_shorter && (hits_module(hit) != hits_module(other_hit) || hits_module(hit) == NONE)) {
            return true;
        }
    }
    return false;
}

// Returns the first and the end of the links that are compared with the cells that end on one hit. They are
// consecutive rows.
fn links_of(siblings: CellRange) -> vec2<u32> {
    if (given.fishbone.kill_skips == 0u) { return vec2(0u); }
    let last = siblings.first + siblings.count - 1u;
    return vec2(cells_first_link(siblings.first), cells_first_link(last) + cells_links(last));
}

#kernel COUNT_TESTS
fn count_rival_tests(cell: u32) {
    let siblings = cells_by_hit_row(cells_outer(cell));
    let links = links_of(siblings);
    set_rival_tests_tests(cell, siblings.count + links.y - links.x);
}

fn skips_a_hit(cell: u32, links: vec2<u32>) -> bool {
    for (var link = links.x; link < links.y; link++) {
        if (cells_inner(links_cell(link)) == cells_inner(cell)) { return true; }
    }
    return false;
}

fn is_killed(cell: u32) -> bool {
    let siblings = cells_by_hit_row(cells_outer(cell));
    let links = links_of(siblings);
    let tests = siblings.count + links.y - links.x;
    if (is_costly(tests) && !spend(cells_event(cell), tests)) { return false; }
    return skips_a_hit(cell, links) || has_shorter_parallel(cell);
}

#kernel KILL
fn kill_parallel(cell: u32) {
    set_killed(cell, KilledRow(u32(given.fishbone.enabled != 0u && is_killed(cell)), NONE, NONE));
}
