//! The two tests that three hits must pass to form a link, for a block of triplets.

use fearless_simd::prelude::*;

use super::LinkCuts;
use crate::physics::lanes::{Floats, Mask, Vector, cross, dot, minus};

/// Whether a triplet is straight enough in (r, z), given the steps `[dr, dz]` to its last hit from the other two.
#[inline(always)]
pub(super) fn is_aligned<S: Simd>(chord: Vector<S>, second: Vector<S>, tolerance2: f32, error: f32) -> Mask<S> {
    let (area, span2) = (chord[0].mul_sub(second[1], chord[1] * second[0]), chord[0] * chord[0]);
    (area * area).simd_le(chord[1].mul_add(chord[1], span2) * span2.mul_add(tolerance2, error * error))
}

/// Whether the circle through three points is stiff enough and passes near the beam. Nothing is
/// divided by its curvature, so a straight line passes too.
#[inline(always)]
pub(super) fn circles_the_beam<S: Simd>(
    cuts: &LinkCuts,
    [first, middle, last]: [Vector<S>; 3],
    max_d0: Floats<S>,
) -> Mask<S> {
    let (a, c) = (minus(first, middle), minus(last, middle));
    let (aa, cc, span) = (dot(a, a), dot(c, c), dot(minus(a, c), minus(a, c)).sqrt());
    let norm = (aa * cc).sqrt() * span;
    // The curvature and the unit normal at the middle point, both times `norm`.
    let (curvature, normal) = (cross(a, c) * 2.0, [aa * c[1] - cc * a[1], cc * a[0] - aa * c[0]]);
    // What an error in the middle point and a kink there do to `curvature`.
    let slack = (span * cuts.position_error + curvature.abs() * cuts.kink_per_curvature / span) * 2.0;
    let power = curvature * dot(middle, middle) + dot(normal, middle) * 2.0;
    let centre = [curvature * middle[0] + normal[0], curvature * middle[1] + normal[1]];
    norm.simd_gt(0.0)
        & curvature.abs().simd_le(norm * cuts.max_curvature + slack)
        & power.abs().simd_lt(max_d0 * (norm + dot(centre, centre).sqrt()) + slack * dot(middle, middle))
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    fn circles_the_beam(points: [[f32; 2]; 3], max_curvature: f32, max_d0: f32) -> bool {
        dispatch!(Level::new(), simd => {
            let points = points.map(|point| point.map(|value| Floats::splat(simd, value)));
            super::circles_the_beam(&LinkCuts { max_curvature, ..LinkCuts::default() }, points, Floats::splat(simd, max_d0)).all_true()
        })
    }

    /// Points on a circle of signed radius that passes `d0` from the origin.
    fn arc(radius: f32, d0: f32) -> [[f32; 2]; 3] {
        [30.0, 70.0, 110.0].map(|s: f32| [radius * (s / radius).sin(), radius * ((s / radius).cos() - 1.0) - d0])
    }

    #[test]
    fn the_curvature_cut_is_the_same_for_both_charges() {
        for sign in [1.0, -1.0] {
            assert!(circles_the_beam(arc(sign * 310.0, 0.0), 1.0 / 300.0, 1.5));
            assert!(!circles_the_beam(arc(sign * 290.0, 0.0), 1.0 / 300.0, 1.5));
        }
    }

    #[test]
    fn the_distance_cut_holds_on_both_sides_and_for_straight_lines() {
        for (d0, passes) in [(0.0, true), (1.45, true), (-1.45, true), (1.55, false), (-1.55, false)] {
            let line = [30.0, 70.0, 110.0].map(|x| [x, d0]);
            for points in [line, arc(500.0, d0), arc(-500.0, d0)] {
                assert_eq!(circles_the_beam(points, 0.01, 1.5), passes, "{points:?}");
            }
        }
    }

    #[test]
    fn a_repeated_point_is_no_circle() {
        assert!(!circles_the_beam([[30.0, 0.0], [30.0, 0.0], [70.0, 0.0]], 0.01, 1.5));
    }
}
