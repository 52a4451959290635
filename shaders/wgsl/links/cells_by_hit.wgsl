fn index_cells(point: u32) {
    let doublets = doublets_by_hit_row(point);
    var range = CellRange(0u, 0u);
    if (doublets.count > 0u) {
        let last = doublets.first + doublets.count - 1u;
        range = CellRange(linked_first(doublets.first), linked_first(last) + linked_count(last));
    }
    set_cells_by_hit(point, range);
}
