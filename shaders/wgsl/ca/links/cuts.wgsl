// The twins of links/cuts.rs.

fn cross2(a: vec2<f32>, b: vec2<f32>) -> f32 {
    return a.x * b.y - a.y * b.x;
}

fn is_aligned(chord: vec2<f32>, second: vec2<f32>, tolerance2: f32) -> bool {
    let area = cross2(chord, second);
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

fn is_aligned_with(first: Joint, middle: Joint, last: Joint) -> bool {
    let rz = vec2(last.r, last.z);
    return is_aligned(rz - vec2(first.r, first.z), rz - vec2(middle.r, middle.z), middle.tolerance2);
}

fn circles_with(first: Joint, middle: Joint, last: Joint) -> bool {
    return circles_the_beam(vec2(first.x, first.y), vec2(middle.x, middle.y), vec2(last.x, last.y), first.max_d0);
}
