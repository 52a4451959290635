#import ca/hit_index/constants.rs

// The points of a layer in the bins within some reach of an azimuth. If the window crosses the
// seam, it goes `back` by a whole layer after the first `before_seam`.
struct Window { first: u32, count: u32, before_seam: u32, back: u32 }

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
    let layer_end = bin_end(base + BINS_PER_LAYER - 1u);
    let back = layer_end - phi_bins_first(base);
    return Window(low_first, high_end + back - low_first, layer_end - low_first, back);
}

fn window_point(window: Window, index: u32) -> u32 {
    return window.first + index - select(0u, window.back, index >= window.before_seam);
}
