//! The selection on the CPU.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_core::hits::HitTimes;
use helixa_core::primitives::ordered_bits;
use helixa_shaders::ca::selection::constants::{
    ACCEPTED, ARC_SERIES_DIVISOR, DEAD_MARGIN_MM, DROPPED, MAX_CROWDING, MAX_HOLES, MAX_SUPPORT, MAX_SUPPORT_BINS,
    MAX_SUPPORT_EVIDENCE, MAX_TURN2, SUPPORT_SIGMAS, UNDECIDED,
};
use helixa_shaders::ca::selection::timing::excess_time_chi2;
use helixa_shaders::physics::dead_patch::crossing_of;
use helixa_shaders::physics::time_of_flight::{TimedHit, TimedTrack};

use super::{Surface, TrackSelector, Verdicts, Weights, Z0Counts};
use crate::ca::doublets::Doublets;
use crate::ca::duplicates::{Ranking, Survivors};
use crate::ca::fit::Fits;
use crate::ca::hit_index::Points;
use crate::ca::quality::{Grades, REJECTED};
use crate::ca::walk::{CandidateHits, Candidates};
use crate::physics::dead::DeadPatches;
use crate::physics::lanes::{self, Floats, LANES, Mask, Test, Words, exp, ln, load};
use crate::prelude::*;

/// Tests whether a helix from the beam goes through a surface.
///
/// The helix has z = z0 + cot s at the transverse arc length s, and its radius is the chord of that arc. The first term
/// of the series between the two is enough, because the surface stops [`super::EDGE_MM`] short of the layer's edge.
#[inline(always)]
fn crosses<S: Simd>(surface: &Surface, curvature: Floats<S>, cot: Floats<S>, z0: Floats<S>) -> Mask<S> {
    if surface.is_barrel != 0 {
        let turn = curvature * surface.position;
        let z = z0 + cot * surface.position * (1.0 + turn * turn * (1.0 / ARC_SERIES_DIVISOR));
        return z.simd_gt(surface.low) & z.simd_lt(surface.high);
    }
    let arc = (surface.position - z0) / cot;
    let arc_per_radius = 1.0 + (curvature * arc * curvature * arc).min(MAX_TURN2) * (1.0 / ARC_SERIES_DIVISOR);
    arc.simd_gt(arc_per_radius * surface.low) & arc.simd_lt(arc_per_radius * surface.high)
}

#[inline(never)]
fn meets_dead_module(weights: &Weights, surface: &Surface, dead: &DeadPatches, fits: &Fits, row: usize) -> bool {
    let curvature = (-fits.qopt[row] * weights.bending).clamp(-weights.max_curvature, weights.max_curvature);
    let point =
        crossing_of(surface.is_barrel != 0, surface.position, fits.phi[row], curvature, fits.cot[row], fits.z0[row]);
    dead.cover(surface.first_dead..surface.end_dead, point.truncate(), point.z, DEAD_MARGIN_MM)
}

/// Returns the logarithm of an event's doublets per hit, which measures how easily hits line up by chance.
pub(super) fn crowding(points: &Points, doublets: &Doublets, event: usize) -> f32 {
    (doublets.event(event).len() as f32 / points.event(event).len() as f32).min(MAX_CROWDING).ln()
}

/// Gives each good candidate its evidence, and drops those that could not be kept even with full support.
pub(super) fn weigh(
    stage: &TrackSelector,
    points: &Points,
    doublets: &Doublets,
    candidates: &Candidates,
    fits: &Fits,
    grades: &Grades,
    verdicts: &mut Verdicts,
) {
    // A block that runs into the next event is overwritten there.
    for event in 0..candidates.events() {
        let crowding = crowding(points, doublets, event);
        dispatch!(Level::new(), simd => for start in candidates.event(event).step_by(LANES) {
            let (evidence, [by_share, by_evidence]) = weigh_block(simd, stage, candidates, fits, crowding, start);
            let may_compete = by_share.passes & by_evidence.passes;
            let is_good = !lanes::read::<_, Words<_>>(simd, &grades.quality, start).simd_eq(REJECTED);
            let state = (is_good & may_compete).select(Words::splat(simd, UNDECIDED), Words::splat(simd, DROPPED));
            lanes::store(is_good.select(-evidence, Floats::splat(simd, 0.0)), &mut verdicts.cost, start);
            lanes::store(state, &mut verdicts.state, start);
        });
    }
}

