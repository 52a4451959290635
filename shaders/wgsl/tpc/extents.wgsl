fn lower(at: u32, value: f32) {
    if (ordered_bits(value) < row_extents_load(at)) { atomicMin(&row_extents_words[at], ordered_bits(value)); }
}

fn raise(at: u32, value: f32) {
    if (ordered_bits(value) > row_extents_load(at)) { atomicMax(&row_extents_words[at], ordered_bits(value)); }
}

fn measure_rows(hit: u32) {
    let place = place_of(hit, tpc_hits_event(hit));
    atomicAdd(&row_extents_words[row_extents_count_at(place)], 1u);
    lower(row_extents_low_y_at(place), tpc_hits_y(hit));
    lower(row_extents_low_z_at(place), tpc_hits_z(hit));
    raise(row_extents_high_y_at(place), tpc_hits_y(hit));
    raise(row_extents_high_z_at(place), tpc_hits_z(hit));
}
