//! Rings of rectangular section around the beam, and the parts of a straight line inside them.

use glam::{DVec3, Vec4};

use super::Plane;

#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub r: [f64; 2],
    pub z: [f64; 2],
}

/// The straight line between the ends of a step. A point of it is named by its share of the way.
pub struct Chord {
    pub start: DVec3,
    pub way: DVec3,
    /// The squared radius is `least_r2 + spread (share - closest)²`.
    least_r2: f64,
    closest: f64,
    per_spread: f64,
    per_z: f64,
    r2: [f64; 2],
    z: [f64; 2],
}

/// A bit for each of up to 64 rectangles, as (low, low, -high, -high), that overlaps one given as
/// (high, high, -low, -low). Gathering bits spares a branch for each that could not be predicted.
#[inline]
pub fn overlapping(rectangles: &[Vec4], reach: Vec4) -> u64 {
    rectangles.iter().rev().fold(0, |bits, rectangle| 2 * bits + u64::from(rectangle.cmple(reach).all()))
}

/// The places of the bits that are set.
#[inline]
pub fn places(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

impl Chord {
    pub fn new(start: DVec3, end: DVec3) -> Self {
        let way = end - start;
        let (from, across) = (start.truncate(), way.truncate());
        // The least values keep lines along and across the beam from being special cases.
        let per_spread = 1.0 / across.length_squared().max(1e-30);
        let per_z = 1.0 / way.z.abs().max(1e-30).copysign(way.z);
        let closest = -from.dot(across) * per_spread;
        let r2_at = |share: f64| (from + share * across).length_squared();
        let r2 = [r2_at(closest.clamp(0.0, 1.0)), r2_at(0.0).max(r2_at(1.0))];
        let z = [start.z.min(end.z), start.z.max(end.z)];
        Self { start, way, least_r2: r2_at(closest), closest, per_spread, per_z, r2, z }
    }

    pub fn at(&self, share: f64) -> DVec3 {
        self.start + share * self.way
    }

    /// A bit for each of up to 64 [`Region::bounds`]. This quick test lets some misses pass.
    #[inline]
    pub fn may_touch(&self, regions: &[Vec4]) -> u64 {
        let reach = Vec4::new(self.r2[1] as f32, self.z[1] as f32, -self.r2[0] as f32, -self.z[0] as f32);
        overlapping(regions, reach)
    }

    /// The shares inside a region on the way towards the beam, and away from it. Either may be empty,
    /// and then ends before it starts.
    #[inline]
    pub fn inside(&self, region: &Region) -> [[f64; 2]; 2] {
        let [a, b] = region.z.map(|z| (z - self.start.z) * self.per_z);
        let (first, last) = (a.min(b).max(0.0), a.max(b).min(1.0));
        let [hole, whole] = region.r.map(|r| ((r * r - self.least_r2).max(0.0) * self.per_spread).sqrt());
        [[-whole, -hole], [hole, whole]].map(|[from, to]| [first.max(self.closest + from), last.min(self.closest + to)])
    }
}

impl Region {
    pub const EMPTY: Self = Self { r: [f64::MAX, 0.0], z: [f64::MAX, f64::MIN] };

    pub fn around(plane: &Plane) -> Self {
        let corners = plane.corners();
        let edges = (0..4).map(|index| Chord::new(corners[index], corners[(index + 1) % 4]));
        let mut region =
            edges.map(|edge| Self { r: edge.r2.map(f64::sqrt), z: edge.z }).fold(Self::EMPTY, Self::joined);
        if plane.holds(DVec3::Z * plane.center.dot(plane.normal) / plane.normal.z, 0.0) {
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

    /// Laid out for [`overlapping`].
    pub fn bounds(self) -> Vec4 {
        Vec4::from([self.r[0].powi(2), self.z[0], -self.r[1].powi(2), -self.z[1]].map(|value| value as f32))
    }

    /// No straight line inside is longer.
    pub fn longest_line(&self) -> f64 {
        2.0 * self.r[1] + self.z[1] - self.z[0]
    }

    pub fn holds(&self, point: DVec3) -> bool {
        let r2 = point.truncate().length_squared();
        (self.z[0]..=self.z[1]).contains(&point.z) && (self.r[0].powi(2)..=self.r[1].powi(2)).contains(&r2)
    }
}
