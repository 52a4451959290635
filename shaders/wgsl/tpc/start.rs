//! The state from which a fit in the TPC starts.

use glam::{Vec2, Vec3A, Vec3Swizzles};

use super::chamber::Geometry;
use super::merge::constants::{START_ANGLE_ERROR, START_CURVATURE_ERROR, START_SAGITTA_ERROR_MM};
use super::sector_state::SectorState;
use crate::physics::helix::{arc_over_chord, half_curvature};

/// Takes a point from the frame of the sector `source` to that of `sector`.
#[inline(always)]
pub fn in_sector(chamber: &impl Geometry, sector: u32, source: u32, point: Vec3A) -> Vec3A {
    let to_axis = chamber.axis(sector);
    let turned = chamber.axis(source).rotate(Vec2::new(to_axis.x, -to_axis.y)).rotate(point.xy());
    Vec3A::new(turned.x, turned.y, point.z)
}

/// Returns the helix through three points in a sector's frame, at the outermost of them.
///
/// The tangent at the end of a chord of length l is turned from it by asin(k l / 2), for the curvature k. If the
/// middle point divides the chord into a and b, its sagitta is k a b / 2, so an error e in it is 2 e / (a b) in k.
#[inline(always)]
pub fn helix_through(chamber: &impl Geometry, sector: u32, bottom: Vec3A, middle: Vec3A, top: Vec3A) -> SectorState {
    let first_chord = (middle - bottom).xy();
    let second_chord = (top - middle).xy();
    let chord = top - bottom;
    let chord_length = chord.xy().length();
    let bend = half_curvature(first_chord, second_chord, chord.xy());
    let sine = (bend * chord_length).clamp(-1.0, 1.0);
    let tangent = Vec2::new((1.0 - sine * sine).sqrt(), sine).rotate(chord.xy() / chord_length);
    let cot = chord.z / (chord_length * arc_over_chord(sine));
    let turn = chamber.layout().turn;
    let qopt = 2.0 * bend / turn;
    let lever2 = first_chord.length() * second_chord.length();
    let qopt_error = (START_CURVATURE_ERROR + 2.0 * START_SAGITTA_ERROR_MM / lever2) / turn.abs();
    SectorState::new(sector, top, tangent.y, cot, qopt, START_ANGLE_ERROR, qopt_error)
}

/// Returns a fitted state with errors so wide that a second fit from it forgets the first.
#[inline(always)]
pub fn restarted(chamber: &impl Geometry, fit: SectorState) -> SectorState {
    let qopt_error = START_CURVATURE_ERROR / chamber.layout().turn.abs();
    let point = Vec3A::new(fit.x, fit.y, fit.z);
    SectorState::new(fit.sector, point, fit.sin, fit.cot, fit.qopt, START_ANGLE_ERROR, qopt_error)
}
