// Turns the marked doublets into cells, and lists their links. The CPU twin is systems/src/ca/links/cpu.rs.

#import ca/links/cuts.wgsl
#import schedule/allowance.wgsl

fn may_start(range: PairRange, inner_layer: u32) -> u32 {
    var starts = 0u;
    for (var index = range.first; index < range.end; index++) {
        if (given.pairs[index].inner == inner_layer) { starts = given.pairs[index].starts; }
    }
    return starts;
}

// Writes the cells that end on one point, by scanning the marks from the point's first doublet on.
#kernel CELLS
fn gather_cells(point: u32) {
    let cell_rows = cells_by_hit_row(point);
    if (cell_rows.count == 0u) { return; }
    let layer = points_layer_key(point) % given.cuts.layers;
    let first_key = points_layer_key(point) - layer;
    let first = doublets_by_hit_first(point);
    var word = first >> 5u;
    var bits = linked_load(word) & (0xffffffffu << (first & 31u));
    for (var cell = cell_rows.first; cell < cell_rows.first + cell_rows.count; cell++) {
        while (bits == 0u) {
            word++;
            bits = linked_load(word);
        }
        let inner = doublets_inner((word << 5u) + firstTrailingBit(bits));
        bits &= bits - 1u;
        set_cells_inner(cell, inner);
        set_cells_outer(cell, point);
        set_cells_starts(cell, may_start(given.by_outer_layer[layer], points_layer_key(inner) - first_key));
    }
}

// Counts or writes the links from one cell to the cells inside it.
#kernel LINK
fn link_cells(row: u32) {
    var first = 0u;
    var room = 0u;
    if (filling()) {
        room = cells_links(row);
        if (room == 0u) { return; }
        first = cells_first_link(row);
    }
    let middle = link_hits_row(cells_inner(row));
    let last = link_hits_row(cells_outer(row));
    var range = cells_by_hit_row(cells_inner(row));
    // A doublet that was not tested can still be a cell, through a link from further out.
    if (is_costly(middle.count) && is_refused(cells_event(row), middle.count)) { range.count = 0u; }
    var count = 0u;
    for (var cell = range.first; cell < range.first + range.count; cell++) {
        let innermost = link_hits_row(cells_inner(cell));
        if (hits_are_aligned(innermost, middle, last) && hits_pass_circle_cuts(innermost, middle, last)) {
            if (count < room) { set_links(first + count, Link(cell, row)); }
            count++;
        }
    }
    if (!filling()) { set_cells_links(row, count); }
}
