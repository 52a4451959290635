// Reading a row's grid. Points are y and z.

fn bin_at(grid: RowGrid, point: vec2<f32>) -> vec2<u32> {
    let place = (point - vec2(grid.low_y, grid.low_z)) * vec2(grid.bins_per_y, grid.bins_per_z);
    return min(vec2<u32>(max(place, vec2(0.0))), vec2(grid.bins_y, grid.bins_z) - 1u);
}

fn unpack(grid: RowGrid, packed: u32) -> vec2<f32> {
    return vec2(grid.low_y, grid.low_z) + vec2(f32(packed & 0xffffu), f32(packed >> 16u)) * vec2(grid.step_y, grid.step_z);
}

// The bins that a rectangle touches.
struct Area { grid: RowGrid, low: vec2<u32>, high: vec2<u32> }

fn area_of(place: u32, low: vec2<f32>, high: vec2<f32>) -> Area {
    let grid = row_grids_row(place);
    return Area(grid, bin_at(grid, low), bin_at(grid, high));
}

// Its first cluster in one bin of z, and the one after its last.
fn run_of(area: Area, z: u32) -> vec2<u32> {
    let first = area.grid.first_bin + z * area.grid.bins_y;
    return vec2(row_bins_first(first + area.low.x), row_bins_first(first + area.high.x + 1u));
}