/// Returns the evidence of one SIMD block of candidates, and the two tests that admit them to the competition.
///
/// The evidence has the form of a log-likelihood ratio, with empirical weights:
///
/// - Each hit adds a constant, since a fake finds one in a small window only by chance.
/// - A Gaussian fit has the log-likelihood -chi2 / 2. A `per_chi2` below 1/2 allows for tails.
/// - Each hole subtracts a constant, the logarithm of an inefficiency. A module that is known to be dead makes none.
/// - In d0, real tracks are a Gaussian peak at the beam on a flat floor of displaced ones, while fakes are flat. That
///   gives ln(exp(-d0^2 / (2 var_d0)) + floor), where var_d0 includes the width of a wide beam.
/// - The rate of fakes goes as a power of the doublets per hit, so a multiple of its logarithm is subtracted.
/// - Below `soft_pt`, scattering widens the windows as 1 / pT, and that multiple grows with the logarithm of this.
#[inline(always)]
pub(super) fn weigh_block<S: Simd>(
    simd: S,
    TrackSelector { weights, surfaces, dead, .. }: &TrackSelector,
    candidates: &Candidates,
    fits: &Fits,
    crowding: f32,
    start: usize,
) -> (Floats<S>, [Test<S>; 2]) {
    let layers: Floats<S> = lanes::read::<S, Words<S>>(simd, &candidates.n_layers, start).to_float();
    let hits: Floats<S> = lanes::read::<S, Words<S>>(simd, &candidates.n_hits, start).to_float();
    let curvature = (load(simd, &fits.qopt, start) * weights.bending).abs().min(weights.max_curvature);
    let cot = load(simd, &fits.cot, start);
    let z0 = load(simd, &fits.z0, start);
    let d0 = load(simd, &fits.d0, start);
    let mut crossed = Floats::splat(simd, 0.0);
    for surface in surfaces {
        let mut count = Floats::splat(simd, 1.0);
        if surface.first_dead != surface.end_dead {
            for (row, lane) in (start..fits.rows()).zip(0..LANES) {
                count[lane] = f32::from(!meets_dead_module(weights, surface, dead, fits, row));
            }
        }
        crossed = crosses(surface, curvature, cot, z0).select(crossed + count, crossed);
    }
    let holes = (crossed - layers).max(0.0).min(MAX_HOLES as f32);
    let prompt_likelihood = exp(-0.5 * d0 * d0 / (load(simd, &fits.var_d0, start) + weights.var_beam));
    let mut evidence = weights.per_layer * layers + weights.per_overlap * (hits - layers)
        - weights.per_chi2 * load(simd, &fits.chi2, start)
        - weights.per_hole * holes
        + ln(prompt_likelihood + weights.displaced_likelihood)
        - weights.per_crowding * crowding;
    if weights.soft_pt > 0.0 {
        let softness = (load(simd, &fits.qopt, start).abs() * weights.soft_pt).max(1.0);
        evidence -= ln(softness) * crowding.max(0.0);
    }
    let supported = evidence + MAX_SUPPORT_EVIDENCE;
    let least = Floats::splat(simd, weights.min_evidence);
    let by_share = Test {
        passes: layers.simd_gt(weights.min_layer_share * crossed),
        value: layers / crossed,
        limit: Floats::splat(simd, weights.min_layer_share),
    };
    (evidence, [by_share, Test { passes: supported.simd_ge(least), value: supported, limit: least }])
}

