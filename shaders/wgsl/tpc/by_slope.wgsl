fn gather_by_slope(row: u32) {
    let piece = by_slope_source(row);
    let own = pieces_row(piece);
    let places = vec2(clusters_place(own.source), clusters_place(piece_clusters_cluster(own.first + own.n_hits - 1u)));
    let rows = places % given.chamber.rows;
    set_by_slope(row, SlopeEntry(piece, bitcast<f32>(slope_keys_key(piece)), rays_qopt(piece), own.n_hits, rows.x, rows.y));
}
