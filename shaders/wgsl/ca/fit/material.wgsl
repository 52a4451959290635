// Multiple scattering in the fit. The CPU twin is systems/src/ca/fit/material.rs.

#import physics/material.rs

struct Scattering { particle: Kinematics, slope: f32 }

fn Scattering_new(curvature: f32, slope: f32) -> Scattering {
    let inverse_pt = max(abs(curvature / given.fitting.bending), given.fitting.min_inverse_pt);
    return Scattering(Kinematics_new(inverse_pt, slope, given.fitting.mass2), slope);
}

fn Scattering_path_through(track: Scattering, material: f32, projection: f32) -> f32 {
    return material / max(abs(projection) / sqrt(track.particle.secant2), LEAST_INCIDENCE_COSINE);
}

fn Scattering_in_surface(track: Scattering, material: f32, projection: f32) -> f32 {
    return Kinematics_scattering_variance(track.particle, Scattering_path_through(track, material, projection));
}

fn Scattering_in_uniform(track: Scattering, arc: f32) -> f32 {
    let material = abs(arc) * sqrt(track.particle.secant2) * given.fitting.radiation_lengths_per_mm;
    return Kinematics_scattering_variance(track.particle, material) * given.fitting.uniform_share;
}

// `share` is the fraction of the way at which a track crosses a passive part, if it does.
struct PassiveCrossing { crosses: bool, share: f32 }

fn passage(part: PassivePart, outer: vec2<f32>, inner: vec2<f32>) -> PassiveCrossing {
    let is_cylinder = part.is_cylinder != 0u;
    let start = select(outer.yx, outer, is_cylinder) - vec2(part.position, 0.0);
    let end = select(inner.yx, inner, is_cylinder) - vec2(part.position, 0.0);
    if (start.x * end.x >= 0.0) { return PassiveCrossing(); }
    let share = start.x / (start.x - end.x);
    let place = start.y + share * (end.y - start.y);
    return PassiveCrossing(place > part.low && place < part.high, share);
}

// Returns the fraction of the way from `outer` to `inner` at which the track crosses the part, and the variance that
// this adds. Both are zero if it misses the part.
fn Scattering_in_passive(track: Scattering, part: PassivePart, outer: vec2<f32>, inner: vec2<f32>) -> vec2<f32> {
    let crossing = passage(part, outer, inner);
    if (!crossing.crosses) { return vec2(0.0); }
    let projection = select(track.slope, 1.0, part.is_cylinder != 0u);
    return vec2(crossing.share, Scattering_in_surface(track, part.material, projection));
}
