//! The functions of the same names in `helixa_shaders`, which explains them, for a block of values.

use std::f32::consts::TAU;

use fearless_simd::prelude::*;
use helixa_shaders::following::follow::constants::{MIN_EXPOSURE, ODDS_MARGIN, STUDENT_DOF};

use crate::physics::kalman::Surface;
use crate::physics::lanes::{Floats, Mask};

#[inline(always)]
pub(super) fn arc_over_chord<S: Simd>(sine: Floats<S>) -> Floats<S> {
    let square = (sine * sine).min(1.0);
    1.0 + square * (1.0 / 6.0 + square * (0.075 + square * (0.0446 + square * 0.05)))
}

#[inline(always)]
pub(super) fn deflection<S: Simd>(bend: Floats<S>, r: Floats<S>) -> Floats<S> {
    bend * r * arc_over_chord(bend * r)
}

#[inline(always)]
pub(super) fn radial_exposure<S: Simd>(surface: &Surface, cot: Floats<S>) -> Floats<S> {
    if surface.is_cylinder != 0 { Floats::splat(cot.simd, 1.0) } else { cot.abs().max(MIN_EXPOSURE) }
}

#[inline(always)]
pub(super) fn radius_after<S: Simd>(bend: Floats<S>, arc: Floats<S>) -> Floats<S> {
    arc * (1.0 - bend * bend * arc * arc * (1.0 / 6.0))
}

#[inline(always)]
pub(super) fn hit_odds<S: Simd>(chi2: Floats<S>, determinant: Floats<S>, density: Floats<S>) -> Floats<S> {
    let base = 1.0 + chi2 * (1.0 / STUDENT_DOF);
    let base2 = base * base;
    1.0 / (TAU * determinant.sqrt() * density * base2 * base2)
}

#[inline(always)]
pub(super) fn is_hopeless<S: Simd>(determinant: Floats<S>, least_density: Floats<S>) -> Mask<S> {
    (TAU * TAU * determinant * least_density * least_density).simd_gt(ODDS_MARGIN * ODDS_MARGIN)
}

#[inline(always)]
pub(super) fn beam_profile<S: Simd>(distance: Floats<S>, variance: f32) -> Floats<S> {
    let base = 1.0 + distance * distance / (STUDENT_DOF * variance);
    1.0 / ((TAU * variance * base).sqrt() * base * base * base)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use helixa_shaders::following::follow::{geometry, likelihood};
    use helixa_shaders::physics::helix;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

        #[test]
        fn blocks_give_what_the_kernels_functions_give(
            bend in -0.01..0.01_f32,
            length in 1.0..500.0_f32,
            size in 0.001..30.0_f32,
            is_cylinder in 0..2_u32,
        ) {
            let surface = Surface { is_cylinder, ..Surface::default() };
            let expected = [
                helix::arc_over_chord(bend * length),
                geometry::deflection(bend, length),
                geometry::radial_exposure(&surface, bend * size),
                geometry::radius_after(bend, length),
                likelihood::hit_odds(size, length, bend),
                likelihood::beam_profile(size, length),
            ];
            let (found, hopeless) = dispatch!(Level::new(), simd => {
                let [bend, lengths, size] = [bend, length, size].map(|value| Floats::splat(simd, value));
                let found = [
                    arc_over_chord(bend * lengths),
                    deflection(bend, lengths),
                    radial_exposure(&surface, bend * size),
                    radius_after(bend, lengths),
                    hit_odds(size, lengths, bend),
                    beam_profile(size, length),
                ];
                (found.map(|block| block[0]), is_hopeless(lengths, bend * size).all_true())
            });
            prop_assert_eq!(found, expected);
            prop_assert_eq!(hopeless, likelihood::is_hopeless(length, bend * size));
        }
    }
}
