// Links the clusters that a tracklet has won in some of its slots.
fn keep_piece(claim: u32, first_slot: u32, end_slot: u32, count: u32) {
    var next = NONE;
    for (var slot = end_slot; slot > first_slot; slot--) {
        let cluster = slots_cluster(slot - 1u);
        if (cluster != NONE && owners_claim(cluster) == claim) {
            set_owners_is_used(cluster, 1u);
            set_owners_next(cluster, next);
            next = cluster;
        }
    }
    set_owners_n_hits(next, count);
}

fn select_pieces(row: u32) {
    let own = tracklets_row(row);
    if (own.claim == 0u) { return; }
    let end = own.first + own.end_row;
    var first_slot = own.first + own.first_row;
    var count = 0u;
    var lost = 0u;
    for (var slot = first_slot; slot < end; slot++) {
        let cluster = slots_cluster(slot);
        if (cluster != NONE) {
            let is_won = owners_claim(cluster) == own.claim;
            count += u32(is_won);
            lost = select(lost + 1u, 0u, is_won);
        }
        if (lost >= given.tracking.max_misses || slot + 1u == end) {
            if (count >= given.tracking.min_clusters) { keep_piece(own.claim, first_slot, slot + 1u, count); }
            first_slot = slot + 1u;
            count = 0u;
        }
    }
}
