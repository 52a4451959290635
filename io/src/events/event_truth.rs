//! The truth of one event, which may be incomplete.
//!
//! Other programs often store only some particles, or only some of their properties. Every particle that made a hit
//! still gets a row, because matching tracks needs no more than that. What the input does not say is filled with
//! markers that no selection accepts, and [`EventTruth::unknown`] tells which figures must be left out.

use std::collections::{BTreeMap, BTreeSet};

use helixa_core::table::Table;
use helixa_sim::truth::{Collisions, NOISE, Particle, Particles, Truth};
use serde::{Deserialize, Serialize};

use super::ids::index_of;

/// A table for each event number.
pub type ByEvent<T> = BTreeMap<u64, T>;

/// The `charge` of a listed particle if the input has no charges.
pub const UNKNOWN_CHARGE: i32 = i32::MAX;
pub const UNKNOWN_COLLISION_ID: u64 = u64::MAX;
const UNKNOWN_ORIGIN: u32 = u32::MAX - 1;
/// The `origin` of a particle that is known only from its hits.
const UNLISTED: u32 = u32::MAX;

/// A property of the true particles that an input may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Quantity {
    Charge,
    Pt,
    Eta,
    Phi,
    /// The production point in x and y.
    ProductionXy,
    ProductionZ,
    Origin,
    Collision,
    Layers,
}

impl Quantity {
    pub const ALL: [Self; 9] = [
        Self::Charge,
        Self::Pt,
        Self::Eta,
        Self::Phi,
        Self::ProductionXy,
        Self::ProductionZ,
        Self::Origin,
        Self::Collision,
        Self::Layers,
    ];

    /// The columns of the table `particles` that hold it.
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Charge => &["charge"],
            Self::Pt => &["pt"],
            Self::Eta => &["eta"],
            Self::Phi => &["phi"],
            Self::ProductionXy => &["vx", "vy"],
            Self::ProductionZ => &["vz"],
            Self::Origin => &["origin"],
            Self::Collision => &["vertex_id"],
            Self::Layers => &["n_layers"],
        }
    }

    /// The columns of some quantities for a message, such as "`pt`, `vx`, `vy`".
    pub fn list_columns(quantities: impl IntoIterator<Item = Self>) -> String {
        let quoted: Vec<_> = quantities.into_iter().flat_map(Self::columns).map(|name| format!("`{name}`")).collect();
        quoted.join(", ")
    }
}

/// All that is known of one event.
pub struct EventTruth {
    pub is_tpc: bool,
    /// In ascending order.
    pub hit_ids: Vec<u64>,
    /// The layer or pad row of each of those hits. It is empty if the input does not number them as the detector does.
    pub layers_of_hits: Vec<u16>,
    pub truth: Truth,
    /// For each row of `truth`, its weights in TrackML's score for all particles and for primaries alone. It is empty
    /// if the input has no weights.
    pub weights: Vec<[f32; 2]>,
    /// In ascending order of id, with the unlisted ones.
    pub particles: Particles,
    /// What the input does not say of any of its particles.
    pub unknown: BTreeSet<Quantity>,
    /// `None` if the input does not have them.
    pub collisions: Option<Collisions>,
}

impl Default for EventTruth {
    fn default() -> Self {
        Self {
            is_tpc: false,
            hit_ids: Vec::new(),
            layers_of_hits: Vec::new(),
            truth: Truth::from_iter([]),
            weights: Vec::new(),
            particles: Particles::from_iter([]),
            unknown: BTreeSet::new(),
            collisions: None,
        }
    }
}

impl EventTruth {
    /// Takes the particles that the input lists, in ascending order of id, and counts their hits.
    ///
    /// It adds a row for each other particle that made a hit. If the input has no list at all, the particles that made
    /// hits count as its list.
    pub(crate) fn set_particles(&mut self, listed: Option<Particles>) {
        let from_hits_alone = if listed.is_some() { unlisted_particle } else { unknown_particle };
        let mut particles = listed.unwrap_or_else(|| Particles::from_iter([]));
        let mut others = BTreeMap::new();
        for &id in self.truth.particle_id.iter().filter(|&&id| id != NOISE) {
            match index_of(&particles.particle_id, id) {
                Some(index) => particles.n_hits[index] += 1,
                None => others.entry(id).or_insert_with(|| from_hits_alone(id)).n_hits += 1,
            }
        }
        if !others.is_empty() {
            let listed = (0..particles.rows()).map(|row| particles.row(row));
            let mut all: Vec<_> = listed.chain(others.into_values()).collect();
            all.sort_by_key(|particle| particle.particle_id);
            particles = all.into_iter().collect();
        }
        self.particles = particles;
    }

    /// Sets `n_layers` of every particle. `layers` tells apart the layers of the rows of `truth`.
    pub(crate) fn count_layers(&mut self, layers: impl Iterator<Item = u64>) {
        let mut crossings: Vec<(u64, u64)> = self.truth.particle_id.iter().copied().zip(layers).collect();
        crossings.sort_unstable();
        crossings.dedup();
        for (id, _) in crossings.into_iter().filter(|&(id, _)| id != NOISE) {
            if let Some(index) = index_of(&self.particles.particle_id, id) {
                self.particles.n_layers[index] += 1;
            }
        }
    }

    pub fn unlisted_particles(&self) -> impl Iterator<Item = Particle> {
        let rows = (0..self.particles.rows()).filter(|&row| self.particles.origin[row] == UNLISTED);
        rows.map(|row| self.particles.row(row))
    }
}

/// A listed particle of which nothing is known yet.
pub(crate) fn unknown_particle(particle_id: u64) -> Particle {
    Particle {
        particle_id,
        vertex_id: UNKNOWN_COLLISION_ID,
        origin: UNKNOWN_ORIGIN,
        charge: UNKNOWN_CHARGE,
        pt: f32::NAN,
        eta: f32::NAN,
        phi: f32::NAN,
        vx: f32::NAN,
        vy: f32::NAN,
        vz: f32::NAN,
        d0: f32::NAN,
        z0: f32::NAN,
        ..Particle::default()
    }
}

/// Its charge of 0 keeps it out of every selection by criteria.
fn unlisted_particle(particle_id: u64) -> Particle {
    Particle { origin: UNLISTED, charge: 0, ..unknown_particle(particle_id) }
}

/// Whether the input lists a particle. Otherwise only its hits are known.
pub fn is_listed(particle: &Particle) -> bool {
    particle.origin != UNLISTED
}

/// The particles that made a hit. An event's truth is in ascending order of hit id.
pub fn labels(truth: &Truth, event: usize, hit_id: u64) -> &[u64] {
    let rows = truth.event(event);
    let ids = &truth.hit_id[rows.clone()];
    &truth.particle_id[rows][ids.partition_point(|&id| id < hit_id)..ids.partition_point(|&id| id <= hit_id)]
}
