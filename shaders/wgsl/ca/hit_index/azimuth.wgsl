// The CPU twin is systems/src/ca/hit_index/azimuth.rs.

#import ca/hit_index/constants.rs

// Returns the azimuth of (x, y), from 0 to `TURN - 1`.
fn azimuth(x: f32, y: f32) -> i32 {
    let along_x = u32(abs(x) * FIXED_POINT);
    let along_y = u32(abs(y) * FIXED_POINT);
    let small = min(along_x, along_y);
    let large = max(max(along_x, along_y), 1u);
    let shift = FRACTION_BITS - min(countLeadingZeros(large), FRACTION_BITS);
    let ratio = i32(((small >> shift) << FRACTION_BITS) / (large >> shift));
    let square = (ratio * ratio) >> FRACTION_BITS;
    var series = ARCTANGENT[0];
    series = ((series * square) >> FRACTION_BITS) + ARCTANGENT[1];
    series = ((series * square) >> FRACTION_BITS) + ARCTANGENT[2];
    series = ((series * square) >> FRACTION_BITS) + ARCTANGENT[3];
    series = ((series * square) >> FRACTION_BITS) + ARCTANGENT[4];
    let octant = (series * ratio + HALF_UNIT) >> ANGLE_BITS;
    let quadrant = select(octant, TURN / 4 - octant, along_y > along_x);
    let half_turn = select(quadrant, TURN / 2 - quadrant, x < 0.0);
    return select(half_turn, -half_turn, y < 0.0) & (TURN - 1);
}
