fn hit_keys(row: u32) {
    let phi = u32(azimuth(hits_x(row) - given.index.beam_x, hits_y(row) - given.index.beam_y));
    let layer_key = hits_event(row) * given.index.layers + hits_layer(row);
    set_hit_keys_bin(row, layer_key * (u32(TURN) >> BIN_SHIFT) + (phi >> BIN_SHIFT));
    set_hit_keys_key(row, phi);
}
