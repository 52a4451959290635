// Several invocations may mark one cell, but all write the same value.
fn mark_continued(link: u32) {
    if (killed_is_dead(links_outer(link)) == 0u) { set_walk_counts_continued(links_cell(link), 1u); }
}

// What it reads may turn from 1 to 2 meanwhile, which makes no difference.
fn mark_continued_twice(link: u32) {
    let outer = links_outer(link);
    if (killed_is_dead(outer) == 0u && walk_counts_continued(outer) != 0u) { set_walk_counts_continued(links_cell(link), 2u); }
}
