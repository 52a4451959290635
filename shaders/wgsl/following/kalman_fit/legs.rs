//! Whether two tracks are legs of one looper.
//!
//! A soft particle circles in the field, and passes the layers again on each way in and out. Seen along the beam, all
//! its legs lie on nearly one circle, so they have nearly one perigee. Their z0 differ by whole turns of the helix. A
//! leg on the way in is fitted backwards, with the other charge.

use glam::{Vec2, Vec3A};

use crate::following::follow::constants::SCATTERING_GEV2;
use crate::following::follow::likelihood::beam_profile;
use crate::physics::constants::{PI, TAU};

/// Legs are sorted into this number of bins of azimuth.
pub const LEG_BINS: u32 = 128;
/// The search reaches over this number of standard deviations in azimuth, and at most over this number of bins.
const SEARCH_SIGMAS: f32 = 10.0;
const MAX_SEARCH_BINS: f32 = 16.0;
/// Legs that are further apart than this number of turns are not compared.
const MAX_TURNS: f32 = 6.0;
/// Neither are central legs that differ by more than this in cot(theta).
const MAX_COT_GAP: f32 = 0.4;
/// A turn crosses a leg's layers twice, and at a slant.
const CROSSINGS_PER_HIT: f32 = 3.5;
/// The differences between legs are taken to follow Student's t with these degrees of freedom. Its long tails allow for
/// a turn that runs along a layer, and for the supports and cables that few descriptions have.
const DOF: f32 = 2.0;
/// The density of that distribution at its peak, in five dimensions and for widths of 1.
const PEAK_DENSITY: f32 = 0.0336;
/// The two legs on either side of one perigee differ as much as after this share of a turn.
const LEAST_TURNS: f32 = 0.4;
/// A track with a d0 within this number of standard deviations may be from the beam.
const PROMPT_SIGMAS: f32 = 5.0;
/// A fast particle loses this energy in GeV in one radiation length of silicon.
const LOSS_GEV: f32 = 0.036;
/// The radius also changes by this share with the field along the way.
const FIELD_CHANGE: f32 = 0.01;
/// The chi2 of two legs, with 5 degrees of freedom, is below this.
const MAX_CHI2: f32 = 200.0;
/// A track is dropped if it is likelier to be a further leg than a particle of its own. One that may be from the beam is
/// worth more, and needs these odds.
const MIN_ODDS_IF_PROMPT: f32 = 2.0;
/// In telling the first leg, a radius that is larger by this share counts as much as a factor of e in the chance of d0.
const RADIUS_SHARE_PER_RANK: f32 = 0.02;
/// The share of soft tracks that come from the beam spot, and the number of further legs for each soft track.
const PROMPT_SHARE: f32 = 0.7;
const LEGS_PER_TRACK: f32 = 0.3;
/// The other soft tracks are taken to spread this far in d0 and in z0, in mm.
const STRAY_D0_MM: f32 = 20.0;
const STRAY_Z0_MM: f32 = 500.0;
/// Soft tracks spread evenly over these ranges of the logarithm of pT and of pseudorapidity.
const LOG_PT_RANGE: f32 = 1.5;
const ETA_RANGE: f32 = 5.0;

/// What the comparison needs of the detector. Lengths are in mm.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Looping {
    /// A track with a larger radius of curvature leaves the detector for good. It is 0 if all legs are to be kept.
    pub max_radius: f32,
    /// The mean thickness of a layer, in radiation lengths.
    pub material: f32,
    /// The field at the origin, in GeV/mm.
    pub bending: f32,
    /// The particle's squared mass in GeV^2.
    pub mass2: f32,
    pub beam_z: f32,
    pub var_beam_z: f32,
    pub var_beam_xy: f32,
}

/// A track's helix at its perigee, taken in the direction in which it turns anticlockwise. Lengths are in mm.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leg {
    /// From 0 to 2 pi.
    pub phi: f32,
    /// The perigee's offset to the right of the beam.
    pub d0: f32,
    pub radius: f32,
    pub cot: f32,
    pub z0: f32,
    /// The variance of the kink in azimuth that a turn adds up to, in rad^2.
    pub var_kink: f32,
    /// The share of its radius that the track loses in a turn.
    pub shrinkage: f32,
    /// The fit's variance of the logarithm of the radius.
    pub var_log_radius: f32,
    /// The probability density of a soft track's parameters at these values.
    pub usualness: f32,
    /// 1 if the track as fitted turns anticlockwise, and -1 if it turns clockwise. It is 0 if it may be from the beam.
    pub stray_sense: f32,
    /// The leg of highest rank is the first. That one passes the beam within its errors, and has lost the least energy.
    pub rank: f32,
}

