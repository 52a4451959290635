// The twin of fit/material.rs.

const HIGHLAND_GEV: f32 = 0.0136;
const HIGHLAND_LOG: f32 = 0.038;
const LEAST_MATERIAL: f32 = 1e-9;
const LEAST_COSINE: f32 = 0.05;

struct Scattering { strength: f32, inverse_beta2: f32, slope: f32, secant2: f32 }

fn new_scattering(curvature: f32, slope: f32) -> Scattering {
    let secant2 = 1.0 + slope * slope;
    let inverse_pt = max(abs(curvature / given.fitting.bending), given.fitting.min_inverse_pt);
    let inverse_p2 = inverse_pt * inverse_pt / secant2;
    let inverse_beta2 = 1.0 + inverse_p2 * given.fitting.mass2;
    return Scattering(inverse_p2 * inverse_beta2 * HIGHLAND_GEV * HIGHLAND_GEV, inverse_beta2, slope, secant2);
}

fn angle_variance(track: Scattering, material: f32) -> f32 {
    let correction = 1.0 + HIGHLAND_LOG * log(max(material * track.inverse_beta2, LEAST_MATERIAL));
    return track.strength * material * correction * correction;
}

fn in_sheet(track: Scattering, material: f32, projection: f32) -> f32 {
    return angle_variance(track, material / max(abs(projection) / sqrt(track.secant2), LEAST_COSINE));
}

fn in_uniform(track: Scattering, arc: f32) -> f32 {
    let material = abs(arc) * sqrt(track.secant2) * given.fitting.radiation_lengths_per_mm;
    return angle_variance(track, material) * given.fitting.uniform_share;
}

// The share of the way from `outer` to `inner` at which the part is crossed, and the variance.
fn in_passive(track: Scattering, part: PassivePart, outer: vec2<f32>, inner: vec2<f32>) -> vec2<f32> {
    let is_tube = part.is_tube != 0u;
    let start = select(outer.yx, outer, is_tube) - vec2(part.position, 0.0);
    let end = select(inner.yx, inner, is_tube) - vec2(part.position, 0.0);
    if (start.x * end.x >= 0.0) { return vec2(0.0); }
    let share = start.x / (start.x - end.x);
    let place = start.y + share * (end.y - start.y);
    if (place <= part.low || place >= part.high) { return vec2(0.0); }
    return vec2(share, in_sheet(track, part.material, select(track.slope, 1.0, is_tube)));
}
