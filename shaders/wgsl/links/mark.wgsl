// Several invocations may mark one doublet, but all write the same value.
fn mark_linked(row: u32) {
    let middle = doublets_inner(row);
    let count = doublets_by_hit_count(middle);
    if (count == 0u) { return; }
    let first = doublets_by_hit_first(middle);
    let outer = outer_doublet(middle, doublets_outer(row));
    for (var doublet = first; doublet < first + count; doublet++) {
        if (is_link(doublets_inner(doublet), outer)) {
            set_linked_count(doublet, 1u);
            set_linked_count(row, 1u);
        }
    }
}
