//! Each track seeks the other track with which it makes the best vertex.

use super::constants::DecayCuts;
use super::crossing::{crossing_of, fit_pair};
use super::event::{DecayEvent, NO_ROW, Pairing, is_in_v0};
use super::flight::{FlightPath, flight_of_v0, inclusive_flight, is_decay};
use super::masses::{Daughter, Identity, Mother, NO_SCORE, daughter_at, identify, surprise, with_pion};
use crate::vertexing::perigee::{BeamLine, Perigee, approach};
use crate::vertexing::point_fit::{FittedPoint, has_converged, variance_along};

/// This is the cost of two tracks that make no vertex.
const NO_PAIR: f32 = 1e9;
/// A daughter of a V0 must miss the primary vertex by this chi2, or else too many primary tracks would pass for one.
const LEAST_DAUGHTER_CHI2: f32 = 2.0;
/// A track that misses its primary vertex by more than this chi2 is no surer to be from a decay.
const SURE_CHI2: f32 = 100.0;
/// A V0's vertex may have this chi2, which counts against its score.
const MAX_V0_CHI2: f32 = 50.0;

/// Tells whether a track may take part in an inclusive vertex.
#[inline(always)]
pub fn is_displaced(event: &impl DecayEvent, cuts: &DecayCuts, row: u32) -> bool {
    event.apartness(row) > cuts.min_track_chi2 && !is_in_v0(event, row) && event.perigee(row).pt > cuts.min_pt
}

/// A track has no hit before its vertex. `arc` leads to the vertex, which has this variance along the track.
#[inline(always)]
pub fn starts_after(event: &impl DecayEvent, row: u32, arc: f32, variance: f32) -> bool {
    event.first_arc(row) > arc - 3.0 * variance.sqrt()
}

#[inline(always)]
pub fn identity_of(event: &impl DecayEvent, first_row: u32, first: &Daughter, second: &Daughter) -> Identity {
    if event.charge(first_row) > 0 {
        return identify(first, second);
    }
    identify(second, first)
}

/// Two tracks in the order of their rows, so that both get the same cost for their pair.
#[derive(Clone, Copy, Debug, Default)]
struct TrackPair {
    first_row: u32,
    second_row: u32,
    first: Perigee,
    second: Perigee,
    seeks_v0: bool,
}

/// What all but its mass adds to the logarithm of the odds that a pair is a V0.
///
/// A random pair is likelier to pass the wider the errors are, and the more tracks there are. The factors are those of
/// a logistic regression on simulated K0S, and are near what the densities of the residuals lead one to expect.
#[inline(always)]
fn score_of_v0(event: &impl DecayEvent, pair: &TrackPair, point: &FittedPoint, flight: &FlightPath) -> f32 {
    let tracks = (event.end_of_tracks() - event.first_track()) as f32;
    let of_residuals = -1.2 * surprise(point.chi2) - 1.7 * surprise(flight.across_chi2) - surprise(flight.z_chi2);
    let of_chance = -0.375 * flight.variance.max(1e-3).ln() - 0.7 * (tracks / 1000.0).max(0.1).ln();
    let of_soft_track = 0.85 * pair.first.pt.min(pair.second.pt).min(1.0).ln();
    of_residuals + of_chance + of_soft_track + 1.4 * sureness(event, pair) - 2.7
}

#[inline(always)]
fn sureness(event: &impl DecayEvent, pair: &TrackPair) -> f32 {
    surprise(event.apartness(pair.first_row).min(SURE_CHI2)) + surprise(event.apartness(pair.second_row).min(SURE_CHI2))
}

#[inline(always)]
fn cost_of_pair(
    event: &impl DecayEvent,
    beam: &BeamLine,
    cuts: &DecayCuts,
    pair: &TrackPair,
    point: &FittedPoint,
) -> f32 {
    let near_first = approach(&pair.first, point.position);
    let near_second = approach(&pair.second, point.position);
    let first = daughter_at(&pair.first, &near_first);
    let second = daughter_at(&pair.second, &near_second);
    let var_along = variance_along(&point.covariance, near_first.tangent.extend(0.0));
    let is_first_possible = starts_after(event, pair.first_row, near_first.arc, var_along);
    let is_second_possible = starts_after(event, pair.second_row, near_second.arc, var_along);
    if pair.seeks_v0 {
        let identity = identity_of(event, pair.first_row, &first, &second);
        if identity.score < 0.5 * NO_SCORE {
            return NO_PAIR;
        }
        let flight = flight_of_v0(event, beam, point, &first, &second);
        // A daughter's track often takes a stray hit from before the decay.
        let strays = (u32::from(!is_first_possible) + u32::from(!is_second_possible)) as f32;
        let score = identity.score + score_of_v0(event, pair, point, &flight) - 0.5 * strays;
        return if flight.length > 0.0 && score > cuts.min_v0_score { -score } else { NO_PAIR };
    }
    let mother = with_pion(with_pion(Mother::default(), first.momentum), second.momentum);
    if mother.mass > cuts.max_mass || !is_first_possible || !is_second_possible {
        return NO_PAIR;
    }
    let flight = inclusive_flight(event, beam, point, mother.momentum);
    let cost = point.chi2 + flight.across_chi2 + flight.z_chi2 - 2.0 * sureness(event, pair);
    if is_decay(event, beam, cuts, point, &flight) { cost } else { NO_PAIR }
}

#[inline(always)]
fn may_pair(event: &impl DecayEvent, cuts: &DecayCuts, row: u32, seeks_v0: bool) -> bool {
    if seeks_v0 {
        return event.apartness(row) > LEAST_DAUGHTER_CHI2;
    }
    is_displaced(event, cuts, row)
}

pub fn best_pairing(event: &impl DecayEvent, beam: &BeamLine, cuts: &DecayCuts, row: u32, seeks_v0: bool) -> Pairing {
    let mut best = Pairing { partner: NO_ROW, cost: NO_PAIR, ..Pairing::default() };
    if !may_pair(event, cuts, row, seeks_v0) {
        return best;
    }
    let max_chi2 = if seeks_v0 { MAX_V0_CHI2 } else { cuts.max_chi2 };
    for other in event.first_track()..event.end_of_tracks() {
        if other == row || event.apartness(row) + event.apartness(other) < cuts.min_pair_chi2 {
            continue;
        }
        if (seeks_v0 && event.charge(row) == event.charge(other)) || !may_pair(event, cuts, other, seeks_v0) {
            continue;
        }
        let first_row = row.min(other);
        let second_row = row.max(other);
        let pair = TrackPair {
            first_row,
            second_row,
            first: event.perigee(first_row),
            second: event.perigee(second_row),
            seeks_v0,
        };
        // No vertex lies far beyond both first hits, which rules out most crossings before any fit.
        let reach = 2.0 * (event.first_arc(first_row).max(event.first_arc(second_row)) + pair.first.d0.abs());
        for side in 0..2u32 {
            let crossing = crossing_of(&pair.first, &pair.second, side == 1);
            if !crossing.length().is_finite() || crossing.length() > reach {
                continue;
            }
            let point = fit_pair(&pair.first, &pair.second, crossing);
            if point.chi2 < max_chi2 && has_converged(&point) {
                let cost = cost_of_pair(event, beam, cuts, &pair, &point);
                if cost < best.cost {
                    best = Pairing { partner: other, cost, point };
                }
            }
        }
    }
    best
}
