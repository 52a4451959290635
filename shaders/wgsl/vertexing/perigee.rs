//! How a track passes a point. Throughout, x and y are measured from the centre of the beam spot, and are in mm.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use crate::physics::helix::arc_from_tangent;

/// A track's two errors are never taken to be more correlated than this.
const MAX_CORRELATION: f32 = 0.9;
/// A track that runs nearly along a tilted beam has no well-defined z there. This limits the factor on its error.
const LEAST_CROSSING_RATE: f32 = 0.2;

/// The beam line, in mm, ns and rad.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BeamLine {
    /// The centre of the beam spot, in the detector's frame.
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub dxdz: f32,
    pub dydz: f32,
    /// The variances of the collisions about that line, and in time.
    pub var_xy: f32,
    pub var_t: f32,
    /// The variance with which the line enters the fit of a vertex, and the number of that fit's iterations.
    pub var_constraint: f32,
    pub iterations: u32,
    /// A track's curvature in 1/mm times its pT in GeV.
    pub bending: f32,
}

/// A track at its closest approach to the centre of the beam spot. Its curvature is positive if it turns anticlockwise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Perigee {
    pub tangent: Vec2,
    pub d0: f32,
    pub z0: f32,
    pub cot: f32,
    pub curvature: f32,
    pub pt: f32,
    /// The variances of d0, phi and the curvature, and their covariances in the order of the pairs.
    pub transverse: Vec3,
    pub transverse_mixed: Vec3,
    /// The variance of z0, its covariance with cot, and the variance of cot.
    pub longitudinal: Vec3,
    pub cov_d0_z0: f32,
}

/// A track at its closest approach to a point in the transverse plane.
#[derive(Clone, Copy, Debug, Default)]
pub struct Approach {
    /// Its d0 and z0 as seen from that point, with their variances and their covariance.
    pub d0: f32,
    pub z0: f32,
    pub var_d0: f32,
    pub var_z0: f32,
    pub covariance: f32,
    pub tangent: Vec2,
    pub cot: f32,
    /// The transverse path from the perigee, which is negative before it.
    pub arc: f32,
}

#[inline(always)]
pub fn start_of(track: &Perigee) -> Vec3 {
    (track.tangent.perp() * -track.d0).extend(track.z0)
}

#[inline(always)]
pub fn momentum_of(track: &Perigee) -> f32 {
    track.pt * (1.0 + track.cot * track.cot).sqrt()
}

#[inline(always)]
pub fn relative_momentum_error(track: &Perigee) -> f32 {
    // A track without a curvature has an assumed momentum, which is wholly uncertain.
    let bound = (track.curvature * track.curvature).max(track.transverse.z);
    if bound > 0.0 { (track.transverse.z / bound).sqrt() } else { 1.0 }
}

#[inline(always)]
pub fn beam_at(beam: &BeamLine, z: f32) -> Vec3 {
    (Vec2::new(beam.dxdz, beam.dydz) * (z - beam.z)).extend(z)
}

/// Follows the helix to a point. Nothing is divided by the curvature, so a straight track is no special case.
#[inline(always)]
pub fn approach(track: &Perigee, point: Vec3) -> Approach {
    let ahead = track.tangent.dot(point.truncate());
    let left = track.tangent.perp_dot(point.truncate()) + track.d0;
    // This leads from the circle's centre to the point, in radii, and so gives the angle by which the track turns.
    let ray = Vec2::new(1.0 - track.curvature * left, track.curvature * ahead);
    let radii = ray.length().max(1e-6);
    let turn = ray / radii;
    let tangent_length = ahead / (radii + ray.x).max(1e-6);
    let arc = arc_from_tangent(tangent_length, track.curvature);

    // These are the derivatives of the new d0 by the old d0, phi and curvature.
    let by = Vec3::new(turn.x, -ahead / radii, -ahead / radii * tangent_length);
    let products = Vec3::new(by.x * by.y, by.x * by.z, by.y * by.z);
    let var_d0 =
        (track.transverse.dot(by * by) + 2.0 * track.transverse_mixed.dot(products)).max(1e-4 * track.transverse.x);
    let var_z0 = track.longitudinal.dot(Vec3::new(1.0, 2.0 * arc, arc * arc)).max(1e-4 * track.longitudinal.x);
    let largest = MAX_CORRELATION * (var_d0 * var_z0).sqrt();
    Approach {
        d0: (2.0 * left - track.curvature * (ahead * ahead + left * left)) / (1.0 + radii),
        z0: track.z0 + track.cot * arc - point.z,
        var_d0,
        var_z0,
        covariance: track.cov_d0_z0.max(-largest).min(largest),
        tangent: turn.rotate(track.tangent),
        cot: track.cot,
        arc,
    }
}

/// Follows a track to the point of a tilted beam line that it passes. The result has the z of that point as its z0.
#[inline(always)]
pub fn approach_beam(track: &Perigee, beam: &BeamLine) -> Approach {
    // For each mm along the beam line, the track's z at the nearest point moves by 1 - `rate`.
    let rate = (1.0 - track.cot * track.tangent.dot(Vec2::new(beam.dxdz, beam.dydz))).max(LEAST_CROSSING_RATE);
    let z = beam.z + (track.z0 - beam.z) / rate;
    let near = approach(track, beam_at(beam, z));
    Approach { z0: z + near.z0 / rate, var_z0: near.var_z0 / (rate * rate), ..near }
}
