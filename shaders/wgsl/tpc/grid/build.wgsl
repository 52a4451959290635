// The twin of systems/src/tpc/grid/cpu.rs, and of `RowGrid::new`.

#import tpc/grid/constants.rs
#import tpc/grid/lookup.wgsl

fn grid_of_hit(hit: u32, event: u32) -> u32 {
    return event * grids_per_event() + tpc_hits_sector(hit) * given.chamber.rows + tpc_hits_row_(hit);
}

// Most values change nothing, and a load is cheaper than an atomic operation.
fn lower_extent(word: u32, value: f32) {
    if (ordered_bits(value) < row_extents_load(word)) { atomicMin(&row_extents_words[word], ordered_bits(value)); }
}

fn raise_extent(word: u32, value: f32) {
    if (ordered_bits(value) > row_extents_load(word)) { atomicMax(&row_extents_words[word], ordered_bits(value)); }
}

#kernel EXTENTS
fn measure_rows(hit: u32) {
    let grid_index = grid_of_hit(hit, tpc_hits_event(hit));
    atomicAdd(&row_extents_words[row_extents_count_at(grid_index)], 1u);
    lower_extent(row_extents_low_y_at(grid_index), tpc_hits_y(hit));
    lower_extent(row_extents_low_z_at(grid_index), tpc_hits_z(hit));
    raise_extent(row_extents_high_y_at(grid_index), tpc_hits_y(hit));
    raise_extent(row_extents_high_z_at(grid_index), tpc_hits_z(hit));
}

// Returns a / b for positive numbers, correctly rounded as on the CPU. A GPU's division may be off in the last bits.
// This is long division of the 24-bit significands, with one more bit to round by.
fn divide(a: f32, b: f32) -> f32 {
    let bits = bitcast<vec2<u32>>(vec2(a, b));
    let significands = (bits & vec2(0x7fffffu)) | vec2(0x800000u);
    let shift = u32(significands.x < significands.y);
    var remainder = significands.x << shift;
    var quotient = 0u;
    for (var digit = 0u; digit < 25u; digit++) {
        let fits = u32(remainder >= significands.y);
        quotient = 2u * quotient + fits;
        remainder = 2u * (remainder - fits * significands.y);
    }
    // The bias is 127, and the quotient's leading bit adds the last 1 of it.
    let exponent = (bits.x >> 23u) + 126u - (bits.y >> 23u) - shift;
    return bitcast<f32>((exponent << 23u) + (quotient + 1u) / 2u);
}

fn divide_both(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    return vec2(divide(a.x, b.x), divide(a.y, b.y));
}

// The square root, rounded down.
fn isqrt(count: u32) -> u32 {
    let root = u32(sqrt(f32(count)) + 0.5);
    return root - u32(root * root > count);
}

#kernel GRIDS
fn lay_out_grid(grid_index: u32) {
    let extent = row_extents_row(grid_index);
    let pad_row = pad_row_of_grid(grid_index);
    var low = vec2(0.0);
    var span = vec2(0.0);
    if (extent.count != 0u) {
        low = vec2(from_ordered_bits(extent.low_y), from_ordered_bits(extent.low_z));
        span = max(vec2(from_ordered_bits(extent.high_y), from_ordered_bits(extent.high_z)) - low, vec2(0.0));
    }
    let max_bins = vec2(u32(given.pad_rows[pad_row].edge * (1.0 / HALF_WIDTH_PER_BIN_MM)) + 1u, MAX_Z_BINS);
    let bins_that_fit = vec2<u32>(span * (1.0 / MIN_BIN_MM));
    let bins = min(min(bins_that_fit, vec2(isqrt(extent.count))) + 1u, max_bins);
    let bin_size = max(divide_both(span + GRID_MARGIN_MM, vec2<f32>(bins)), vec2(MIN_BIN_MM));
    let step_size = divide_both(vec2<f32>(bins) * bin_size, vec2(PACKING_STEPS));
    let bins_per_mm = divide_both(vec2(1.0), bin_size);
    let steps_per_mm = divide_both(vec2(1.0), step_size);
    set_row_grids(grid_index, RowGrid(
        bins.x * bins.y + 1u, 0u,
        sector_of_grid(grid_index), pad_row,
        bins.x, bins.y,
        low.x, low.y,
        bins_per_mm.x, bins_per_mm.y,
        step_size.x, step_size.y,
        steps_per_mm.x, steps_per_mm.y,
    ));
}

#kernel KEYS
fn cluster_keys(hit: u32) {
    let grid = row_grids_row(grid_of_hit(hit, tpc_hits_event(hit)));
    let bin = bin_at(grid, vec2(tpc_hits_y(hit), tpc_hits_z(hit)));
    set_cluster_keys_bin(hit, grid.first_bin + bin.y * grid.bins_y + bin.x);
    set_cluster_keys_key(hit, 0u);
}

fn pack(grid: RowGrid, point: vec2<f32>) -> u32 {
    let offset = point - vec2(grid.low_y, grid.low_z);
    let half_steps = vec2<u32>(offset * (2.0 * vec2(grid.steps_per_y, grid.steps_per_z)));
    let steps = (half_steps + 1u) / 2u;
    return steps.x | (steps.y << COORDINATE_BITS);
}

#kernel PACK
fn pack_cluster(row: u32) {
    let hit = clusters_source(row);
    let event = tpc_hits_event(hit);
    let grid_index = grid_of_hit(hit, event);
    let packed = pack(row_grids_row(grid_index), vec2(tpc_hits_y(hit), tpc_hits_z(hit)));
    set_clusters(row, Cluster(hit - tpc_hits_begin(event), grid_index, packed));
}
