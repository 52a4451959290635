// Marks the doublets that have a link. The CPU twin is systems/src/ca/links/mark.rs.

#import ca/links/cuts.wgsl
#import schedule/allowance.wgsl

// Packs what the cuts read of a point, and clears the marks of its doublets. Neighbours may clear the same words.
#kernel PACK_HITS
fn pack_link_hits(row: u32) {
    let doublet_rows = doublets_by_hit_row(row);
    let cuts = given.layers[points_layer_key(row) % given.cuts.layers];
    set_link_hits(row, LinkHit(
        points_r(row), points_z(row), doublet_rows.first, doublet_rows.count,
        points_x(row), points_y(row), cuts.tolerance2, cuts.max_d0,
    ));
    set_cells_by_hit_count(row, 0u);
    let end = doublet_rows.first + doublet_rows.count;
    for (var word = doublet_rows.first >> 5u; (word << 5u) < end; word++) { linked_store(word, 0u); }
}

#kernel COUNT_TESTS
fn count_link_tests(row: u32) {
    set_link_tests_tests(row, doublets_by_hit_count(doublets_inner(row)));
}

// Whichever invocation is the first to mark a doublet counts it as a cell of its outer hit.
fn mark(doublet: u32, outer_hit: u32) {
    let bit = 1u << (doublet & 31u);
    if ((atomicOr(&linked_words[doublet >> 5u], bit) & bit) == 0u) {
        atomicAdd(&cells_by_hit_words[cells_by_hit_count_at(outer_hit)], 1u);
    }
}

// Tests a doublet against its partners, the doublets that end on its inner hit. Few are aligned with it, so 32 are
// tested in (r, z) before any circle is. Otherwise every lane would wait whenever one of them computes a circle.
fn mark_partners(row: u32) {
    let doublet = doublets_row(row);
    let middle = link_hits_row(doublet.inner);
    let last = link_hits_row(doublet.outer);
    let end = middle.first + middle.count;
    var is_linked = false;
    for (var start = middle.first; start < end; start += 32u) {
        var aligned = 0u;
        for (var after = min(start + 32u, end); after > start; after--) {
            aligned = 2u * aligned + u32(hits_are_aligned(link_hits_row(doublets_inner(after - 1u)), middle, last));
        }
        for (; aligned != 0u; aligned &= aligned - 1u) {
            let partner = start + firstTrailingBit(aligned);
            if (hits_pass_circle_cuts(link_hits_row(doublets_inner(partner)), middle, last)) {
                mark(partner, doublet.inner);
                is_linked = true;
            }
        }
    }
    if (is_linked) { mark(row, doublet.outer); }
}

// Lanes that run together take as long as the slowest, so a workgroup sorts its doublets roughly by their work. Those
// with more partners than this fill the queue from the front, the others from the back, and those with none stay out.
const FEW_PARTNERS: u32 = 14u;

var<workgroup> queue: array<u32, GROUP_SIZE>;
var<workgroup> with_few: atomic<u32>;
var<workgroup> with_many: atomic<u32>;

#kernel MARK
fn mark_linked(first_row: u32, lane: u32) {
    if (lane == 0u) {
        atomicStore(&with_few, 0u);
        atomicStore(&with_many, 0u);
    }
    let row = first_row + lane;
    var partners = 0u;
    if (row < doublets_rows()) { partners = link_hits_row(doublets_inner(row)).count; }
    if (is_costly(partners) && !spend(doublets_event(row), partners)) { partners = 0u; }
    workgroupBarrier();
    if (partners > FEW_PARTNERS) {
        queue[atomicAdd(&with_many, 1u)] = row;
    } else if (partners > 0u) {
        queue[GROUP_SIZE - 1u - atomicAdd(&with_few, 1u)] = row;
    }
    workgroupBarrier();
    if (lane < atomicLoad(&with_many) || lane >= GROUP_SIZE - atomicLoad(&with_few)) { mark_partners(queue[lane]); }
}
