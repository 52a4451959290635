//! What one track adds to the rates of fakes and duplicates, and to the resolutions.

use super::bins::{
    ABS_ETA_BINS, FIRST_RADIUS_PLACE, NO_BIN, RADIUS_BINS, abs_eta_bin, direction_place, fixed_pt_bin, momentum_place,
    phi_place, radius_place,
};
use super::matching::TrackStanding;
use super::residuals::{FittedTrack, Residuals, pt_per_charge, residuals_of};
use super::rules::*;
use super::sums::*;

/// In silicon, a track counts towards the printed resolutions if it has this number of hits.
pub const MIN_FITTED_HITS: u32 = 4;

/// A track that has been matched.
#[derive(Clone, Copy, Debug)]
pub struct JudgedTrack {
    pub n_hits: u32,
    /// It means nothing unless the tracks have fits.
    pub fit: FittedTrack,
    pub has_leading: bool,
    /// The particle that made most of its hits, if it has one.
    pub leading: TrueParticle,
    /// Its standing by each set of criteria.
    pub standard: TrackStanding,
    pub acts: TrackStanding,
    pub chosen: TrackStanding,
}

#[inline]
pub fn count_track(sums: &mut impl Accumulator, rules: &EvaluationRules, track: &JudgedTrack) {
    if rules.scope.has_tracks != 0 {
        count_track_rates(sums, rules, track);
    }
    plot_track(sums, rules, track);
    if rules.scope.has_fits == 0 || rules.scope.is_parallel != 0 {
        return;
    }
    if rules.scope.can_select != 0 && rules.scope.is_planar == 0 && track.chosen.is_finder && !track.leading.is_prompt {
        count_displaced(sums, rules, track);
    }
    let is_in_figures = is_in_printed_resolutions(rules, track);
    let is_in_plots = rules.scope.can_select != 0 && track.chosen.is_finder && track.leading.is_prompt;
    if !is_in_figures && !is_in_plots {
        return;
    }
    let residuals = residuals_of(&rules.scope, &track.fit, &track.leading);
    if is_in_figures {
        if rules.scope.is_planar == 0 {
            sums.judge(SHARE_CHARGE_RIGHT, track.fit.charge * track.leading.charge > 0.0);
            sums.add_to_spread(SPREAD_PT, residuals.pt_percent);
            sums.add_to_spread(SPREAD_QOPT_PULL, residuals.qopt_pull);
        }
        count_residuals(sums, &residuals);
    }
    if is_in_plots {
        plot_residuals(sums, rules, &track.leading, &residuals);
    }
}

#[inline]
fn count_track_rates(sums: &mut impl Accumulator, rules: &EvaluationRules, track: &JudgedTrack) {
    sums.judge(SHARE_FAKE, !track.standard.is_match);
    if rules.scope.is_planar != 0 {
        sums.judge(SHARE_DUPLICATE, track.standard.is_duplicate);
        return;
    }
    if rules.scope.is_tpc == 0 {
        sums.judge(SHARE_DUPLICATE, track.standard.is_duplicate);
        sums.judge(SHARE_ACTS_FAKE, !track.acts.is_match);
        sums.judge(SHARE_ACTS_DUPLICATE, track.acts.is_duplicate);
        return;
    }
    sums.judge(SHARE_CLONE_ALL_TRACKS, track.standard.is_duplicate);
    if track.standard.is_on_path && failed_demands(&rules.standard, &track.leading) == 0 {
        sums.judge(SHARE_CLONE, track.standard.is_duplicate);
    }
}

#[inline]
fn is_in_printed_resolutions(rules: &EvaluationRules, track: &JudgedTrack) -> bool {
    if rules.scope.is_tpc != 0 {
        return track.standard.is_finder && failed_demands(&rules.standard, &track.leading) == 0;
    }
    let is_fast_enough = rules.scope.is_planar != 0 || is_hard(&track.leading);
    track.standard.is_match && track.n_hits >= MIN_FITTED_HITS && track.leading.is_prompt && is_fast_enough
}

#[inline]
fn count_residuals(sums: &mut impl Accumulator, residuals: &Residuals) {
    sums.add_to_spread(SPREAD_PHI, residuals.phi_mrad);
    sums.add_to_spread(SPREAD_D0, residuals.d0_mm);
    sums.add_to_spread(SPREAD_Z0, residuals.z0_mm);
    sums.add_to_spread(SPREAD_D0_PULL, residuals.d0_pull);
    sums.add_to_spread(SPREAD_Z0_PULL, residuals.z0_pull);
}

