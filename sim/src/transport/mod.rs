//! Follows the particles of a collision, and all that they make, through the detector.

mod chamber;
mod charged;
mod neutral;

use glam::{DQuat, DVec3, Vec3};
use helixa_core::detector::{Detector, Field, Substance};

pub use self::chamber::Chamber;
use self::charged::Flight;
use crate::generate::{Generated, GeneratedCollision, PlannedDecay};
use crate::geometry::{Geometry, Surface};
use crate::physics::{Medium, reactions};
use crate::random::{Random, exponential};
use crate::scenario::Physics;
use crate::species::{PHOTON, Species};
use crate::truth::{CONVERSION, DECAY, NUCLEAR, PROMPT};

/// A decay within this distance is part of whatever made its parent.
const PROMPT_MM: f64 = 1e-3;
/// Particles with a shorter cτ in mm belong to the collision, and decay whatever the settings say.
const SHORT_LIVED_MM: f64 = 1.0;
/// A grazing path crosses at most 100 times the thickness.
const LEAST_COSINE: f64 = 0.01;

/// A charged particle on a module or a pad row.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub position: DVec3,
    pub momentum: Vec3,
    /// Its ionisation, with 1 for a fast unit charge.
    pub ionisation: f32,
    /// A row of the event's `births`.
    pub particle: u32,
    /// The module, or the sector and row.
    pub unit: u32,
    pub leg: u32,
}

/// A particle at its production.
#[derive(Clone)]
pub struct Birth {
    pub species: Species,
    pub position: DVec3,
    pub momentum: DVec3,
    pub collision: u32,
    /// A row of the event's `births`, and always an earlier one.
    pub parent: Option<u32>,
    pub origin: u32,
    pub decay: Option<PlannedDecay>,
    /// How the field has turned its ancestors away from the generator's directions.
    turn: DQuat,
    /// It leaves no hit in the module in which it was made.
    surface: Option<Surface>,
}

/// What happened in an event. A particle's crossings are adjacent, and in its order.
#[derive(Default)]
pub struct History {
    pub births: Vec<Birth>,
    pub crossings: Vec<Crossing>,
}

/// What is drawn at a particle's birth. Either may be infinite.
#[derive(Clone, Copy)]
struct Fate {
    /// The length left until it decays, at its present momentum.
    to_decay: f64,
    /// The mean free paths left until it reacts with matter.
    to_reaction: f64,
}

/// An end that makes new particles: a decay, or else a reaction with matter.
struct End {
    is_decay: bool,
    position: DVec3,
    momentum: DVec3,
    surface: Option<Surface>,
}

/// The material of a module or a passive part.
struct Slab {
    medium: Medium,
    thickness: f64,
}

pub struct Transport {
    pub geometry: Geometry,
    pub chamber: Option<Chamber>,
    field: Field,
    physics: Physics,
    layer_of: Vec<u32>,
    layers: Vec<Slab>,
    passive: Vec<Slab>,
}

impl Transport {
    pub fn new(detector: &Detector, physics: &Physics) -> Self {
        let description = &detector.description;
        let slab = |substance: Substance, thickness| Slab { medium: Medium::new(&substance.matter()), thickness };
        Self {
            geometry: Geometry::new(detector),
            chamber: description.tpc.as_ref().map(Chamber::new),
            field: description.field.clone(),
            physics: physics.clone(),
            layer_of: detector.modules.layer.clone(),
            layers: detector.layers.iter().map(|layer| slab(layer.sensor.substance, layer.sensor.material)).collect(),
            passive: description.passive.iter().map(|part| slab(part.substance, part.material)).collect(),
        }
    }

    fn slab(&self, surface: Surface) -> Option<&Slab> {
        match surface {
            Surface::Module(module) => Some(&self.layers[self.layer_of[module as usize] as usize]),
            Surface::Sheet(index) => self.passive.get(index as usize),
        }
    }

    fn fate(&self, random: &mut Random, Birth { species, momentum, decay, .. }: &Birth) -> Fate {
        let decays = species.ctau < SHORT_LIVED_MM || self.physics.decays && species.ctau.is_finite();
        let to_decay = match decay {
            Some(planned) => planned.flight,
            None if decays => exponential(random) * species.ctau * momentum.length() / species.mass,
            None => f64::INFINITY,
        };
        let reacts = match species.pdg {
            PHOTON => self.physics.conversions && momentum.length() > self.physics.min_momentum,
            _ => self.physics.nuclear_interactions && species.is_hadron(),
        };
        Fate { to_decay, to_reaction: if reacts { exponential(random) } else { f64::INFINITY } }
    }

    /// Adds a collision, with its number in the event and its position, to the history.
    pub fn run(&self, random: &mut Random, generated: &GeneratedCollision, at: (u32, DVec3), history: &mut History) {
        let (History { births, crossings }, (collision, position)) = (history, at);
        let mut next = births.len();
        births.extend(generated.primaries.iter().map(|Generated { species, momentum, offset, decay }| Birth {
            species: *species,
            position: position + offset,
            momentum: *momentum,
            collision,
            parent: None,
            origin: if offset.length() > PROMPT_MM { DECAY } else { PROMPT },
            decay: decay.clone(),
            turn: DQuat::IDENTITY,
            surface: None,
        }));
        let (mut just_crossed, mut obstacles) = (Vec::new(), Vec::new());
        while let Some(birth) = births.get(next) {
            let (particle, fate) = (next as u32, self.fate(random, birth));
            next += 1;
            let end = if fate.to_decay <= PROMPT_MM {
                let position = birth.position + fate.to_decay * birth.momentum.normalize_or_zero();
                Some(End { is_decay: true, position, momentum: birth.momentum, surface: birth.surface })
            } else if birth.species.charge == 0 {
                neutral::fly(self, birth, fate, &mut obstacles)
            } else if birth.momentum.truncate().length_squared() < self.physics.min_pt.powi(2) {
                None
            } else {
                just_crossed.clear();
                just_crossed.extend(birth.surface);
                Flight::new(self, random, birth, fate).fly(particle, &mut just_crossed, crossings)
            };
            if let Some(end) = end {
                add_products(random, generated, particle, &end, births);
            }
        }
    }
}

fn add_products(random: &mut Random, generated: &GeneratedCollision, parent: u32, end: &End, births: &mut Vec<Birth>) {
    let (own, &End { is_decay, position, momentum, surface }) = (births[parent as usize].clone(), end);
    let origin = match (is_decay, own.species.pdg) {
        (true, _) if position.distance(own.position) <= PROMPT_MM => own.origin,
        (true, _) => DECAY,
        (false, PHOTON) => CONVERSION,
        (false, _) => NUCLEAR,
    };
    let child = |species, momentum| Birth {
        species,
        position,
        momentum,
        parent: Some(parent),
        origin,
        decay: None,
        surface,
        ..own
    };
    let mut emit = |(species, momentum)| births.push(child(species, momentum));
    match &own.decay {
        Some(planned) if is_decay => {
            let [before, after] = [own.momentum, momentum].map(|momentum| momentum.normalize_or(DVec3::Z));
            let turn = DQuat::from_rotation_arc(before, after) * own.turn;
            births.extend(generated.products[planned.products.clone()].iter().map(|product| Birth {
                decay: product.decay.clone(),
                turn,
                ..child(product.species, turn * product.momentum)
            }));
        }
        None if is_decay => reactions::decay(random, &own.species, momentum, &mut emit),
        _ if origin == CONVERSION => reactions::convert(random, momentum, &mut emit),
        _ => reactions::hit_nucleus(random, &own.species, momentum, &mut emit),
    }
}
