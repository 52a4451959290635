//! What happens in the events of a batch: the particles, and their crossings of sensors.
//!
//! Rows are added in any order, so they find each other by links.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::maths::NOTHING;
use super::random::Random;

/// The `origin` of a particle from the collision itself.
pub const PROMPT: u32 = 0;
/// The `origin` of a product of a decay in flight.
pub const DECAY: u32 = 1;
/// The `origin` of an electron or positron from a photon's conversion.
pub const CONVERSION: u32 = 2;
/// The `origin` of a product of a nuclear interaction.
pub const NUCLEAR: u32 = 3;

/// A decay within this distance is part of whatever made its parent.
pub const PROMPT_MM: f32 = 1e-3;

/// A particle at its production, and what has become of it.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Birth {
    pub position: Vec3,
    /// In ns after its collision.
    pub time: f32,
    pub momentum: Vec3,
    pub mass: f32,
    pub pdg: i32,
    pub charge: i32,
    /// The index of its lifetime and its decays.
    pub kind: u32,
    pub origin: u32,
    /// The key of its random numbers.
    pub first_key: u32,
    pub second_key: u32,
    /// Its event in the batch, and its collision in that event.
    pub event: u32,
    pub collision: u32,
    /// The surface in which it was produced, if any. It leaves no hit there.
    pub surface: u32,
    /// Its row among the event's recorded particles, if a generator has decided its decay.
    pub planned: u32,
    pub parent: u32,
    /// Another product of the same parent. Following these links from `first_product` reaches them all.
    pub sibling: u32,
    pub first_product: u32,
    pub last_crossing: u32,
    /// Whether a listed particle descends from it.
    pub is_ancestor: u32,
    /// Its `particle_id`, once the event's particles are numbered.
    pub id: u32,
}

/// A charged particle's crossing of a module or a pad row that leaves a hit.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Crossing {
    pub position: Vec3,
    pub time: f32,
    pub momentum: Vec3,
    /// The ionisation per length, q² / β², which is 1 for a fast unit charge.
    pub ionisation: f32,
    pub particle: u32,
    /// The readout element: a module, or the sector times the number of pad rows, plus the row.
    pub element: u32,
    /// The hit's number along the trajectory, from 0.
    pub index: u32,
    /// How often the particle has turned towards the beam or away from it again.
    pub leg: u32,
    /// The particle's previous crossing.
    pub earlier: u32,
    pub event: u32,
    /// The key of the random numbers of its readout.
    pub first_key: u32,
    pub second_key: u32,
}

/// A particle of a HepMC record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RecordedParticle {
    pub px: f32,
    pub py: f32,
    pub pz: f32,
    /// A primary's production point, relative to its collision.
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub mass: f32,
    /// The path length from its production to its decay. It is negative if the generator has not decayed it.
    pub flight: f32,
    pub pdg: i32,
    pub charge: i32,
    pub kind: u32,
    /// Its products are consecutive rows of the event's recorded particles.
    pub first_product: u32,
    pub products: u32,
}

pub trait History {
    fn birth(&self, row: u32) -> Birth;
    fn set_birth(&mut self, row: u32, birth: Birth);
    /// Returns the new row.
    fn add_birth(&mut self, birth: Birth) -> u32;
    fn crossing(&self, row: u32) -> Crossing;
    /// Returns the new row.
    fn add_crossing(&mut self, crossing: Crossing) -> u32;
    fn recorded(&self, event: u32, row: u32) -> RecordedParticle;
}

/// A particle without links and without a planned decay, whose random numbers come from `random`.
#[inline(always)]
pub fn unlinked(birth: Birth, random: Random) -> Birth {
    Birth {
        first_key: random.first_key,
        second_key: random.second_key,
        planned: NOTHING,
        parent: NOTHING,
        sibling: NOTHING,
        first_product: NOTHING,
        last_crossing: NOTHING,
        ..birth
    }
}

/// The particle after `row` in the family of the primary `root`, with parents before their products.
#[inline(always)]
pub fn next_in_family(history: &impl History, root: u32, row: u32) -> u32 {
    let mut next = history.birth(row).first_product;
    let mut finished = row;
    while next == NOTHING && finished != root {
        let birth = history.birth(finished);
        next = birth.sibling;
        finished = birth.parent;
    }
    next
}
