fn link_cells(row: u32) {
    var first = 0u;
    var room = 0u;
    if (filling()) {
        room = cells_links(row);
        if (room == 0u) { return; }
        first = cells_first_link(row);
    }
    let middle = joints_row(cells_inner(row));
    let last = joints_row(cells_outer(row));
    let range = cells_by_hit_row(cells_inner(row));
    var count = 0u;
    for (var cell = range.first; cell < range.first + range.count; cell++) {
        let innermost = joints_row(cells_inner(cell));
        if (is_aligned_with(innermost, middle, last) && circles_with(innermost, middle, last)) {
            if (count < room) { set_links(first + count, Link(cell, row)); }
            count++;
        }
    }
    if (!filling()) { set_cells_links(row, count); }
}
