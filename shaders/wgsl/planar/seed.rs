//! Pairs a hit with those on the stations before it that point to the beam, and follows each pair both ways.

use glam::{Vec2, Vec3};

use super::cuts::{LineCuts, Trail};
use super::follow::{LineWalk, walk_on, walk_through, walk_with_overlap};
use super::geometry::{LineFrame, LineHit, LineHits, NO_INDEX, Planes, frame_along, has_field, hit_in_frame};
use super::index::FreeHits;
use super::odds::{quick_log, time_after, time_odds, time_with};
use super::pairs::{Pointing, SeedPair, next_pair, pair_odds, pairs_of};
use super::state::state_of_pair;
use super::straight::{StraightWalk, assumed_kink, straight_from, straight_on_from, with_third_hit};
use super::transport::{assumed_softness, bent_pair};

/// A candidate has at least this number of hits. One with fewer than `min_hits` takes them, but is not written.
pub const FEWEST_HITS: u32 = 3;
/// The lighter follower takes no seed with a lower score. Each station that its pair skips costs it this much.
const LEAST_SEED_SCORE: f32 = -3.0;
const SKIP_SCORE: f32 = 1.0;
/// A candidate's q/p is within this number of its errors before any is measured.
const MAX_QOP_ERRORS: f32 = 3.0;
/// A hit gives up once its candidates have looked at this number of hits, so that no lane of a GPU runs for long.
pub const MAX_SEED_TESTS: u32 = 1_000_000;
/// Scores are compared in steps of one over this. The hit's place in its event fills the other bits of a rank.
const SCORE_STEPS: f32 = 8.0;
pub const SEED_BITS: u32 = 20;
const TOP_SCORE_STEP: f32 = 4095.0;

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
    let state = bent_pair(
        planes,
        &so_far.frame,
        state_of_pair(first, second),
        first.position,
        so_far.state.qop,
        so_far.state.var_qop,
    );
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
    let mut odds =
        pair_odds(planes, free, pointing, before.station, before.position, before.u.cross(before.v), seed.position);
    let mut pair = LinePair {
        frame,
        before: hit_in_frame(planes, &frame, before),
        seed: hit_in_frame(planes, &frame, seed),
        score: 0.0,
        seed_time: Vec2::ZERO,
        time_before: Vec2::ZERO,
        softness: assumed_softness(planes, pointing.flight),
    };
    if planes.has_times() {
        let path = (seed.position - before.position).dot(pointing.flight);
        let expected = time_after(hits.hit_time(row_before), path);
        odds *= time_odds(cuts, expected, hits.hit_time(seed_row));
        pair.seed_time = time_with(expected, hits.hit_time(seed_row));
        pair.time_before = time_after(pair.seed_time, -path);
    }
    pair.score = quick_log(odds);
    pair
}

