//! The HepMC records of a batch, as tables that either backend reads.

use std::f64::consts::TAU;

use glam::DQuat;
use helixa_core::table::Table;
use helixa_core::{Result, table};
use helixa_shaders::simulation::generate::{RecordedCollision, draw_pileup, event_stream};
use helixa_shaders::simulation::history::RecordedParticle;
use helixa_shaders::simulation::random::{branch, draw_index, draw_uniform};

use crate::collision::GeneratedCollision;
use crate::model::{Model, kind_index};
use crate::scenario::Scenario;

/// The branch of an event's random numbers that picks its pile-up records. The low ones belong to its collisions.
const PICKING_BRANCH: u32 = u32::MAX;

table! {
    /// An event's collisions that come from a file: the signal's first, and then the pile-up's.
    pub struct RecordedCollisions("recorded_collisions") of use RecordedCollision {
        x: f32, y: f32, z: f32, t: f32, first: u32, primaries: u32,
    }
}

table! {
    pub struct RecordedParticles("recorded_particles") of use RecordedParticle {
        px: f32, py: f32, pz: f32, x: f32, y: f32, z: f32, mass: f32, flight: f32,
        pdg: i32, charge: i32, kind: u32, first_product: u32, products: u32,
    }
}

/// Fills the two tables of a batch.
pub struct Fetcher<'a> {
    pub collisions: &'a mut RecordedCollisions,
    pub particles: &'a mut RecordedParticles,
}

impl Fetcher<'_> {
    /// Adds the event with this number. Fails if the temporary copy of a file cannot be read back.
    pub fn add_event(&mut self, scenario: &Scenario, model: &Model, number: u64) -> Result<()> {
        let first_row = self.particles.rows();
        if let Some(records) = &scenario.signal_records {
            let record = records.get((number % records.count() as u64) as usize)?;
            record.iter().for_each(|collision| self.add_collision(collision, DQuat::IDENTITY, first_row));
        }
        if let Some(records) = &scenario.pileup_records {
            let of_event = event_stream(model, number as u32, (number >> u32::BITS) as u32);
            let random = &mut branch(of_event, PICKING_BRANCH);
            for _ in 0..draw_pileup(model, of_event) {
                let record = records.get(draw_index(random, records.count() as u32) as usize)?;
                // A record that is drawn twice must not give the same tracks twice.
                let rotation = DQuat::from_rotation_z(TAU * f64::from(draw_uniform(random)));
                record.iter().for_each(|collision| self.add_collision(collision, rotation, first_row));
            }
        }
        self.collisions.end_event();
        self.particles.end_event();
        Ok(())
    }

    /// `first_row` is that of the event's first particle.
    fn add_collision(&mut self, record: &GeneratedCollision, rotation: DQuat, first_row: usize) {
        let first = self.particles.rows() - first_row;
        let [x, y, z] = record.position.as_vec3().to_array();
        self.collisions.push(RecordedCollision {
            x,
            y,
            z,
            t: record.time as f32,
            first: first as u32,
            primaries: record.primaries.len() as u32,
        });
        for particle in record.primaries.iter().chain(&record.products) {
            let [px, py, pz] = (rotation * particle.momentum).as_vec3().to_array();
            let [x, y, z] = (rotation * particle.offset).as_vec3().to_array();
            let (flight, products) = particle.decay.clone().map_or((-1.0, 0..0), |plan| (plan.flight, plan.products));
            self.particles.push(RecordedParticle {
                px,
                py,
                pz,
                x,
                y,
                z,
                mass: particle.species.mass as f32,
                flight: flight as f32,
                pdg: particle.species.pdg,
                charge: particle.species.charge,
                kind: kind_index(particle.species.pdg),
                first_product: (first + record.primaries.len() + products.start) as u32,
                products: products.len() as u32,
            });
        }
    }
}
