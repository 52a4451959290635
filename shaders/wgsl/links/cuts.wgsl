// The twins of links/cuts.rs.

fn cross2(a: vec2<f32>, b: vec2<f32>) -> f32 {
    return a.x * b.y - a.y * b.x;
}

fn is_aligned(first: vec2<f32>, second: vec2<f32>, tolerance2: f32) -> bool {
    let area = cross2(first, second);
    let chord = first + second;
    let error = given.cuts.position_error;
    return area * area <= dot(chord, chord) * (chord.x * chord.x * tolerance2 + error * error);
}

fn circles_the_beam(first: vec2<f32>, middle: vec2<f32>, last: vec2<f32>, max_d0: f32) -> bool {
    let a = first - middle;
    let c = last - middle;
    let span = length(a - c);
    let norm = sqrt(dot(a, a) * dot(c, c)) * span;
    let curvature = 2.0 * cross2(a, c);
    let slack = 2.0 * (span * given.cuts.position_error + abs(curvature) * given.cuts.kink_per_curvature / span);
    let along = dot(c, c) * a - dot(a, a) * c;
    let normal = vec2(-along.y, along.x);
    let power = curvature * dot(middle, middle) + 2.0 * dot(normal, middle);
    return norm > 0.0 && abs(curvature) <= given.cuts.max_curvature * norm + slack
        && abs(power) < max_d0 * (norm + length(curvature * middle + normal)) + slack * dot(middle, middle);
}

fn rz(point: u32) -> vec2<f32> {
    return vec2(points_r(point), points_z(point));
}

fn xy(point: u32) -> vec2<f32> {
    return vec2(points_x(point), points_y(point));
}

fn layer_cuts(point: u32) -> LayerCuts {
    return given.layers[points_layer_key(point) % given.cuts.layers];
}

// The outer doublet of a link, with what all its tests share.
struct Outer { middle: u32, last: u32, middle_rz: vec2<f32>, step: vec2<f32>, tolerance2: f32 }

fn outer_doublet(middle: u32, last: u32) -> Outer {
    return Outer(middle, last, rz(middle), rz(last) - rz(middle), layer_cuts(middle).tolerance2);
}

fn is_link(first: u32, outer: Outer) -> bool {
    return is_aligned(outer.middle_rz - rz(first), outer.step, outer.tolerance2)
        && circles_the_beam(xy(first), xy(outer.middle), xy(outer.last), layer_cuts(first).max_d0);
}
