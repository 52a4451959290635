const SECTORS: u32 = u32(TURN) >> SECTOR_SHIFT;

fn cell_keys(hit: u32) {
    let point = vec2(hits_x(hit) - given.physics.beam_x, hits_y(hit) - given.physics.beam_y);
    let surface = given.surfaces[given.surfaces[hits_layer(hit)].of_layer];
    let sector = u32(azimuth(point.x, point.y)) >> SECTOR_SHIFT;
    let cell = surface.first_row * SECTORS + sector * surface.rows + row_at(surface, along_surface(surface, length(point), hits_z(hit)));
    set_cell_keys_bin(hit, select(NONE, hits_event(hit) * (given.rules.rows * SECTORS + 1u) + cell, strands_is_used(hit) == 0u));
    set_cell_keys_key(hit, 0u);
}