/// A track's parameters at the beam, as in the table of tracks.
#[derive(Clone, Copy, Debug, Default)]
pub struct LegAtBeam {
    pub phi: f32,
    pub d0: f32,
    pub qopt: f32,
    pub cot: f32,
    pub z0: f32,
    pub var_d0: f32,
    pub var_qopt: f32,
}

/// The standard deviations of the differences between two legs.
struct Spread {
    /// Of the azimuth, d0 and the logarithm of the radius.
    transverse: Vec3A,
    /// Of cot(theta) and z0.
    longitudinal: Vec2,
}

/// Whether a track with this q/pT may come back into the detector.
#[inline(always)]
pub fn may_loop(looping: &Looping, qopt: f32) -> bool {
    (qopt * looping.bending).abs() * looping.max_radius > 1.0
}

/// The leg of a track that [`may_loop`].
#[inline(always)]
pub fn leg_of(looping: &Looping, track: &LegAtBeam, n_hits: u32) -> Leg {
    let curvature = -track.qopt * looping.bending;
    let direction = if curvature < 0.0 { -1.0 } else { 1.0 };
    let turned = if curvature < 0.0 { track.phi + PI } else { track.phi };
    let secant2 = 1.0 + track.cot * track.cot;
    let inverse_p2 = track.qopt * track.qopt / secant2;
    let inverse_beta2 = 1.0 + looping.mass2 * inverse_p2;
    let material = CROSSINGS_PER_HIT * n_hits as f32 * looping.material * secant2.sqrt();

    let prompt = beam_profile(track.d0, track.var_d0 + looping.var_beam_xy)
        * beam_profile(track.z0 - looping.beam_z, track.var_d0 * secant2 + looping.var_beam_z);
    let stray = STRAY_D0_MM / (PI * (STRAY_D0_MM * STRAY_D0_MM + track.d0 * track.d0) * 2.0 * STRAY_Z0_MM);
    let of_origin = PROMPT_SHARE * prompt + (1.0 - PROMPT_SHARE) * stray;
    let d0_chi2 = track.d0 * track.d0 / (track.var_d0 + looping.var_beam_xy);
    let is_prompt = d0_chi2 < PROMPT_SIGMAS * PROMPT_SIGMAS;
    // A short leg must not come first for a radius that it has overestimated.
    let least_log_radius = (direction / curvature).ln() - 2.0 * track.var_qopt.sqrt() / track.qopt.abs();
    Leg {
        phi: if turned < 0.0 { turned + TAU } else { turned },
        d0: track.d0 * direction,
        radius: direction / curvature,
        cot: track.cot * direction,
        z0: track.z0,
        var_kink: SCATTERING_GEV2 * material * track.qopt * track.qopt * inverse_beta2,
        shrinkage: LOSS_GEV * material * inverse_beta2 * (inverse_beta2 * inverse_p2).sqrt() + FIELD_CHANGE,
        var_log_radius: track.var_qopt / (track.qopt * track.qopt),
        usualness: of_origin / (TAU * LOG_PT_RANGE * ETA_RANGE * secant2.sqrt()),
        stray_sense: if is_prompt { 0.0 } else { direction },
        rank: least_log_radius / RADIUS_SHARE_PER_RANK - 3.0 * (1.0 + d0_chi2).ln(),
    }
}

#[inline(always)]
pub fn bin_of(leg: &Leg) -> u32 {
    ((leg.phi * (LEG_BINS as f32 / TAU)) as u32).min(LEG_BINS - 1)
}

