const ROW_STEP: u32 = 2u;

fn takes(wave: Wave, chain_length: u32, row: u32) -> bool {
    let reaches = row <= wave.last_start && row + ROW_STEP * chain_length > wave.first_end;
    return reaches && chain_length >= wave.min_length && ((wave.parities >> (row % 2u)) & 1u) == 1u;
}

#kernel WAVE
fn mark_wave(cluster: u32) {
    let row = clusters_place(cluster) % given.chamber.rows;
    var is_taken = takes(given.waves[given.turn.number], chains_length(cluster), row);
    for (var earlier = 0u; earlier < given.turn.number && is_taken; earlier++) { is_taken = !takes(given.waves[earlier], chains_length(cluster), row); }
    set_owners_flag(cluster, u32(is_taken));
    set_owners_claim(cluster, 0u);
}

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

#kernel SELECT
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

#kernel MARK_PIECES
fn mark_piece(cluster: u32) {
    set_owners_flag(cluster, u32(owners_n_hits(cluster) != 0u));
}

#kernel LIST_PIECES
fn list_piece(row: u32) {
    var cluster = pieces_source(row);
    if (!filling()) { set_pieces_n_hits(row, owners_n_hits(cluster)); }
    for (var index = 0u; index < pieces_n_hits(row) && filling(); index++) {
        set_piece_clusters_cluster(pieces_first(row) + index, cluster);
        cluster = owners_next(cluster);
    }
}
