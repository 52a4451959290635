//! Judges the flight of a particle from its primary vertex to a secondary one.

use glam::Vec3;

use super::constants::DecayCuts;
use super::event::{DecayEvent, NO_ROW};
use crate::vertexing::impact::affinity;
use crate::vertexing::perigee::BeamLine;
use crate::vertexing::point_fit::{FittedPoint, on_beam_line, variance_along};

/// A V0's momentum is known to about this angle in rad, and some V0s come from a decay themselves.
pub const V0_ANGLE: f32 = 0.008;
/// Neutral particles take momentum from any other vertex, which turns that of its tracks by about this angle.
pub const INCLUSIVE_ANGLE: f32 = 0.06;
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

/// `angle` is the spread in rad between the momentum and the line of flight.
#[inline(always)]
pub fn flight_to(event: &impl DecayEvent, beam: &BeamLine, point: &FittedPoint, momentum: Vec3, angle: f32) -> FlightPath {
    let direction = momentum / momentum.truncate().length().max(1e-6);
    let forwards = direction.truncate().extend(0.0);
    let sideways = direction.truncate().perp().extend(0.0);
    let upwards = Vec3::new(0.0, 0.0, 1.0) - forwards * direction.z;
    let var_upwards = variance_along(&point.covariance, upwards);
    let z_angle = angle * direction.dot(direction).sqrt();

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
    flight.significance2 = flight.length * flight.length / (flight.variance + variance_along(&origin.covariance, forwards));
    let var_sideways = variance_along(&point.covariance, sideways) + variance_along(&origin.covariance, sideways);
    let aside = path.dot(sideways);
    flight.across_chi2 = aside * aside / (var_sideways + flight.length * flight.length * angle * angle);
    flight
}

#[inline(always)]
pub fn has_flown(flight: &FlightPath, cuts: &DecayCuts) -> bool {
    flight.length > 0.0 && flight.significance2 > cuts.min_flight_chi2 && flight.across_chi2 < MAX_POINTING_CHI2
}

/// Tells whether a vertex is a decay. In material, an interaction is far likelier.
#[inline(always)]
pub fn is_decay(event: &impl DecayEvent, beam: &BeamLine, cuts: &DecayCuts, point: &FittedPoint, flight: &FlightPath) -> bool {
    let radius = (point.position + Vec3::new(beam.x, beam.y, 0.0)).truncate().length();
    let distance = event.distance_to_material(radius, point.position.z);
    has_flown(flight, cuts) && flight.primary != NO_ROW && distance * distance > 4.0 * flight.variance
}
