#import seeding/seeds/estimate.rs

// The seed of three hits, which are rows of the event, with the helix through their positions.
fn seed_of(rows: vec3<u32>, bottom: vec3<f32>, middle: vec3<f32>, top: vec3<f32>, quality: f32, bending: f32) -> Seed {
    let helix = SeedHelix_through(bottom, middle, top, bending);
    return Seed(rows.x, rows.y, rows.z, quality, helix.z_vertex, helix.phi, helix.cot, helix.qopt);
}
