const TURN: i32 = 65536;
const FIXED_POINT: f32 = 32768.0;

// The twin of `azimuth` in azimuth.rs, which explains the numbers.
fn azimuth(x: f32, y: f32) -> i32 {
    let along_x = u32(abs(x) * FIXED_POINT);
    let along_y = u32(abs(y) * FIXED_POINT);
    let small = min(along_x, along_y);
    let large = max(max(along_x, along_y), 1u);
    let shift = 15u - min(countLeadingZeros(large), 15u);
    let ratio = i32(((small >> shift) << 15u) / (large >> shift));
    let square = (ratio * ratio) >> 15u;
    var series = 869;
    series = ((series * square) >> 15u) - 3552;
    series = ((series * square) >> 15u) + 7516;
    series = ((series * square) >> 15u) - 13781;
    series = ((series * square) >> 15u) + 41716;
    let octant = (series * ratio + 65536) >> 17u;
    let quadrant = select(octant, TURN / 4 - octant, along_y > along_x);
    let half_turn = select(quadrant, TURN / 2 - quadrant, x < 0.0);
    return select(half_turn, -half_turn, y < 0.0) & (TURN - 1);
}
