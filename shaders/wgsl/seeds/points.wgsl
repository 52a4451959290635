fn gather_space_point(row: u32) {
    let hit = space_points_source(row);
    let point = vec2(hits_x(hit) - given.cuts.beam_x, hits_y(hit) - given.cuts.beam_y);
    // The very radius that was sorted by.
    let r = bitcast<f32>(space_keys_key(hit));
    let axes = error_axes(hit, given.layers[hits_layer(hit)].is_barrel != 0u);
    let radial = vec2(dot(axes[0].xy, point), dot(axes[1].xy, point)) / r;
    let var_z = axes[0].z * axes[0].z + axes[1].z * axes[1].z;
    set_space_points(row, SpacePoint(hit, space_keys_bin(hit), point.x, point.y, hits_z(hit), r, dot(radial, radial), var_z));
}
