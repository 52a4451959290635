#import following/follow/constants.rs
#import physics/constants.rs

// The free hits in one row of a surface, over the area of that ring.
#kernel DENSITY
fn measure_density(entry: u32) {
    let row = entry % given.settings.rows;
    var index = 0u;
    while (row >= given.surfaces[index].first_row + given.surfaces[index].rows) { index++; }
    let surface = given.surfaces[index];
    let row_on_surface = row - surface.first_row;
    let first_cell = layer_cells_begin(entry / given.settings.rows) + surface.first_row * SECTORS + row_on_surface;
    var count = 0u;
    for (var sector = 0u; sector < SECTORS; sector++) {
        count += layer_cells_count(first_cell + sector * surface.rows);
    }
    let middle_of_row = surface.low + (f32(row_on_surface) + 0.5) / surface.rows_per_mm;
    let radius = select(middle_of_row, surface.position, surface.is_cylinder != 0u);
    set_densities_value(entry, (f32(count) + PRIOR_HITS_PER_ROW) * (surface.rows_per_mm / (TAU * radius)));
}
