fn gather_spot(row: u32) {
    let hit = spots_source(row);
    let point = vec2(hits_x(hit) - given.physics.beam_x, hits_y(hit) - given.physics.beam_y);
    let surface = given.surfaces[hits_layer(hit)].of_layer;
    let axes = error_axes(hit, given.surfaces[surface].is_tube != 0u);
    set_spots(row, Spot(
        hit, point.x, point.y, hits_z(hit), length(point), azimuth(point.x, point.y), surface, hits_module(hit),
        axes[0].x, axes[0].y, axes[0].z, axes[1].x, axes[1].y, axes[1].z,
    ));
    set_cell_keys_spot(hit, row);
}
