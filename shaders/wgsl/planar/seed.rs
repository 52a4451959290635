//! Pairs a hit with those on the stations before it that point to the beam, and follows each pair both ways.

use glam::{Vec2, Vec3};

use super::follow::{
    LineCuts, LineWalk, Trail, density_at, hits_near, time_after, time_chi2, time_odds, time_with, walk_on, walk_through,
    walk_with_overlap,
};
use super::geometry::{
    LineFrame, LineHit, LineHits, NO_INDEX, Partner, Planes, SMALL, frame_along, has_field, hit_in_frame, off_beam,
};
use super::index::{FreeHits, azimuth_reach, diamond_angle, has_more, hits_around, next_in};
use super::state::state_of_pair;
use super::transport::{assumed_inverse_momentum, bent_pair, softness_of};

/// A pair is not steeper than this to the planes.
const MAX_PAIR_SLOPE: f32 = 3.0;
/// This share of the tracks are from decays and interactions, and typically miss the beam spot by this distance.
const DISPLACED_SHARE: f32 = 0.15;
const DISPLACED_MM: f32 = 1.5;
/// The integral of a Gaussian over its height, in standard deviations.
const GAUSSIAN_WIDTH: f32 = 2.506_628;
/// The hits of a pair are at least this far apart, along z if they are on planes.
const LEAST_PAIR_GAP_MM: f32 = 0.05;
/// A hit gives up once its candidates have looked at this number of hits, so that no lane of a GPU runs for long.
pub const MAX_SEED_TESTS: u32 = 200_000;
/// Scores are compared in steps of one over this. The hit's place in its event fills the other bits of a rank.
const SCORE_STEPS: f32 = 8.0;
pub const SEED_BITS: u32 = 20;
const TOP_SCORE_STEP: f32 = 4095.0;

/// How a pair of hits points to the beam.
#[derive(Clone, Copy, Debug)]
pub struct Pointing {
    /// The particle's direction, as a unit vector.
    pub flight: Vec3,
    /// By how much it misses the beam spot, and the error of that. In a parallel beam these are angles.
    pub miss: f32,
    pub error: f32,
    /// The distance from the beam spot, and the length of that as seen along the flight.
    pub lever: f32,
    pub spot_length: f32,
}

/// The variance of the direction of a pair that is this far apart, as seen from where the track began.
#[inline(always)]
fn direction_variance(planes: &impl Planes, partner: &Partner, station: u32, distance2: f32, inverse_momentum: f32) -> f32 {
    let before = planes.station(partner.station);
    let bend = partner.bend * planes.planar_layout().qop_error;
    // The track has scattered in about two stations before the pair.
    let scattering = 2.0 * before.strength * softness_of(planes, inverse_momentum * inverse_momentum);
    (before.variance + planes.station(station).variance) / distance2 + scattering + bend * bend
}

#[inline(always)]
pub fn pointing_of(planes: &impl Planes, cuts: &LineCuts, partner: &Partner, station: u32, before: Vec3, seed: Vec3) -> Pointing {
    let beam = planes.planar_layout();
    let chord = seed - before;
    let distance2 = chord.dot(chord);
    let direction = chord * (1.0 / distance2.sqrt());
    let variance = direction_variance(planes, partner, station, distance2, assumed_inverse_momentum(planes, direction));
    let tilt = Vec2::new(beam.beam_dxdz, beam.beam_dydz);
    if beam.is_parallel != 0 {
        let miss = (chord.truncate() / chord.z - tilt).length();
        return Pointing { flight: direction, miss, error: (variance + beam.divergence * beam.divergence).sqrt(), lever: 1.0, spot_length: 0.0 };
    }
    let offset = off_beam(planes, seed);
    let transverse = direction.truncate() - tilt * direction.z;
    let transverse2 = transverse.length_squared().max(SMALL);
    let closest_z = seed.z - offset.dot(transverse) / transverse2 * direction.z;
    let half_length = cuts.z_sigmas * beam.beam_sigma_z;
    let from_origin = offset.extend(seed.z - closest_z.clamp(beam.beam_z - half_length, beam.beam_z + half_length));
    let along = transverse.extend(direction.z);
    let lever = from_origin.dot(along);
    Pointing {
        flight: if lever < 0.0 { -direction } else { direction },
        miss: from_origin.cross(along).length(),
        error: (variance * lever * lever + planes.station(station).variance + beam.beam_sigma_xy * beam.beam_sigma_xy).sqrt(),
        lever: lever.abs(),
        spot_length: GAUSSIAN_WIDTH * beam.beam_sigma_z * transverse2.sqrt(),
    }
}

