//! The bins of all histograms. A value falls into the same bin on every backend, since no bin hangs on how a
//! logarithm is rounded. The first and the last bin of an axis also hold all that lies beyond them.

use super::rules::{EvaluationScope, TrueParticle, radius_squared, whole_momentum};

/// The bin of a value that is not known.
pub const NO_BIN: u32 = u32::MAX;

/// The axes of pT, eta, phi and the production radius follow each other. A bin of any of them is a *place*.
pub const FIRST_PT_PLACE: u32 = 0;
pub const FIRST_ETA_PLACE: u32 = FIRST_PT_PLACE + PT_BINS;
pub const FIRST_PHI_PLACE: u32 = FIRST_ETA_PLACE + ETA_BINS;
pub const FIRST_RADIUS_PLACE: u32 = FIRST_PHI_PLACE + PHI_BINS;
pub const PLACES: u32 = FIRST_RADIUS_PLACE + RADIUS_BINS;

/// The axis of pT has one bin for each step of [`log_step`], from that of the lowest pT to that of the highest.
pub const LOWEST_PT_GEV: f32 = 0.05;
pub const HIGHEST_PT_GEV: f32 = 10_000.0;
pub const LOWEST_PT_STEP: u32 = 13;
pub const PT_BINS: u32 = 108;
pub const ETA_BINS_PER_UNIT: f32 = 20.0;
pub const ETA_BINS: u32 = 320;
pub const PHI_BINS: u32 = 24;
/// The axis of the radius has four bins to a decade, from 0.1 mm on.
pub const RADIUS_BINS: u32 = 24;
/// The axis of the multiplicity has four bins to a decade. The first hold 1, then 2, then 3 and 4.
pub const MULTIPLICITY_BINS: u32 = 21;
/// The axes of |d0| in mm and of the distance to a jet's axis have four bins to a decade, from this value on.
pub const LEAST_DISTANCE: f32 = 0.001;
pub const D0_BINS: u32 = 24;
pub const JET_BINS: u32 = 13;
pub const ABS_ETA_BINS_PER_UNIT: f32 = 4.0;
pub const ABS_ETA_BINS: u32 = 24;
/// The fixed values of pT are 1, 10 and 100 GeV. Each takes the step of [`log_step`] on either side of it.
pub const FIXED_PTS: u32 = 3;

pub const STEPS_PER_DECADE: u32 = 20;
/// The step of the number 1.
pub const STEP_OF_ONE: u32 = 2 * STEPS_PER_DECADE;
/// A quarter of a decade is this number of steps of the value's square.
const STEPS_PER_QUARTER_DECADE: u32 = STEPS_PER_DECADE / 2;
const DECADES: [f32; 13] = [1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10];
/// Where the steps of one decade begin: 10 to the power of 0, 1/20, 2/20 and so on.
#[rustfmt::skip]
const STEP_EDGES: [f32; 20] = [
    1.0, 1.1220185, 1.2589254, 1.4125376, 1.5848932, 1.7782794, 1.9952623, 2.2387211, 2.5118864, 2.818383,
    3.1622777, 3.5481339, 3.9810717, 4.466836, 5.0118723, 5.623413, 6.309573, 7.079458, 7.943282, 8.912509,
];
/// The bits of a float, read as an integer, are a straight line through its logarithm. This line in steps lies above
/// the true one by 0.18 to 0.7.
const STEPS_PER_BIT: f32 = 7.177114e-7;
const STEP_OF_ZERO_BITS: f32 = -723.9162;

/// A residual's bins are those of a float with few significant bits, so they suit any width. They cover this number of
/// octaves on either side of zero, from 2⁻²⁰ on.
pub const OCTAVES: u32 = 32;
pub const LOWEST_EXPONENT: u32 = 127 - 20;
pub const MANTISSA_BITS: u32 = 23;
/// A fine histogram has 2⁷ bins to an octave. The many that divide the tracks by pT or eta are coarse, with 2³.
pub const FINE_BITS: u32 = 7;
pub const COARSE_BITS: u32 = 3;
pub const FINE_BINS: u32 = (2 * OCTAVES) << FINE_BITS;
pub const COARSE_BINS: u32 = (2 * OCTAVES) << COARSE_BITS;
const SIGN_BIT: u32 = 0x8000_0000;

/// Returns the whole twentieths of a decade by which a value lies above 0.01.
#[inline]
pub fn log_step(value: f32) -> u32 {
    let inside = value.clamp(DECADES[0], DECADES[12]);
    // The guess is the step itself or the next one.
    let guess = (inside.to_bits() as f32 * STEPS_PER_BIT + STEP_OF_ZERO_BITS) as u32;
    let edge = DECADES[(guess / STEPS_PER_DECADE) as usize] * STEP_EDGES[(guess % STEPS_PER_DECADE) as usize];
    guess - u32::from(inside < edge)
}