/// Follows a pair away from its first hit and, if that has given it a third, away from its second too.
#[inline(always)]
pub fn follow_pair(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    trail: &mut Trail,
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
        strips: 0,
        branch,
        has_more_branches: false,
        tests: 0,
    };
    walk.state.var_qop = planes.planar_layout().qop_error * planes.planar_layout().qop_error;
    let mut first = pair.before;
    let mut second = pair.seed;
    let mut legs = 0u32;
    while legs == 0 || (legs == 1 && walk.hits > 2) {
        walk = walk_through(
            planes,
            walk_from(planes, walk, &first, &second),
            second.station,
            second.u.cross(second.v),
            1.0,
        );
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

/// The best of a pair's branches, if that is better than the `best` candidate so far.
#[inline(always)]
fn better_proposal(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    trail: &mut Trail,
    cuts: &LineCuts,
    pair: &LinePair,
    best: LineProposal,
) -> LineProposal {
    let mut result = best;
    let mut branch = 0u32;
    while branch < cuts.branches {
        let walk = follow_pair(planes, hits, free, trail, cuts, pair, branch);
        result.tests += walk.tests;
        let is_too_soft = has_field(planes) && walk.state.qop.abs() > MAX_QOP_ERRORS * planes.planar_layout().qop_error;
        // A strip measures only one coordinate, and the first behind a magnet gives no more than the momentum.
        let has_enough = 2 * walk.hits >= 2 * FEWEST_HITS + walk.strips + (has_field(planes) && walk.strips > 0) as u32;
        if has_enough && walk.score > result.score && !is_too_soft {
            for place in 0..walk.hits {
                trail.best[place as usize] = trail.at_hand[place as usize];
            }
            result.hits = walk.hits;
            result.score = walk.score;
            result.qop = if has_field(planes) && walk.state.var_qop < walk.state.qop * walk.state.qop {
                walk.state.qop
            } else {
                0.0
            };
            result.flight = pair.frame.z * pair.frame.sense;
        }
        branch = if walk.has_more_branches && result.tests < MAX_SEED_TESTS { branch + 1 } else { NO_INDEX };
    }
    result
}

/// The walk of the lighter follower at the seed of a pair.
#[inline(always)]
pub fn straight_pair(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    cuts: &LineCuts,
    pointing: &Pointing,
    pair: &SeedPair,
) -> StraightWalk {
    let mut odds =
        pair_odds(planes, free, pointing, pair.station_before, pair.before.position, Vec3::Z, pair.seed.position);
    let path_per_z = 1.0 / pointing.flight.z;
    let mut time = Vec2::ZERO;
    if planes.has_times() {
        let expected =
            time_after(hits.hit_time(pair.before.hit), (pair.seed.position.z - pair.before.position.z) * path_per_z);
        odds *= time_odds(cuts, expected, hits.hit_time(pair.seed.hit));
        time = time_with(expected, hits.hit_time(pair.seed.hit));
    }
    let kink = assumed_kink(planes, pointing.flight.truncate() * path_per_z);
    let walk = StraightWalk {
        kink,
        time,
        path_per_z,
        score: quick_log(odds) - pair.skipped as f32 * SKIP_SCORE,
        hits: 2,
        ..StraightWalk::default()
    };
    straight_from(planes, walk, pair.before.position, pair.station_before, pair.seed.position, pair.station)
}

/// Follows the walk of a pair both ways with the lighter follower.
#[inline(always)]
pub fn follow_straight(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    trail: &mut Trail,
    cuts: &LineCuts,
    pair: &SeedPair,
    begun: StraightWalk,
) -> StraightWalk {
    trail.at_hand[0] = pair.seed.hit;
    trail.at_hand[1] = pair.before.hit;
    let mut walk = begun;
    for leg in 0..2u32 {
        walk = straight_on_from(
            planes,
            hits,
            free,
            trail,
            cuts,
            walk,
            if leg == 0 { pair.station } else { pair.station_before },
        );
        walk = straight_from(planes, walk, pair.seed.position, pair.station, pair.before.position, pair.station_before);
        walk.time = time_after(begun.time, (pair.before.position.z - pair.seed.position.z) * walk.path_per_z);
    }
    walk
}

/// The pair of a seed that the lighter follower will take.
#[derive(Clone, Copy, Debug)]
struct BestPair {
    pair: SeedPair,
    start: StraightWalk,
    score: f32,
    tests: u32,
}

/// Judges a pair with its third hit. In a pass that skips stations, a pair that has none may gain it from an overlap.
#[inline(always)]
fn better_pair(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    cuts: &LineCuts,
    pointing: &Pointing,
    pair: &SeedPair,
    best: BestPair,
) -> BestPair {
    let start = straight_pair(planes, hits, free, cuts, pointing, pair);
    let triplet = with_third_hit(planes, hits, free, cuts, start, pair.station);
    let tests = best.tests + triplet.tests;
    if triplet.score > best.score && (triplet.hits >= FEWEST_HITS || cuts.skips > 0) {
        return BestPair { pair: *pair, start, score: triplet.score, tests };
    }
    BestPair { tests, ..best }
}

/// Proposes the best candidate through the free hit in this entry of a station. It has no hits if none is good enough.
///
/// The general follower takes every pair to its end. The lighter one takes only the pair with the best third hit.
#[inline(always)]
pub fn propose_line(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    trail: &mut Trail,
    cuts: &LineCuts,
    station: u32,
    entry: u32,
) -> LineProposal {
    let mut pairs = pairs_of(planes, free, station, entry);
    let mut best = LineProposal { score: cuts.min_score, ..LineProposal::default() };
    let mut chosen = BestPair { pair: pairs.pair, start: StraightWalk::default(), score: LEAST_SEED_SCORE, tests: 0 };
    while best.tests + chosen.tests + pairs.tests < MAX_SEED_TESTS {
        pairs = next_pair(planes, hits, free, cuts, pairs);
        if !pairs.is_found {
            break;
        }
        if planes.is_simple() {
            chosen = better_pair(planes, hits, free, cuts, &pairs.pointing, &pairs.pair, chosen);
        } else {
            trail.at_hand[0] = pairs.pair.seed.hit;
            trail.at_hand[1] = pairs.pair.before.hit;
            let in_frame =
                pair_of(planes, hits, free, cuts, &pairs.pointing, pairs.pair.before.hit, pairs.pair.seed.hit);
            best = better_proposal(planes, hits, free, trail, cuts, &in_frame, best);
        }
    }
    best.tests += chosen.tests + pairs.tests;
    if planes.is_simple() && chosen.pair.station_before != NO_INDEX {
        let walk = follow_straight(planes, hits, free, trail, cuts, &chosen.pair, chosen.start);
        best.tests += walk.tests;
        if walk.hits >= FEWEST_HITS && walk.score > best.score {
            best = LineProposal { hits: walk.hits, score: walk.score, flight: Vec3::Z * walk.path_per_z, ..best };
        }
    }
    best
}

/// One hit of a proposal. The lighter follower has only one candidate, and so need not copy it.
#[inline(always)]
pub fn proposed_hit(planes: &impl Planes, trail: &mut Trail, place: u32) -> u32 {
    if planes.is_simple() {
        return trail.at_hand[place as usize];
    }
    trail.best[place as usize]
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
    own >= FEWEST_HITS && 1.0 - share <= cuts.max_lost && score * share >= cuts.min_score
}
