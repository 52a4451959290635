const TURN: i32 = 65536;
const BINS_PER_LAYER: u32 = u32(TURN) >> BIN_SHIFT;

// `a - b`, the short way round.
fn azimuth_difference(a: i32, b: i32) -> i32 {
    return ((a - b) << 16u) >> 16u;
}

// The points of a layer in the bins within some reach of an azimuth. If the window crosses the
// seam, `gap` points are skipped after the first `before_gap`.
struct Window { first: u32, count: u32, before_gap: u32, gap: u32 }

fn bin_end(bin: u32) -> u32 {
    return phi_bins_first(bin) + phi_bins_count(bin);
}

fn find_window(layer_key: u32, phi: i32, reach: i32) -> Window {
    let base = layer_key * BINS_PER_LAYER;
    let low = base + (u32((phi - reach) & (TURN - 1)) >> BIN_SHIFT);
    let high = base + (u32((phi + reach) & (TURN - 1)) >> BIN_SHIFT);
    let low_first = phi_bins_first(low);
    let high_end = bin_end(high);
    if (low <= high) { return Window(low_first, high_end - low_first, 0u, 0u); }
    let first = phi_bins_first(base);
    let gap = low_first - high_end;
    return Window(first, bin_end(base + BINS_PER_LAYER - 1u) - first - gap, high_end - first, gap);
}

fn window_point(window: Window, index: u32) -> u32 {
    return window.first + index + select(0u, window.gap, index >= window.before_gap);
}
