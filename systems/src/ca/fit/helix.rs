//! The reference circle through three hits. Nothing here divides by its curvature.

use fearless_simd::prelude::*;
use helixa_shaders::ca::fit::constants::SMALL_TANGENT;

use crate::physics::lanes::{Floats, atan, cross, dot, minus};

#[derive(Clone, Copy)]
pub(super) struct Circle<S: Simd> {
    origin: [Floats<S>; 2],
    tangent: [Floats<S>; 2],
    /// The curvature in 1/mm, positive for a clockwise turn.
    pub curvature: Floats<S>,
}

/// Where a point is, seen from a circle.
#[derive(Clone, Copy)]
pub(super) struct Place<S: Simd> {
    /// The arc length in mm from the first hit of the circle.
    pub arc: Floats<S>,
    /// The distance in mm from the circle, positive to the left of the direction of flight.
    pub offset: Floats<S>,
    /// The coordinates from the first hit: along its tangent, and to the left of that.
    pub local: [Floats<S>; 2],
    /// The residual of the Riemann fit. On the paraboloid the circle is a plane, and this is the distance from it along
    /// `local[1]`.
    pub off_plane: Floats<S>,
    /// The unit direction of flight at the nearest point of the circle.
    pub tangent: [Floats<S>; 2],
}

impl<S: Simd> Circle<S> {
    #[inline(always)]
    pub fn through(first: [Floats<S>; 2], middle: [Floats<S>; 2], last: [Floats<S>; 2]) -> Self {
        let to_first = minus(first, middle);
        let to_last = minus(last, middle);
        let chord = minus(last, first);
        // The angle at the middle hit is the supplement of the one between the chord and the tangent.
        let sin = cross(to_first, to_last) / (dot(to_first, to_first) * dot(to_last, to_last)).sqrt();
        let cos = (1.0 - sin * sin).max(0.0).sqrt();
        let inverse = 1.0 / dot(chord, chord).sqrt();
        let tangent = [(chord[0] * cos - chord[1] * sin) * inverse, (chord[0] * sin + chord[1] * cos) * inverse];
        Self { origin: first, tangent, curvature: sin * inverse * 2.0 }
    }

    #[inline(always)]
    pub fn place(&self, [x, y]: [Floats<S>; 2]) -> Place<S> {
        let [tx, ty] = self.tangent;
        let curvature = self.curvature;
        let [dx, dy] = minus([x, y], self.origin);
        let along = dx * tx + dy * ty;
        let left = dy * tx - dx * ty;
        // The point's power with respect to the circle, times the curvature. It is zero on the circle.
        let power = left * 2.0 + curvature * (along * along + left * left);
        // Seen from the centre, these are the sine and the cosine of the turned angle, times `scale`.
        let sin = curvature * along;
        let cos = 1.0 + curvature * left;
        let scale = (sin * sin + cos * cos).sqrt();
        let half_arc = along / (scale + cos);
        let half_tangent = (curvature * half_arc).abs().max(SMALL_TANGENT);
        let inverse = 1.0 / scale;
        Place {
            arc: half_arc * 2.0 * atan(half_tangent) / half_tangent,
            local: [along, left],
            off_plane: power * 0.5,
            offset: power / (1.0 + scale),
            tangent: [(cos * tx + sin * ty) * inverse, (cos * ty - sin * tx) * inverse],
        }
    }
}
