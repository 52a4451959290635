//! What a track through planes adds to the resolutions of its momentum and its slopes.

use glam::Vec2;

use super::bins::{NO_BIN, direction_place, momentum_place};
use super::count_tracks::MIN_FITTED_HITS;
use super::rules::*;
use super::sums::*;

const MRAD_PER_RAD: f32 = 1000.0;

/// A track where it began, and how it matches its particle.
#[derive(Clone, Copy, Debug)]
pub struct JudgedSlopes {
    pub n_hits: u32,
    pub is_standard_match: bool,
    pub is_chosen_match: bool,
    pub slopes: Vec2,
    pub variances: Vec2,
    /// It is 0 if it was not measured.
    pub qop: f32,
    pub var_qop: f32,
}

#[inline]
fn plot_slopes(sums: &mut impl Accumulator, place: u32, has_momentum: bool, p_percent: f32, residuals: Vec2) {
    if place != NO_BIN {
        sums.add_to_slice(TX_SLICES + place, MRAD_PER_RAD * residuals.x);
        sums.add_to_slice(TY_SLICES + place, MRAD_PER_RAD * residuals.y);
        if has_momentum {
            sums.add_to_slice(P_SLICES + place, p_percent);
        }
    }
}

#[inline]
pub fn count_slopes(
    sums: &mut impl Accumulator,
    rules: &EvaluationRules,
    track: &JudgedSlopes,
    particle: &TrueParticle,
) {
    if !particle.is_prompt {
        return;
    }
    let growth = particle.eta.exp();
    let residuals = track.slopes - Vec2::new(particle.phi.cos(), particle.phi.sin()) * (2.0 / (growth - 1.0 / growth));
    let pulls = residuals / Vec2::new(track.variances.x.sqrt(), track.variances.y.sqrt());
    let true_qop = 2.0 * particle.charge / (particle.pt * (growth + 1.0 / growth));
    let has_momentum = track.qop != 0.0;
    let p_percent = 100.0 * ((true_qop / track.qop).abs() - 1.0);
    let qop_pull = (track.qop - true_qop) / track.var_qop.sqrt();
    if track.is_standard_match && track.n_hits >= MIN_FITTED_HITS {
        sums.add_to_spread(SPREAD_TX, MRAD_PER_RAD * residuals.x);
        sums.add_to_spread(SPREAD_TX + 1, pulls.x);
        sums.add_to_spread(SPREAD_TY, MRAD_PER_RAD * residuals.y);
        sums.add_to_spread(SPREAD_TY + 1, pulls.y);
        if has_momentum {
            sums.judge(SHARE_CHARGE_RIGHT, track.qop * particle.charge > 0.0);
            sums.add_to_spread(SPREAD_P, p_percent);
            sums.add_to_spread(SPREAD_P + 1, qop_pull);
        }
    }
    if rules.scope.can_select == 0 || !track.is_chosen_match {
        return;
    }
    let failed = failed_demands(&rules.chosen, particle);
    if is_selected_without(failed, DEMAND_PT) {
        plot_slopes(sums, momentum_place(&rules.scope, particle.pt, particle.eta), has_momentum, p_percent, residuals);
    }
    if is_selected_without(failed, DEMAND_ETA) {
        plot_slopes(sums, direction_place(&rules.scope, particle.eta), has_momentum, p_percent, residuals);
    }
    if failed == 0 {
        sums.add_to_distribution(DISTRIBUTION_TX_PULL, pulls.x);
        sums.add_to_distribution(DISTRIBUTION_TY_PULL, pulls.y);
        if has_momentum {
            sums.add_to_distribution(DISTRIBUTION_QOP_PULL, qop_pull);
        }
    }
}
