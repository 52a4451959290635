// The twin of the searching half of grid.rs.

#import physics/constants.rs
#import physics/kalman/surface.rs

const SECTORS: u32 = 65536u >> SECTOR_SHIFT;
const UNITS_PER_RADIAN: f32 = 65536.0 / TAU;
const MAX_REACH: f32 = 1.5;

struct Window { first_cell: u32, stride: u32, rows: u32, first_sector: i32, last_sector: i32 }

const EMPTY_WINDOW: Window = Window(0u, 0u, 0u, 0, -1);

// The event that this invocation works on.
var<private> event: u32;

fn window_of(surface: Surface, phi: i32, reach: f32, low: f32, high: f32) -> Window {
    let units = i32(min(reach, MAX_REACH) * UNITS_PER_RADIAN) + 2;
    let first_row = Surface_row_at(surface, low);
    let first_cell = event * (given.rules.rows * SECTORS + 1u) + surface.first_row * SECTORS + first_row;
    let rows = max(Surface_row_at(surface, high), first_row) + 1u - first_row;
    return Window(first_cell, surface.rows, rows, (phi - units) >> SECTOR_SHIFT, (phi + units) >> SECTOR_SHIFT);
}

// The first spot of a window's sector, and the one after its last.
fn run_of(window: Window, sector: i32) -> vec2<u32> {
    let cell = window.first_cell + (u32(sector) % SECTORS) * window.stride;
    return vec2(spot_cells_first(cell), spot_cells_first(cell + window.rows));
}

fn spot_position(spot: u32) -> vec3<f32> {
    return vec3(spots_x(spot), spots_y(spot), spots_z(spot));
}

fn spot_axes(spot: u32) -> array<vec3<f32>, 2> {
    return array(vec3(spots_u_x(spot), spots_u_y(spot), spots_u_z(spot)), vec3(spots_v_x(spot), spots_v_y(spot), spots_v_z(spot)));
}

fn density_at(surface: Surface, along: f32) -> f32 {
    return densities_value(event * given.rules.rows + surface.first_row + Surface_row_at(surface, along));
}

fn odds_of(chi2: f32, area2: f32, density: f32) -> f32 {
    let tail = (1.0 + chi2 * (1.0 / 6.0)) * (1.0 + chi2 * (1.0 / 6.0));
    return 1.0 / (TAU * sqrt(area2) * density * tail * tail);
}

fn beam_profile(gap: f32, variance: f32) -> f32 {
    let tail = 1.0 + gap * gap / (6.0 * variance);
    return 1.0 / (sqrt(TAU * variance * tail) * tail * tail * tail);
}
