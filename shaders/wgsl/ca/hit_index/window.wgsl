#import ca/hit_index/constants.rs

// The `count` points of a layer in a range of azimuth bins, from the row `first`. If the range wraps around at an
// azimuth of 0, the points after the first `before_wrap` are found `layer_size` rows earlier.
struct Window { first: u32, count: u32, before_wrap: u32, layer_size: u32 }

fn bin_end(bin: u32) -> u32 {
    return phi_bins_first(bin) + phi_bins_count(bin);
}

// Finds the bins within `half_width` of the azimuth `phi`.
fn find_window(layer_key: u32, phi: i32, half_width: i32) -> Window {
    let base = layer_key * BINS_PER_LAYER;
    let low = base + (u32((phi - half_width) & (TURN - 1)) >> BIN_SHIFT);
    let high = base + (u32((phi + half_width) & (TURN - 1)) >> BIN_SHIFT);
    let low_first = phi_bins_first(low);
    let high_end = bin_end(high);
    if (low <= high) { return Window(low_first, high_end - low_first, 0u, 0u); }
    let layer_end = bin_end(base + BINS_PER_LAYER - 1u);
    let layer_size = layer_end - phi_bins_first(base);
    return Window(low_first, high_end + layer_size - low_first, layer_end - low_first, layer_size);
}

// Returns the row of the window's point number `index`.
fn window_point(window: Window, index: u32) -> u32 {
    return window.first + index - select(0u, window.layer_size, index >= window.before_wrap);
}
