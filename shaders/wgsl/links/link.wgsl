fn link_cells(row: u32) {
    var first = 0u;
    var room = 0u;
    if (filling()) {
        room = cells_links(row);
        if (room == 0u) { return; }
        first = cells_first_link(row);
    }
    let outer = outer_doublet(cells_inner(row), cells_outer(row));
    let range = cells_by_hit_row(outer.middle);
    var count = 0u;
    for (var cell = range.first; cell < range.after; cell++) {
        if (is_link(cells_inner(cell), outer)) {
            if (count < room) { set_links_cell(first + count, cell); }
            count++;
        }
    }
    if (!filling()) { set_cells_links(row, count); }
}
