//! The reference circle through three hits. Nothing here divides by its curvature.

/// One number for each of the tracks that are fitted together.
pub(super) type Real = wide::f32x8;
pub(super) const LANES: usize = 8;
pub(super) const ZERO: Real = Real::ZERO;
pub(super) const ONE: Real = Real::ONE;

/// Below this, atan(t)/t is 1 in single precision.
const SMALL_TANGENT: f32 = 1e-4;

#[derive(Clone, Copy)]
pub(super) struct Circle {
    origin: [Real; 2],
    tangent: [Real; 2],
    /// Positive is clockwise.
    pub curvature: Real,
}

/// Where a point is, seen from a circle.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// Along the circle from its first hit.
    pub arc: Real,
    /// To the left of the direction of flight.
    pub offset: Real,
    /// Along the tangent at the first hit, and to its left.
    pub local: [Real; 2],
    /// Lifted to the paraboloid, the circle is a plane. This is the distance from it along `local[1]`.
    pub off_plane: Real,
    /// The direction of flight there.
    pub tangent: [Real; 2],
}

impl Circle {
    pub fn through(first: [Real; 2], middle: [Real; 2], last: [Real; 2]) -> Self {
        let minus = |p: [Real; 2], q: [Real; 2]| [p[0] - q[0], p[1] - q[1]];
        let length2 = |[x, y]: [Real; 2]| x * x + y * y;
        let (a, c, chord) = (minus(first, middle), minus(last, middle), minus(last, first));
        let sin = (a[0] * c[1] - a[1] * c[0]) / (length2(a) * length2(c)).sqrt();
        let cos = (ONE - sin * sin).max(ZERO).sqrt();
        let inverse = ONE / length2(chord).sqrt();
        let tangent = [(chord[0] * cos - chord[1] * sin) * inverse, (chord[0] * sin + chord[1] * cos) * inverse];
        Self { origin: first, tangent, curvature: sin * inverse * 2.0 }
    }

    pub fn place(&self, [x, y]: [Real; 2]) -> Place {
        let ([tx, ty], curvature) = (self.tangent, self.curvature);
        let (dx, dy) = (x - self.origin[0], y - self.origin[1]);
        let (along, left) = (dx * tx + dy * ty, dy * tx - dx * ty);
        let power = left * 2.0 + curvature * (along * along + left * left);
        let (sin, cos) = (curvature * along, ONE + curvature * left);
        let scale = (sin * sin + cos * cos).sqrt();
        let half_arc = along / (scale + cos);
        let half_tangent = (curvature * half_arc).abs().max(Real::splat(SMALL_TANGENT));
        Place {
            arc: half_arc * 2.0 * half_tangent.atan() / half_tangent,
            local: [along, left],
            off_plane: power * 0.5,
            offset: power / (ONE + scale),
            tangent: [(cos * tx + sin * ty) / scale, (cos * ty - sin * tx) / scale],
        }
    }
}
