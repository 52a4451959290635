// The cuts on a link. systems/src/ca/links/cuts.rs derives them, under the same names.

#import physics/vectors.wgsl

fn is_aligned_in_rz(chord: vec2<f32>, second: vec2<f32>, tolerance2: f32) -> bool {
    let area = perp_dot(chord, second);
    let error = given.cuts.position_error;
    return area * area <= dot(chord, chord) * (chord.x * chord.x * tolerance2 + error * error);
}

fn passes_circle_cuts(first: vec2<f32>, middle: vec2<f32>, last: vec2<f32>, max_d0: f32) -> bool {
    let a = first - middle;
    let c = last - middle;
    let span = length(a - c);
    let norm = sqrt(dot(a, a) * dot(c, c)) * span;
    // All that follows is multiplied by `norm`.
    let curvature = 2.0 * perp_dot(a, c);
    let allowance = 2.0 * (span * given.cuts.position_error + abs(curvature) * given.cuts.kink_per_curvature / span);
    let along = dot(c, c) * a - dot(a, a) * c;
    let normal = perp(along);
    let r2 = dot(middle, middle);
    let d0_numerator = curvature * r2 + 2.0 * dot(normal, middle);
    return norm > 0.0 && abs(curvature) <= given.cuts.max_curvature * norm + allowance
        && abs(d0_numerator) < max_d0 * (norm + length(curvature * middle + normal)) + allowance * r2;
}

fn hits_are_aligned(first: LinkHit, middle: LinkHit, last: LinkHit) -> bool {
    let rz = vec2(last.r, last.z);
    return is_aligned_in_rz(rz - vec2(first.r, first.z), rz - vec2(middle.r, middle.z), middle.tolerance2);
}

fn hits_pass_circle_cuts(first: LinkHit, middle: LinkHit, last: LinkHit) -> bool {
    let first_xy = vec2(first.x, first.y);
    return passes_circle_cuts(first_xy, vec2(middle.x, middle.y), vec2(last.x, last.y), first.max_d0);
}
