//! True jets: cones around the hardest charged particles of the signal. All is done in integers, so both backends agree.

use super::bins::distance_bin;
use super::rules::{SIGNAL, TrueParticle, radius_squared};

/// A unit of eta, or a radian, has this number of steps.
const STEPS: f32 = 16384.0;
const HALF_TURN_STEPS: i32 = 51472;
/// The squares, in steps, of a jet's radius of 0.4 and of its core's radius of 0.05.
pub const JET_RADIUS2: u32 = 42_949_673;
pub const CORE_RADIUS2: u32 = 671_089;
/// A longer difference in eta or phi counts as this, so that the sum of two squares has 32 bits.
const MAX_DIFFERENCE: i32 = 32767;
pub const NO_JET: u32 = u32::MAX;

/// A particle's weight is its pT in quarters of a GeV, up to 1 TeV.
const WEIGHTS_PER_GEV: f32 = 4.0;
const MAX_WEIGHT: f32 = 4000.0;
/// A particle counts from 0.5 GeV, and leads a jet from 3 GeV. A jet has 10 GeV, in at least three particles.
const LEAST_WEIGHT: i32 = 2;
pub const LEAST_LEADING_WEIGHT: i32 = 12;
const LEAST_JET_WEIGHT: i32 = 40;
const LEAST_MEMBERS: u32 = 3;
/// A particle that is made further from the beam than this, in mm, mostly comes from the material.
const MAX_RADIUS_MM: f32 = 25.0;

/// A direction in steps, with a weight.
#[derive(Clone, Copy, Debug, Default)]
pub struct JetVector {
    pub eta: i32,
    pub phi: i32,
    pub weight: i32,
}

/// The particles of the event at hand, in their order.
pub trait JetMembers {
    fn first_member(&self) -> u32;
    fn end_of_members(&self) -> u32;
    fn member(&self, row: u32) -> JetVector;
}

/// Its weight is 0 if it is no part of any jet.
#[inline]
pub fn jet_vector_of(particle: &TrueParticle) -> JetVector {
    if particle.collision != SIGNAL || !(particle.pt + particle.eta + particle.phi).is_finite() {
        return JetVector::default();
    }
    let weight = (particle.pt * WEIGHTS_PER_GEV).min(MAX_WEIGHT) as i32;
    let is_far = radius_squared(particle.x, particle.y) > MAX_RADIUS_MM * MAX_RADIUS_MM;
    JetVector {
        eta: (particle.eta.clamp(-20.0, 20.0) * STEPS) as i32,
        phi: (particle.phi.clamp(-7.0, 7.0) * STEPS) as i32,
        weight: if particle.charge != 0.0 && weight >= LEAST_WEIGHT && !is_far { weight } else { 0 },
    }
}

#[inline]
fn offset_of(vector: JetVector, axis: JetVector) -> JetVector {
    let phi = (vector.phi - axis.phi + 7 * HALF_TURN_STEPS) % (2 * HALF_TURN_STEPS) - HALF_TURN_STEPS;
    let eta = vector.eta - axis.eta;
    JetVector {
        eta: eta.clamp(-MAX_DIFFERENCE, MAX_DIFFERENCE),
        phi: phi.clamp(-MAX_DIFFERENCE, MAX_DIFFERENCE),
        weight: vector.weight,
    }
}

/// The square of the distance in eta and phi, in steps.
#[inline]
pub fn jet_distance2(vector: JetVector, axis: JetVector) -> u32 {
    let offset = offset_of(vector, axis);
    (offset.eta * offset.eta + offset.phi * offset.phi) as u32
}

#[inline]
pub fn jet_distance_bin(distance2: u32) -> u32 {
    distance_bin(distance2 as f32 * (1.0 / (STEPS * STEPS)))
}

/// The axis of the jet that a particle leads, which is the weighted mean of the particles in the cone around it. Its weight
/// is 0 if the cone is too light, or holds a harder particle. Of two equal ones, the earlier leads.
#[inline]
pub fn jet_led_by(members: &impl JetMembers, leading_row: u32) -> JetVector {
    let leader = members.member(leading_row);
    let mut sum = JetVector::default();
    let mut count = 0u32;
    let mut is_hardest = true;
    let mut row = members.first_member();
    while row < members.end_of_members() && is_hardest {
        let other = members.member(row);
        if other.weight > 0 && jet_distance2(other, leader) < JET_RADIUS2 {
            let offset = offset_of(other, leader);
            is_hardest = other.weight < leader.weight || (other.weight == leader.weight && row >= leading_row);
            sum.eta = sum.eta.wrapping_add(offset.eta * other.weight);
            sum.phi = sum.phi.wrapping_add(offset.phi * other.weight);
            sum.weight = sum.weight.wrapping_add(other.weight);
            count += 1;
        }
        row += 1;
    }
    if !is_hardest || count < LEAST_MEMBERS || sum.weight < LEAST_JET_WEIGHT {
        return JetVector::default();
    }
    JetVector { eta: leader.eta + sum.eta / sum.weight, phi: leader.phi + sum.phi / sum.weight, weight: sum.weight }
}
