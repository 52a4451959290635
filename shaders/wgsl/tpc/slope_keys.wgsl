const MAX_SLOPE: f32 = 8.0;

fn slope_keys(piece: u32) {
    let slope = select(MAX_SLOPE, min(abs(rays_cot(piece)), MAX_SLOPE), is_finite(rays_cot(piece)));
    set_slope_keys_bin(piece, rays_event(piece) * SLOPE_BINS + u32(slope / (1.0 + slope) * f32(SLOPE_BINS)));
    set_slope_keys_key(piece, bitcast<u32>(slope));
    set_offers(piece, Offer(NONE, NONE, NONE, NONE, NONE, NONE));
}
