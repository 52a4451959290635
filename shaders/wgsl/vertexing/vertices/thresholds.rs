//! How the adaptive method's windows and thresholds follow from the errors and the density of an event's tracks.
//!
//! The forms follow from the model in `systems/src/vertexing/vertices/adaptive/mod.rs`. The numbers were tuned together,
//! on simulated events of three detectors from one collision to 200.

use bytemuck::{Pod, Zeroable};

use super::constants::{SQRT_TWO_PI, TAIL_CHI2};

/// A track can join a vertex that is this many typical errors away.
const REACH_IN_ERRORS: f32 = 15.0;
/// In a sparse event the reach may be as long as this many mean gaps between tracks, at no cost.
const REACH_IN_GAPS: f32 = 10.0;
/// A track may start a vertex if its error is at most this many typical errors.
const SEED_IN_ERRORS: f32 = 1.4;
const LEAST_UNRESOLVED_FOR_PEAKS: f32 = 0.05;
/// A track within this many of its own errors counts as near the event's median.
const NEAR_SIGMAS: f32 = 5.0;
/// Even in a lone collision, one track in five may be far from the median.
const LONE_TRACKS_PER_NEAR_TRACK: f32 = 1.25;
/// Each further group of tracks as large as that at the median stands for up to this number of collisions.
const COLLISIONS_PER_GROUP: f32 = 12.0;
/// An event that looks like a lone collision is taken to have this number of others.
const LEAST_OTHER_COLLISIONS: f32 = 0.014;
/// Decays and bad fits leave a halo around each vertex. It is measured within this many errors of a track.
pub const HALO_SIGMAS: f32 = 32.0;
/// A track with a larger error of z0, as any has in a wide beam, is no likelier to be background for that.
const MAX_ERROR_FOR_BACKGROUND_MM: f32 = 1.5;
/// Each neighbour within that distance adds this to the track's background.
const BACKGROUND_PER_NEIGHBOUR: f32 = 0.001_13;
/// A vertex needs more evidence if fewer collisions than this are expected within its error, by this factor on the logarithm.
const USUAL_COLLISIONS_PER_ERROR: f32 = 0.014;
const PENALTY_PER_LOGARITHM: f32 = 1.7;
/// Each unit of that penalty raises the chi2 up to which vertices are merged by this share of `merge_chi2`.
const MERGING_PER_PENALTY: f32 = 0.2;
/// These say how quickly the gains and `min_probability` fall with the collisions per typical error.
const EASING_OF_GAINS: f32 = 8.0;
const EASING_OF_PROBABILITY: f32 = 2.8;

/// The settings of the section `adaptive`. A length of 0 stands for one that is derived.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Adaptive {
    pub rounds: u32,
    pub iterations: u32,
    pub splits: u32,
    pub reach: f32,
    pub max_seed_error: f32,
    pub noise_density: f32,
    pub split_gain: f32,
    pub keep_gain: f32,
    pub merge_chi2: f32,
    pub min_probability: f32,
    pub min_tracks: u32,
    pub min_weight: f32,
    /// The length in mm over which collisions would lie as densely as at the centre of the beam spot.
    pub beam_length: f32,
    /// The variance of the collisions' times, in ns^2.
    pub var_beam_t: f32,
}

/// What an event's tracks say before any vertex is sought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct EventScale {
    pub tracks: f32,
    /// The geometric mean of the errors of z0, in mm.
    pub typical_error: f32,
    pub reach: f32,
    pub max_seed_variance: f32,
    /// An upper limit on the number of collisions beside the largest.
    pub other_collisions: f32,
    /// The mean of [`unresolved_share`].
    pub unresolved: f32,
}

/// The variance of a track's z0, given the chi2 of its d0. For Student's t, a large residual foretells another.
#[inline(always)]
pub fn variance_given_d0(variance: f32, d0_chi2: f32) -> f32 {
    variance * (TAIL_CHI2 + d0_chi2) / (TAIL_CHI2 + 1.0)
}

/// The share of the collisions that the time of a track with this variance cannot tell from its own.
#[inline(always)]
pub fn unresolved_share(adaptive: &Adaptive, var_t: f32) -> f32 {
    (var_t / (var_t + adaptive.var_beam_t)).sqrt()
}

#[inline(always)]
pub fn is_near_median(distance: f32, variance: f32, typical_error: f32) -> bool {
    distance.abs() <= (NEAR_SIGMAS * variance.sqrt()).max(REACH_IN_ERRORS * typical_error)
}

