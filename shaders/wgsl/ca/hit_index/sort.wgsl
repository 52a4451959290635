// Sorts the hits into points. The CPU twin is systems/src/ca/hit_index/cpu.rs.

#import ca/hit_index/azimuth.wgsl
#import ca/hit_index/constants.rs

#kernel KEYS
fn hit_keys(row: u32) {
    let phi = u32(azimuth(hits_x(row) - given.index.beam_x, hits_y(row) - given.index.beam_y));
    let layer_key = hits_event(row) * given.index.layers + hits_layer(row);
    set_hit_keys_bin(row, layer_key * BINS_PER_LAYER + (phi >> BIN_SHIFT));
    set_hit_keys_key(row, phi);
}

fn is_size_ignored(hit: u32) -> bool {
    let staves = given.staves[hits_layer(hit)];
    if (staves.modules_per_stave == 0u || hits_module(hit) == NONE) { return false; }
    return (hits_module(hit) - staves.first_module) / staves.modules_per_stave % 2u == 1u;
}

#kernel POINTS
fn gather_points(row: u32) {
    let hit = points_source(row);
    let x = hits_x(hit) - given.index.beam_x;
    let y = hits_y(hit) - given.index.beam_y;
    let size = select(f32(hits_size_v(hit)), 0.0, is_size_ignored(hit));
    let layer_key = hit_keys_bin(hit) / BINS_PER_LAYER;
    let phi = i32(hit_keys_key(hit));
    set_points(row, Point(hit, x, y, hits_z(hit), sqrt(x * x + y * y), phi, size, layer_key, 0.0, 0.0));
}
