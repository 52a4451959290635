//! Which pairs of hits may seed a track, and how likely it is that they are of one particle.

use glam::{Vec2, Vec3};

use super::cuts::LineCuts;
use super::geometry::{LineHits, NO_INDEX, Partner, Planes, SMALL, has_field, off_beam};
use super::index::{FreeHit, FreeHits, FreeRange, azimuth_reach, azimuths_apart, hits_around, next_in};
use super::odds::{density_at, time_after, time_chi2};
use super::transport::assumed_softness;

/// A pair is not steeper than this to the planes.
const MAX_PAIR_SLOPE: f32 = 3.0;
/// This share of the tracks are from decays and interactions, and typically miss the beam spot by this distance.
const DISPLACED_SHARE: f32 = 0.3;
const DISPLACED_MM: f32 = 3.0;
/// The integral of a Gaussian over its height, in standard deviations.
const GAUSSIAN_WIDTH: f32 = 2.506_628;
/// The hits of a pair are at least this far apart, along z if they are on planes.
const LEAST_PAIR_GAP_MM: f32 = 0.05;

/// A seed and a hit before it, each with its station.
#[derive(Clone, Copy, Debug)]
pub struct SeedPair {
    pub seed: FreeHit,
    pub before: FreeHit,
    pub station: u32,
    pub station_before: u32,
    pub skipped: u32,
}

/// How a pair of hits points to the beam.
#[derive(Clone, Copy, Debug, Default)]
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
fn direction_variance(planes: &impl Planes, partner: &Partner, station: u32, distance2: f32, softness: f32) -> f32 {
    let before = planes.station(partner.station);
    let bend = partner.bend * planes.planar_layout().qop_error;
    // The track has scattered in about two stations before the pair.
    let scattering = 2.0 * before.strength * softness;
    (before.variance + planes.station(station).variance) / distance2 + scattering + bend * bend
}