/// A kink moves the circle's centre by the radius times its angle, and a loss of energy by the change of the radius.
#[inline(always)]
fn spread_after(leg: &Leg, turns: f32, var_fits: f32) -> Spread {
    let secant2 = 1.0 + leg.cot * leg.cot;
    let var_kink = turns * leg.var_kink;
    let var_shrinkage = turns * turns * leg.shrinkage * leg.shrinkage;
    let var_log_radius = var_shrinkage + var_kink * leg.cot * leg.cot / secant2 + var_fits;
    let centre_shift = leg.radius * (0.5 * (var_kink + var_shrinkage + var_fits)).sqrt();
    let centre_distance = (leg.radius - leg.d0).abs().max(centre_shift);
    let var_cot = var_kink * secant2;
    let z0_error = TAU * leg.radius * turns * ((var_cot + leg.cot * leg.cot * var_log_radius) / 3.0).sqrt();
    Spread {
        transverse: Vec3A::new(centre_shift / centre_distance, 2.0 * centre_shift, var_log_radius.sqrt()),
        longitudinal: Vec2::new(var_cot.sqrt(), z0_error),
    }
}

/// Whether `leg` is dropped at this chi2 against another, in an event with `soft_tracks` that may loop.
#[inline(always)]
fn is_convincing(leg: &Leg, spread: &Spread, chi2: f32, soft_tracks: f32) -> bool {
    let widths = spread.transverse.x * spread.transverse.y * spread.transverse.z;
    let volume = widths * spread.longitudinal.x * spread.longitudinal.y;
    // The power is (`DOF` + 5) / 2.
    let base = 1.0 + chi2 / DOF;
    let as_leg = LEGS_PER_TRACK * PEAK_DENSITY / (volume * base * base * base * base.sqrt());
    let least_odds = if leg.stray_sense == 0.0 { MIN_ODDS_IF_PROMPT } else { 1.0 };
    chi2 < MAX_CHI2 && as_leg > least_odds * soft_tracks * leg.usualness
}

/// The number of bins on either side of its own in which a leg seeks its first. It is -1 if even a perfect match would
/// be too likely a chance.
#[inline(always)]
pub fn search_bins(leg: &Leg, soft_tracks: f32) -> i32 {
    let spread = spread_after(leg, 1.0, leg.var_log_radius);
    let bins = (SEARCH_SIGMAS * spread.transverse.x * (LEG_BINS as f32 / TAU)).ceil().min(MAX_SEARCH_BINS);
    if is_convincing(leg, &spread, 0.0, soft_tracks) { bins as i32 } else { -1 }
}

/// The advance in z of a whole turn between two legs, in mm.
#[inline(always)]
fn pitch_between(leg: &Leg, first: &Leg) -> f32 {
    (PI * (leg.radius * leg.cot + first.radius * first.cot)).abs().max(1.0)
}

#[inline(always)]
fn follows_after(leg: &Leg, first: &Leg, turns: f32, soft_tracks: f32) -> bool {
    let spread = spread_after(leg, turns.max(LEAST_TURNS), leg.var_log_radius + first.var_log_radius);
    let phi_gap = (leg.phi - first.phi).abs();
    let transverse = Vec3A::new(phi_gap.min(TAU - phi_gap), leg.d0 - first.d0, (leg.radius / first.radius).ln());
    let transverse_pulls = transverse / spread.transverse;
    let z0_gap = (leg.z0 - first.z0).abs() - turns * pitch_between(leg, first);
    let longitudinal_pulls = Vec2::new(leg.cot - first.cot, z0_gap) / spread.longitudinal;
    let chi2 = transverse_pulls.dot(transverse_pulls) + longitudinal_pulls.length_squared();
    is_convincing(leg, &spread, chi2, soft_tracks)
}

/// Whether `leg` belongs to the looper of `first`.
#[inline(always)]
pub fn is_further_leg(leg: &Leg, first: &Leg, soft_tracks: f32) -> bool {
    // The last test rejects most pairs cheaply, and is far looser than the chi2.
    let gap = (leg.cot - first.cot).abs();
    if !(first.rank > leg.rank && gap.is_finite() && gap < MAX_COT_GAP * (1.0 + 0.3 * leg.cot.abs())) {
        return false;
    }
    // A way in and the next way out share a perigee. So do two particles that leave the beam back to back.
    let fewest_turns = if leg.stray_sense * first.stray_sense < 0.0 { 0.0 } else { 1.0 };
    let turns = ((leg.z0 - first.z0).abs() / pitch_between(leg, first) + 0.5).floor().clamp(fewest_turns, MAX_TURNS);
    // Scattering changes a short pitch by much, so z0 may then overstate the turns.
    follows_after(leg, first, turns, soft_tracks) || (turns > 1.0 && follows_after(leg, first, 1.0, soft_tracks))
}
