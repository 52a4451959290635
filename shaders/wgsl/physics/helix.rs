//! The geometry of a track's circle in the transverse plane.
//!
//! Curvatures are in 1/mm, and anticlockwise is positive. Nothing here divides by a curvature, so straight tracks need
//! no special case. Series stand in for trigonometric functions, whose precision on a GPU is up to the driver.

use glam::Vec2;

/// (1 - cos a) / a^2 and (a - sin a) / a^3 from a^2, by their Taylor series. They hold for angles up to 2 rad.
#[inline(always)]
pub fn turn_series(angle2: f32) -> Vec2 {
    let last = Vec2::new(1.0 / 3_628_800.0, 1.0 / 39_916_800.0);
    let from_fourth = Vec2::new(1.0 / 40_320.0, 1.0 / 362_880.0) - angle2 * last;
    let from_third = Vec2::new(1.0 / 720.0, 1.0 / 5040.0) - angle2 * from_fourth;
    let from_second = Vec2::new(1.0 / 24.0, 1.0 / 120.0) - angle2 * from_third;
    Vec2::new(1.0 / 2.0, 1.0 / 6.0) - angle2 * from_second
}

/// The ratio asin(x) / x of an arc to its chord, where x = `sine` is half the curvature times the chord.
///
/// This is the Taylor series, with the last term raised to stand for the rest. It is good to 0.1 % up to x = 0.7.
#[inline(always)]
pub fn arc_over_chord(sine: f32) -> f32 {
    let square = (sine * sine).min(1.0);
    1.0 + square * (1.0 / 6.0 + square * (0.075 + square * (0.0446 + square * 0.05)))
}

/// The arc s whose two end tangents meet after `tangent_length` = tan(curvature s / 2) / curvature.
///
/// It uses the Padé approximant atan(t) = t (15 + 4 t^2) / (15 + 9 t^2).
#[inline(always)]
pub fn arc_from_tangent(tangent_length: f32, curvature: f32) -> f32 {
    let square = (tangent_length * curvature) * (tangent_length * curvature);
    2.0 * tangent_length * (15.0 + 4.0 * square) / (15.0 + 9.0 * square)
}

/// Half the curvature of the circle through three points. `first` and `second` lead from each point to the next, and
/// `chord` from the first point to the last.
///
/// By the law of sines, it is the sine of the angle between `first` and `second` over the length of `chord`.
#[inline(always)]
pub fn half_curvature(first: Vec2, second: Vec2, chord: Vec2) -> f32 {
    first.perp_dot(second) / (first.length() * second.length() * chord.length())
}
