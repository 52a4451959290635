//! The straight line between the ends of a step, and its parts inside a ring about the beam.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use super::maths::{greater, lesser, quotient};

/// A line with a smaller squared extent across the beam, in mm², is treated as if it had this one.
const LEAST_TRANSVERSE2: f32 = 1e-12;

/// A point on it is given as a fraction of its length.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Chord {
    pub start: Vec3,
    pub displacement: Vec3,
    /// The fraction at which the line is closest to the beam. It may lie beyond the ends.
    pub closest: f32,
    /// The squared radius along the line is `least_r2 + (fraction - closest)² / inverse_transverse2`.
    pub least_r2: f32,
    pub inverse_transverse2: f32,
    pub inverse_dz: f32,
}

/// Two ranges of fractions: while approaching the beam, and while leaving it. An empty range ends before it starts.
#[derive(Clone, Copy, Debug)]
pub struct Spans {
    pub approaching: Vec2,
    pub leaving: Vec2,
}

#[inline(always)]
pub fn chord_of(start: Vec3, displacement: Vec3) -> Chord {
    let transverse = displacement.truncate();
    let inverse_transverse2 = 1.0 / greater(transverse.length_squared(), LEAST_TRANSVERSE2);
    let closest = -start.truncate().dot(transverse) * inverse_transverse2;
    let least_r2 = (start.truncate() + transverse * closest).length_squared();
    Chord { start, displacement, closest, least_r2, inverse_transverse2, inverse_dz: quotient(1.0, displacement.z) }
}

/// The smallest and the largest radius between the ends.
#[inline(always)]
pub fn radial_range(chord: &Chord) -> Vec2 {
    let start = chord.start.truncate();
    let transverse = chord.displacement.truncate();
    let nearest = start + transverse * lesser(greater(chord.closest, 0.0), 1.0);
    Vec2::new(nearest.length(), greater(start.length_squared(), (start + transverse).length_squared()).sqrt())
}

/// The parts of the line, up to the fraction `end`, between the radii `r` and between the values `z`.
#[inline(always)]
pub fn spans_inside(chord: &Chord, r: Vec2, z: Vec2, end: f32) -> Spans {
    let at_z = (z - Vec2::splat(chord.start.z)) * chord.inverse_dz;
    let first = greater(lesser(at_z.x, at_z.y), 0.0);
    let last = lesser(greater(at_z.x, at_z.y), end);
    let to_inner = (greater(r.x * r.x - chord.least_r2, 0.0) * chord.inverse_transverse2).sqrt();
    let to_outer = (greater(r.y * r.y - chord.least_r2, 0.0) * chord.inverse_transverse2).sqrt();
    Spans {
        approaching: Vec2::new(greater(first, chord.closest - to_outer), lesser(last, chord.closest - to_inner)),
        leaving: Vec2::new(greater(first, chord.closest + to_inner), lesser(last, chord.closest + to_outer)),
    }
}