pub fn event_scale(
    adaptive: &Adaptive,
    tracks: f32,
    typical_error: f32,
    near_median: f32,
    unresolved: f32,
) -> EventScale {
    let derived_reach = (REACH_IN_ERRORS * typical_error).max(REACH_IN_GAPS * adaptive.beam_length / tracks);
    let seed_error =
        if adaptive.max_seed_error > 0.0 { adaptive.max_seed_error } else { SEED_IN_ERRORS * typical_error };
    EventScale {
        tracks,
        typical_error,
        reach: if adaptive.reach > 0.0 { adaptive.reach } else { derived_reach },
        max_seed_variance: seed_error * seed_error,
        other_collisions: COLLISIONS_PER_GROUP * (tracks / near_median - LONE_TRACKS_PER_NEAR_TRACK).max(0.0),
        unresolved,
    }
}

/// The background's term in a track's likelihood. It is larger for a track that misses the beam.
///
/// Times thin out the flat background, but hardly a vertex's own halo, so only the root of `unresolved` applies.
#[inline(always)]
pub fn background_of(adaptive: &Adaptive, error: f32, neighbours: f32, d0_chi2: f32, unresolved: f32) -> f32 {
    let doubt = 1.0 + d0_chi2 / TAIL_CHI2;
    let flat = adaptive.noise_density * SQRT_TWO_PI * error.min(MAX_ERROR_FOR_BACKGROUND_MM);
    (flat + BACKGROUND_PER_NEIGHBOUR * neighbours) * doubt * doubt * unresolved.sqrt()
}

/// The first vertices lie closer together than collisions do, so the first of several rounds only merges and removes.
#[inline(always)]
pub fn splits_in(adaptive: &Adaptive, round: u32) -> bool {
    adaptive.splits != 0 && (round > 0 || adaptive.rounds == 1)
}

/// The chi2 in z within which only one track starts a vertex. Where times tell collisions apart, it may be larger.
#[inline(always)]
pub fn peak_chi2(seed_chi2: f32, unresolved: f32) -> f32 {
    seed_chi2 / unresolved.max(LEAST_UNRESOLVED_FOR_PEAKS)
}

/// The thresholds of one round.
#[derive(Clone, Copy, Debug, Default)]
pub struct Thresholds {
    pub keep_gain: f32,
    pub split_gain: f32,
    pub min_probability: f32,
    pub merge_chi2: f32,
    pub easing: f32,
    /// The other collisions per mm that a track could be taken to come from.
    pub density: f32,
    /// A vertex with more than this multiplicity is most of the event, and needs no evidence.
    pub most_tracks: f32,
}

#[inline(always)]
pub fn thresholds_for(adaptive: &Adaptive, scale: &EventScale, vertices: u32) -> Thresholds {
    let others = scale.other_collisions.min(vertices.max(1) as f32 - 1.0) + LEAST_OTHER_COLLISIONS;
    let density = scale.unresolved * others / adaptive.beam_length;
    let crowding = density * scale.typical_error;
    let easing = 1.0 / (1.0 + EASING_OF_GAINS * crowding);
    Thresholds {
        keep_gain: easing * adaptive.keep_gain,
        split_gain: easing * adaptive.split_gain,
        min_probability: adaptive.min_probability / (1.0 + EASING_OF_PROBABILITY * crowding),
        merge_chi2: adaptive.merge_chi2,
        easing,
        density,
        most_tracks: 0.5 * scale.tracks,
    }
}

/// Occam's factor: the more precise a further vertex of this weight is, and the rarer collisions are, the less likely is
/// one just there.
#[inline(always)]
fn penalty_for(thresholds: &Thresholds, weight: f32) -> f32 {
    PENALTY_PER_LOGARITHM * (USUAL_COLLISIONS_PER_ERROR * weight.sqrt() / thresholds.density).max(1.0).ln()
}

/// `log_ratio` is the sum over the tracks of the logarithm of their likelihood with the vertex over that without it.
#[inline(always)]
pub fn is_needed(thresholds: &Thresholds, log_ratio: f32, multiplicity: f32, weight: f32) -> bool {
    log_ratio - multiplicity >= thresholds.keep_gain + penalty_for(thresholds, weight)
        || multiplicity > thresholds.most_tracks
}

/// `weight` is that of the less precise half.
#[inline(always)]
pub fn is_worth_splitting(thresholds: &Thresholds, gain: f32, weight: f32) -> bool {
    gain >= thresholds.split_gain + penalty_for(thresholds, weight)
}

/// The chi2 below which two vertices are one. `weight` is that of the less precise.
#[inline(always)]
pub fn merging_chi2(thresholds: &Thresholds, weight: f32) -> f32 {
    thresholds.merge_chi2 * (thresholds.easing + MERGING_PER_PENALTY * penalty_for(thresholds, weight))
}
