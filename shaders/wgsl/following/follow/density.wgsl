#import physics/constants.rs

const SECTORS: u32 = 65536u >> SECTOR_SHIFT;
const LEAST_HITS: f32 = 2.0;

#kernel DENSITY
fn measure_density(entry: u32) {
    let row = entry % given.rules.rows;
    var index = 0u;
    while (row >= given.surfaces[index].first_row + given.surfaces[index].rows) { index++; }
    let surface = given.surfaces[index];
    let first_cell = spot_cells_begin(entry / given.rules.rows) + surface.first_row * SECTORS + row - surface.first_row;
    var count = 0u;
    for (var sector = 0u; sector < SECTORS; sector++) { count += spot_cells_count(first_cell + sector * surface.rows); }
    let radius = select(surface.low + (f32(row - surface.first_row) + 0.5) / surface.rows_per_mm, surface.position, surface.is_cylinder != 0u);
    set_densities_value(entry, (f32(count) + LEAST_HITS) * (surface.rows_per_mm / (TAU * radius)));
}
