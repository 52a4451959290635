//! When a track matches a particle, and when it finds it. All is decided in integers, so both backends agree.

use super::rules::CriteriaCuts;

/// A track with fewer hits matches no particle.
pub const MIN_MATCHED_HITS: u32 = 3;

/// A demanded share counts in units of one over this number.
const SHARE_UNITS: f64 = (1u32 << 31) as f64;
const HALF_WORD_BITS: u32 = 16;
const LOWER_HALF_WORD: u32 = 0xffff;

/// The hits that a track has in common with its leading particle, which is the one that made most of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct HitOverlap {
    pub track_hits: u32,
    /// This is zero if the track has no leading particle.
    pub shared_hits: u32,
    pub particle_hits: u32,
    /// These two count only hits that the particle makes before it first turns back.
    pub shared_first_leg_hits: u32,
    pub first_leg_hits: u32,
}

/// What a track is to its leading particle, whatever other tracks there are.
#[derive(Clone, Copy, Debug, Default)]
pub struct MatchOutcome {
    /// A track that does not match is a fake.
    pub is_match: bool,
    /// Whether it matches, and lies on the part of the particle's path that the criteria look at.
    pub is_on_path: bool,
    /// Whether it matches, and has enough of the particle's hits.
    pub finds: bool,
}

/// What a track is to its leading particle, given the tracks before it.
#[derive(Clone, Copy, Debug, Default)]
pub struct TrackStanding {
    pub is_match: bool,
    pub is_on_path: bool,
    /// Whether an earlier track lies on that part of the path too.
    pub is_duplicate: bool,
    /// Whether it is the first track that finds the particle.
    pub is_finder: bool,
}

/// Turns a share from 0 to 1 into the integer that [`reaches`] takes. A `strict` share must be exceeded.
pub fn demanded_share(share: f64, strict: bool) -> u32 {
    (share * SHARE_UNITS).ceil() as u32 + u32::from(strict)
}

/// Returns the upper 32 bits of a product.
#[inline]
fn upper_product(left: u32, right: u32) -> u32 {
    let left_low = left & LOWER_HALF_WORD;
    let left_high = left >> HALF_WORD_BITS;
    let right_low = right & LOWER_HALF_WORD;
    let right_high = right >> HALF_WORD_BITS;
    let first_middle = left_high * right_low + ((left_low * right_low) >> HALF_WORD_BITS);
    let second_middle = left_low * right_high + (first_middle & LOWER_HALF_WORD);
    left_high * right_high + (first_middle >> HALF_WORD_BITS) + (second_middle >> HALF_WORD_BITS)
}

/// Tells whether `part` of `whole` is enough, which it is if it exceeds the share just below the `demanded` one.
#[inline]
pub fn reaches(part: u32, whole: u32, demanded: u32) -> bool {
    demanded == 0 || part > upper_product(demanded - 1, 2 * whole.max(1))
}

#[inline]
pub fn match_by(cuts: &CriteriaCuts, overlap: &HitOverlap) -> MatchOutcome {
    let is_pure = overlap.shared_hits > 0 && reaches(overlap.shared_hits, overlap.track_hits, cuts.purity);
    let hits_on_path = if cuts.first_leg != 0 { overlap.shared_first_leg_hits } else { overlap.shared_hits };
    let hits_of_path = if cuts.first_leg != 0 { overlap.first_leg_hits } else { overlap.particle_hits };
    let finds = is_pure && hits_on_path > 0 && reaches(hits_on_path, hits_of_path, cuts.completeness);
    let is_match = finds || (is_pure && cuts.incomplete_is_fake == 0);
    MatchOutcome { is_match, is_on_path: is_match && 2 * hits_on_path > overlap.shared_hits, finds }
}
