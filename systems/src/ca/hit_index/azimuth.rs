//! Azimuths as integers, which every backend computes to the same bit.

use std::ops::Range;

use fearless_simd::i32x16;
use fearless_simd::prelude::*;
use helixa_shaders::ca::hit_index::constants::{self, ANGLE_BITS, ARCTANGENT, FIXED_POINT, FRACTION_BITS, HALF_UNIT};
pub use helixa_shaders::ca::hit_index::constants::{BIN_SHIFT, RADIANS_PER_UNIT, TURN};

use crate::physics::lanes::Floats;

/// Azimuth bins in each layer.
pub const BINS_PER_LAYER: usize = constants::BINS_PER_LAYER as usize;

/// The azimuth from 0 to `TURN - 1`, good to 1.5 units.
#[inline(always)]
pub fn azimuth(x: f32, y: f32) -> i32 {
    let (along_x, along_y) = ((x.abs() * FIXED_POINT) as u32, (y.abs() * FIXED_POINT) as u32);
    let (small, large) = (along_x.min(along_y), along_x.max(along_y).max(1));
    let shift = FRACTION_BITS.saturating_sub(large.leading_zeros());
    let ratio = (((small >> shift) << FRACTION_BITS) / (large >> shift)) as i32;
    let square = (ratio * ratio) >> FRACTION_BITS;
    let series = ARCTANGENT.iter().fold(0, |sum, term| ((sum * square) >> FRACTION_BITS) + term);
    let octant = (series * ratio + HALF_UNIT) >> ANGLE_BITS;
    let quadrant = if along_y > along_x { TURN / 4 - octant } else { octant };
    let half = if x < 0.0 { TURN / 2 - quadrant } else { quadrant };
    (if y < 0.0 { -half } else { half }) & (TURN - 1)
}

/// [`azimuth`] for a block, to the same bit. Vectors have no integer division, so floats stand in
/// wherever they are exact.
#[inline(always)]
pub fn azimuths<S: Simd>(x: Floats<S>, y: Floats<S>) -> i32x16<S> {
    let (along_x, along_y) = ((x.abs() * FIXED_POINT).trunc(), (y.abs() * FIXED_POINT).trunc());
    let (small, large) = (along_x.min(along_y), along_x.max(along_y).max(1.0));
    // 2 to the power of minus the shift that leaves 17 bits.
    let exponent = large.max(65_536.0).bitcast::<i32x16<S>>() >> 23u32;
    let scale: Floats<S> = ((2 * 127 + 16 - exponent) << 23u32).bitcast();
    let (small, large) = ((small * scale).trunc(), (large * scale).trunc());
    let rounded: i32x16<S> = (small * FIXED_POINT / large).to_int();
    let rest = (small.to_int::<i32x16<S>>() << FRACTION_BITS) - rounded * large.to_int::<i32x16<S>>();
    let ratio = rounded + (rest >> 31u32);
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

/// The points of a layer in the bins within `reach` of `phi`: two runs, of which the second is
/// empty unless the window crosses the seam. `layer_key` is that of [`Points`](super::Points).
#[inline(always)]
pub fn window(bins: &super::PhiBins, layer_key: u32, phi: i32, reach: i32) -> [Range<usize>; 2] {
    let base = layer_key as usize * BINS_PER_LAYER;
    let bin = |phi: i32| base + ((phi & (TURN - 1)) >> BIN_SHIFT) as usize;
    let run = |low: usize, high: usize| bins.first[low] as usize..(bins.first[high] + bins.count[high]) as usize;
    let (low, high) = (bin(phi - reach), bin(phi + reach));
    if low <= high { [run(low, high), 0..0] } else { [run(low, base + BINS_PER_LAYER - 1), run(base, high)] }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use proptest::prelude::*;

    use super::*;

    fn in_a_block(x: f32, y: f32) -> i32 {
        fearless_simd::dispatch!(fearless_simd::Level::new(), simd => azimuths(Floats::splat(simd, x), Floats::splat(simd, y))[0])
    }

    #[test]
    fn the_axes_and_the_seam_are_exact() {
        let cases =
            [(9.0, 0.0, 0), (9.0, -0.0, 0), (9.0, -1e-8, 0), (0.0, 9.0, 16384), (0.0, -9.0, 49152), (9.0, 9.0, 8192)];
        let seam = [(-9.0, 0.0, 32768), (-9.0, -0.0, 32768), (-9.0, -1e-8, 32768), (0.0, 0.0, 0)];
        for (x, y, expected) in cases.into_iter().chain(seam) {
            assert_eq!([azimuth(x, y), in_a_block(x, y)], [expected; 2], "({x}, {y})");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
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