/// The largest miss that a pass allows.
#[inline(always)]
pub fn allowed_miss(planes: &impl Planes, cuts: &LineCuts, pointing: &Pointing) -> f32 {
    cuts.sigmas * pointing.error + if planes.planar_layout().is_parallel != 0 { 0.0 } else { cuts.d0 }
}

/// The density of tracks that miss a line of this length by `miss`, if they have Cauchy's tails of this width.
#[inline(always)]
fn impact_density(miss: f32, width: f32, spot_length: f32) -> f32 {
    let spread2 = width * width + miss * miss;
    width / (std::f32::consts::PI * spread2 * (spot_length + 2.0 * spread2.sqrt()))
}

/// How much likelier the hit `before` is if it is of the seed's particle.
#[inline(always)]
fn pair_odds(planes: &impl Planes, free: &impl FreeHits, pointing: &Pointing, before: &LineHit, seed: Vec3) -> f32 {
    let mut density = impact_density(pointing.miss, pointing.error, pointing.spot_length);
    if planes.planar_layout().is_parallel == 0 {
        let displaced = impact_density(pointing.miss, DISPLACED_MM + pointing.error, pointing.spot_length);
        density += DISPLACED_SHARE * (displaced - density);
    }
    let chord = seed - before.position;
    let lever2 = pointing.lever * pointing.lever + pointing.miss * pointing.miss;
    let per_area = lever2 * pointing.flight.dot(before.u.cross(before.v)).abs() / chord.dot(chord);
    density * per_area / density_at(planes, free, before.station, before.position)
}

/// The half-width in azimuth within which a seed finds its partners on a station.
#[inline(always)]
fn partner_reach(planes: &impl Planes, cuts: &LineCuts, partner: &Partner, station: u32, seed: Vec3) -> f32 {
    let beam = planes.planar_layout();
    let before = planes.station(partner.station);
    let radius = off_beam(planes, seed).length();
    let softest = assumed_inverse_momentum(planes, Vec3::new(1.0, 0.0, 0.0));
    if planes.has_cylinders() {
        let inner = if partner.station < beam.planes { before.ends.x } else { before.position - before.half_depth }.max(SMALL);
        let gap = (radius - inner).abs().max(before.half_depth + LEAST_PAIR_GAP_MM);
        let error = direction_variance(planes, partner, station, gap * gap, softest).sqrt();
        return azimuth_reach((cuts.d0 / radius.max(SMALL) + cuts.sigmas * (error + beam.beam_sigma_xy / radius.max(SMALL))) * gap, 0.5 * inner);
    }
    let gap = (seed.z - before.position).abs() + before.half_depth;
    if beam.is_parallel != 0 {
        let variance = direction_variance(planes, partner, station, gap * gap, softest) + beam.divergence * beam.divergence;
        let across = 2.0 * cuts.sigmas * variance.sqrt() * gap;
        return azimuth_reach(across, radius - across);
    }
    let nearest_origin = ((seed.z - beam.beam_z).abs() - cuts.z_sigmas * beam.beam_sigma_z).max(SMALL);
    // Two hits cannot be further apart than the stations are wide.
    let slope = ((radius + cuts.d0) / nearest_origin).min(MAX_PAIR_SLOPE).min((beam.greatest_radius - beam.least_radius) / gap);
    let inverse_momentum = assumed_inverse_momentum(planes, Vec3::new(slope, 0.0, 1.0));
    let error = direction_variance(planes, partner, station, gap * gap, inverse_momentum).sqrt();
    let across = ((cuts.d0 + cuts.sigmas * beam.beam_sigma_xy) * slope / radius.max(SMALL) + cuts.sigmas * error) * gap;
    let beam_offset = Vec2::new(beam.beam_x, beam.beam_y).length();
    azimuth_reach(across, (radius - slope * gap - across).max(before.ends.x - beam_offset))
}

#[derive(Clone, Copy, Debug)]
struct ThirdHit {
    is_found: bool,
    tests: u32,
}