#[inline]
pub fn pt_place(pt: f32) -> u32 {
    if !pt.is_finite() || pt <= 0.0 {
        return NO_BIN;
    }
    FIRST_PT_PLACE + log_step(pt.clamp(LOWEST_PT_GEV, HIGHEST_PT_GEV)) - LOWEST_PT_STEP
}

#[inline]
pub fn eta_place(eta: f32) -> u32 {
    if !eta.is_finite() {
        return NO_BIN;
    }
    let half = (ETA_BINS / 2) as f32;
    let from_middle = whole_below((eta * ETA_BINS_PER_UNIT).clamp(-half, half - 1.0));
    (from_middle + (FIRST_ETA_PLACE + ETA_BINS / 2) as i32) as u32
}

/// The place of a track on the first axis, which is that of its momentum if it is judged by that, and else of its pT.
#[inline]
pub fn momentum_place(scope: &EvaluationScope, pt: f32, eta: f32) -> u32 {
    if scope.has_slopes != 0 {
        return pt_place(whole_momentum(pt, eta));
    }
    pt_place(pt)
}

/// Its place on the second axis: that of eta, or the steps of [`log_step`] of its slope to the z axis in mrad.
#[inline]
pub fn direction_place(scope: &EvaluationScope, eta: f32) -> u32 {
    if scope.has_slopes == 0 || !eta.is_finite() {
        return eta_place(eta);
    }
    let growth = eta.abs().clamp(0.01, 40.0).exp();
    FIRST_ETA_PLACE + log_step(2000.0 / (growth - 1.0 / growth))
}

/// The azimuth's axis runs from -π to π, and then starts again.
#[inline]
pub fn phi_place(phi: f32) -> u32 {
    if !phi.is_finite() {
        return NO_BIN;
    }
    // Whole turns are added, so that the remainder is that of a positive number.
    let whole_turns = (PHI_BINS << 16) as f32;
    let from_middle = (phi * (PHI_BINS as f32 / std::f32::consts::TAU)).clamp(-whole_turns, whole_turns);
    let from_start = whole_below(from_middle) + ((PHI_BINS << 16) + PHI_BINS / 2) as i32;
    FIRST_PHI_PLACE + from_start as u32 % PHI_BINS
}

#[inline]
pub fn radius_place(particle: &TrueParticle) -> u32 {
    let square = radius_squared(particle.x, particle.y);
    if !square.is_finite() {
        return NO_BIN;
    }
    FIRST_RADIUS_PLACE + (log_step(square) / STEPS_PER_QUARTER_DECADE).min(RADIUS_BINS - 1)
}

/// The bin of |d0| or of the distance to a jet, from its square. It may lie beyond the end of its axis.
#[inline]
pub fn distance_bin(square: f32) -> u32 {
    log_step(square * 1e4) / STEPS_PER_QUARTER_DECADE
}

#[inline]
pub fn abs_eta_bin(eta: f32) -> u32 {
    if !eta.is_finite() {
        return NO_BIN;
    }
    (eta.abs() * ABS_ETA_BINS_PER_UNIT).min((ABS_ETA_BINS - 1) as f32) as u32
}

#[inline]
pub fn fixed_pt_bin(pt: f32) -> u32 {
    if !pt.is_finite() || log_step(pt) + 1 < STEP_OF_ONE {
        return NO_BIN;
    }
    let steps = log_step(pt) + 1 - STEP_OF_ONE;
    if steps % STEPS_PER_DECADE < 2 && steps / STEPS_PER_DECADE < FIXED_PTS { steps / STEPS_PER_DECADE } else { NO_BIN }
}

#[inline]
pub fn multiplicity_bin(count: u32) -> u32 {
    if count == 0 {
        return NO_BIN;
    }
    (log_step(count as f32 * count as f32) + STEPS_PER_QUARTER_DECADE / 2 - STEP_OF_ONE) / STEPS_PER_QUARTER_DECADE
}

/// Returns a residual's bin in a histogram with 2 to the power of `bits` bins to an octave. The bins ascend.
#[inline]
pub fn residual_bin(residual: f32, bits: u32) -> u32 {
    let bins_per_side = OCTAVES << bits;
    let lowest = LOWEST_EXPONENT << bits;
    let magnitude = (residual.to_bits() & (SIGN_BIT - 1)) >> (MANTISSA_BITS - bits);
    let from_zero = magnitude.clamp(lowest, lowest + bins_per_side - 1) - lowest;
    if residual.to_bits() < SIGN_BIT { bins_per_side + from_zero } else { bins_per_side - 1 - from_zero }
}

/// Rounds down. On a CPU without SSE 4.1, `floor` is a call that takes longer than all the rest.
#[inline]
fn whole_below(value: f32) -> i32 {
    let towards_zero = value as i32;
    towards_zero - i32::from(value < towards_zero as f32)
}
