//! Elementary functions on blocks, good to a few units in the last place.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI};

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::Floats;

const MANTISSA_BITS: u32 = 23;
/// Below this, e^x is subnormal.
const LEAST_EXPONENT: f32 = -87.0;
const TAN_PI_8: f32 = 0.414_213_57;

/// Evaluates a polynomial by Horner's rule. `terms` starts with the coefficient of the highest power.
#[inline(always)]
fn polynomial<S: Simd, const TERMS: usize>(x: Floats<S>, terms: [f32; TERMS]) -> Floats<S> {
    let mut sum = Floats::splat(x.simd, terms[0]);
    for term in &terms[1..] {
        sum = sum.mul_add(x, *term);
    }
    sum
}

/// The natural logarithm of positive numbers that are not subnormal.
#[inline(always)]
pub fn ln<S: Simd>(x: Floats<S>) -> Floats<S> {
    let bits: i32x16<S> = x.bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_BITS;
    let near_one: Floats<S> = (bits - (exponent << MANTISSA_BITS)).bitcast();
    // ln m = 2 artanh((m - 1) / (m + 1)).
    let t = (near_one - 1.0) / (near_one + 1.0);
    let series = polynomial(t * t, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    exponent.to_float::<Floats<S>>().mul_add(LN_2, t * series)
}

/// The exponential of numbers up to 88, beyond which it overflows.
#[inline(always)]
pub fn exp<S: Simd>(x: Floats<S>) -> Floats<S> {
    let x = x.max(LEAST_EXPONENT);
    let doublings = (x * LOG2_E).round_ties_even();
    let terms = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let rest: i32x16<S> = polynomial(doublings.mul_add(-LN_2, x), terms).bitcast();
    (rest + (doublings.to_int::<i32x16<S>>() << MANTISSA_BITS)).bitcast()
}

/// The angle of a point in the first quadrant.
#[inline(always)]
fn angle<S: Simd>(y: Floats<S>, x: Floats<S>) -> Floats<S> {
    let (small, large) = (x.min(y), x.max(y));
    let is_turned = small.simd_gt(large * TAN_PI_8);
    let t = is_turned.select(small - large, small) / is_turned.select(small + large, large);
    let terms = [-1.0 / 15.0, 1.0 / 13.0, -1.0 / 11.0, 1.0 / 9.0, -1.0 / 7.0, 1.0 / 5.0, -1.0 / 3.0, 1.0];
    let rest = t * polynomial(t * t, terms);
    let octant = is_turned.select(rest + FRAC_PI_4, rest);
    y.simd_gt(x).select(FRAC_PI_2 - octant, octant)
}

/// The arc tangent of numbers that are not negative.
#[inline(always)]
pub fn atan<S: Simd>(x: Floats<S>) -> Floats<S> {
    angle(x, Floats::splat(x.simd, 1.0))
}

#[inline(always)]
pub fn atan2<S: Simd>(y: Floats<S>, x: Floats<S>) -> Floats<S> {
    let quadrant = angle(y.abs(), x.abs());
    x.simd_lt(0.0).select(PI - quadrant, quadrant).copysign(y)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000,
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]
        #[test]
        fn they_follow_the_standard_library(power in -20.0..20.0f32, x in -9.0..9.0f32, y in -9.0..9.0f32) {
            let size = power.exp();
            let found = dispatch!(Level::new(), simd => {
                let [size, power, x, y] = [size, power, x, y].map(|value| Floats::splat(simd, value));
                [ln(size)[0], exp(power)[0], atan(size)[0], atan2(y, x)[0]]
            });
            for (found, expected) in found.into_iter().zip([size.ln(), size, size.atan(), y.atan2(x)]) {
                prop_assert!((found - expected).abs() <= 2e-6 * expected.abs(), "{found} for {expected}");
            }
        }
    }
}
