// Vectors and arcs in the transverse plane.

fn perp(a: vec2<f32>) -> vec2<f32> {
    return vec2(-a.y, a.x);
}

fn perp_dot(a: vec2<f32>, b: vec2<f32>) -> f32 {
    return a.x * b.y - a.y * b.x;
}

// `a` turned by the angle of a unit vector.
fn rotated(rotation: vec2<f32>, a: vec2<f32>) -> vec2<f32> {
    return vec2(rotation.x * a.x - rotation.y * a.y, rotation.y * a.x + rotation.x * a.y);
}

// asin(x) / x, where x is half the curvature times the chord.
fn arc_over_chord(x: f32) -> f32 {
    let square = min(x * x, 1.0);
    return 1.0 + square * (1.0 / 6.0 + square * (0.075 + square * (0.0446 + square * 0.05)));
}

// Drivers' own atan2 is loose, and has been wrong on the axes. Abramowitz and Stegun 4.4.49.
fn direction_angle(a: vec2<f32>) -> f32 {
    let size = abs(a);
    let ratio = min(size.x, size.y) / max(max(size.x, size.y), 1e-30);
    let square = ratio * ratio;
    let tail = -0.0752896400 + square * (0.0429096138 + square * (-0.0161657367 + square * 0.0028662257));
    let series = -0.3333314528 + square * (0.1999355085 + square * (-0.1420889944 + square * (0.1065626393 + square * tail)));
    let octant = ratio + ratio * square * series;
    let quadrant = select(octant, 1.57079633 - octant, size.y > size.x);
    let half_turn = select(quadrant, 3.14159265 - quadrant, a.x < 0.0);
    return select(half_turn, -half_turn, a.y < 0.0);
}
