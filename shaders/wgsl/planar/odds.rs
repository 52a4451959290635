//! The score of a track, which is the ratio of two likelihoods: that its hits are of one particle, and that they lie
//! there by chance.

use glam::{Vec2, Vec3};

use super::cuts::LineCuts;
use super::geometry::{Planes, is_cylinder};
use super::index::{FreeHits, first_on};
use crate::physics::time_of_flight::{LIGHT_MM_PER_NS, has_time};

/// Residuals follow Student's distribution with this number of degrees of freedom, since the momentum is not known.
const TAIL_DEGREES: f32 = 2.0;
/// A track's scattering is learnt from its residuals, against a guess that counts as this many of them.
const SOFTNESS_MEMORY: f32 = 4.0;
/// The density of hits from collisions falls as the square of the radius, outside this one.
const CORE_RADIUS_MM: f32 = 1.0;
/// This share of a track's hits have a time that says nothing of it.
const LATE_SHARE: f32 = 0.005;
/// A particle may take longer than light by this share of its flight, as a standard deviation.
const SLOWNESS: f32 = 0.15;
/// A hit's time counts against it by at most this chi2, and beyond it is not used.
pub const MAX_TIME_CHI2: f32 = 12.0;
/// The chance that a particle begins or ends inside the detector. Holes at a track's end count for no less.
pub const END_CHANCE: f32 = 0.1;
/// The bits of 1.0, and the number of floats from one power of two to the next.
const BITS_OF_ONE: i32 = 0x3f80_0000;
const MANTISSA_STEPS: f32 = 8_388_608.0;

/// The density of free hits around a point of a station, in 1/mm^2.
#[inline(always)]
pub fn density_at(planes: &impl Planes, free: &impl FreeHits, station: u32, point: Vec3) -> f32 {
    let count = (first_on(planes, free, station + 1) - first_on(planes, free, station)) as f32;
    let density = count * planes.station(station).density;
    if (planes.has_cylinders() && is_cylinder(planes, station)) || planes.planar_layout().is_parallel != 0 {
        return density;
    }
    let radius2 = point.truncate().length_squared() + CORE_RADIUS_MM * CORE_RADIUS_MM;
    if planes.is_simple() || planes.station(station).has_pixels != 0 {
        return density / radius2;
    }
    // A strip gathers the hits along its length, so their density falls only as the distance across it.
    density / (radius2 * (radius2 + planes.station(station).variance)).sqrt()
}

/// The natural logarithm, too low by at most 0.06. It reads the exponent and the mantissa as one number.
#[inline(always)]
pub fn quick_log(value: f32) -> f32 {
    (value.to_bits() as i32 - BITS_OF_ONE) as f32 * (std::f32::consts::LN_2 / MANTISSA_STEPS)
}

/// How much likelier a hit with this chi2 is if it is the track's. `crowding` is the density of hits, times the root of
/// the determinant of the residual's covariance.
#[inline(always)]
pub fn residual_odds(chi2: f32, crowding: f32) -> f32 {
    let tail = 1.0 + chi2 * (1.0 / TAIL_DEGREES);
    1.0 / (std::f32::consts::TAU * tail * tail * crowding)
}

/// Learns a measure of a track's scattering from one more residual.
#[inline(always)]
pub fn softness_after(softness: f32, chi2: f32) -> f32 {
    softness * (SOFTNESS_MEMORY + chi2) * (1.0 / (SOFTNESS_MEMORY + 2.0))
}

/// The time and its variance after a flight of this length, which is negative against the particle's.
#[inline(always)]
pub fn time_after(time: Vec2, path: f32) -> Vec2 {
    let flight = path / LIGHT_MM_PER_NS;
    time + Vec2::new(flight, SLOWNESS * SLOWNESS * flight * flight)
}

#[inline(always)]
pub fn time_chi2(expected: Vec2, measured: Vec2) -> f32 {
    (measured.x - expected.x) * (measured.x - expected.x) / (expected.y + measured.y)
}

/// How much likelier a hit's time is if it is the track's.
#[inline(always)]
pub fn time_odds(cuts: &LineCuts, expected: Vec2, measured: Vec2) -> f32 {
    let variance = expected.y + measured.y;
    let chi2 = time_chi2(expected, measured).min(2.0 * MAX_TIME_CHI2);
    let odds = LATE_SHARE + (1.0 + cuts.time_spread2 / variance).sqrt() * (-0.5 * chi2).exp();
    if has_time(variance) { odds } else { 1.0 }
}

#[inline(always)]
pub fn time_with(expected: Vec2, measured: Vec2) -> Vec2 {
    let gain = if time_chi2(expected, measured) < MAX_TIME_CHI2 { expected.y / (expected.y + measured.y) } else { 0.0 };
    if gain > 0.5 {
        Vec2::new(measured.x - (1.0 - gain) * (measured.x - expected.x), gain * measured.y)
    } else {
        Vec2::new(expected.x + gain * (measured.x - expected.x), (1.0 - gain) * expected.y)
    }
}
