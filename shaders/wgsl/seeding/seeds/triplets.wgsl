#import seeding/seeds/reach.wgsl

#kernel TRIPLETS
fn find_triplets(row: u32) {
    if (filling() && hopefuls_count(row) == 0u) { return; }
    let doublet = hopefuls_source(row);
    let reach = reach_of(doublet);
    var first = reach.first;
    for (var top = first; top < reach.end && tops_cot(top) <= reach.bottom.cot; top++) {
        if (tops_key(top) < ordered_bits(reach.bottom.cot)) { first = top + 1u; }
    }
    var count = 0u;
    for (var top = first; top < reach.end && tops_cot(top) <= reach.highest_cot; top++) {
        let tried = try_top(reach, top);
        if (ends_sweep(reach, top, tried)) { break; }
        if (tried.is_triplet && filling()) { set_triplets(hopefuls_first(row) + count, Triplet(row, tops_point(top), tried.bend, tried.d0)); }
        count += u32(tried.is_triplet);
    }
    if (!filling()) { set_hopefuls(row, Hopeful(doublet, count, 0u, bottoms_middle(doublet), bottoms_point(doublet))); }
}
