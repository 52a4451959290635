//! Rings of rectangular section around the beam, and the parts of a straight line inside them.

use glam::{DVec3, Vec4};

use super::Plane;

/// The space between two radii and two values of z.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub r: [f64; 2],
    pub z: [f64; 2],
}

/// The straight line between the ends of a step. A point on it is given as a fraction of its length.
pub struct Chord {
    pub start: DVec3,
    pub displacement: DVec3,
    /// The squared radius along the line is `least_r2 + (fraction - closest)² / inverse_transverse2`.
    least_r2: f64,
    /// The fraction at which the line is closest to the beam. It may lie beyond the ends.
    closest: f64,
    inverse_transverse2: f64,
    inverse_dz: f64,
    r2: [f64; 2],
    z: [f64; 2],
}

/// Tests up to 64 rectangles for overlap with `query`, and returns one bit for each.
///
/// A rectangle is stored as (x_low, y_low, -x_high, -y_high) and the query as (x_high, y_high, -x_low, -y_low), so that
/// one vector comparison tests all four sides. Collecting bits avoids an unpredictable branch for each rectangle.
#[inline]
pub fn overlapping(rectangles: &[Vec4], query: Vec4) -> u64 {
    rectangles.iter().rev().fold(0, |bits, rectangle| 2 * bits + u64::from(rectangle.cmple(query).all()))
}

/// The indices of the bits that are set, in ascending order.
#[inline]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        index
    })
}

impl Chord {
    pub fn new(start: DVec3, end: DVec3) -> Self {
        let displacement = end - start;
        let (from, transverse) = (start.truncate(), displacement.truncate());
        // The tiny lower limits avoid special cases for lines along the beam and perpendicular to it.
        let inverse_transverse2 = 1.0 / transverse.length_squared().max(1e-30);
        let inverse_dz = 1.0 / displacement.z.abs().max(1e-30).copysign(displacement.z);
        let closest = -from.dot(transverse) * inverse_transverse2;
        let r2_at = |fraction: f64| (from + fraction * transverse).length_squared();
        let r2 = [r2_at(closest.clamp(0.0, 1.0)), r2_at(0.0).max(r2_at(1.0))];
        let z = [start.z.min(end.z), start.z.max(end.z)];
        Self { start, displacement, least_r2: r2_at(closest), closest, inverse_transverse2, inverse_dz, r2, z }
    }

    pub fn at(&self, fraction: f64) -> DVec3 {
        self.start + fraction * self.displacement
    }

    /// Tests up to 64 [`Region::bounds`] against the bounding box of the line, and returns one bit for each.
    #[inline]
    pub fn may_touch(&self, regions: &[Vec4]) -> u64 {
        let query = Vec4::new(self.r2[1] as f32, self.z[1] as f32, -self.r2[0] as f32, -self.z[0] as f32);
        overlapping(regions, query)
    }

    /// The two ranges of fractions inside a region: while approaching the beam, and while leaving it. An empty range
    /// ends before it starts.
    #[inline]
    pub fn inside(&self, region: &Region) -> [[f64; 2]; 2] {
        let [a, b] = region.z.map(|z| (z - self.start.z) * self.inverse_dz);
        let (first, last) = (a.min(b).max(0.0), a.max(b).min(1.0));
        let [to_inner, to_outer] =
            region.r.map(|r| ((r * r - self.least_r2).max(0.0) * self.inverse_transverse2).sqrt());
        [[-to_outer, -to_inner], [to_inner, to_outer]]
            .map(|[from, to]| [first.max(self.closest + from), last.min(self.closest + to)])
    }
}

impl Region {
    pub const EMPTY: Self = Self { r: [f64::MAX, 0.0], z: [f64::MAX, f64::MIN] };

    /// The smallest region that contains a module.
    pub fn around(plane: &Plane) -> Self {
        let corners = plane.corners();
        let edges = (0..4).map(|index| Chord::new(corners[index], corners[(index + 1) % 4]));
        let mut region =
            edges.map(|edge| Self { r: edge.r2.map(f64::sqrt), z: edge.z }).fold(Self::EMPTY, Self::joined);
        if plane.contains(DVec3::Z * plane.center.dot(plane.normal) / plane.normal.z, 0.0) {
            region.r[0] = 0.0;
        }
        region
    }

    #[must_use]
    pub fn joined(self, other: Self) -> Self {
        let join = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        Self { r: join(self.r, other.r), z: join(self.z, other.z) }
    }

    #[must_use]
    pub fn widened(self, margin: f64) -> Self {
        Self { r: [(self.r[0] - margin).max(0.0), self.r[1] + margin], z: [self.z[0] - margin, self.z[1] + margin] }
    }

    /// The rectangle in (r², z), in the layout that [`overlapping`] takes.
    pub fn bounds(self) -> Vec4 {
        Vec4::from([self.r[0].powi(2), self.z[0], -self.r[1].powi(2), -self.z[1]].map(|value| value as f32))
    }

    /// An upper bound on the length of a straight line inside the region.
    pub fn longest_line(&self) -> f64 {
        2.0 * self.r[1] + self.z[1] - self.z[0]
    }

    pub fn contains(&self, point: DVec3) -> bool {
        let r2 = point.truncate().length_squared();
        (self.z[0]..=self.z[1]).contains(&point.z) && (self.r[0].powi(2)..=self.r[1].powi(2)).contains(&r2)
    }
}
