#import ca/hit_index/azimuth.wgsl
#import ca/hit_index/constants.rs
#import physics/kalman/surface.rs
#import physics/sensors.wgsl

const SECTORS: u32 = u32(TURN) >> SECTOR_SHIFT;

#kernel KEYS
fn cell_keys(hit: u32) {
    let point = vec2(hits_x(hit) - given.physics.beam_x, hits_y(hit) - given.physics.beam_y);
    let surface = given.surfaces[given.surfaces[hits_layer(hit)].of_layer];
    let sector = u32(azimuth(point.x, point.y)) >> SECTOR_SHIFT;
    let cell = surface.first_row * SECTORS + sector * surface.rows + Surface_row_at(surface, Surface_along(surface, length(point), hits_z(hit)));
    set_cell_keys_bin(hit, select(NONE, hits_event(hit) * (given.rules.rows * SECTORS + 1u) + cell, strands_is_used(hit) == 0u));
    set_cell_keys_key(hit, 0u);
}

#kernel GATHER
fn gather_spot(row: u32) {
    let hit = spots_source(row);
    let point = vec2(hits_x(hit) - given.physics.beam_x, hits_y(hit) - given.physics.beam_y);
    let surface = given.surfaces[hits_layer(hit)].of_layer;
    let axes = error_axes(hit, given.surfaces[surface].is_cylinder != 0u);
    set_spots(row, Spot(
        hit, point.x, point.y, hits_z(hit), length(point), azimuth(point.x, point.y), surface, hits_module(hit),
        axes[0].x, axes[0].y, axes[0].z, axes[1].x, axes[1].y, axes[1].z,
    ));
    set_cell_keys_spot(hit, row);
}
