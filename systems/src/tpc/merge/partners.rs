//! Finds the pieces that may continue a piece, and measures how well they match it.

use glam::{Mat2, Vec2, Vec3A, Vec3Swizzles};
use helixa_shaders::tpc::constants::NO_MATCH;
use helixa_shaders::tpc::merge::constants::{
    APPROACH_STEPS, MAX_TURN_BETWEEN_PIECES, MAX_Z_MISS_MM, PRESELECTION_SIGMAS, QOPT_MARGIN, SLOPE_MARGIN,
    TESTS_PER_CHI2,
};

use super::PieceMerger;
use super::slopes::{BySlope, SlopeEntry};
use crate::physics::kalman::State;
use crate::prelude::*;
use crate::tpc::sector_state::SectorStates;

/// Calls `consider` with each longer piece that passes the preselection, and with their chi2. Returns the number of
/// tests that count towards the work limit.
///
/// The preselection needs no propagation, because cot(theta) and q/pT are constant along a helix. It uses only the
/// shorter piece's errors, which are the larger. Two pieces that overlap in pad rows cannot be one track.
pub(super) fn for_each_partner(
    stage: &PieceMerger,
    states: &SectorStates,
    sorted: &BySlope,
    event: usize,
    row: usize,
    mut consider: impl FnMut(SlopeEntry, f32),
) -> usize {
    let piece = sorted.row(row);
    let fit = states.row(piece.source as usize);
    let piece_state = fit.to_global(&stage.chamber, Vec2::ZERO);
    let slope_window = PRESELECTION_SIGMAS * fit.var_cot.sqrt() + SLOPE_MARGIN * (1.0 + piece.slope);
    let qopt_window = PRESELECTION_SIGMAS * fit.var_qopt.sqrt() + QOPT_MARGIN * piece.qopt.abs();
    let rows = sorted.event(event);
    let first_with_slope = |slope: f32| rows.start + sorted.slope[rows.clone()].partition_point(|&other| other < slope);
    let near = first_with_slope(piece.slope - slope_window)..first_with_slope(piece.slope + slope_window);
    let mut tests = near.len();
    let pad_rows = sorted.first_row[near.clone()].iter().zip(&sorted.last_row[near.clone()]);
    let columns = sorted.qopt[near.clone()].iter().zip(pad_rows);
    for (other, (qopt, (&first_row, &last_row))) in near.zip(columns) {
        let is_outer = first_row > piece.last_row;
        let is_apart = is_outer | (last_row < piece.first_row);
        let agrees_in_qopt = (qopt - piece.qopt).abs() <= qopt_window;
        if !(agrees_in_qopt & is_apart) {
            continue;
        }
        let source = sorted.source[other];
        let is_shorter = (sorted.n_hits[other], source) < (piece.n_hits, piece.source);
        // The order knows only |cot(theta)|, so this compares the signs too.
        if is_shorter || (states.cot[source as usize] - fit.cot).abs() > slope_window {
            continue;
        }
        let longer = states.row(source as usize).to_global(&stage.chamber, Vec2::ZERO);
        consider(sorted.row(other), matching_chi2(stage, longer, &piece_state, is_outer));
        tests += TESTS_PER_CHI2 as usize;
    }
    tests
}

/// Moves the state of a longer piece through the gas to that of a shorter one, and returns the chi2 between them.
/// Returns [`NO_MATCH`] if they cannot be compared. `is_outer` says whether the longer piece is the outer one.
///
/// The pieces share no cluster, so their fits are independent, and the difference d of their parameters has the sum of
/// their covariances, C. The chi2 is d^T C^-1 d, with five degrees of freedom. The small correlation between the
/// transverse and the longitudinal parameters is ignored. ALICE's merger tests the same differences, in pairs.
fn matching_chi2(stage: &PieceMerger, mut longer: State, shorter: &State, is_outer: bool) -> f32 {
    let medium = &stage.medium;
    let layout = &stage.chamber.layout;
    let arc = longer.arc_to(shorter.position.xy());
    let turn = (arc * longer.curvature()).abs();
    let z_miss = (longer.position.z + longer.cot * arc - shorter.position.z).abs();
    // An outer piece must reach the other by going backwards, and an inner piece by going forwards.
    let is_reachable = (arc < 0.0) == is_outer && turn < MAX_TURN_BETWEEN_PIECES && z_miss < MAX_Z_MISS_MM;
    if !is_reachable {
        return NO_MATCH;
    }
    // All the gas on the way acts as one thin layer in the middle.
    longer.advance(medium, 0.5 * arc);
    let path = arc.abs() * (1.0 + longer.cot * longer.cot).sqrt();
    longer.pass(medium, layout.gas * path, layout.gas_loss, arc.signum());
    for _ in 0..APPROACH_STEPS {
        longer.advance(medium, longer.arc_to(shorter.position.xy()));
    }
    let chi2 = transverse_chi2(&longer, shorter) + longitudinal_chi2(&longer, shorter);
    // The azimuths are compared by the sine of their difference, which is also small for opposite directions.
    if chi2 >= 0.0 && longer.tangent.dot(shorter.tangent) > 0.0 { chi2 } else { NO_MATCH }
}

/// Returns the chi2 of the offset across the track, the azimuth and q/pT.
#[inline(always)]
fn transverse_chi2(longer: &State, shorter: &State) -> f32 {
    let offset = longer.local((shorter.position - longer.position).xy()).y;
    let difference = Vec3A::new(offset, longer.tangent.perp_dot(shorter.tangent), shorter.qopt - longer.qopt);
    difference.dot((shorter.transverse + longer.transverse).inverse() * difference)
}

/// Returns the chi2 of z and cot(theta).
#[inline(always)]
fn longitudinal_chi2(longer: &State, shorter: &State) -> f32 {
    let difference = Vec2::new(shorter.position.z - longer.position.z, shorter.cot - longer.cot);
    let var_z = shorter.var_z + longer.var_z;
    let cov_z_cot = shorter.cov_z_cot + longer.cov_z_cot;
    let var_cot = shorter.var_cot + longer.var_cot;
    difference.dot(Mat2::from_cols_array(&[var_z, cov_z_cot, cov_z_cot, var_cot]).inverse() * difference)
}