#[inline(always)]
pub fn pointing_of(
    planes: &impl Planes,
    cuts: &LineCuts,
    partner: &Partner,
    station: u32,
    before: Vec3,
    seed: Vec3,
) -> Pointing {
    let beam = planes.planar_layout();
    let chord = seed - before;
    let distance2 = chord.dot(chord);
    let direction = chord * (1.0 / distance2.sqrt());
    let variance = direction_variance(planes, partner, station, distance2, assumed_softness(planes, chord));
    let tilt = Vec2::new(beam.beam_dxdz, beam.beam_dydz);
    if beam.is_parallel != 0 {
        let miss = (chord.truncate() / chord.z - tilt).length();
        return Pointing {
            flight: direction,
            miss,
            error: (variance + beam.divergence * beam.divergence).sqrt(),
            lever: 1.0,
            spot_length: 0.0,
        };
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
        error: (variance * lever * lever + planes.station(station).variance + beam.beam_sigma_xy * beam.beam_sigma_xy)
            .sqrt(),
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
pub fn pair_odds(
    planes: &impl Planes,
    free: &impl FreeHits,
    pointing: &Pointing,
    station: u32,
    before: Vec3,
    normal: Vec3,
    seed: Vec3,
) -> f32 {
    let mut density = impact_density(pointing.miss, pointing.error, pointing.spot_length);
    if planes.planar_layout().is_parallel == 0 {
        let displaced = impact_density(pointing.miss, DISPLACED_MM + pointing.error, pointing.spot_length);
        density += DISPLACED_SHARE * (displaced - density);
    }
    let chord = seed - before;
    let lever2 = pointing.lever * pointing.lever + pointing.miss * pointing.miss;
    let per_area = lever2 * pointing.flight.dot(normal).abs() / chord.dot(chord);
    density * per_area / density_at(planes, free, station, before)
}

/// The half-width in azimuth within which a seed finds its partners on a station.
#[inline(always)]
pub fn partner_reach(planes: &impl Planes, cuts: &LineCuts, partner: &Partner, station: u32, seed: Vec3) -> f32 {
    let beam = planes.planar_layout();
    let before = planes.station(partner.station);
    let radius = off_beam(planes, seed).length();
    let softest = assumed_softness(planes, Vec3::new(1.0, 0.0, 0.0));
    if planes.has_cylinders() {
        let inner =
            if partner.station < beam.planes { before.ends.x } else { before.position - before.half_depth }.max(SMALL);
        let gap = (radius - inner).abs().max(before.half_depth + LEAST_PAIR_GAP_MM);
        let error = direction_variance(planes, partner, station, gap * gap, softest).sqrt();
        return azimuth_reach(
            (cuts.d0 / radius.max(SMALL) + cuts.sigmas * (error + beam.beam_sigma_xy / radius.max(SMALL))) * gap,
            0.5 * inner,
        );
    }
    let gap = (seed.z - before.position).abs() + before.half_depth;
    if beam.is_parallel != 0 {
        let variance =
            direction_variance(planes, partner, station, gap * gap, softest) + beam.divergence * beam.divergence;
        let across = 2.0 * cuts.sigmas * variance.sqrt() * gap;
        return azimuth_reach(across, radius - across);
    }
    if !has_field(planes) {
        return cuts.max_turn
            + azimuth_reach(cuts.sigmas * (before.variance + planes.station(station).variance).sqrt(), radius);
    }
    let nearest_origin = ((seed.z - beam.beam_z).abs() - cuts.z_sigmas * beam.beam_sigma_z).max(SMALL);
    // Two hits cannot be further apart than the stations are wide.
    let slope =
        ((radius + cuts.d0) / nearest_origin).min(MAX_PAIR_SLOPE).min((beam.greatest_radius - beam.least_radius) / gap);
    let softness = assumed_softness(planes, Vec3::new(slope, 0.0, 1.0));
    let error = direction_variance(planes, partner, station, gap * gap, softness).sqrt();
    let across = ((cuts.d0 + cuts.sigmas * beam.beam_sigma_xy) * slope / radius.max(SMALL) + cuts.sigmas * error) * gap;
    let beam_offset = Vec2::new(beam.beam_x, beam.beam_y).length();
    azimuth_reach(across, (radius - slope * gap - across).max(before.ends.x - beam_offset))
}

#[inline(always)]
pub fn is_apart(planes: &impl Planes, before: Vec3, seed: Vec3) -> bool {
    let chord = seed - before;
    if planes.has_cylinders() {
        return chord.dot(chord) > LEAST_PAIR_GAP_MM * LEAST_PAIR_GAP_MM;
    }
    chord.z.abs() > LEAST_PAIR_GAP_MM
        && chord.truncate().length_squared() <= MAX_PAIR_SLOPE * MAX_PAIR_SLOPE * chord.z * chord.z
}

/// The chi2 of the difference between a pair's times.
#[inline(always)]
pub fn pair_time_chi2(planes: &impl Planes, hits: &impl LineHits, pointing: &Pointing, pair: &SeedPair) -> f32 {
    if !planes.has_times() {
        return 0.0;
    }
    let path = (pair.seed.position - pair.before.position).dot(pointing.flight);
    time_chi2(time_after(hits.hit_time(pair.before.hit), path), hits.hit_time(pair.seed.hit))
}

#[inline(always)]
fn is_allowed(
    planes: &impl Planes,
    hits: &impl LineHits,
    cuts: &LineCuts,
    pointing: &Pointing,
    pair: &SeedPair,
) -> bool {
    pointing.miss <= allowed_miss(planes, cuts, pointing)
        && is_apart(planes, pair.before.position, pair.seed.position)
        && pair_time_chi2(planes, hits, pointing, pair) <= cuts.time_sigmas2
}

/// A walk through the allowed pairs of a seed.
#[derive(Clone, Copy, Debug)]
pub struct PairWalk {
    pub pair: SeedPair,
    pub pointing: Pointing,
    /// It is false once there are no more.
    pub is_found: bool,
    /// The number of hits that it has looked at.
    pub tests: u32,
    azimuth: f32,
    /// The row of the next partner, and the hits that are left on the one before.
    next_partner: u32,
    range: FreeRange,
    reach: f32,
}

/// A walk before the first pair of the free hit in this entry of a station.
#[inline(always)]
pub fn pairs_of(planes: &impl Planes, free: &impl FreeHits, station: u32, entry: u32) -> PairWalk {
    let seed = free.free_hit(entry);
    PairWalk {
        pair: SeedPair { seed, before: seed, station, station_before: NO_INDEX, skipped: 0 },
        pointing: Pointing::default(),
        is_found: false,
        tests: 0,
        azimuth: free.free_azimuth(entry),
        next_partner: planes.station(station).first_partner,
        range: FreeRange::default(),
        reach: 0.0,
    }
}

/// The lanes of a GPU each look for their next pair here, and then follow those all at once.
#[inline(always)]
pub fn next_pair(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    cuts: &LineCuts,
    so_far: PairWalk,
) -> PairWalk {
    let mut walk = PairWalk { is_found: false, ..so_far };
    let station = so_far.pair.station;
    let seed = so_far.pair.seed.position;
    let after_last = planes.station(station).first_partner + planes.station(station).partners;
    while !walk.is_found && (walk.range.left > 0 || walk.next_partner < after_last) {
        if walk.range.left == 0 {
            let partner = planes.partner(walk.next_partner);
            walk.next_partner += 1;
            if partner.skipped <= cuts.skips {
                walk.reach = partner_reach(planes, cuts, partner, station, seed);
                walk.range = hits_around(planes, free, partner.station, walk.azimuth, walk.reach);
                walk.pair.station_before = partner.station;
                walk.pair.skipped = partner.skipped;
            }
        }
        let mut is_near = false;
        while walk.range.left > 0 && !is_near {
            is_near = azimuths_apart(free.free_azimuth(walk.range.entry), walk.azimuth) <= walk.reach;
            walk.pair.before = free.free_hit(walk.range.entry);
            walk.range = next_in(walk.range);
            walk.tests += 1;
        }
        if is_near {
            let partner = planes.partner(walk.next_partner - 1);
            walk.pointing = pointing_of(planes, cuts, partner, station, walk.pair.before.position, seed);
            walk.is_found = is_allowed(planes, hits, cuts, &walk.pointing, &walk.pair);
        }
    }
    walk
}
