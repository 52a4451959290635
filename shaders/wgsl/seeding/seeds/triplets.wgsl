#import seeding/seeds/sweep.wgsl

// Lists the triplets of a bottom doublet, leaving out the tops that a bottom of lower slope hides.
#kernel TRIPLETS
fn find_triplets(row: u32) {
    if (filling() && viable_bottoms_count(row) == 0u) { return; }
    let doublet = viable_bottoms_source(row);
    let window = find_slope_window(doublet);
    var first = window.first;
    for (var top = first; top < window.end && tops_cot(top) <= window.bottom.cot; top++) {
        if (tops_key(top) < ordered_bits(window.bottom.cot)) { first = top + 1u; }
    }
    var count = 0u;
    for (var top = first; top < window.end && tops_cot(top) <= window.highest_cot; top++) {
        let tests = triplet_tests(window, top);
        if (ends_sweep(window, top, tests)) { break; }
        if (tests.is_triplet && filling()) {
            set_triplets(viable_bottoms_first(row) + count, Triplet(row, tops_point(top), tests.bend, tests.d0));
        }
        count += u32(tests.is_triplet);
    }
    if (!filling()) {
        set_viable_bottoms(row, ViableBottom(doublet, count, 0u, bottoms_middle(doublet), bottoms_point(doublet)));
    }
}
