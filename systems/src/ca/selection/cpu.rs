//! The selection on the CPU.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_core::primitives::ordered_bits;

use super::{ACCEPTED, DROPPED, Surface, TrackSelector, UNDECIDED, Verdicts, Weights, Z0Counts};
use crate::ca::doublets::Doublets;
use crate::ca::duplicates::{Ranking, Survivors};
use crate::ca::fit::Fits;
use crate::ca::hit_index::Points;
use crate::ca::quality::{Grades, REJECTED};
use crate::ca::walk::{CandidateHits, Candidates};
use crate::physics::lanes::{self, Floats, LANES, Mask, Test, Words, exp, ln, load};
use crate::prelude::*;

/// More holes say no more: the particle has probably stopped.
const MAX_HOLES: f32 = 2.0;
/// More doublets per hit than this come from wide cuts, and say nothing of the event.
const MAX_CROWDING: f32 = 30.0;
/// Other tracks support a z0 within so many of its errors, ...
const SUPPORT_SIGMAS: f32 = 2.0;
/// ... but within no more bins than this, ...
const MAX_SUPPORT_BINS: f32 = 32.0;
/// ... and no more than so many tracks do.
const MAX_SUPPORT: u32 = 8;
/// The most that full support adds to the evidence.
const MAX_SUPPORT_EVIDENCE: f32 = 2.0;

/// Series are enough here: only an edge that is [`super::EDGE_MM`] away is at stake.
#[inline(always)]
fn crosses<S: Simd>(surface: &Surface, curvature: Floats<S>, cot: Floats<S>, z0: Floats<S>) -> Mask<S> {
    if surface.is_barrel != 0 {
        let turn = curvature * surface.position;
        let z = z0 + cot * surface.position * (1.0 + turn * turn * (1.0 / 24.0));
        return z.simd_gt(surface.low) & z.simd_lt(surface.high);
    }
    let arc = (surface.position - z0) / cot;
    let per_radius = 1.0 + (curvature * arc * curvature * arc).min(4.0) * (1.0 / 24.0);
    arc.simd_gt(per_radius * surface.low) & arc.simd_lt(per_radius * surface.high)
}

pub(super) fn crowding(points: &Points, doublets: &Doublets, event: usize) -> f32 {
    (doublets.event(event).len() as f32 / points.event(event).len() as f32).min(MAX_CROWDING).ln()
}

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
            let has_a_chance = by_share.passes & by_evidence.passes;
            let is_good = !lanes::read::<_, Words<_>>(simd, &grades.quality, start).simd_eq(REJECTED);
            let state = (is_good & has_a_chance).select(Words::splat(simd, UNDECIDED), Words::splat(simd, DROPPED));
            lanes::store(is_good.select(-evidence, Floats::splat(simd, 0.0)), &mut verdicts.cost, start);
            lanes::store(state, &mut verdicts.state, start);
        });
    }
}

/// The evidence of the candidates from `start`, and the tests of whether they could be kept.
#[inline(always)]
pub(super) fn weigh_block<S: Simd>(
    simd: S,
    TrackSelector { weights, surfaces, .. }: &TrackSelector,
    candidates: &Candidates,
    fits: &Fits,
    crowding: f32,
    start: usize,
) -> (Floats<S>, [Test<S>; 2]) {
    let layers: Floats<S> = lanes::read::<S, Words<S>>(simd, &candidates.n_layers, start).to_float();
    let hits: Floats<S> = lanes::read::<S, Words<S>>(simd, &candidates.n_hits, start).to_float();
    let curvature = (load(simd, &fits.qopt, start) * weights.bending).abs().min(weights.max_curvature);
    let (cot, z0, d0) = (load(simd, &fits.cot, start), load(simd, &fits.z0, start), load(simd, &fits.d0, start));
    let mut expected = Floats::splat(simd, 0.0);
    for surface in surfaces {
        expected = crosses(surface, curvature, cot, z0).select(expected + 1.0, expected);
    }
    let evidence = weights.per_layer * layers + weights.per_overlap * (hits - layers)
        - weights.per_chi2 * load(simd, &fits.chi2, start)
        - weights.per_hole * (expected - layers).max(0.0).min(MAX_HOLES)
        + ln(exp(-0.5 * d0 * d0 / load(simd, &fits.var_d0, start)) + weights.displaced_share)
        - weights.per_crowding * crowding;
    let (supported, least) = (evidence + MAX_SUPPORT_EVIDENCE, Floats::splat(simd, weights.min_evidence));
    let by_share = Test {
        passes: layers.simd_gt(weights.min_layer_share * expected),
        value: layers / expected,
        limit: Floats::splat(simd, weights.min_layer_share),
    };
    (evidence, [by_share, Test { passes: supported.simd_ge(least), value: supported, limit: least }])
}

