fn gather_cells(row: u32) {
    let doublet = doublets_row(cells_source(row));
    let inner_layer = points_layer_key(doublet.inner) % given.cuts.layers;
    let range = given.by_outer_layer[points_layer_key(doublet.outer) % given.cuts.layers];
    var starts = 0u;
    for (var index = range.first; index < range.end; index++) {
        if (given.pairs[index].inner == inner_layer) { starts = given.pairs[index].starts; }
    }
    set_cells_inner(row, doublet.inner);
    set_cells_outer(row, doublet.outer);
    set_cells_starts(row, starts);
}
