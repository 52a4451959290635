// Sorts the free hits into the grid, which grid/mod.rs explains.

#import ca/hit_index/azimuth.wgsl
#import following/follow/constants.rs
#import physics/kalman/surface.rs
#import physics/sensors.wgsl
#import physics/time_of_flight.rs

#kernel KEYS
fn cell_keys(hit: u32) {
    let point = vec2(hits_x(hit) - given.physics.beam_x, hits_y(hit) - given.physics.beam_y);
    let surface = given.surfaces[given.surfaces[hits_layer(hit)].of_layer];
    let sector = u32(azimuth(point.x, point.y)) >> SECTOR_SHIFT;
    let row = Surface_row_at(surface, Surface_along(surface, length(point), hits_z(hit)));
    let cell = surface.first_row * SECTORS + sector * surface.rows + row;
    let first_of_event = hits_event(hit) * (given.settings.rows * SECTORS + 1u);
    let event_hits = hits_end(hits_event(hit)) - hits_begin(hits_event(hit));
    let is_too_crowded = given.settings.off_beam != 0u && event_hits > given.settings.max_event_hits;
    set_cell_keys_bin(hit, select(NONE, first_of_event + cell, linked_hits_is_used(hit) == 0u && !is_too_crowded));
    set_cell_keys_key(hit, 0u);
    set_cell_keys_grid_hit(hit, NONE);
}

#kernel GATHER
fn gather_grid_hit(row: u32) {
    let hit = grid_hits_source(row);
    let point = vec2(hits_x(hit) - given.physics.beam_x, hits_y(hit) - given.physics.beam_y);
    let surface = given.surfaces[hits_layer(hit)].of_layer;
    let axes = error_axes(hit, given.surfaces[surface].is_cylinder != 0u);
    set_grid_hits(row, GridHit(
        hit, point.x, point.y, hits_z(hit), length(point), azimuth(point.x, point.y), surface, hits_module(hit),
        axes[0].x, axes[0].y, axes[0].z, axes[1].x, axes[1].y, axes[1].z, ORDINARY, 1.0, 1.0,
        hit_times_t(hit), time_variance(hit_times_sigma_t(hit), hits_sigma_v(hit)),
    ));
    set_cell_keys_grid_hit(hit, row);
}