#[derive(Default)]
pub(super) struct Contest {
    /// For each point, the [`claim`] of its best candidate.
    best: Vec<u64>,
    undecided: Vec<u32>,
    accepted: Vec<u32>,
}

/// No candidate has claimed the point.
const FREE: u64 = u64::MAX;
/// An accepted candidate has the point.
const TAKEN: u64 = 0;

/// A candidate's cost above its row, so that the better of two is the smaller unless the costs tie.
fn claim(cost: f32, row: u32) -> u64 {
    u64::from(ordered_bits(cost)) << 32 | u64::from(row)
}

impl Contest {
    /// In each round, a candidate that is the best on all its hits is accepted, and those that share
    /// a hit with it are dropped.
    pub fn run(
        &mut self,
        rounds: u32,
        points: &Points,
        candidates: &Candidates,
        hits: &CandidateHits,
        verdicts: &mut Verdicts,
    ) {
        let (ranking, states) = (Ranking { points, candidates, hits, cost: &verdicts.cost }, &mut verdicts.state[..]);
        let points_of = |row: u32| hits.points(candidates, row as usize).iter().map(|&point| point as usize);
        self.best.clear();
        self.best.resize(points.rows(), FREE);
        let (best, undecided) = (&mut self.best[..], &mut self.undecided);
        lanes::filter(undecided, 0..states.len(), |row| states[row] == UNDECIDED);
        for _ in 0..rounds {
            for &row in undecided.iter() {
                let own = claim(ranking.cost[row as usize], row);
                for point in points_of(row) {
                    let held = best[point];
                    best[point] = if held >> 32 != own >> 32 {
                        held.min(own)
                    } else if ranking.order(row as usize, held as u32 as usize).is_lt() {
                        own
                    } else {
                        held
                    };
                }
            }
            for &row in undecided.iter() {
                if points_of(row)
                    .fold(true, |holds, point| holds & (best[point] as u32 == row) & (best[point] != TAKEN))
                {
                    states[row as usize] = ACCEPTED;
                    points_of(row).for_each(|point| best[point] = TAKEN);
                }
            }
            undecided.retain(|&row| {
                let (state, is_free) = (&mut states[row as usize], points_of(row).all(|point| best[point] != TAKEN));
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

/// That of an accepted candidate, given its event's `counts` of convincing tracks.
#[inline(always)]
pub(super) fn supported_evidence(
    weights: &Weights,
    fits: &Fits,
    verdicts: &Verdicts,
    counts: &[u32],
    row: usize,
) -> f32 {
    let reach = (SUPPORT_SIGMAS * fits.var_z0[row].sqrt()).min(MAX_SUPPORT_BINS / weights.bins_per_mm);
    let near: u32 = counts[bin_of(weights, fits.z0[row] - reach)..=bin_of(weights, fits.z0[row] + reach)].iter().sum();
    let support =
        (near - u32::from(is_convincing(weights, verdicts, row))).min(MAX_SUPPORT) as f32 / MAX_SUPPORT as f32;
    let gain = (weights.isolated_share + support * MAX_SUPPORT_EVIDENCE.exp()).ln().min(MAX_SUPPORT_EVIDENCE);
    gain - verdicts.cost[row]
}

pub(super) fn keep_likely(
    stage: &TrackSelector,
    fits: &Fits,
    verdicts: &Verdicts,
    counts: &mut Z0Counts,
    Contest { accepted, .. }: &mut Contest,
    survivors: &mut Survivors,
    notes: &mut Notes,
) {
    let weights = &stage.weights;
    for event in 0..verdicts.events() {
        let bins = counts.event(event);
        let counts = &mut counts.tracks[bins];
        lanes::filter(accepted, verdicts.event(event), |row| verdicts.state[row] == ACCEPTED);
        let accepted = || accepted.iter().map(|&row| row as usize);
        accepted()
            .filter(|&row| is_convincing(weights, verdicts, row))
            .for_each(|row| counts[bin_of(weights, fits.z0[row])] += 1);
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
