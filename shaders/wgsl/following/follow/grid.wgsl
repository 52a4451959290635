// Looks up hits in the grid, which grid/mod.rs explains.

#import following/follow/constants.rs
#import physics/kalman/state.rs
#import physics/kalman/surface.rs
#import physics/time_of_flight.rs

struct Window { first_cell: u32, stride: u32, rows: u32, first_sector: i32, last_sector: i32 }

const EMPTY_WINDOW: Window = Window(0u, 0u, 0u, 0, -1);

// The event that this invocation works on.
var<private> event: u32;

fn Window_new(surface: Surface, phi: i32, half_width: f32, low: f32, high: f32) -> Window {
    let units = in_units(min(half_width, MAX_HALF_WIDTH_RAD)) + WINDOW_MARGIN_UNITS;
    let first_row = Surface_row_at(surface, low);
    let first_cell = event * (given.settings.rows * SECTORS + 1u) + surface.first_row * SECTORS + first_row;
    let rows = max(Surface_row_at(surface, high), first_row) + 1u - first_row;
    return Window(first_cell, surface.rows, rows, (phi - units) >> SECTOR_SHIFT, (phi + units) >> SECTOR_SHIFT);
}

fn in_units(angle: f32) -> i32 {
    return i32(angle * UNITS_PER_RADIAN);
}

// The first hit in one sector of a window, and the one after its last.
fn run_of(window: Window, sector: i32) -> vec2<u32> {
    let cell = window.first_cell + (u32(sector) % SECTORS) * window.stride;
    return vec2(layer_cells_first(cell), layer_cells_first(cell + window.rows));
}

fn hit_position(hit: u32) -> vec3<f32> {
    return vec3(grid_hits_x(hit), grid_hits_y(hit), grid_hits_z(hit));
}

fn timed_hit(hit: u32) -> TimedHit {
    return TimedHit(hit_position(hit), grid_hits_t(hit), grid_hits_var_t(hit));
}

fn hit_axes(hit: u32) -> array<vec3<f32>, 2> {
    let u = vec3(grid_hits_u_x(hit), grid_hits_u_y(hit), grid_hits_u_z(hit));
    let v = vec3(grid_hits_v_x(hit), grid_hits_v_y(hit), grid_hits_v_z(hit));
    return array(u, v);
}

fn measurement_at(hit: u32) -> Measurement {
    return Measurement(hit_position(hit), hit_axes(hit));
}

// Free hits per mm^2 of the surface.
fn density_at(surface: Surface, along: f32) -> f32 {
    return densities_value(event * given.settings.rows + surface.first_row + Surface_row_at(surface, along));
}
