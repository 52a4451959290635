//! Which pieces continue each other.

use glam::{Mat2, Vec2, Vec3A, Vec3Swizzles};

use super::{BySlope, PIECE_BITS, PieceMerger, Rays, SlopeEntry, TESTS_PER_CHI2};
use crate::physics::kalman::State;
use crate::prelude::*;

/// A row between two pieces costs as much as this chi2.
const GAP_COST: f32 = 0.1;
/// Before the full test, two pieces must agree within so many errors in cot(theta) and in q/pT,
/// plus these margins for what happens between them.
const ROUGH_SIGMAS: f32 = 5.0;
const ROUGH_SLOPE: f32 = 0.02;
const ROUGH_QOPT_SHARE: f32 = 0.2;
/// The chi2 of two pieces that cannot be compared.
pub(super) const NEVER: f32 = 1e30;

/// The best longer piece further in, and further out, each with the offer to it, and what they cost to find.
pub(super) fn best_partners(
    stage: &PieceMerger,
    rays: &Rays,
    sorted: &BySlope,
    event: usize,
    row: usize,
) -> ([(u32, u32); 2], usize) {
    let (own, mut best) = (sorted.row(row), [(NONE, NONE); 2]);
    let tests = partners(stage, rays, sorted, event, row, |other, chi2| {
        if stage.merging.agrees(chi2) {
            let is_outer = other.first_row > own.last_row;
            let gap = if is_outer { other.first_row - own.last_row } else { own.first_row - other.last_row };
            let offer = ((8.0 * (chi2 + GAP_COST * gap as f32)) as u32) << PIECE_BITS
                | (own.source - rays.event(event).start as u32);
            let best = &mut best[usize::from(is_outer)];
            *best = if (offer, other.source) < (best.1, best.0) { (other.source, offer) } else { *best };
        }
    });
    (best, tests)
}

/// Gives `consider` each longer piece that roughly agrees, with their chi2. Returns the comparisons to charge.
pub(super) fn partners(
    stage: &PieceMerger,
    rays: &Rays,
    sorted: &BySlope,
    event: usize,
    row: usize,
    mut consider: impl FnMut(SlopeEntry, f32),
) -> usize {
    let (own, rows) = (sorted.row(row), sorted.event(event));
    let ray = rays.row(own.source as usize);
    let state = ray.state(&stage.chamber, Vec2::ZERO);
    let slope_reach = ROUGH_SIGMAS * ray.var_cot.sqrt() + ROUGH_SLOPE * (1.0 + own.slope);
    let qopt_reach = ROUGH_SIGMAS * ray.var_qopt.sqrt() + ROUGH_QOPT_SHARE * own.qopt.abs();
    let below = |slope: f32| rows.start + sorted.slope[rows.clone()].partition_point(|&other| other < slope);
    let near = below(own.slope - slope_reach)..below(own.slope + slope_reach);
    let mut tests = near.len();
    let columns =
        sorted.qopt[near.clone()].iter().zip(&sorted.first_row[near.clone()]).zip(&sorted.last_row[near.clone()]);
    for (other, ((qopt, &first_row), &last_row)) in near.zip(columns) {
        if !(((qopt - own.qopt).abs() <= qopt_reach) & ((last_row < own.first_row) | (first_row > own.last_row))) {
            continue;
        }
        let (source, is_outer) = (sorted.source[other], first_row > own.last_row);
        if (sorted.n_hits[other], source) < (own.n_hits, own.source)
            || (rays.cot[source as usize] - ray.cot).abs() > slope_reach
        {
            continue;
        }
        let longer = rays.row(source as usize).state(&stage.chamber, Vec2::ZERO);
        consider(sorted.row(other), mismatch(stage, longer, &state, is_outer));
        tests += TESTS_PER_CHI2 as usize;
    }
    tests
}

/// The chi2 between a state and that of a longer piece, once that has moved there through the gas.
fn mismatch(stage: &PieceMerger, mut longer: State, own: &State, is_outer: bool) -> f32 {
    const MAX_TURN: f32 = 3.0;
    const MAX_MISS_MM: f32 = 200.0;
    let (medium, arc) = (&stage.medium, longer.arc_to(own.position.xy()));
    let miss = (longer.position.z + longer.cot * arc - own.position.z).abs();
    if !((arc < 0.0) == is_outer && (arc * longer.curvature()).abs() < MAX_TURN && miss < MAX_MISS_MM) {
        return NEVER;
    }
    longer.advance(medium, 0.5 * arc);
    let (gas, path) = (&stage.chamber.layout, arc.abs() * (1.0 + longer.cot * longer.cot).sqrt());
    longer.pass(medium, gas.gas * path, gas.gas_loss, arc.signum());
    (0..2).for_each(|_| longer.advance(medium, longer.arc_to(own.position.xy())));
    let gap = own.position - longer.position;
    let across = Vec3A::new(longer.local(gap.xy()).y, longer.tangent.perp_dot(own.tangent), own.qopt - longer.qopt);
    let along = Vec2::new(gap.z, own.cot - longer.cot);
    let both = own.cov_z_cot + longer.cov_z_cot;
    let errors = Mat2::from_cols_array(&[own.var_z + longer.var_z, both, both, own.var_cot + longer.var_cot]);
    let chi2 =
        across.dot((own.transverse + longer.transverse).inverse() * across) + along.dot(errors.inverse() * along);
    if chi2 >= 0.0 && longer.tangent.dot(own.tangent) > 0.0 { chi2 } else { NEVER }
}
