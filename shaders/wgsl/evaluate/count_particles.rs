//! What one true particle adds to the efficiencies.

use super::bins::{NO_BIN, direction_place, momentum_place, phi_place, radius_place};
use super::rules::*;
use super::sums::*;

/// Whether a track has found the particle, by each set of criteria.
#[derive(Clone, Copy, Debug)]
pub struct FoundBy {
    pub standard: bool,
    pub acts: bool,
    pub chosen: bool,
}

#[inline]
pub fn count_particle(sums: &mut impl Accumulator, rules: &EvaluationRules, particle: &TrueParticle, found: FoundBy) {
    if rules.scope.is_tpc != 0 && rules.scope.has_tracks != 0 {
        count_tpc_particle(sums, rules, particle, found.standard);
    } else if rules.scope.is_planar != 0 {
        count_planar_particle(sums, particle, found.standard);
    } else if rules.scope.has_tracks != 0 {
        count_silicon_particle(sums, particle, found.standard);
        count_acts_particle(sums, rules, particle, found.acts);
    }
    if rules.scope.can_select != 0 {
        plot_particle(sums, rules, particle, found.chosen);
    }
}

#[inline]
fn count_silicon_particle(sums: &mut impl Accumulator, particle: &TrueParticle, is_found: bool) {
    if particle.is_listed {
        sums.judge(SHARE_EFFICIENCY_ALL_PARTICLES, is_found);
    }
    if particle.n_layers >= 4 && is_soft(particle) && is_near_beam(particle) {
        sums.judge(SHARE_EFFICIENCY_SOFT, is_found);
    }
    if !is_hard(particle) {
        return;
    }
    sums.judge(SHARE_EFFICIENCY_TIMES_ACCEPTANCE, is_found);
    if particle.n_layers >= 4 {
        sums.judge(SHARE_EFFICIENCY_4_LAYERS, is_found);
    }
    if particle.n_layers >= 3 {
        sums.judge(SHARE_EFFICIENCY_3_LAYERS, is_found);
    }
    if particle.n_layers >= 3 && is_near_beam(particle) {
        sums.judge(SHARE_EFFICIENCY_NEAR_BEAM, is_found);
    }
}

#[inline]
fn count_planar_particle(sums: &mut impl Accumulator, particle: &TrueParticle, is_found: bool) {
    if particle.is_listed {
        sums.judge(SHARE_EFFICIENCY_ALL_PARTICLES, is_found);
    }
    if particle.n_layers < 3 {
        return;
    }
    sums.judge(SHARE_EFFICIENCY, is_found);
    if particle.is_prompt && particle.n_layers >= 4 {
        sums.judge(SHARE_EFFICIENCY_PRIMARY, is_found);
    }
    if whole_momentum(particle.pt, particle.eta) >= 5.0 {
        sums.judge(SHARE_EFFICIENCY_5_GEV, is_found);
    }
}

#[inline]
fn count_acts_particle(sums: &mut impl Accumulator, rules: &EvaluationRules, particle: &TrueParticle, is_found: bool) {
    if failed_demands(&rules.acts, particle) == 0 {
        let is_acts_hard = particle.pt >= rules.scope.acts_hard_pt;
        sums.judge(if is_acts_hard { SHARE_ACTS_EFFICIENCY } else { SHARE_ACTS_EFFICIENCY_SOFT }, is_found);
    }
}

#[inline]
fn count_tpc_particle(sums: &mut impl Accumulator, rules: &EvaluationRules, particle: &TrueParticle, is_found: bool) {
    let failed = failed_demands(&rules.standard, particle);
    if failed == 0 {
        sums.judge(SHARE_EFFICIENCY, is_found);
    }
    if is_selected_without(failed, DEMAND_HITS) {
        sums.judge(SHARE_TPC_EFFICIENCY_CENTRAL, is_found);
    }
    if is_selected_without(failed, DEMAND_HITS | DEMAND_PT) {
        sums.judge(SHARE_TPC_EFFICIENCY_ALL_PRIMARIES, is_found);
    }
}

/// Each plot drops the demand on its own variable, so that it shows where tracking ends.
#[inline]
fn plot_particle(sums: &mut impl Accumulator, rules: &EvaluationRules, particle: &TrueParticle, is_found: bool) {
    let failed = failed_demands(&rules.chosen, particle);
    sums.count(FLOW_CELLS + failed.trailing_zeros().min(DEMANDS));
    if failed == 0 {
        sums.add_to_event(EVENT_SELECTED_PARTICLES, 1);
        sums.add_to_event(EVENT_FOUND_PARTICLES, u32::from(is_found));
        plot_efficiency(sums, phi_place(particle.phi), is_found);
    }
    if is_selected_without(failed, DEMAND_PT) {
        plot_efficiency(sums, momentum_place(&rules.scope, particle.pt, particle.eta), is_found);
    }
    if is_selected_without(failed, DEMAND_ETA) {
        plot_efficiency(sums, direction_place(&rules.scope, particle.eta), is_found);
    }
    if is_selected_without(failed, DEMAND_RADIUS | DEMAND_PROMPT) {
        plot_efficiency(sums, radius_place(particle), is_found);
    }
}

#[inline]
fn plot_efficiency(sums: &mut impl Accumulator, place: u32, is_found: bool) {
    if place != NO_BIN {
        sums.count(EFFICIENCY_CELLS + place * CELLS_PER_RATE + u32::from(is_found));
    }
}
