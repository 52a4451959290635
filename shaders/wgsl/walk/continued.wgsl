// Several invocations may mark one cell, but all write the same value.
fn mark_inwards(cell: u32, level: u32) {
    if (killed_is_dead(cell) != 0u) { return; }
    let first = cells_first_link(cell);
    for (var link = first; link < first + cells_links(cell); link++) {
        set_walk_counts_continued(links_cell(link), level);
    }
}

fn mark_continued(cell: u32) {
    mark_inwards(cell, 1u);
}

// What it reads may turn from 1 to 2 meanwhile, which makes no difference.
fn mark_continued_twice(cell: u32) {
    if (walk_counts_continued(cell) != 0u) { mark_inwards(cell, 2u); }
}
