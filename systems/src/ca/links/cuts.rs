//! The cuts that three hits must pass to form a link, for a SIMD block of triplets.
//!
//! They are those of Bocci et al., Front. Big Data 3 (2020), with allowances for hit errors and scattering added.

use fearless_simd::prelude::*;

use super::LinkCuts;
use crate::physics::lanes::{Floats, Mask, Vector, cross, dot, minus};

/// Tests that a triplet is straight in (r, z).
///
/// `chord` is the step `[dr, dz]` from the first hit to the last, and `second` that from the middle hit to the last.
/// The middle hit is off the chord by d = |chord x second| / |chord|. A scattering angle, which goes as 1 / p, gives a
/// d in proportion to the length of the chord over p, and that equals dr / pT at any polar angle. So the cut is
///
/// ```text
/// d^2 <= tolerance^2 dr^2 + position_error^2,
/// ```
///
/// which is multiplied by |chord|^2 here.
#[inline(always)]
pub(super) fn is_aligned_in_rz<S: Simd>(
    chord: Vector<S>,
    second: Vector<S>,
    tolerance2: f32,
    position_error: f32,
) -> Mask<S> {
    let area = chord[0].mul_sub(second[1], chord[1] * second[0]);
    let dr2 = chord[0] * chord[0];
    let chord2 = chord[1].mul_add(chord[1], dr2);
    let max_distance2 = dr2.mul_add(tolerance2, position_error * position_error);
    (area * area).simd_le(chord2 * max_distance2)
}

/// Tests that the circle through three points (x, y) has a high enough pT, and passes within `max_d0` of the beam.
///
/// Let p be the middle point, a and c the steps from it to the first and the last, and N = |a| |c| |a - c|. The signed
/// curvature and the unit normal at p are
///
/// ```text
/// k = 2 (a x c) / N,   n = (|a|^2 c_y - |c|^2 a_y, |c|^2 a_x - |a|^2 c_x) / N,
/// ```
///
/// and the centre is C = p + n / k. With R = 1 / |k|, the distance from the beam is
///
/// ```text
/// |d0| = ||C| - R| = ||C|^2 - R^2| / (|C| + R) = |k |p|^2 + 2 n.p| / (1 + |k p + n|).
/// ```
///
/// The last form does not divide by k, so it holds for straight tracks too.
///
/// Moving p sideways by e changes k N by 2 e |a - c|, and a kink t at p changes k by 2 t / |a - c|. Their sum is the
/// `allowance` on the curvature. A change dk moves d0 by about dk |p|^2 / 2, which widens the second cut.
#[inline(always)]
pub(super) fn passes_circle_cuts<S: Simd>(
    cuts: &LinkCuts,
    [first, middle, last]: [Vector<S>; 3],
    max_d0: Floats<S>,
) -> Mask<S> {
    let a = minus(first, middle);
    let c = minus(last, middle);
    let (aa, cc) = (dot(a, a), dot(c, c));
    let span = dot(minus(a, c), minus(a, c)).sqrt();
    let norm = (aa * cc).sqrt() * span;
    // All that follows is multiplied by `norm`, which is N above.
    let curvature = cross(a, c) * 2.0;
    let normal = [aa * c[1] - cc * a[1], cc * a[0] - aa * c[0]];
    let allowance = (span * cuts.position_error + curvature.abs() * cuts.kink_per_curvature / span) * 2.0;
    let centre = [curvature * middle[0] + normal[0], curvature * middle[1] + normal[1]];
    let d0_numerator = curvature * dot(middle, middle) + dot(normal, middle) * 2.0;
    let d0_denominator = norm + dot(centre, centre).sqrt();

    let passes_pt = curvature.abs().simd_le(norm * cuts.max_curvature + allowance);
    let passes_d0 = d0_numerator.abs().simd_lt(max_d0 * d0_denominator + allowance * dot(middle, middle));
    norm.simd_gt(0.0) & passes_pt & passes_d0
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    fn passes_circle_cuts(points: [[f32; 2]; 3], max_curvature: f32, max_d0: f32) -> bool {
        dispatch!(Level::new(), simd => {
            let points = points.map(|point| point.map(|value| Floats::splat(simd, value)));
            let cuts = LinkCuts { max_curvature, ..LinkCuts::default() };
            super::passes_circle_cuts(&cuts, points, Floats::splat(simd, max_d0)).all_true()
        })
    }

    /// Points on a circle of signed radius that passes `d0` from the origin.
    fn arc(radius: f32, d0: f32) -> [[f32; 2]; 3] {
        [30.0, 70.0, 110.0].map(|s: f32| [radius * (s / radius).sin(), radius * ((s / radius).cos() - 1.0) - d0])
    }

    #[test]
    fn the_curvature_cut_is_the_same_for_both_charges() {
        for sign in [1.0, -1.0] {
            assert!(passes_circle_cuts(arc(sign * 310.0, 0.0), 1.0 / 300.0, 1.5));
            assert!(!passes_circle_cuts(arc(sign * 290.0, 0.0), 1.0 / 300.0, 1.5));
        }
    }

    #[test]
    fn the_distance_cut_holds_on_both_sides_and_for_straight_lines() {
        for (d0, passes) in [(0.0, true), (1.45, true), (-1.45, true), (1.55, false), (-1.55, false)] {
            let line = [30.0, 70.0, 110.0].map(|x| [x, d0]);
            for points in [line, arc(500.0, d0), arc(-500.0, d0)] {
                assert_eq!(passes_circle_cuts(points, 0.01, 1.5), passes, "{points:?}");
            }
        }
    }

    #[test]
    fn a_repeated_point_is_no_circle() {
        assert!(!passes_circle_cuts([[30.0, 0.0], [30.0, 0.0], [70.0, 0.0]], 0.01, 1.5));
    }
}