/// Looks for a free hit on one of the next planes near the line through a pair. This spares most pairs their filter.
#[inline(always)]
fn third_hit(planes: &impl Planes, free: &impl FreeHits, cuts: &LineCuts, station: u32, before: Vec3, seed: Vec3) -> ThirdHit {
    if has_field(planes) || planes.has_cylinders() {
        return ThirdHit { is_found: true, tests: 0 };
    }
    let mut tests = 0u32;
    let per_gap = 1.0 / (seed.z - before.z);
    let tangent = (seed - before) * per_gap;
    let inverse_momentum = assumed_inverse_momentum(planes, tangent);
    let secant2 = tangent.dot(tangent);
    let softness = softness_of(planes, inverse_momentum * inverse_momentum) * secant2 * secant2;
    let mut strength = planes.station(station).strength;
    let mut searched = 0u32;
    let mut next = station + 1;
    let mut is_found = false;
    while next < planes.planar_layout().planes && searched <= cuts.skips && !is_found {
        let ahead = planes.station(next);
        let gap = ahead.position + ahead.half_depth - seed.z;
        let lever = 1.0 + gap * per_gap;
        let of_pair = planes.station(station).variance * 2.0 * lever * lever;
        let reach2 = cuts.max_chi2 * (ahead.variance + of_pair + strength * softness * gap * gap);
        if ahead.is_searched != 0 {
            let mut range = hits_near(planes, free, next, seed + tangent * (ahead.position - seed.z), tangent, reach2.sqrt());
            while !is_found && has_more(free, &range) {
                let at = free.free_hit(range.entry).position;
                is_found = (at - seed - tangent * (at.z - seed.z)).truncate().length_squared() <= reach2;
                tests += 1;
                range = next_in(range);
            }
            searched += ahead.has_pixels;
        }
        strength += ahead.strength;
        next += 1;
    }
    ThirdHit { is_found, tests }
}

/// The best candidate of a seed hit. The trail keeps its hits.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineProposal {
    pub hits: u32,
    pub score: f32,
    /// It is 0 unless the field has measured it.
    pub qop: f32,
    pub flight: Vec3,
    pub tests: u32,
}

/// A walk at the second of two hits, which goes on away from the first.
#[inline(always)]
fn walk_from(planes: &impl Planes, so_far: LineWalk, first: &LineHit, second: &LineHit) -> LineWalk {
    let state = bent_pair(planes, &so_far.frame, state_of_pair(first, second), first.position, so_far.state.qop, so_far.state.var_qop);
    LineWalk { state, heading: if second.position.z < first.position.z { -1.0 } else { 1.0 }, ..so_far }
}

/// A pair of hits in the frame of its track.
#[derive(Clone, Copy, Debug)]
pub struct LinePair {
    pub frame: LineFrame,
    pub before: LineHit,
    pub seed: LineHit,
    pub score: f32,
    /// The time at the seed and at the hit before, each with its variance.
    pub seed_time: Vec2,
    pub time_before: Vec2,
    pub time_chi2: f32,
    pub softness: f32,
}

#[inline(always)]
pub fn pair_of(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    cuts: &LineCuts,
    pointing: &Pointing,
    row_before: u32,
    seed_row: u32,
) -> LinePair {
    let frame = frame_along(planes, pointing.flight);
    let before = hits.line_hit(row_before);
    let seed = hits.line_hit(seed_row);
    let inverse_momentum = assumed_inverse_momentum(planes, pointing.flight);
    let mut odds = pair_odds(planes, free, pointing, &before, seed.position);
    let mut pair = LinePair {
        frame,
        before: hit_in_frame(planes, &frame, before),
        seed: hit_in_frame(planes, &frame, seed),
        score: 0.0,
        seed_time: Vec2::ZERO,
        time_before: Vec2::ZERO,
        time_chi2: 0.0,
        softness: softness_of(planes, inverse_momentum * inverse_momentum),
    };
    if planes.has_times() {
        let path = (seed.position - before.position).dot(pointing.flight);
        let expected = time_after(hits.hit_time(row_before), path);
        pair.time_chi2 = time_chi2(expected, hits.hit_time(seed_row));
        odds *= time_odds(cuts, expected, hits.hit_time(seed_row));
        pair.seed_time = time_with(expected, hits.hit_time(seed_row));
        pair.time_before = time_after(pair.seed_time, -path);
    }
    pair.score = odds.max(SMALL).ln();
    pair
}

/// Follows a pair away from its first hit and, if that has given it a third, away from its second too.
#[inline(always)]
pub fn follow_pair(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    trail: &mut impl Trail,
    cuts: &LineCuts,
    pair: &LinePair,
    branch: u32,
) -> LineWalk {
    let mut walk = LineWalk {
        state: state_of_pair(&pair.before, &pair.seed),
        frame: pair.frame,
        heading: 1.0,
        softness: pair.softness,
        time: pair.seed_time,
        score: pair.score,
        hits: 2,
        branch,
        has_more_branches: false,
        tests: 0,
    };
    walk.state.var_qop = planes.planar_layout().qop_error * planes.planar_layout().qop_error;
    let mut first = pair.before;
    let mut second = pair.seed;
    let mut legs = 0u32;
    while legs == 0 || (legs == 1 && walk.hits > 2) {
        walk = walk_through(planes, walk_from(planes, walk, &first, &second), second.station, second.u.cross(second.v), 1.0);
        walk = walk_with_overlap(planes, hits, free, trail, cuts, walk, &second);
        walk = walk_on(planes, hits, free, trail, cuts, walk, second.station);
        walk.time = pair.time_before;
        first = pair.seed;
        second = pair.before;
        legs += 1;
    }
    walk
}

