//! Tracks join the best pair that they pass, and each pair's tracks are fitted as one vertex.

use glam::Vec3;

use super::constants::DecayCuts;
use super::crossing::{DECAY_ITERATIONS, solved_freely};
use super::event::{DecayEvent, NO_ROW, is_in_v0, is_seed};
use super::flight::{flight_of_v0, inclusive_flight, is_decay};
use super::masses::{Mother, daughter_at, with_pion};
use super::pairs::{identity_of, is_displaced, starts_after};
use crate::vertexing::impact::impact_on;
use crate::vertexing::perigee::{BeamLine, approach};
use crate::vertexing::point_fit::{FittedPoint, PointSums, has_converged, variance_along, with_track};

/// Returns the row of the pair that a track joins.
pub fn pair_to_join(event: &impl DecayEvent, cuts: &DecayCuts, row: u32) -> u32 {
    if is_in_v0(event, row) {
        return row.min(event.v0_partner(row));
    }
    if !is_displaced(event, cuts, row) {
        return NO_ROW;
    }
    let track = event.perigee(row);
    let mut best = NO_ROW;
    let mut least = 1e9;
    for seed in event.first_track()..event.end_of_tracks() {
        if !is_seed(event, seed) {
            continue;
        }
        let pairing = event.pairing(seed);
        let near = impact_on(&track, &pairing.point);
        let chi2 = near.d0 * near.d0 / near.var_d0 + near.z0 * near.z0 / near.var_z0;
        // A track that passes its primary vertex no worse than the pair stays there.
        let is_nearer = chi2 < cuts.max_chi2.min(event.apartness(row));
        let var_along = variance_along(&pairing.point.covariance, near.tangent.extend(0.0));
        let is_own = row == seed || row == pairing.partner;
        if pairing.cost < least
            && (is_own || (is_nearer && near.arc > 0.0 && starts_after(event, row, near.arc, var_along)))
        {
            best = seed;
            least = pairing.cost;
        }
    }
    best
}

/// A secondary vertex. It has no tracks if there is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct FoundDecay {
    pub tracks: u32,
    pub point: FittedPoint,
    pub momentum: Vec3,
    pub mass: f32,
    pub pdg: i32,
    pub primary: u32,
}

#[inline(always)]
fn as_v0(event: &impl DecayEvent, beam: &BeamLine, row: u32) -> FoundDecay {
    let point = event.pairing(row).point;
    let first_track = event.perigee(row);
    let second_track = event.perigee(event.v0_partner(row));
    let first = daughter_at(&first_track, &approach(&first_track, point.position));
    let second = daughter_at(&second_track, &approach(&second_track, point.position));
    let identity = identity_of(event, row, &first, &second);
    let momentum = first.momentum + second.momentum;
    let primary = flight_of_v0(event, beam, &point, &first, &second).primary;
    FoundDecay { tracks: 2, point, momentum, mass: identity.mass, pdg: identity.pdg, primary }
}

/// The vertex of the tracks that have joined the pair in this row.
pub fn decay_of(event: &impl DecayEvent, beam: &BeamLine, cuts: &DecayCuts, row: u32) -> FoundDecay {
    if is_in_v0(event, row) && event.joined(row) == row {
        return as_v0(event, beam, row);
    }
    if !is_seed(event, row) {
        return FoundDecay::default();
    }
    let mut point = event.pairing(row).point;
    let mut mother = Mother::default();
    let mut tracks = 0u32;
    for _ in 0..DECAY_ITERATIONS {
        let mut sums = PointSums::default();
        mother = Mother::default();
        tracks = 0;
        for member in event.first_track()..event.end_of_tracks() {
            if event.joined(member) == row {
                let track = event.perigee(member);
                let near = approach(&track, point.position);
                sums = with_track(sums, &near, 1.0);
                mother = with_pion(mother, daughter_at(&track, &near).momentum);
                tracks += 1;
            }
        }
        if tracks < 2 {
            return FoundDecay::default();
        }
        point = solved_freely(&sums, &point);
    }
    let flight = inclusive_flight(event, beam, &point, mother.momentum);
    let is_good = has_converged(&point) && point.chi2 < cuts.max_chi2 * (2 * tracks - 3) as f32;
    let pt = mother.momentum.truncate().length();
    let is_heavy_and_hard = mother.mass > cuts.min_mass && pt > cuts.min_vertex_pt;
    let is_short_lived = flight.length * mother.mass < cuts.max_proper_length * pt;
    if !is_good || !is_heavy_and_hard || !is_short_lived || !is_decay(event, beam, cuts, &point, &flight) {
        return FoundDecay::default();
    }
    FoundDecay { tracks, point, momentum: mother.momentum, mass: mother.mass, pdg: 0, primary: flight.primary }
}
