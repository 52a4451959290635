//! The factor that its time gives the odds of a hit.

use glam::Vec3;

use crate::physics::time_of_flight::{
    TimeSums, TimedHit, chi2_of_any_mass, fit_masses, flight_across, has_time, with_time,
};

/// A hit's time is compared with those of this many hits before it.
const REMEMBERED_HITS: u32 = 4;
/// The momentum is known to about this fraction while a track is followed.
const MOMENTUM_ERROR: f32 = 0.1;
/// A right hit has a chi2 of 1 on average, and then this factor leaves its odds, and so all thresholds, as they are.
const ODDS_IN_TIME: f32 = 1.6;
/// A merged cluster has the time of its earliest particle, so a hit at any time keeps this share of its odds.
const ODDS_OUT_OF_TIME: f32 = 0.005;
const TAIL_CHI2: f32 = 12.0;

/// The hits that a path has taken, in the order in which it met them.
pub trait PathTimes {
    fn taken(&self, place: u32) -> TimedHit;
}

/// How a path moves at the hit that it is offered.
#[derive(Clone, Copy, Debug)]
pub struct Motion {
    pub hits: u32,
    /// The direction in which the particle flies, with a transverse length of 1.
    pub flight: Vec3,
    /// 1 for a path that runs outwards, and -1 for one that runs inwards.
    pub direction: f32,
    pub qopt: f32,
    pub bending: f32,
}

#[inline(always)]
pub fn time_odds(path: &impl PathTimes, motion: &Motion, hit: TimedHit) -> f32 {
    if !has_time(hit.variance) {
        return 1.0;
    }
    let mut sums = TimeSums::default();
    let mut later = hit.position;
    let mut flight = 0.0;
    for back in 0..motion.hits.min(REMEMBERED_HITS) {
        let taken = path.taken(motion.hits - 1 - back);
        let gap = later - taken.position;
        // A hit on an overlapping module may lie to either side of the latest one.
        let side = if back == 0 { gap.dot(motion.flight) } else { motion.direction };
        let step = flight_across(gap, motion.qopt * motion.bending);
        flight += if side > 0.0 { -step } else { step };
        later = taken.position;
        if has_time(taken.variance) {
            sums = with_time(sums, flight, taken.t, taken.variance);
        }
    }
    if sums.hits == 0 {
        return 1.0;
    }
    let inverse_p = motion.qopt.abs() / motion.flight.length();
    let without = chi2_of_any_mass(fit_masses(sums, inverse_p, MOMENTUM_ERROR).chi2);
    let with_hit = with_time(sums, 0.0, hit.t, hit.variance);
    let chi2 = chi2_of_any_mass(fit_masses(with_hit, inverse_p, MOMENTUM_ERROR).chi2) - without;
    let damping = TAIL_CHI2 / (TAIL_CHI2 + chi2.max(0.0));
    let cube = damping * damping * damping;
    ODDS_IN_TIME * cube * cube + ODDS_OUT_OF_TIME
}
