// Several invocations may mark one cell, but all write the same value.
fn mark_continued(cell: u32) {
    if (killed_is_dead(cell) != 0u) { return; }
    let first = cells_first_link(cell);
    for (var link = first; link < first + cells_links(cell); link++) {
        set_walk_counts_is_continued(links_cell(link), 1u);
    }
}
