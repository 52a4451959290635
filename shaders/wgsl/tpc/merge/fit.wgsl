// The twin of systems/src/tpc/merge/fit.rs. The first pass fits each piece, and the second fits the joined ones.

#import tpc/grid/lookup.wgsl
#import tpc/sector_state.rs
#import tpc/sector_state.wgsl
#import tpc/start.rs

fn cluster_of_piece(piece: u32, index: u32) -> u32 {
    return piece_clusters_cluster(pieces_first(piece) + index);
}

fn position_in_sector(sector: u32, cluster: u32) -> vec3<f32> {
    return in_sector(sector, sector_of(cluster), vec3(given.pad_rows[pad_row_of(cluster)].x, point_of(cluster)));
}

fn starting_state(innermost: u32, outermost: u32) -> SectorState {
    let last = cluster_of_piece(outermost, pieces_n_hits(outermost) - 1u);
    let middle_index = select(pieces_n_hits(innermost) - 1u, pieces_n_hits(innermost) / 2u, innermost == outermost);
    let sector = sector_of(last);
    let bottom = position_in_sector(sector, cluster_of_piece(innermost, 0u));
    let middle = position_in_sector(sector, cluster_of_piece(innermost, middle_index));
    let top = position_in_sector(sector, last);
    return helix_through(sector, bottom, middle, top);
}

fn filter_cluster(cluster: u32) {
    let pads = given.pad_rows[pad_row_of(cluster)];
    let is_in_sector = SectorState_rotate_to(&track_state, sector_of(cluster));
    let cluster_variances = SectorState_cluster_variances(&track_state, pads);
    if (is_in_sector && SectorState_step(&track_state, gas, pads.x)) {
        SectorState_take_cluster(&track_state, point_of(cluster), cluster_variances, given.cuts.outlier_chi2);
    }
}

#kernel FIT
fn fit_pieces(piece: u32) {
    let is_refit = filling();
    if (!is_refit) { set_joins(piece, Join(NONE, NONE, 0u)); }
    if (joins_inner(piece) != NONE) { return; }
    var outermost = piece;
    var n_hits = pieces_n_hits(piece);
    while (joins_outer(outermost) != NONE) {
        outermost = joins_outer(outermost);
        n_hits += pieces_n_hits(outermost);
    }
    if (is_refit) { set_joins_n_hits(piece, n_hits); }
    if (is_refit && outermost == piece) { return; }
    track_state = starting_state(piece, outermost);
    gas = SectorState_gas_effects(&track_state, given.cuts.mass2);
    for (var part = outermost; part != NONE; part = joins_inner(part)) {
        for (var index = pieces_n_hits(part); index > 0u; index--) {
            filter_cluster(cluster_of_piece(part, index - 1u));
        }
    }
    set_sector_states(piece, track_state);
}
