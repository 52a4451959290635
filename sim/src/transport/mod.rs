//! Follows the particles of a collision, and all that they make, through the detector.

mod chamber;
mod charged;
mod neutral;

use glam::{DQuat, DVec3, Vec3};
use helixa_core::detector::{Detector, Field, Substance};

pub use self::chamber::Chamber;
use self::charged::ChargedTrack;
use crate::collision::{GeneratedCollision, PlannedDecay};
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

/// A charged particle's crossing of a module or a pad row.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub position: DVec3,
    pub momentum: Vec3,
    /// The ionisation per length, q² / β², which is 1 for a fast unit charge.
    pub ionisation: f32,
    /// A row of [`History::particles`].
    pub particle: u32,
    /// The readout element: a module, or a pad row of one sector.
    pub element: u32,
    /// How often the particle has turned towards the beam or away from it again.
    pub leg: u32,
}

/// A particle at its production.
#[derive(Clone)]
pub struct SimulatedParticle {
    pub species: Species,
    pub position: DVec3,
    pub momentum: DVec3,
    pub collision: u32,
    /// An earlier row of [`History::particles`].
    pub parent: Option<u32>,
    pub origin: u32,
    pub decay: Option<PlannedDecay>,
    /// The rotation by which field and scattering have deflected its ancestors from the generator's directions.
    deflection: DQuat,
    /// The surface in which it was produced, if any. It leaves no hit there.
    surface: Option<Surface>,
}

/// What happened in an event. A particle's crossings are adjacent, and in order along its path.
#[derive(Default)]
pub struct History {
    pub particles: Vec<SimulatedParticle>,
    pub crossings: Vec<Crossing>,
}

/// How far a particle has still to go. Both distances are drawn at its production, and may be infinite.
#[derive(Clone, Copy)]
struct Remaining {
    /// The length left until it decays, at its present momentum.
    to_decay: f64,
    /// The mean free paths left until it reacts with matter.
    to_reaction: f64,
}

/// The decay, or the reaction with matter, that ends a particle and makes new ones.
struct Interaction {
    is_decay: bool,
    position: DVec3,
    momentum: DVec3,
    surface: Option<Surface>,
}

/// The material of a module or a passive part.
struct Slab {
    medium: Medium,
    /// The thickness in radiation lengths at normal incidence.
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
            Surface::Passive(index) => self.passive.get(index as usize),
        }
    }

    fn draw_distances(
        &self,
        random: &mut Random,
        SimulatedParticle { species, momentum, decay, .. }: &SimulatedParticle,
    ) -> Remaining {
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
        Remaining { to_decay, to_reaction: if reacts { exponential(random) } else { f64::INFINITY } }
    }

    /// Follows all particles of a collision at `position`, and adds them to the history. `collision` is its number in
    /// the event.
    pub fn run(
        &self,
        random: &mut Random,
        generated: &GeneratedCollision,
        collision: u32,
        position: DVec3,
        history: &mut History,
    ) {
        let History { particles, crossings } = history;
        let mut next = particles.len();
        particles.extend(generated.primaries.iter().map(|primary| SimulatedParticle {
            species: primary.species,
            position: position + primary.offset,
            momentum: primary.momentum,
            collision,
            parent: None,
            origin: if primary.offset.length() > PROMPT_MM { DECAY } else { PROMPT },
            decay: primary.decay.clone(),
            deflection: DQuat::IDENTITY,
            surface: None,
        }));
        let (mut just_crossed, mut obstacles) = (Vec::new(), Vec::new());
        // Products are appended to the list, so this loop reaches them too.
        while let Some(particle) = particles.get(next) {
            let row = next as u32;
            next += 1;
            let remaining = self.draw_distances(random, particle);
            let interaction = if remaining.to_decay <= PROMPT_MM {
                let position = particle.position + remaining.to_decay * particle.momentum.normalize_or_zero();
                Some(Interaction { is_decay: true, position, momentum: particle.momentum, surface: particle.surface })
            } else if particle.species.charge == 0 {
                neutral::follow(self, particle, remaining, &mut obstacles)
            } else if particle.momentum.truncate().length_squared() < self.physics.min_pt.powi(2) {
                None
            } else {
                just_crossed.clear();
                just_crossed.extend(particle.surface);
                ChargedTrack::new(self, random, particle, remaining).follow(row, &mut just_crossed, crossings)
            };
            if let Some(interaction) = interaction {
                add_products(random, generated, row, &interaction, particles);
            }
        }
    }
}

/// Appends the products of the interaction that ends the particle in `parent_row`.
fn add_products(
    random: &mut Random,
    generated: &GeneratedCollision,
    parent_row: u32,
    interaction: &Interaction,
    particles: &mut Vec<SimulatedParticle>,
) {
    let parent = particles[parent_row as usize].clone();
    let &Interaction { is_decay, position, momentum, surface } = interaction;
    let origin = match (is_decay, parent.species.pdg) {
        (true, _) if position.distance(parent.position) <= PROMPT_MM => parent.origin,
        (true, _) => DECAY,
        (false, PHOTON) => CONVERSION,
        (false, _) => NUCLEAR,
    };
    let child = |species, momentum| SimulatedParticle {
        species,
        position,
        momentum,
        parent: Some(parent_row),
        origin,
        decay: None,
        surface,
        ..parent
    };
    let mut emit = |(species, momentum)| particles.push(child(species, momentum));
    match &parent.decay {
        Some(planned) if is_decay => {
            // The generator knew of no field or material, so the products are rotated as their parent was.
            let [before, after] = [parent.momentum, momentum].map(|momentum| momentum.normalize_or(DVec3::Z));
            let deflection = DQuat::from_rotation_arc(before, after) * parent.deflection;
            particles.extend(generated.products[planned.products.clone()].iter().map(|product| SimulatedParticle {
                decay: product.decay.clone(),
                deflection,
                ..child(product.species, deflection * product.momentum)
            }));
        }
        None if is_decay => reactions::decay(random, &parent.species, momentum, &mut emit),
        _ if origin == CONVERSION => reactions::convert(random, momentum, &mut emit),
        _ => reactions::hit_nucleus(random, &parent.species, momentum, &mut emit),
    }
}