struct TimedCandidate<'a> {
    points: &'a Points,
    times: &'a HitTimes,
    own_points: &'a [u32],
}

impl TimedTrack for TimedCandidate<'_> {
    fn hit(&self, place: u32) -> TimedHit {
        self.points.timed(self.own_points[place as usize] as usize, self.times)
    }

    fn length_error(&self, _: u32) -> f32 {
        0.0
    }
}

/// Lowers the evidence of the candidates whose hits are not in time with each other.
pub(super) fn weigh_times(
    weights: &Weights,
    (points, times): (&Points, &HitTimes),
    (candidates, hits): (&Candidates, &CandidateHits),
    fits: &Fits,
    verdicts: &mut Verdicts,
) {
    for row in 0..candidates.rows() {
        if verdicts.state[row] != UNDECIDED {
            continue;
        }
        let track = TimedCandidate { points, times, own_points: hits.points(candidates, row) };
        let chi2 = excess_time_chi2(
            &track,
            candidates.n_hits[row],
            fits.z0[row],
            fits.qopt[row],
            fits.cot[row],
            weights.bending,
        );
        verdicts.cost[row] += weights.per_time_chi2 * chi2;
        if MAX_SUPPORT_EVIDENCE - verdicts.cost[row] < weights.min_evidence {
            verdicts.state[row] = DROPPED;
        }
    }
}

#[derive(Default)]
pub(super) struct Competition {
    /// For each point, the [`claim`] of its best candidate.
    best: Vec<u64>,
    undecided: Vec<u32>,
    accepted: Vec<u32>,
}

/// No candidate has claimed the point.
const FREE: u64 = u64::MAX;
/// An accepted candidate has the point.
const TAKEN: u64 = 0;

/// Packs a candidate's cost into the high half and its row into the low half, so the lower cost is the smaller claim.
fn claim(cost: f32, row: u32) -> u64 {
    u64::from(ordered_bits(cost)) << 32 | u64::from(row)
}

/// Returns the points for which a candidate competes. It shares those before them, which may be merged clusters.
///
/// It shares at most the inner half of its layers. A second candidate of the same particle has more than half of the
/// layers too, so the two still meet in the competition.
#[inline(always)]
pub(super) fn own_points<'a>(
    points: &Points,
    candidates: &Candidates,
    hits: &'a CandidateHits,
    row: usize,
) -> &'a [u32] {
    let mut own = hits.points(candidates, row);
    let mut shared_layers = 0;
    while points.spread_u[own[0] as usize] > 0.0 && shared_layers < candidates.n_layers[row] / 2 {
        shared_layers += u32::from(points.layer_key[own[0] as usize] != points.layer_key[own[1] as usize]);
        own = &own[1..];
    }
    own
}

/// Returns the better of two claims on a point. Only equal costs need the full ranking.
#[inline(always)]
fn better_claim(ranking: &Ranking, new: u64, held: u64) -> u64 {
    if held >> 32 != new >> 32 {
        held.min(new)
    } else if ranking.order(new as u32 as usize, held as u32 as usize).is_lt() {
        new
    } else {
        held
    }
}