/// Such a particle begins far from its closest approach to the beam, so the impact parameters of its helix are the truth.
#[inline]
fn count_displaced(sums: &mut impl Accumulator, rules: &EvaluationRules, track: &JudgedTrack) {
    let particle = track.leading;
    let is_selected = is_selected_without(failed_demands(&rules.chosen, &particle), DEMAND_RADIUS | DEMAND_PROMPT);
    let pt_percent = 100.0 * (track.fit.pt / pt_per_charge(&particle) - 1.0);
    let of_reference = rules.scope.reference_x * track.fit.phi.sin() - rules.scope.reference_y * track.fit.phi.cos();
    let d0_mm = track.fit.d0 + of_reference - particle.d0;
    let z0_mm = track.fit.z0 - particle.z0;
    if !is_selected || radius_place(&particle) == NO_BIN || !(pt_percent + d0_mm + z0_mm).is_finite() {
        return;
    }
    sums.add_to_spread(SPREAD_DISPLACED_PT, pt_percent);
    sums.add_to_spread(SPREAD_DISPLACED_D0, d0_mm);
    sums.add_to_spread(SPREAD_DISPLACED_Z0, z0_mm);
    let slice = DISPLACED_SLICES + radius_place(&particle) - FIRST_RADIUS_PLACE;
    sums.add_to_slice(slice, pt_percent);
    sums.add_to_slice(slice + RADIUS_BINS, d0_mm);
    sums.add_to_slice(slice + 2 * RADIUS_BINS, z0_mm);
}

#[inline]
fn plot_track(sums: &mut impl Accumulator, rules: &EvaluationRules, track: &JudgedTrack) {
    let mut outcome = GOOD_TRACK;
    if !track.chosen.is_match {
        outcome = FAKE_TRACK;
        sums.add_to_event(EVENT_FAKES, 1);
    } else if track.chosen.is_duplicate {
        outcome = DUPLICATE_TRACK;
        sums.add_to_event(EVENT_DUPLICATES, 1);
    }
    if track.has_leading {
        plot_outcome(sums, LEADING_CELLS, momentum_place(&rules.scope, track.leading.pt, track.leading.eta), outcome);
        plot_outcome(sums, LEADING_CELLS, direction_place(&rules.scope, track.leading.eta), outcome);
        plot_outcome(sums, LEADING_CELLS, phi_place(track.leading.phi), outcome);
        plot_outcome(sums, LEADING_CELLS, radius_place(&track.leading), outcome);
    }
    if rules.scope.has_fits != 0 {
        if track.fit.charge != 0.0 {
            plot_outcome(sums, FITTED_CELLS, momentum_place(&rules.scope, track.fit.pt, track.fit.eta), outcome);
        }
        plot_outcome(sums, FITTED_CELLS, direction_place(&rules.scope, track.fit.eta), outcome);
        plot_outcome(sums, FITTED_CELLS, phi_place(track.fit.phi), outcome);
    }
}

#[inline]
fn plot_outcome(sums: &mut impl Accumulator, first_cell: u32, place: u32, outcome: u32) {
    if place != NO_BIN {
        sums.count(first_cell + place * TRACK_OUTCOMES + outcome);
    }
}

/// A resolution's plot drops the demand on its own variable, as an efficiency's does.
#[inline]
fn plot_residuals(
    sums: &mut impl Accumulator,
    rules: &EvaluationRules,
    particle: &TrueParticle,
    residuals: &Residuals,
) {
    let failed = failed_demands(&rules.chosen, particle);
    if is_selected_without(failed, DEMAND_PT) {
        plot_resolutions(sums, &rules.scope, momentum_place(&rules.scope, particle.pt, particle.eta), residuals);
    }
    if is_selected_without(failed, DEMAND_ETA) {
        plot_resolutions(sums, &rules.scope, direction_place(&rules.scope, particle.eta), residuals);
    }
    let is_at_fixed_pt = fixed_pt_bin(particle.pt) != NO_BIN && abs_eta_bin(particle.eta) != NO_BIN;
    if is_at_fixed_pt && rules.scope.is_planar == 0 && is_selected_without(failed, DEMAND_PT | DEMAND_ETA) {
        let first = FIXED_PT_SLICES + fixed_pt_bin(particle.pt) * MAIN_RESIDUALS * ABS_ETA_BINS;
        let slice = first + abs_eta_bin(particle.eta);
        sums.add_to_slice(slice, residuals.pt_percent);
        sums.add_to_slice(slice + ABS_ETA_BINS, residuals.d0_mm);
        sums.add_to_slice(slice + 2 * ABS_ETA_BINS, residuals.z0_mm);
    }
    if failed == 0 {
        if rules.scope.is_planar == 0 {
            sums.add_to_distribution(DISTRIBUTION_QOPT_PULL, residuals.qopt_pull);
        }
        sums.add_to_distribution(DISTRIBUTION_D0_PULL, residuals.d0_pull);
        sums.add_to_distribution(DISTRIBUTION_Z0_PULL, residuals.z0_pull);
        sums.add_to_distribution(DISTRIBUTION_PHI_PULL, residuals.phi_pull);
        sums.add_to_distribution(DISTRIBUTION_COT_PULL, residuals.cot_pull);
    }
}

#[inline]
fn plot_resolutions(sums: &mut impl Accumulator, scope: &EvaluationScope, place: u32, residuals: &Residuals) {
    if place == NO_BIN {
        return;
    }
    sums.add_to_slice(D0_SLICES + place, residuals.d0_mm);
    sums.add_to_slice(Z0_SLICES + place, residuals.z0_mm);
    if scope.is_planar == 0 {
        sums.add_to_slice(PT_SLICES + place, residuals.pt_percent);
    }
    if scope.has_slopes == 0 {
        sums.add_to_slice(PHI_SLICES + place, residuals.phi_mrad);
        sums.add_to_slice(ETA_SLICES + place, residuals.eta);
    }
}
