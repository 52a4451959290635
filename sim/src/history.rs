//! The particles and the crossings of one event on the CPU, and the HepMC records that it starts from.

use helixa_core::table::Table;
use helixa_shaders::simulation::generate::{RecordedCollision, Recordings};
use helixa_shaders::simulation::history::{Birth, Crossing, History, RecordedParticle};

use crate::recorded::{RecordedCollisions, RecordedParticles};

/// The HepMC records of a batch. Without a file, they are never read.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub collisions: &'a RecordedCollisions,
    pub particles: &'a RecordedParticles,
}

impl Recordings for Records<'_> {
    fn recorded_collision(&self, event: u32, number: u32) -> RecordedCollision {
        self.collisions.row(self.collisions.event(event as usize).start + number as usize)
    }

    fn count_recorded(&self, event: u32) -> u32 {
        self.collisions.event(event as usize).len() as u32
    }
}

/// The part of a crossing that counting a particle's hits needs. A particle's crossings lie far apart, and only this much
/// of them stays in the cache.
#[derive(Clone, Copy)]
struct Link {
    element: u32,
    index: u32,
    earlier: u32,
}

/// The memory of a history, which is kept from event to event.
#[derive(Default)]
pub struct Lists {
    pub births: Vec<Birth>,
    pub crossings: Vec<Crossing>,
    links: Vec<Link>,
}

pub struct EventHistory<'a> {
    pub lists: &'a mut Lists,
    records: Records<'a>,
}

impl<'a> EventHistory<'a> {
    /// Empties the lists.
    pub fn new(lists: &'a mut Lists, records: Records<'a>) -> Self {
        lists.births.clear();
        lists.crossings.clear();
        lists.links.clear();
        Self { lists, records }
    }
}

impl History for EventHistory<'_> {
    #[inline(always)]
    fn birth(&self, row: u32) -> Birth {
        self.lists.births[row as usize]
    }

    #[inline(always)]
    fn set_birth(&mut self, row: u32, birth: Birth) {
        self.lists.births[row as usize] = birth;
    }

    #[inline(always)]
    fn add_birth(&mut self, birth: Birth) -> u32 {
        self.lists.births.push(birth);
        self.lists.births.len() as u32 - 1
    }

    #[inline(always)]
    fn crossing(&self, row: u32) -> Crossing {
        let Link { element, index, earlier } = self.lists.links[row as usize];
        Crossing { element, index, earlier, ..self.lists.crossings[row as usize] }
    }

    #[inline(always)]
    fn add_crossing(&mut self, crossing: Crossing) -> u32 {
        let Crossing { element, index, earlier, .. } = crossing;
        self.lists.links.push(Link { element, index, earlier });
        self.lists.crossings.push(crossing);
        self.lists.crossings.len() as u32 - 1
    }

    fn recorded(&self, event: u32, row: u32) -> RecordedParticle {
        self.records.particles.row(self.records.particles.event(event as usize).start + row as usize)
    }
}
