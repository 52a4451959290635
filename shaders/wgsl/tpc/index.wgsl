#import tpc/grid.wgsl

const LEAST_BIN_MM: f32 = 20.0;
const MARGIN_MM: f32 = 1.0;
const MM_PER_Y_BIN: f32 = 10.0;
const MAX_Z_BINS: u32 = 150u;
const STEPS: f32 = 65533.0;

// The row of the grids that a hit belongs to.
fn place_of(hit: u32, event: u32) -> u32 {
    return (event * 2u * given.chamber.sectors_per_side + tpc_hits_sector(hit)) * given.chamber.rows + tpc_hits_row_(hit);
}

fn lower(at: u32, value: f32) {
    if (ordered_bits(value) < row_extents_load(at)) { atomicMin(&row_extents_words[at], ordered_bits(value)); }
}

fn raise(at: u32, value: f32) {
    if (ordered_bits(value) > row_extents_load(at)) { atomicMax(&row_extents_words[at], ordered_bits(value)); }
}

#kernel EXTENTS
fn measure_rows(hit: u32) {
    let place = place_of(hit, tpc_hits_event(hit));
    atomicAdd(&row_extents_words[row_extents_count_at(place)], 1u);
    lower(row_extents_low_y_at(place), tpc_hits_y(hit));
    lower(row_extents_low_z_at(place), tpc_hits_z(hit));
    raise(row_extents_high_y_at(place), tpc_hits_y(hit));
    raise(row_extents_high_z_at(place), tpc_hits_z(hit));
}

// a / b for numbers above zero, correctly rounded, which a GPU's own division is not.
fn divide(a: f32, b: f32) -> f32 {
    let bits = bitcast<vec2<u32>>(vec2(a, b));
    let digits = (bits & vec2(0x7fffffu)) | vec2(0x800000u);
    let shift = u32(digits.x < digits.y);
    var rest = digits.x << shift;
    var quotient = 0u;
    for (var digit = 0u; digit < 25u; digit++) {
        let fits = u32(rest >= digits.y);
        quotient = 2u * quotient + fits;
        rest = 2u * (rest - fits * digits.y);
    }
    return bitcast<f32>((((bits.x >> 23u) + 126u - (bits.y >> 23u) - shift) << 23u) + (quotient + 1u) / 2u);
}

fn divide_both(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
    return vec2(divide(a.x, b.x), divide(a.y, b.y));
}

fn whole_root(count: u32) -> u32 {
    let root = u32(sqrt(f32(count)) + 0.5);
    return root - u32(root * root > count);
}

#kernel GRIDS
fn lay_out_grid(place: u32) {
    let extent = row_extents_row(place);
    var low = vec2(0.0);
    var span = vec2(0.0);
    if (extent.count != 0u) {
        low = vec2(from_ordered_bits(extent.low_y), from_ordered_bits(extent.low_z));
        span = max(vec2(from_ordered_bits(extent.high_y), from_ordered_bits(extent.high_z)) - low, vec2(0.0));
    }
    let most = vec2(u32(given.pad_rows[place % given.chamber.rows].edge * (1.0 / MM_PER_Y_BIN)) + 1u, MAX_Z_BINS);
    let bins = min(min(vec2<u32>(span * (1.0 / LEAST_BIN_MM)), vec2(whole_root(extent.count))) + 1u, most);
    let size = max(divide_both(span + MARGIN_MM, vec2<f32>(bins)), vec2(LEAST_BIN_MM));
    let stride = divide_both(vec2<f32>(bins) * size, vec2(STEPS));
    let bins_per = divide_both(vec2(1.0), size);
    let steps_per = divide_both(vec2(1.0), stride);
    set_row_grids(place, RowGrid(
        bins.x * bins.y + 1u, 0u, place / given.chamber.rows % given.chamber.sectors_per_side, place % given.chamber.rows,
        bins.x, bins.y, low.x, low.y, bins_per.x, bins_per.y, stride.x, stride.y, steps_per.x, steps_per.y,
    ));
}

#kernel KEYS
fn cluster_keys(hit: u32) {
    let grid = row_grids_row(place_of(hit, tpc_hits_event(hit)));
    let bin = bin_at(grid, vec2(tpc_hits_y(hit), tpc_hits_z(hit)));
    set_cluster_keys_bin(hit, grid.first_bin + bin.y * grid.bins_y + bin.x);
    set_cluster_keys_key(hit, 0u);
}

#kernel PACK
fn pack_cluster(row: u32) {
    let hit = clusters_source(row);
    let event = tpc_hits_event(hit);
    let place = place_of(hit, event);
    let grid = row_grids_row(place);
    let offset = vec2(tpc_hits_y(hit) - grid.low_y, tpc_hits_z(hit) - grid.low_z);
    let steps = (vec2<u32>(offset * (2.0 * vec2(grid.steps_per_y, grid.steps_per_z))) + 1u) / 2u;
    set_clusters(row, Cluster(hit - tpc_hits_begin(event), place, steps.x | (steps.y << 16u)));
}
