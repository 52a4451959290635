// The first of an event's pieces, in order of slope, that is not below a slope.
fn first_with_slope(event: u32, slope: f32) -> u32 {
    var range = vec2(by_slope_begin(event), by_slope_end(event));
    while (range.x < range.y) {
        let middle = (range.x + range.y) / 2u;
        if (by_slope_slope(middle) < slope) { range.x = middle + 1u; } else { range.y = middle; }
    }
    return range.x;
}