#[inline(always)]
pub fn is_seeding(planes: &impl Planes, cuts: &LineCuts, station: u32) -> bool {
    planes.station(station).partners > 0 && planes.station(station).rank % cuts.stride == cuts.first
}

#[inline(always)]
pub fn is_apart(planes: &impl Planes, before: Vec3, seed: Vec3) -> bool {
    let chord = seed - before;
    if planes.has_cylinders() {
        return chord.dot(chord) > LEAST_PAIR_GAP_MM * LEAST_PAIR_GAP_MM;
    }
    chord.z.abs() > LEAST_PAIR_GAP_MM && chord.truncate().length_squared() <= MAX_PAIR_SLOPE * MAX_PAIR_SLOPE * chord.z * chord.z
}

/// The best of a pair's branches, if that is better than the `best` candidate so far.
#[inline(always)]
fn better_proposal(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    trail: &mut impl Trail,
    cuts: &LineCuts,
    pair: &LinePair,
    best: LineProposal,
) -> LineProposal {
    let mut result = best;
    let mut branch = 0u32;
    while branch < cuts.branches {
        let walk = follow_pair(planes, hits, free, trail, cuts, pair, branch);
        result.tests += walk.tests;
        if walk.hits >= cuts.min_hits && walk.score > result.score {
            trail.keep_trail(walk.hits);
            result.hits = walk.hits;
            result.score = walk.score;
            result.qop = if has_field(planes) && walk.state.var_qop < walk.state.qop * walk.state.qop { walk.state.qop } else { 0.0 };
            result.flight = pair.frame.z * pair.frame.sense;
        }
        branch = if walk.has_more_branches && result.tests < MAX_SEED_TESTS { branch + 1 } else { NO_INDEX };
    }
    result
}

/// Proposes the best candidate through the free hit in this entry of a station. It has no hits if none is good enough.
#[inline(always)]
pub fn propose_line(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    trail: &mut impl Trail,
    cuts: &LineCuts,
    station: u32,
    entry: u32,
) -> LineProposal {
    let seed = free.free_hit(entry);
    let mut best = LineProposal { score: cuts.min_score, ..LineProposal::default() };
    let first = planes.station(station).first_partner;
    for index in first..first + planes.station(station).partners {
        let partner = planes.partner(index);
        if partner.skipped <= cuts.skips {
            let reach = partner_reach(planes, cuts, partner, station, seed.position);
            let mut range = hits_around(free, partner.station, diamond_angle(off_beam(planes, seed.position)), reach);
            while has_more(free, &range) && best.tests < MAX_SEED_TESTS {
                let before = free.free_hit(range.entry);
                if is_apart(planes, before.position, seed.position) {
                    let pointing = pointing_of(planes, cuts, partner, station, before.position, seed.position);
                    let mut third = ThirdHit { is_found: false, tests: 0 };
                    if pointing.miss <= allowed_miss(planes, cuts, &pointing) {
                        third = third_hit(planes, free, cuts, station, before.position, seed.position);
                    }
                    best.tests += third.tests;
                    if third.is_found {
                        let pair = pair_of(planes, hits, free, cuts, &pointing, before.hit, seed.hit);
                        if pair.time_chi2 <= cuts.time_sigmas2 {
                            trail.set_trail(0, seed.hit);
                            trail.set_trail(1, before.hit);
                            best = better_proposal(planes, hits, free, trail, cuts, &pair, best);
                        }
                    }
                }
                best.tests += 1;
                range = next_in(range);
            }
        }
    }
    best
}

/// A candidate's claim to its hits. The higher score wins, and then the earlier seed in the event.
#[inline(always)]
pub fn rank_of_line(score: f32, seed_in_event: u32) -> u32 {
    // A square root keeps the steps fine where scores are low.
    let steps = (SCORE_STEPS * SCORE_STEPS * score.max(0.0).sqrt() + 1.0).min(TOP_SCORE_STEP) as u32;
    (steps << SEED_BITS) | ((1u32 << SEED_BITS) - 1 - seed_in_event)
}

/// Whether a candidate of `count` hits becomes a track, if it has won `own` of them.
#[inline(always)]
pub fn wins_enough(cuts: &LineCuts, score: f32, count: u32, own: u32) -> bool {
    let share = own as f32 / count as f32;
    own >= cuts.min_hits && 1.0 - share <= cuts.max_lost && score * share >= cuts.min_score
}
