#import schedule/allowance.wgsl

fn position(point: u32) -> vec3<f32> {
    return vec3(points_x(point), points_y(point), points_z(point));
}

fn has_shorter_rival(cell: u32) -> bool {
    let inner = cells_inner(cell);
    let outer = cells_outer(cell);
    let origin = position(outer);
    let own = position(inner) - origin;
    let own_length2 = dot(own, own);
    let range = cells_by_hit_row(outer);
    for (var other = range.first; other < range.first + range.count; other++) {
        let rival = cells_inner(other);
        let theirs = position(rival) - origin;
        let length2 = dot(theirs, theirs);
        let normal = cross(own, theirs);
        if (other == cell || dot(normal, normal) > given.fishbone.max_sin2 * own_length2 * length2) { continue; }
        let own_hit = points_source(inner);
        let rival_hit = points_source(rival);
        let is_shorter = length2 < own_length2 || (length2 == own_length2 && rival_hit < own_hit);
        if (is_shorter && (hits_module(own_hit) != hits_module(rival_hit) || hits_module(own_hit) == NONE)) {
            return true;
        }
    }
    return false;
}

// The links of the cells that end on one hit are consecutive rows.
fn links_of(rivals: CellRange) -> vec2<u32> {
    let last = rivals.first + rivals.count - 1u;
    return vec2(cells_first_link(rivals.first), cells_first_link(last) + cells_links(last));
}

fn is_skip(cell: u32, links: vec2<u32>) -> bool {
    for (var link = links.x; link < links.y; link++) {
        if (cells_inner(links_cell(link)) == cells_inner(cell)) { return true; }
    }
    return false;
}

fn is_killed(cell: u32) -> bool {
    let rivals = cells_by_hit_row(cells_outer(cell));
    var links = vec2(0u);
    if (given.fishbone.kill_skips != 0u) { links = links_of(rivals); }
    let tests = rivals.count + links.y - links.x;
    if (is_costly(tests) && !spend(cells_event(cell), tests)) { return true; }
    return is_skip(cell, links) || has_shorter_rival(cell);
}

#kernel KILL
fn kill_parallel(cell: u32) {
    set_killed(cell, KilledRow(u32(given.fishbone.enabled != 0u && is_killed(cell)), NONE, NONE));
}
