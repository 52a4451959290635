// The methods of glam's `Vec2` that WGSL lacks, under the same names.

#import physics/constants.rs

fn length_squared(a: vec2<f32>) -> f32 {
    return dot(a, a);
}

// `a` turned anticlockwise by a right angle.
fn perp(a: vec2<f32>) -> vec2<f32> {
    return vec2(-a.y, a.x);
}

fn perp_dot(a: vec2<f32>, b: vec2<f32>) -> f32 {
    return a.x * b.y - a.y * b.x;
}

// `a` turned by the angle of the unit vector `rotation`.
fn rotate(rotation: vec2<f32>, a: vec2<f32>) -> vec2<f32> {
    return vec2(rotation.x * a.x - rotation.y * a.y, rotation.y * a.x + rotation.x * a.y);
}

// atan2(y, x). The drivers' function is loose, and has been wrong on the axes. Abramowitz and Stegun 4.4.49.
fn to_angle(a: vec2<f32>) -> f32 {
    let size = abs(a);
    let ratio = min(size.x, size.y) / max(max(size.x, size.y), 1e-30);
    let square = ratio * ratio;
    let tail = -0.0752896400 + square * (0.0429096138 + square * (-0.0161657367 + square * 0.0028662257));
    let middle = -0.1420889944 + square * (0.1065626393 + square * tail);
    let series = -0.3333314528 + square * (0.1999355085 + square * middle);
    let octant = ratio + ratio * square * series;
    let quadrant = select(octant, FRAC_PI_2 - octant, size.y > size.x);
    let half_turn = select(quadrant, PI - quadrant, a.x < 0.0);
    return select(half_turn, -half_turn, a.y < 0.0);
}
