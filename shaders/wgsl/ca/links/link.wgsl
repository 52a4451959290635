#import ca/links/cuts.wgsl

fn may_start(range: PairRange, inner_layer: u32) -> u32 {
    var starts = 0u;
    for (var index = range.first; index < range.end; index++) {
        if (given.pairs[index].inner == inner_layer) { starts = given.pairs[index].starts; }
    }
    return starts;
}

// A point's cells are the next so many marked doublets from its first.
#kernel CELLS
fn gather_cells(point: u32) {
    let own = cells_by_hit_row(point);
    if (own.count == 0u) { return; }
    let layer = points_layer_key(point) % given.cuts.layers;
    let first_key = points_layer_key(point) - layer;
    let first = doublets_by_hit_first(point);
    var word = first >> 5u;
    var bits = linked_load(word) & (0xffffffffu << (first & 31u));
    for (var cell = own.first; cell < own.first + own.count; cell++) {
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

#kernel LINK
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
