//! The selection on the CPU.

use super::{ACCEPTED, DROPPED, Rules, Surface, UNDECIDED, Verdict, Verdicts, Weights, Z0Counts};
use crate::doublets::Doublets;
use crate::duplicates::{Ranking, Survivors};
use crate::fit::Fits;
use crate::hit_index::Points;
use crate::prelude::*;
use crate::quality::{Grades, REJECTED};
use crate::walk::{CandidateHits, Candidates};

/// More holes say no more: the particle has probably stopped.
const MAX_HOLES: u32 = 2;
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
fn crosses(surface: &Surface, curvature: f32, cot: f32, z0: f32) -> bool {
    let place = if surface.is_barrel != 0 {
        z0 + cot * surface.position * (1.0 + (curvature * surface.position).powi(2) / 24.0)
    } else {
        let arc = (surface.position - z0) / cot;
        arc / (1.0 + (curvature * arc).powi(2).min(4.0) / 24.0)
    };
    place > surface.low && place < surface.high
}

pub(super) fn weigh(
    rules: &Rules,
    points: &Points,
    doublets: &Doublets,
    candidates: &Candidates,
    fits: &Fits,
    grades: &Grades,
    verdicts: &mut Verdicts,
) {
    let weights = &rules.weights;
    for event in 0..candidates.events() {
        let crowding = weights.per_crowding
            * (doublets.event(event).len() as f32 / points.event(event).len() as f32).min(MAX_CROWDING).ln();
        for row in candidates.event(event).filter(|&row| grades.quality[row] != REJECTED) {
            let (layers, curvature) =
                (candidates.n_layers[row], (fits.qopt[row] * weights.bending).abs().min(weights.max_curvature));
            let expected = rules
                .surfaces
                .iter()
                .filter(|surface| crosses(surface, curvature, fits.cot[row], fits.z0[row]))
                .count() as u32;
            let evidence = weights.per_layer * layers as f32
                + weights.per_overlap * (candidates.n_hits[row] - layers) as f32
                - weights.per_chi2 * fits.chi2[row]
                - weights.per_hole * expected.saturating_sub(layers).min(MAX_HOLES) as f32
                + ((-0.5 * fits.d0[row].powi(2) / fits.var_d0[row]).exp() + weights.displaced_share).ln()
                - crowding;
            let has_a_chance = evidence + MAX_SUPPORT_EVIDENCE >= weights.min_evidence
                && layers as f32 > weights.min_layer_share * expected as f32;
            verdicts.set(row, Verdict { cost: -evidence, state: if has_a_chance { UNDECIDED } else { DROPPED } });
        }
    }
}

/// In each round, a candidate that is the best on all its hits is accepted, and those that share
/// a hit with it are dropped.
pub(super) fn compete(
    rounds: u32,
    points: &Points,
    candidates: &Candidates,
    hits: &CandidateHits,
    verdicts: &mut Verdicts,
    best: &mut [u32],
) {
    let (ranking, states) = (Ranking { points, candidates, hits, cost: &verdicts.cost }, &mut verdicts.state);
    best.fill(NONE);
    for _ in 0..rounds {
        for row in (0..states.len()).filter(|&row| states[row] == UNDECIDED) {
            for &point in hits.points(candidates, row) {
                let holder = best[point as usize];
                if holder == NONE || states[holder as usize] == DROPPED || ranking.order(row, holder as usize).is_lt() {
                    best[point as usize] = row as u32;
                }
            }
        }
        let holders = |row: usize| hits.points(candidates, row).iter().map(|&point| best[point as usize] as usize);
        for (row, state) in states.iter_mut().enumerate() {
            if *state == UNDECIDED && holders(row).all(|holder| holder == row) {
                *state = ACCEPTED;
            }
        }
        for row in 0..states.len() {
            if states[row] == UNDECIDED && holders(row).any(|holder| states[holder] == ACCEPTED) {
                states[row] = DROPPED;
            }
        }
    }
}

fn bin_of(weights: &Weights, z0: f32) -> usize {
    ((z0 - weights.first_z0) * weights.bins_per_mm).clamp(0.0, (weights.bins - 1) as f32) as usize
}

pub(super) fn keep_likely(
    rules: &Rules,
    fits: &Fits,
    verdicts: &Verdicts,
    counts: &mut Z0Counts,
    survivors: &mut Survivors,
    notes: &mut Notes,
) {
    let weights = &rules.weights;
    for event in 0..verdicts.events() {
        let bins = counts.event(event);
        let counts = &mut counts.tracks[bins];
        let accepted = || verdicts.event(event).filter(|&row| verdicts.state[row] == ACCEPTED);
        let is_convincing = |row: usize| -verdicts.cost[row] >= weights.convincing;
        accepted().filter(|&row| is_convincing(row)).for_each(|row| counts[bin_of(weights, fits.z0[row])] += 1);
        for row in accepted() {
            let reach = (SUPPORT_SIGMAS * fits.var_z0[row].sqrt()).min(MAX_SUPPORT_BINS / weights.bins_per_mm);
            let near: u32 =
                counts[bin_of(weights, fits.z0[row] - reach)..=bin_of(weights, fits.z0[row] + reach)].iter().sum();
            let support = (near - u32::from(is_convincing(row))).min(MAX_SUPPORT) as f32 / MAX_SUPPORT as f32;
            let gain = (weights.isolated_share + support * MAX_SUPPORT_EVIDENCE.exp()).ln().min(MAX_SUPPORT_EVIDENCE);
            survivors.is_kept[row] = (gain - verdicts.cost[row] >= weights.min_evidence).into();
        }
        verdicts
            .event(event)
            .filter(|&row| verdicts.state[row] == UNDECIDED)
            .for_each(|_| notes.add(event, rules.undecided));
    }
}
