//! Elementary functions from additions, products and quotients alone.
//!
//! A GPU's built-in logarithm and sine are far less exact than the CPU's. With these, both backends agree to the last
//! digit or two, and so simulate the same hits.

use glam::{Vec2, Vec3};

use crate::physics::constants::{FRAC_PI_2, PI};

/// Stands for "no row" in a link between rows.
pub const NOTHING: u32 = u32::MAX;
/// Stands for an infinite length or count. Shader compilers may assume that no number is infinite.
pub const ENDLESS: f32 = 1e30;
/// No divisor is smaller than this.
pub const TINY: f32 = 1e-20;

const MANTISSA_BITS: u32 = 23;
const MANTISSA_MASK: u32 = 0x007f_ffff;
const EXPONENT_BIAS: i32 = 127;
const BITS_OF_ONE: u32 = 0x3f80_0000;
const BITS_OF_ROOT_HALF: u32 = 0x3f35_04f3;
/// The exponential of a larger number, or of its negative, does not fit single precision.
const LARGEST_EXPONENT: f32 = 87.0;
/// ln 2 in two parts, of which the first has so few digits that its multiples are exact.
const LN_2_LEADING: f32 = 0.693_359_4;
const LN_2_REST: f32 = -2.121_944_4e-4;

/// The natural logarithm of a positive number.
#[inline(always)]
pub fn logarithm(value: f32) -> f32 {
    // The value is 2^exponent times a mantissa from 1/√2 to √2, and ln m = 2 artanh((m - 1) / (m + 1)).
    let shifted = value.to_bits().wrapping_add(BITS_OF_ONE - BITS_OF_ROOT_HALF);
    let exponent = ((shifted >> MANTISSA_BITS) as i32 - EXPONENT_BIAS) as f32;
    let mantissa = f32::from_bits((shifted & MANTISSA_MASK) + BITS_OF_ROOT_HALF);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = (2.0 + square * (2.0 / 3.0)) + square * square * (0.4 + square * (2.0 / 7.0 + square * (2.0 / 9.0)));
    exponent * std::f32::consts::LN_2 + ratio * series
}

#[inline(always)]
pub fn exponential(value: f32) -> f32 {
    let bounded = value.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT);
    let biased_exponent = whole_part(bounded * std::f32::consts::LOG2_E + (EXPONENT_BIAS as f32 + 0.5));
    let doublings = (biased_exponent - EXPONENT_BIAS) as f32;
    let rest = (bounded - doublings * LN_2_LEADING) - doublings * LN_2_REST;
    let tail = 1.0 / 24.0 + rest * (1.0 / 120.0 + rest * (1.0 / 720.0 + rest * (1.0 / 5040.0)));
    let series = 1.0 + rest * (1.0 + rest * (0.5 + rest * (1.0 / 6.0 + rest * tail)));
    series * f32::from_bits((biased_exponent as u32) << MANTISSA_BITS)
}

/// Rounds towards zero.
#[inline(always)]
pub fn whole_part(value: f32) -> i32 {
    crate::cast::towards_zero(value)
}

/// Rounds down. On baseline x86-64, `floor` would be a slow library call.
#[inline(always)]
pub fn rounded_down(value: f32) -> i32 {
    let towards_zero = whole_part(value);
    towards_zero - ((towards_zero as f32) > value) as i32
}

/// The cosine and the sine of an angle that is given in whole turns.
#[inline(always)]
pub fn unit_vector(turns: f32) -> Vec2 {
    let half_turns = rounded_down(2.0 * turns + 0.5);
    let angle = PI * (2.0 * turns - half_turns as f32);
    let square = angle * angle;
    let fourth = square * square;
    let cosine_tail = 1.0 / 40_320.0 - square * (1.0 / 3_628_800.0 - square * (1.0 / 479_001_600.0));
    let cosine = (1.0 - 0.5 * square) + fourth * ((1.0 / 24.0 - square * (1.0 / 720.0)) + fourth * cosine_tail);
    let sine_tail = 1.0 / 362_880.0 - square * (1.0 / 39_916_800.0 - square * (1.0 / 6_227_020_800.0));
    let sinc = (1.0 - square * (1.0 / 6.0)) + fourth * ((1.0 / 120.0 - square * (1.0 / 5040.0)) + fourth * sine_tail);
    Vec2::new(cosine, angle * sinc) * (1 - 2 * (half_turns & 1)) as f32
}

/// The azimuth of a vector in rad, from -π to π.
#[inline(always)]
pub fn azimuth(vector: Vec2) -> f32 {
    // Angles above π/8 are turned back by π/4, so that the arctangent's series converges quickly.
    let size = vector.abs();
    let small = size.x.min(size.y);
    let large = size.x.max(size.y).max(TINY);
    let is_turned = small > 0.414_213_57 * large;
    let tangent = if is_turned { small - large } else { small } / if is_turned { small + large } else { large };
    let square = tangent * tangent;
    let tail = 1.0 / 9.0 - square * (1.0 / 11.0 - square * (1.0 / 13.0 - square * (1.0 / 17.0)));
    let series = tangent - tangent * square * (1.0 / 3.0 - square * (0.2 - square * (1.0 / 7.0 - square * tail)));
    let octant = if is_turned { series + 0.5 * FRAC_PI_2 } else { series };
    let quadrant = if size.y > size.x { FRAC_PI_2 - octant } else { octant };
    let half_turn = if vector.x < 0.0 { PI - quadrant } else { quadrant };
    if vector.y < 0.0 { -half_turn } else { half_turn }
}

/// The quotient, which is huge and not infinite if the divisor is zero.
#[inline(always)]
pub fn quotient(dividend: f32, divisor: f32) -> f32 {
    dividend / if divisor.abs() > TINY { divisor } else { TINY }
}

/// The lesser of two numbers. Unlike `min`, this spends nothing on NaN.
#[inline(always)]
pub fn lesser(first: f32, second: f32) -> f32 {
    if first < second { first } else { second }
}

/// The greater of two numbers. Unlike `max`, this spends nothing on NaN.
#[inline(always)]
pub fn greater(first: f32, second: f32) -> f32 {
    if first > second { first } else { second }
}

/// The unit vector along a momentum, or along z for a particle at rest.
#[inline(always)]
pub fn direction_of(momentum: Vec3) -> Vec3 {
    let size = momentum.length();
    if size > TINY { momentum * (1.0 / size) } else { Vec3::Z }
}

/// The vector with the given `components` in the plane perpendicular to the unit vector `direction`.
///
/// The first component is along the azimuth, and the second along the polar angle. So a rounding error in a looper's
/// azimuth does not leak into its polar angle, from where it would grow with the whole length of the path.
#[inline(always)]
pub fn across(direction: Vec3, components: Vec2) -> Vec3 {
    let sine = direction.truncate().length();
    let outwards = if sine > TINY { direction.truncate() * (1.0 / greater(sine, TINY)) } else { Vec2::new(1.0, 0.0) };
    (outwards.perp() * components.x + outwards * (direction.z * components.y)).extend(-sine * components.y)
}
