//! Track parameters from a seed.

use glam::Vec3A;
use helixa_core::results::Seed;
use helixa_shaders::seeding::seeds::estimate::SeedHelix;

/// The azimuth, cot(theta) and q/pT at the first of three points, with `bending` in GeV/mm.
pub(crate) fn estimate([bottom, middle, top]: [Vec3A; 3], bending: f32) -> [f32; 3] {
    let helix = SeedHelix::through(bottom, middle, top, bending);
    [helix.phi, helix.cot, helix.qopt]
}

/// The seed of three hits. They are rows of their event, and x and y of their `positions` are measured from the beam.
pub(crate) fn seed_of([bottom, middle, top]: [u32; 3], positions: [Vec3A; 3], quality: f32, bending: f32) -> Seed {
    let SeedHelix { phi, cot, qopt, z_vertex } = SeedHelix::through(positions[0], positions[1], positions[2], bending);
    Seed { bottom, middle, top, quality, z_vertex, phi, cot, qopt }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]
        #[test]
        fn it_recovers_a_helix(phi in -3.0..3.0f64, cot in -8.0..8.0f64, size in 0.05..5.0f64, is_positive: bool) {
            let (bending, qopt) = (6e-4, if is_positive { size } else { -size });
            let radius = 1.0 / (bending * qopt);
            let at = |arc: f64| {
                let angle = phi - arc / radius;
                let x = 30.0 + radius * (phi.sin() - angle.sin());
                let y = radius * (angle.cos() - phi.cos());
                glam::DVec3::new(x, y, cot * arc).as_vec3a()
            };
            let found = estimate([0.0, 45.0, 130.0].map(at), bending as f32).map(f64::from);
            prop_assert!((found[0] - phi).abs() < 1e-5, "{found:?}");
            prop_assert!((found[1] - cot).abs() < 1e-4, "{found:?}");
            prop_assert!((found[2] - qopt).abs() < 1e-4, "{found:?}");
        }
    }
}
