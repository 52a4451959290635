#import physics/vectors.wgsl

// The seed of three hits, which are rows of the event, with the helix through their positions.
fn seed_of(rows: vec3<u32>, bottom: vec3<f32>, middle: vec3<f32>, top: vec3<f32>, quality: f32, bending: f32) -> Seed {
    let first = (middle - bottom).xy;
    let second = (top - middle).xy;
    let near = length(first);
    let far = length(second);
    let bend = perp_dot(first, second) / (near * far * length(first + second));
    let sine = clamp(bend * near, -1.0, 1.0);
    let phi = direction_angle(first * sqrt(1.0 - sine * sine) - perp(first) * sine);
    let z_vertex = middle.z - length(middle.xy) * (middle.z - bottom.z) / near;
    return Seed(rows.x, rows.y, rows.z, quality, z_vertex, phi, (top.z - middle.z) / (far * arc_over_chord(bend * far)), -2.0 * bend / bending);
}
