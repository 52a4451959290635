// Sorts the hits into the grid. This is the twin of points.rs.

#import ca/hit_index/azimuth.wgsl
#import ca/hit_index/constants.rs
#import physics/sensors.wgsl

fn point_tests(layer: u32, r: f32, z: f32) -> bool {
    let is_within_r = r > 0.0 && r < given.cuts.max_r;
    let is_within_z = z >= -given.cuts.max_z && z < given.cuts.max_z;
    return is_within_r && is_within_z && given.layers[layer].is_used != 0u;
}

#kernel KEYS
fn space_point_keys(hit: u32) {
    let cuts = given.cuts;
    let point = vec2(hits_x(hit) - cuts.beam_x, hits_y(hit) - cuts.beam_y);
    let r = length(point);
    let z = hits_z(hit);
    var bin = NONE;
    if (point_tests(hits_layer(hit), r, z)) {
        let phi_bin = u32((azimuth(point.x, point.y) + TURN / 2) % TURN) * cuts.phi_bins / u32(TURN);
        let z_bin = min(u32((z + cuts.max_z) * cuts.z_bins_per_mm), cuts.z_bins - 1u);
        bin = (hits_event(hit) * cuts.phi_bins + phi_bin) * cuts.z_bins + z_bin;
    }
    set_space_keys_bin(hit, bin);
    set_space_keys_key(hit, bitcast<u32>(r));
}

#kernel POINTS
fn gather_space_point(row: u32) {
    let hit = space_points_source(row);
    let point = vec2(hits_x(hit) - given.cuts.beam_x, hits_y(hit) - given.cuts.beam_y);
    // Computing the radius again could round it differently, and break the order.
    let r = bitcast<f32>(space_keys_key(hit));
    let axes = error_axes(hit, given.layers[hits_layer(hit)].is_barrel != 0u);
    let radial = vec2(dot(axes[0].xy, point), dot(axes[1].xy, point)) / r;
    let var_r = dot(radial, radial);
    let var_z = axes[0].z * axes[0].z + axes[1].z * axes[1].z;
    set_space_points(row, SpacePoint(hit, space_keys_bin(hit), point.x, point.y, hits_z(hit), r, var_r, var_z));
}
