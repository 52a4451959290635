//! Judges the flight of a particle from its primary vertex to a secondary one.

use glam::Vec3;

use super::constants::DecayCuts;
use super::event::{DecayEvent, NO_ROW};
use super::masses::Daughter;
use crate::vertexing::impact::affinity;
use crate::vertexing::perigee::BeamLine;
use crate::vertexing::point_fit::{FittedPoint, Symmetric, on_beam_line, variance_along};

/// A V0 misses its primary vertex by this angle in rad beyond its errors, since some come from a decay themselves.
const V0_ANGLE: f32 = 0.002;
/// Neutral particles take momentum from any other vertex, which turns that of its tracks by about this angle.
const INCLUSIVE_ANGLE: f32 = 0.06;
/// The momentum must point to the primary vertex within five errors, in each of the two views.
const MAX_POINTING_CHI2: f32 = 25.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct FlightPath {
    /// The row of the primary vertex. If the momentum points to none, the beam line stands in.
    pub primary: u32,
    /// The transverse length in mm along the momentum, and the secondary vertex's variance along it.
    pub length: f32,
    pub variance: f32,
    /// The square of the length over its whole variance.
    pub significance2: f32,
    /// The chi2 with which the momentum points back, across the beam and along it.
    pub across_chi2: f32,
    pub z_chi2: f32,
}

#[inline(always)]
pub fn flight_of_v0(
    event: &impl DecayEvent,
    beam: &BeamLine,
    point: &FittedPoint,
    first: &Daughter,
    second: &Daughter,
) -> FlightPath {
    let momentum = first.momentum + second.momentum;
    let beyond = V0_ANGLE * V0_ANGLE * momentum.truncate().length_squared();
    let diagonal = first.covariance.diagonal + second.covariance.diagonal + beyond;
    flight_to(
        event,
        beam,
        point,
        momentum,
        &Symmetric { diagonal, mixed: first.covariance.mixed + second.covariance.mixed },
    )
}

#[inline(always)]
pub fn inclusive_flight(event: &impl DecayEvent, beam: &BeamLine, point: &FittedPoint, momentum: Vec3) -> FlightPath {
    let variance = INCLUSIVE_ANGLE * INCLUSIVE_ANGLE * momentum.truncate().length_squared();
    flight_to(event, beam, point, momentum, &Symmetric { diagonal: Vec3::splat(variance), mixed: Vec3::ZERO })
}

/// `spread` is the covariance of the momentum about that of the particle that has flown.
#[inline(always)]
fn flight_to(
    event: &impl DecayEvent,
    beam: &BeamLine,
    point: &FittedPoint,
    momentum: Vec3,
    spread: &Symmetric,
) -> FlightPath {
    let pt = momentum.truncate().length().max(1e-6);
    let direction = momentum / pt;
    let forwards = direction.truncate().extend(0.0);
    let sideways = direction.truncate().perp().extend(0.0);
    let upwards = Vec3::new(0.0, 0.0, 1.0) - forwards * direction.z;
    let var_upwards = variance_along(&point.covariance, upwards);
    let z_angle = variance_along(spread, upwards).max(0.0).sqrt() / pt;
    let angle = variance_along(spread, sideways).max(0.0).sqrt() / pt;

    let mut flight = FlightPath { primary: NO_ROW, z_chi2: MAX_POINTING_CHI2, ..FlightPath::default() };
    let mut origin = on_beam_line(beam, point.position.dot(upwards));
    let mut most = 0.0;
    for row in event.first_primary()..event.end_of_primaries() {
        let primary = event.primary(row);
        let step = point.position - primary.position;
        let swing = step.dot(forwards) * z_angle;
        let variance = var_upwards + variance_along(&primary.covariance, upwards) + swing * swing;
        let miss = step.dot(upwards);
        let suits = affinity(miss, variance, event.primary_tracks(row));
        if suits > most && miss * miss < MAX_POINTING_CHI2 * variance {
            most = suits;
            origin = primary;
            flight.primary = row;
            flight.z_chi2 = miss * miss / variance;
        }
    }
    let path = point.position - origin.position;
    flight.length = path.dot(forwards);
    flight.variance = variance_along(&point.covariance, forwards);
    flight.significance2 =
        flight.length * flight.length / (flight.variance + variance_along(&origin.covariance, forwards));
    let var_sideways = variance_along(&point.covariance, sideways) + variance_along(&origin.covariance, sideways);
    let aside = path.dot(sideways);
    flight.across_chi2 = aside * aside / (var_sideways + flight.length * flight.length * angle * angle);
    flight
}

/// Tells whether a vertex is a decay. In material, an interaction is far likelier.
#[inline(always)]
pub fn is_decay(
    event: &impl DecayEvent,
    beam: &BeamLine,
    cuts: &DecayCuts,
    point: &FittedPoint,
    flight: &FlightPath,
) -> bool {
    let radius = (point.position + Vec3::new(beam.x, beam.y, 0.0)).truncate().length();
    let distance = event.distance_to_material(radius, point.position.z);
    let has_flown = flight.length > 0.0 && flight.significance2 > cuts.min_flight_chi2;
    let points_back = flight.primary != NO_ROW && flight.across_chi2 < MAX_POINTING_CHI2;
    has_flown && points_back && distance * distance > 4.0 * flight.variance
}
