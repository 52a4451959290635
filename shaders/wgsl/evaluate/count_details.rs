//! What a particle adds to the efficiencies by its class, its d0 and its jet, and a track to the counts of its hits.

use super::bins::{ABS_ETA_BINS, D0_BINS, JET_BINS, NO_BIN, abs_eta_bin, distance_bin};
use super::jets::{CORE_RADIUS2, JET_RADIUS2, jet_distance_bin};
use super::rules::*;
use super::sums::*;

/// A displaced particle misses the beam by more than this, in mm.
const DISPLACED_D0_MM: f32 = 1.0;

#[inline]
fn class_of_species(pdg: u32) -> u32 {
    let mut class = CLASS_OTHERS;
    class = if pdg == 11 { CLASS_ELECTRONS } else { class };
    class = if pdg == 13 { CLASS_MUONS } else { class };
    class = if pdg == 211 { CLASS_PIONS } else { class };
    class = if pdg == 321 { CLASS_KAONS } else { class };
    if pdg == 2212 { CLASS_PROTONS } else { class }
}

#[inline]
fn count_in_bin(sums: &mut impl Accumulator, first_cell: u32, bin: u32, is_found: bool) {
    sums.add_detail(first_cell + bin * CELLS_PER_RATE + u32::from(is_found), 1);
}

#[inline]
fn count_in_class(sums: &mut impl Accumulator, class: u32, is_found: bool) {
    sums.judge(SHARE_OF_FIRST_CLASS + class, is_found);
    count_in_bin(sums, CLASS_DETAILS, class, is_found);
}

/// `to_jet2` is the square of its distance to the nearest jet, if it is of the signal, and otherwise `NO_JET`.
#[inline]
pub fn count_particle_details(
    sums: &mut impl Accumulator,
    rules: &EvaluationRules,
    particle: &TrueParticle,
    to_jet2: u32,
    is_found: bool,
) {
    let failed = failed_demands(&rules.chosen, particle);
    let has_d0 = rules.scope.is_parallel == 0 && particle.d0.is_finite();
    if has_d0 && is_selected_without(failed, DEMAND_RADIUS | DEMAND_PROMPT) {
        count_in_bin(sums, D0_DETAILS, distance_bin(particle.d0 * particle.d0).min(D0_BINS - 1), is_found);
        if particle.d0.abs() > DISPLACED_D0_MM {
            sums.judge(SHARE_EFFICIENCY_DISPLACED, is_found);
        }
    }
    if failed != 0 {
        return;
    }
    if particle.collision != UNKNOWN_COLLISION {
        count_in_class(sums, if particle.collision == SIGNAL { CLASS_SIGNAL } else { CLASS_PILE_UP }, is_found);
    }
    if particle.pdg != 0 {
        count_in_class(sums, class_of_species(particle.pdg), is_found);
    }
    if jet_distance_bin(to_jet2) < JET_BINS {
        count_in_bin(sums, JET_DETAILS, jet_distance_bin(to_jet2), is_found);
    }
    if to_jet2 < JET_RADIUS2 {
        sums.judge(SHARE_EFFICIENCY_IN_JETS, is_found);
    }
    if to_jet2 < CORE_RADIUS2 {
        sums.judge(SHARE_EFFICIENCY_JET_CORES, is_found);
    }
}

/// Adds a track's `value` of one of the `MEAN_*`. `eta` is NaN if it has none.
#[inline]
pub fn count_of_track(sums: &mut impl Accumulator, mean: u32, value: u32, eta: f32) {
    sums.measure(mean, value);
    let count = mean - MEAN_HITS;
    let bounded = value.min(COUNT_BINS - 1);
    sums.add_detail(COUNT_DETAILS + count * COUNT_BINS + bounded, 1);
    if abs_eta_bin(eta) != NO_BIN {
        let cell = MEAN_DETAILS + (count * ABS_ETA_BINS + abs_eta_bin(eta)) * CELLS_PER_MEAN;
        sums.add_detail(cell, 1);
        sums.add_detail(cell + 1, bounded);
        sums.add_detail(cell + 2, bounded * bounded);
    }
}
