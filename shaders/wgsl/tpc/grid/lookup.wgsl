// Finds clusters in the grid of a pad row. A point is a y and a z in mm.

#import tpc/grid/constants.rs

fn grids_per_event() -> u32 {
    return 2u * given.chamber.sectors_per_side * given.chamber.rows;
}

fn pad_row_of_grid(grid_index: u32) -> u32 {
    return grid_index % given.chamber.rows;
}

// The sector is counted on its side of the chamber.
fn sector_of_grid(grid_index: u32) -> u32 {
    return grid_index / given.chamber.rows % given.chamber.sectors_per_side;
}

fn pad_row_of(cluster: u32) -> u32 {
    return pad_row_of_grid(clusters_grid(cluster));
}

fn sector_of(cluster: u32) -> u32 {
    return sector_of_grid(clusters_grid(cluster));
}

// A point outside the grid gets the nearest bin.
fn bin_at(grid: RowGrid, point: vec2<f32>) -> vec2<u32> {
    let in_bins = (point - vec2(grid.low_y, grid.low_z)) * vec2(grid.bins_per_y, grid.bins_per_z);
    return min(vec2<u32>(max(in_bins, vec2(0.0))), vec2(grid.bins_y, grid.bins_z) - 1u);
}

fn unpack(grid: RowGrid, packed: u32) -> vec2<f32> {
    let steps = vec2(f32(packed & COORDINATE_MASK), f32(packed >> COORDINATE_BITS));
    return vec2(grid.low_y, grid.low_z) + steps * vec2(grid.step_y, grid.step_z);
}

fn point_of(cluster: u32) -> vec2<f32> {
    return unpack(row_grids_row(clusters_grid(cluster)), clusters_packed(cluster));
}

// The bins that a rectangle touches. `low` and `high` are both among them.
struct BinRange { grid: RowGrid, low: vec2<u32>, high: vec2<u32> }

fn bins_between(grid_index: u32, low: vec2<f32>, high: vec2<f32>) -> BinRange {
    let grid = row_grids_row(grid_index);
    return BinRange(grid, bin_at(grid, low), bin_at(grid, high));
}

// The range's bins at one z are consecutive. Returns their first cluster, and the one after their last.
fn run_of(bins: BinRange, z_bin: u32) -> vec2<u32> {
    let first = bins.grid.first_bin + z_bin * bins.grid.bins_y;
    return vec2(row_bins_first(first + bins.low.x), row_bins_first(first + bins.high.x + 1u));
}
