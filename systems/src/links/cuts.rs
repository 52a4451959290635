//! The two tests that three hits must pass to form a link.

use glam::Vec2;

/// Whether two successive steps `(dr, dz)` are straight enough in (r, z).
#[inline(always)]
pub(super) fn is_aligned(first: [f32; 2], second: [f32; 2], tolerance2: f32) -> bool {
    let area = first[0] * second[1] - first[1] * second[0];
    let (dr, dz) = (first[0] + second[0], first[1] + second[1]);
    area * area <= tolerance2 * (dr * dr + dz * dz) * dr * dr
}

/// Whether the circle through three points is stiff enough and passes near the beam. Nothing
/// divides by the curvature, so a straight line passes too.
#[inline]
pub(super) fn circles_the_beam([first, middle, last]: [Vec2; 3], max_curvature: f32, max_d0: f32) -> bool {
    let (a, c) = (first - middle, last - middle);
    let norm = (a.length_squared() * c.length_squared() * (a - c).length_squared()).sqrt();
    let curvature = 2.0 * a.perp_dot(c) / norm;
    let normal = (c.length_squared() * a - a.length_squared() * c).perp() / norm;
    let power = curvature * middle.length_squared() + 2.0 * normal.dot(middle);
    norm > 0.0 && curvature.abs() <= max_curvature && power.abs() < max_d0 * (1.0 + (curvature * middle + normal).length())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Points on a circle of signed radius that passes `d0` from the origin.
    fn arc(radius: f32, d0: f32) -> [Vec2; 3] {
        [30.0, 70.0, 110.0].map(|s: f32| Vec2::new(radius * (s / radius).sin(), radius * ((s / radius).cos() - 1.0) - d0))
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
            let line = [30.0, 70.0, 110.0].map(|x| Vec2::new(x, d0));
            for points in [line, arc(500.0, d0), arc(-500.0, d0)] {
                assert_eq!(circles_the_beam(points, 0.01, 1.5), passes, "{points:?}");
            }
        }
    }

    #[test]
    fn a_repeated_point_is_no_circle() {
        assert!(!circles_the_beam([Vec2::X * 30.0, Vec2::X * 30.0, Vec2::X * 70.0], 0.01, 1.5));
    }
}
