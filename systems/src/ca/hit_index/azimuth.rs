//! Azimuths as integers.
//!
//! A floating-point arctangent differs between GPUs in its last bits, which would change the order of the hits. This
//! one uses integer arithmetic, so every backend gets the same result.

use std::ops::Range;

use fearless_simd::i32x16;
use fearless_simd::prelude::*;
use helixa_shaders::ca::hit_index::constants::{self, ANGLE_BITS, ARCTANGENT, FIXED_POINT, FRACTION_BITS, HALF_UNIT};
pub use helixa_shaders::ca::hit_index::constants::{BIN_SHIFT, RADIANS_PER_UNIT, TURN};

use crate::physics::lanes::Floats;

/// Azimuth bins in each layer.
pub const BINS_PER_LAYER: usize = constants::BINS_PER_LAYER as usize;

/// Returns the azimuth of (x, y), from 0 to `TURN - 1`, with an error below 1.5 units.
///
/// A polynomial gives the angle within the first octant, and reflections give the rest.
#[inline(always)]
pub fn azimuth(x: f32, y: f32) -> i32 {
    let along_x = (x.abs() * FIXED_POINT) as u32;
    let along_y = (y.abs() * FIXED_POINT) as u32;
    let small = along_x.min(along_y);
    let large = along_x.max(along_y).max(1);
    // Both are cut to 17 bits, so that the numerator of the ratio fits 32.
    let shift = FRACTION_BITS.saturating_sub(large.leading_zeros());
    let ratio = (((small >> shift) << FRACTION_BITS) / (large >> shift)) as i32;
    let square = (ratio * ratio) >> FRACTION_BITS;
    let series = ARCTANGENT.iter().fold(0, |sum, term| ((sum * square) >> FRACTION_BITS) + term);
    let octant = (series * ratio + HALF_UNIT) >> ANGLE_BITS;
    let quadrant = if along_y > along_x { TURN / 4 - octant } else { octant };
    let half = if x < 0.0 { TURN / 2 - quadrant } else { quadrant };
    (if y < 0.0 { -half } else { half }) & (TURN - 1)
}

/// Computes [`azimuth`] for a SIMD block, to the same bit.
///
/// SIMD has no integer division, so the ratio is taken in floating point and corrected by its remainder.
#[inline(always)]
pub fn azimuths<S: Simd>(x: Floats<S>, y: Floats<S>) -> i32x16<S> {
    let (along_x, along_y) = ((x.abs() * FIXED_POINT).trunc(), (y.abs() * FIXED_POINT).trunc());
    let (small, large) = (along_x.min(along_y), along_x.max(along_y).max(1.0));
    // `scale` is the power of two that cuts `large` to 17 bits. It is built from the bits of the exponent.
    let exponent = large.max(65_536.0).bitcast::<i32x16<S>>() >> 23u32;
    let scale: Floats<S> = ((2 * 127 + 16 - exponent) << 23u32).bitcast();
    let (small, large) = ((small * scale).trunc(), (large * scale).trunc());
    let rounded: i32x16<S> = (small * FIXED_POINT / large).to_int();
    let remainder = (small.to_int::<i32x16<S>>() << FRACTION_BITS) - rounded * large.to_int::<i32x16<S>>();
    let ratio = rounded + (remainder >> 31u32);
    let square = (ratio * ratio) >> FRACTION_BITS;
    let mut series = i32x16::splat(x.simd, 0);
    for term in ARCTANGENT {
        series = ((series * square) >> FRACTION_BITS) + term;
    }
    let octant = (series * ratio + HALF_UNIT) >> ANGLE_BITS;
    let quadrant = along_y.simd_gt(along_x).select(TURN / 4 - octant, octant);
    let half = x.simd_lt(0.0).select(TURN / 2 - quadrant, quadrant);
    y.simd_lt(0.0).select(-half, half) & (TURN - 1)
}

/// Returns the points of a layer in the bins within `half_width` of the azimuth `phi`, as two ranges of rows.
///
/// The second range is empty unless the window wraps around at an azimuth of 0. `layer_key` is that of
/// [`Points`](super::Points).
#[inline(always)]
pub fn find_window(bins: &super::PhiBins, layer_key: u32, phi: i32, half_width: i32) -> [Range<usize>; 2] {
    let base = layer_key as usize * BINS_PER_LAYER;
    let bin = |phi: i32| base + ((phi & (TURN - 1)) >> BIN_SHIFT) as usize;
    let run = |low: usize, high: usize| bins.first[low] as usize..(bins.first[high] + bins.count[high]) as usize;
    let (low, high) = (bin(phi - half_width), bin(phi + half_width));
    if low <= high { [run(low, high), 0..0] } else { [run(low, base + BINS_PER_LAYER - 1), run(base, high)] }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use fearless_simd::{Level, dispatch};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn in_a_block(x: f32, y: f32) -> i32 {
        dispatch!(Level::new(), simd => azimuths(Floats::splat(simd, x), Floats::splat(simd, y))[0])
    }

    #[test]
    fn the_axes_are_exact() {
        let cases =
            [(9.0, 0.0, 0), (9.0, -0.0, 0), (9.0, -1e-8, 0), (0.0, 9.0, 16384), (0.0, -9.0, 49152), (9.0, 9.0, 8192)];
        let opposite = [(-9.0, 0.0, 32768), (-9.0, -0.0, 32768), (-9.0, -1e-8, 32768), (0.0, 0.0, 0)];
        for (x, y, expected) in cases.into_iter().chain(opposite) {
            assert_eq!([azimuth(x, y), in_a_block(x, y)], [expected; 2], "({x}, {y})");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(20_000) })]
        #[test]
        fn it_follows_atan2(r in 5.0..30_000.0f64, phi in 0.0..TAU) {
            let found = azimuth((r * phi.cos()) as f32, (r * phi.sin()) as f32);
            let error = (f64::from(found) - phi / RADIANS_PER_UNIT + 32768.0).rem_euclid(65536.0) - 32768.0;
            prop_assert!(error.abs() < 1.5, "{error}");
        }

        #[test]
        fn blocks_give_the_same_bits(power in -16.0..14.8f64, phi in 0.0..TAU) {
            let (x, y) = ((power.exp2() * phi.cos()) as f32, (power.exp2() * phi.sin()) as f32);
            prop_assert_eq!(in_a_block(x, y), azimuth(x, y));
        }
    }
}
