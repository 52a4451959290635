// The twin of systems/src/tpc/tracklets/cpu.rs. It picks each wave's chains, and cuts tracklets into pieces.

#import tpc/constants.rs
#import tpc/grid/lookup.wgsl

fn takes(wave: Wave, chain_length: u32, start_row: u32) -> bool {
    let crosses_row = start_row <= wave.max_start_row && start_row + ROW_STEP * chain_length > wave.min_end_row;
    let has_parity = ((wave.parities >> (start_row % 2u)) & 1u) == 1u;
    return crosses_row && chain_length >= wave.min_length && has_parity;
}

#kernel WAVE
fn mark_wave(cluster: u32) {
    let start_row = pad_row_of(cluster);
    let chain_length = chains_length(cluster);
    var is_taken = takes(given.waves[given.current_wave.index], chain_length, start_row);
    for (var earlier = 0u; earlier < given.current_wave.index && is_taken; earlier++) {
        is_taken = !takes(given.waves[earlier], chain_length, start_row);
    }
    set_owners_flag(cluster, u32(is_taken));
    set_owners_claim(cluster, 0u);
}

// Makes a linked list of the clusters that a tracklet has won in a range of its slots.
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
    let tracklet = tracklets_row(row);
    if (tracklet.claim == 0u) { return; }
    let end_slot = tracklet.first_slot + tracklet.end_row;
    var piece_start = tracklet.first_slot + tracklet.first_row;
    var won = 0u;
    var lost_in_succession = 0u;
    for (var slot = piece_start; slot < end_slot; slot++) {
        let cluster = slots_cluster(slot);
        if (cluster != NONE) {
            let is_won = owners_claim(cluster) == tracklet.claim;
            won += u32(is_won);
            lost_in_succession = select(lost_in_succession + 1u, 0u, is_won);
        }
        if (lost_in_succession >= given.cuts.max_misses || slot + 1u == end_slot) {
            if (won >= given.cuts.min_clusters) { keep_piece(tracklet.claim, piece_start, slot + 1u, won); }
            piece_start = slot + 1u;
            won = 0u;
        }
    }
}

#kernel MARK_PIECES
fn mark_piece(cluster: u32) {
    set_owners_flag(cluster, u32(owners_n_hits(cluster) != 0u));
}

// The first pass gives each piece its length, and the second copies its linked list into `piece_clusters`.
#kernel LIST_PIECES
fn list_piece(row: u32) {
    var cluster = pieces_source(row);
    if (!filling()) { set_pieces_n_hits(row, owners_n_hits(cluster)); }
    for (var index = 0u; index < pieces_n_hits(row) && filling(); index++) {
        set_piece_clusters_cluster(pieces_first(row) + index, cluster);
        cluster = owners_next(cluster);
    }
}
