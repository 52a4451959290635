fn mark_piece(cluster: u32) {
    set_owners_flag(cluster, u32(owners_n_hits(cluster) != 0u));
}

fn list_piece(row: u32) {
    var cluster = pieces_source(row);
    if (!filling()) { set_pieces_n_hits(row, owners_n_hits(cluster)); }
    for (var index = 0u; index < pieces_n_hits(row) && filling(); index++) {
        set_piece_clusters_cluster(pieces_first(row) + index, cluster);
        cluster = owners_next(cluster);
    }
}
