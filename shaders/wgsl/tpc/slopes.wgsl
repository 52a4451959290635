const MAX_SLOPE: f32 = 8.0;

#kernel SLOPE_KEYS
fn slope_keys(piece: u32) {
    let slope = select(MAX_SLOPE, min(abs(rays_cot(piece)), MAX_SLOPE), is_finite(rays_cot(piece)));
    set_slope_keys_bin(piece, rays_event(piece) * SLOPE_BINS + u32(slope / (1.0 + slope) * f32(SLOPE_BINS)));
    set_slope_keys_key(piece, bitcast<u32>(slope));
    set_offers(piece, Offer(NONE, NONE, NONE, NONE, NONE, NONE));
}

#kernel BY_SLOPE
fn gather_by_slope(row: u32) {
    let piece = by_slope_source(row);
    let own = pieces_row(piece);
    let places = vec2(clusters_place(own.source), clusters_place(piece_clusters_cluster(own.first + own.n_hits - 1u)));
    let rows = places % given.chamber.rows;
    set_by_slope(row, SlopeEntry(piece, bitcast<f32>(slope_keys_key(piece)), rays_qopt(piece), own.n_hits, rows.x, rows.y));
}

// The first of an event's pieces, in order of slope, that is not below a slope.
fn first_with_slope(event: u32, slope: f32) -> u32 {
    var range = vec2(by_slope_begin(event), by_slope_end(event));
    while (range.x < range.y) {
        let middle = (range.x + range.y) / 2u;
        if (by_slope_slope(middle) < slope) { range.x = middle + 1u; } else { range.y = middle; }
    }
    return range.x;
}
