// The twin of systems/src/tpc/merge/slopes.rs.

#import tpc/grid/lookup.wgsl
#import tpc/merge/constants.rs

fn slope_of(piece: u32) -> f32 {
    let cot = sector_states_cot(piece);
    return select(MAX_SLOPE, min(abs(cot), MAX_SLOPE), is_finite(cot));
}

fn slope_bin(slope: f32) -> u32 {
    return u32(slope / (1.0 + slope) * f32(SLOPE_BINS));
}

// This also clears the offers, which saves a launch.
#kernel SLOPE_KEYS
fn slope_keys(piece: u32) {
    let slope = slope_of(piece);
    set_slope_keys_bin(piece, sector_states_event(piece) * SLOPE_BINS + slope_bin(slope));
    set_slope_keys_key(piece, bitcast<u32>(slope));
    set_offers(piece, PieceOffers(NONE, NONE, NONE, NONE, NONE, NONE));
}

#kernel BY_SLOPE
fn gather_by_slope(row: u32) {
    let source = by_slope_source(row);
    let piece = pieces_row(source);
    let slope = bitcast<f32>(slope_keys_key(source));
    let first_row = pad_row_of(piece.source);
    let last_row = pad_row_of(piece_clusters_cluster(piece.first + piece.n_hits - 1u));
    set_by_slope(row, SlopeEntry(source, slope, sector_states_qopt(source), piece.n_hits, first_row, last_row));
}

// Returns the event's first row of `by_slope` whose slope is not below `slope`.
fn first_with_slope(event: u32, slope: f32) -> u32 {
    var range = vec2(by_slope_begin(event), by_slope_end(event));
    while (range.x < range.y) {
        let middle = (range.x + range.y) / 2u;
        if (by_slope_slope(middle) < slope) { range.x = middle + 1u; } else { range.y = middle; }
    }
    return range.x;
}
