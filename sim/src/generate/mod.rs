//! The particles of a collision, from parametrised spectra or from a file.

mod gun;
mod hadrons;
mod jets;

use std::f64::consts::PI;

use glam::DQuat;
use helixa_core::Result;
use rand::RngExt;

use crate::collision::GeneratedCollision;
use crate::random::{Random, uniform};
use crate::scenario::{Scenario, Signal};
use crate::species::Species;

fn any_azimuth(random: &mut Random) -> f64 {
    uniform(random, -PI, PI)
}

/// Draws a particle or its antiparticle, with equal probability.
fn either_charge(random: &mut Random, pdg: i32) -> Species {
    Species::of(pdg).conjugated_if(random.random())
}

/// The first collision of an event, if the scenario has one.
pub fn signal(random: &mut Random, scenario: &Scenario, event: u64) -> Result<Option<GeneratedCollision>> {
    if let Some(records) = &scenario.signal_records {
        return records.get((event % records.count() as u64) as usize).map(Some);
    }
    let mut collision = GeneratedCollision::default();
    let particles = &mut collision.primaries;
    match scenario.collisions.signal {
        Signal::None => return Ok(None),
        Signal::Gun => gun::shoot(random, &scenario.gun, particles),
        Signal::Minbias => hadrons::soft_collision(random, &scenario.minbias, particles),
        Signal::Ions => hadrons::ion_collision(random, &scenario.ions, particles),
        Signal::Jets => jets::pairs(random, &scenario.jets, particles),
        Signal::Ttbar => jets::top_pair(random, particles),
        Signal::Displaced => gun::long_lived(random, &scenario.displaced, &mut collision),
    }
    if matches!(scenario.collisions.signal, Signal::Jets | Signal::Ttbar | Signal::Displaced) {
        hadrons::underlying_event(random, &scenario.minbias, &mut collision.primaries);
    }
    Ok(Some(collision))
}

pub fn pileup(random: &mut Random, scenario: &Scenario) -> Result<GeneratedCollision> {
    let Some(records) = &scenario.pileup_records else {
        let mut collision = GeneratedCollision::default();
        hadrons::soft_collision(random, &scenario.minbias, &mut collision.primaries);
        return Ok(collision);
    };
    let mut collision = records.get(random.random_range(0..records.count() as u64) as usize)?;
    // A record that is drawn twice must not give the same tracks twice.
    let rotation = DQuat::from_rotation_z(any_azimuth(random));
    for particle in collision.primaries.iter_mut().chain(&mut collision.products) {
        (particle.momentum, particle.offset) = (rotation * particle.momentum, rotation * particle.offset);
    }
    Ok(collision)
}
