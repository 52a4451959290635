// Reading a row's grid. Points are y and z.

fn bin_at(grid: RowGrid, point: vec2<f32>) -> vec2<u32> {
    let place = (point - vec2(grid.low_y, grid.low_z)) * vec2(grid.bins_per_y, grid.bins_per_z);
    return min(vec2<u32>(max(place, vec2(0.0))), vec2(grid.bins_y, grid.bins_z) - 1u);
}

fn unpack(grid: RowGrid, packed: u32) -> vec2<f32> {
    return vec2(grid.low_y, grid.low_z) + vec2(f32(packed & 0xffffu), f32(packed >> 16u)) * vec2(grid.step_y, grid.step_z);
}
