// Whichever invocation is the first to mark a doublet counts it as a cell of its outer hit.
fn mark(doublet: u32, outer_hit: u32) {
    let bit = 1u << (doublet & 31u);
    if ((atomicOr(&linked_words[doublet >> 5u], bit) & bit) == 0u) {
        atomicAdd(&cells_by_hit_words[cells_by_hit_count_at(outer_hit)], 1u);
    }
}

// Few partners are aligned. The circles wait for them all, or every lane would sit through those of the others.
fn mark_linked(row: u32) {
    let doublet = doublets_row(row);
    let middle = joints_row(doublet.inner);
    if (middle.count == 0u) { return; }
    let last = joints_row(doublet.outer);
    let end = middle.first + middle.count;
    var is_linked = false;
    for (var start = middle.first; start < end; start += 32u) {
        var aligned = 0u;
        for (var after = min(start + 32u, end); after > start; after--) {
            aligned = 2u * aligned + u32(is_aligned_with(joints_row(doublets_inner(after - 1u)), middle, last));
        }
        for (; aligned != 0u; aligned &= aligned - 1u) {
            let partner = start + firstTrailingBit(aligned);
            if (circles_with(joints_row(doublets_inner(partner)), middle, last)) {
                mark(partner, doublet.inner);
                is_linked = true;
            }
        }
    }
    if (is_linked) { mark(row, doublet.outer); }
}