impl Competition {
    /// Shares out the hits. In each round, a candidate that is the best on all its hits is accepted, and those that
    /// share a hit with it are dropped.
    ///
    /// With enough rounds, this equals taking the candidates one by one in order of evidence, but it runs in parallel.
    pub fn run(
        &mut self,
        rounds: u32,
        points: &Points,
        candidates: &Candidates,
        hits: &CandidateHits,
        verdicts: &mut Verdicts,
    ) {
        let ranking = Ranking { points, candidates, hits, cost: &verdicts.cost };
        let states = &mut verdicts.state[..];
        let points_of =
            |row: u32| own_points(points, candidates, hits, row as usize).iter().map(|&point| point as usize);
        self.best.clear();
        self.best.resize(points.rows(), FREE);
        let (best, undecided) = (&mut self.best[..], &mut self.undecided);
        lanes::filter(undecided, 0..states.len(), |row| states[row] == UNDECIDED);
        for _ in 0..rounds {
            for &row in undecided.iter() {
                let new = claim(ranking.cost[row as usize], row);
                for point in points_of(row) {
                    best[point] = better_claim(&ranking, new, best[point]);
                }
            }
            for &row in undecided.iter() {
                let holds = |point: usize| (best[point] as u32 == row) & (best[point] != TAKEN);
                if points_of(row).fold(true, |holds_all, point| holds_all & holds(point)) {
                    states[row as usize] = ACCEPTED;
                    points_of(row).for_each(|point| best[point] = TAKEN);
                }
            }
            undecided.retain(|&row| {
                let is_free = points_of(row).all(|point| best[point] != TAKEN);
                let state = &mut states[row as usize];
                *state = if is_free || *state == ACCEPTED { *state } else { DROPPED };
                is_free
            });
            undecided.iter().flat_map(|&row| points_of(row)).for_each(|point| best[point] = FREE);
        }
    }
}

fn bin_of(weights: &Weights, z0: f32) -> usize {
    ((z0 - weights.first_z0) * weights.bins_per_mm).clamp(0.0, (weights.bins - 1) as f32) as usize
}

fn is_convincing(weights: &Weights, verdicts: &Verdicts, row: usize) -> bool {
    -verdicts.cost[row] >= weights.convincing
}

/// Returns the evidence of an accepted candidate, with the support from its event's histogram `counts` of z0.
///
/// Real tracks come from vertices, while fakes are spread evenly along the beam. So the likelihood ratio grows in
/// proportion to the other convincing tracks near the candidate's z0, above a floor for tracks that are alone.
#[inline(always)]
pub(super) fn supported_evidence(
    weights: &Weights,
    fits: &Fits,
    verdicts: &Verdicts,
    counts: &[u32],
    row: usize,
) -> f32 {
    let half_range = (SUPPORT_SIGMAS * fits.var_z0[row].sqrt()).min(MAX_SUPPORT_BINS / weights.bins_per_mm);
    let bins = bin_of(weights, fits.z0[row] - half_range)..=bin_of(weights, fits.z0[row] + half_range);
    let near: u32 = counts[bins].iter().sum();
    let others = near - u32::from(is_convincing(weights, verdicts, row));
    let support = others.min(MAX_SUPPORT) as f32 / MAX_SUPPORT as f32;
    let gain = (weights.isolated_likelihood + support * MAX_SUPPORT_EVIDENCE.exp()).ln().min(MAX_SUPPORT_EVIDENCE);
    gain - verdicts.cost[row]
}

/// Keeps the accepted candidates whose evidence, with its support, reaches `min_evidence`.
pub(super) fn keep_likely(
    stage: &TrackSelector,
    fits: &Fits,
    verdicts: &Verdicts,
    counts: &mut Z0Counts,
    Competition { accepted, .. }: &mut Competition,
    survivors: &mut Survivors,
    notes: &mut Notes,
) {
    let weights = &stage.weights;
    for event in 0..verdicts.events() {
        let bins = counts.event(event);
        let counts = &mut counts.tracks[bins];
        lanes::filter(accepted, verdicts.event(event), |row| verdicts.state[row] == ACCEPTED);
        let accepted = || accepted.iter().map(|&row| row as usize);
        for row in accepted().filter(|&row| is_convincing(weights, verdicts, row)) {
            counts[bin_of(weights, fits.z0[row])] += 1;
        }
        for row in accepted() {
            survivors.is_kept[row] =
                (supported_evidence(weights, fits, verdicts, counts, row) >= weights.min_evidence).into();
        }
        verdicts
            .event(event)
            .filter(|&row| verdicts.state[row] == UNDECIDED)
            .for_each(|_| notes.add(event, stage.undecided));
    }
}
