//! Track parameters from the three hits of a seed.

use glam::{Vec3A, Vec3Swizzles};

use crate::physics::helix::{arc_over_chord, half_curvature};

/// The helix through three points, at the first of them.
#[derive(Clone, Copy, Debug)]
pub struct SeedHelix {
    pub phi: f32,
    pub cot: f32,
    /// q/pT in 1/GeV.
    pub qopt: f32,
    /// Where the line through the first two points in r and z meets the beam, in mm.
    pub z_vertex: f32,
}

impl SeedHelix {
    /// x and y are measured from the beam. `bending` is the field times the speed of light, in GeV/mm.
    #[inline]
    pub fn through(bottom: Vec3A, middle: Vec3A, top: Vec3A, bending: f32) -> Self {
        let first = (middle - bottom).xy();
        let second = (top - middle).xy();
        let first_length = first.length();
        let second_length = second.length();
        let bend = half_curvature(first, second, first + second);
        // The tangent lags behind the first chord by half of the angle that the track turns along it.
        let sine = (bend * first_length).clamp(-1.0, 1.0);
        let tangent = first * (1.0 - sine * sine).sqrt() - first.perp() * sine;
        Self {
            phi: tangent.to_angle(),
            cot: (top.z - middle.z) / (second_length * arc_over_chord(bend * second_length)),
            qopt: -2.0 * bend / bending,
            z_vertex: middle.z - middle.xy().length() * (middle.z - bottom.z) / first_length,
        }
    }
}
