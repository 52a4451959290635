//! Each track seeks the other track with which it makes the best vertex.

use super::constants::DecayCuts;
use super::crossing::{crossing_of, fit_pair};
use super::event::{DecayEvent, NO_ROW, Pairing, is_in_v0};
use super::flight::{INCLUSIVE_ANGLE, V0_ANGLE, flight_to, has_flown, is_decay};
use super::masses::{Daughter, Identity, Mother, daughter_at, identify, with_pion};
use crate::vertexing::perigee::{BeamLine, Perigee, approach};
use crate::vertexing::point_fit::{FittedPoint, has_converged};

/// This is the cost of two tracks that make no vertex.
const NO_PAIR: f32 = 1e9;
/// A daughter of a V0 must miss the primary vertex by this chi2, which most primary tracks do not.
const LEAST_DAUGHTER_CHI2: f32 = 2.0;
/// A track that misses its primary vertex by more than this chi2 is no surer to be from a decay.
const SURE_CHI2: f32 = 400.0;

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

#[inline(always)]
fn cost_of_pair(event: &impl DecayEvent, beam: &BeamLine, cuts: &DecayCuts, pair: &TrackPair, point: &FittedPoint) -> f32 {
    let near_first = approach(&pair.first, point.position);
    let near_second = approach(&pair.second, point.position);
    let first = daughter_at(&pair.first, &near_first);
    let second = daughter_at(&pair.second, &near_second);
    let mother = with_pion(with_pion(Mother::default(), first.momentum), second.momentum);
    let identity = identity_of(event, pair.first_row, &first, &second);
    let has_wrong_mass = if pair.seeks_v0 { identity.pdg == 0 } else { mother.mass > cuts.max_mass };
    if has_wrong_mass {
        return NO_PAIR;
    }
    let flight = flight_to(event, beam, point, mother.momentum, if pair.seeks_v0 { V0_ANGLE } else { INCLUSIVE_ANGLE });
    let is_first_possible = starts_after(event, pair.first_row, near_first.arc, flight.variance);
    let is_second_possible = starts_after(event, pair.second_row, near_second.arc, flight.variance);
    if !is_first_possible || !is_second_possible || !has_flown(&flight, cuts) {
        return NO_PAIR;
    }
    let cost = point.chi2 + flight.across_chi2 + flight.z_chi2;
    if pair.seeks_v0 {
        return cost + identity.chi2;
    }
    let sureness = event.apartness(pair.first_row).min(SURE_CHI2) * event.apartness(pair.second_row).min(SURE_CHI2);
    if is_decay(event, beam, cuts, point, &flight) { cost - 2.0 * sureness.ln() } else { NO_PAIR }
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
    for other in event.first_track()..event.end_of_tracks() {
        if other == row || event.apartness(row) + event.apartness(other) < cuts.min_pair_chi2 {
            continue;
        }
        if (seeks_v0 && event.charge(row) == event.charge(other)) || !may_pair(event, cuts, other, seeks_v0) {
            continue;
        }
        let first_row = row.min(other);
        let second_row = row.max(other);
        let pair = TrackPair { first_row, second_row, first: event.perigee(first_row), second: event.perigee(second_row), seeks_v0 };
        // No vertex lies far beyond a first hit, which rules out most crossings before any fit.
        let reach = 2.0 * (event.first_arc(first_row).abs() + pair.first.d0.abs());
        for side in 0..2u32 {
            let crossing = crossing_of(&pair.first, &pair.second, side == 1);
            if !crossing.length().is_finite() || crossing.length() > reach {
                continue;
            }
            let point = fit_pair(&pair.first, &pair.second, crossing);
            if point.chi2 < cuts.max_chi2 && has_converged(&point) {
                let cost = cost_of_pair(event, beam, cuts, &pair, &point);
                if cost < best.cost {
                    best = Pairing { partner: other, cost, point };
                }
            }
        }
    }
    best
}
