//! What TrackML's and ACTS's truth have in common: labelled hits, and particles with momenta.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use glam::{Vec3, Vec3Swizzles};
use helixa_core::hits::LIGHT_MM_PER_NS;
use helixa_core::{Error, Result};
use helixa_sim::truth::{Collision, Collisions, PROMPT, Particle, TruthRow};

use crate::events::event_truth::{EventTruth, Quantity};
use crate::format::frame::Kind::Finite;
use crate::format::frame::{Frame, Kind};

/// The `origin` of a particle that is not from the collision itself.
const SECONDARY: u32 = PROMPT + 1;

/// A hit and a particle that made it.
pub struct Label {
    pub hit_id: u64,
    pub particle_id: u64,
    /// Any number that tells the layers apart.
    pub layer: u64,
    /// The hit's weights in TrackML's score: for all particles, and for primaries alone.
    pub weights: [f32; 2],
}

/// A particle as a file lists it.
pub struct ListedParticle {
    pub id: u64,
    pub collision: u64,
    pub is_primary: bool,
    /// It is 0 if the file does not say.
    pub pdg: i32,
    pub charge: i32,
    pub production: Production,
}

/// The particles of one event, and their file.
pub struct ParticleList {
    pub particles: Vec<ListedParticle>,
    pub path: PathBuf,
}

/// Where a particle starts, in mm, and its momentum there, in GeV.
#[derive(Clone, Copy)]
pub struct Production {
    position: Vec3,
    /// In ns, or NaN if the file does not say.
    time: f32,
    momentum: Vec3,
}

impl Production {
    pub const COLUMNS: [(&str, Kind); 6] =
        [("vx", Finite), ("vy", Finite), ("vz", Finite), ("px", Finite), ("py", Finite), ("pz", Finite)];

    /// Returns a function that reads it from a row.
    pub fn reader(frame: &Frame) -> Result<impl Fn(usize) -> Self> {
        let position = frame.all_floats(["vx", "vy", "vz"])?;
        let momentum = frame.all_floats(["px", "py", "pz"])?;
        let times = frame.optional_floats("vt");
        let time = move |row: usize| times.map_or(f32::NAN, |in_mm| in_mm[row] / LIGHT_MM_PER_NS);
        Ok(move |row| Self { position: vector_at(position, row), time: time(row), momentum: vector_at(momentum, row) })
    }
}

/// The column of a particle's PDG code. As a float it is exact for all but nuclei.
pub const PDG_COLUMN: (&str, Kind) = ("particle_type", Kind::AnyFloat);

pub fn pdg_in(frame: &Frame, row: usize) -> i32 {
    frame.optional_floats(PDG_COLUMN.0).map_or(0, |codes| codes[row] as i32)
}

/// One row of three columns.
pub fn vector_at(columns: [&[f32]; 3], row: usize) -> Vec3 {
    Vec3::from(columns.map(|column| column[row]))
}

/// The truth of an event. Without a `list`, its particles are known only by their hits.
pub fn assemble(hit_ids: Vec<u64>, mut labels: Vec<Label>, list: Option<ParticleList>) -> Result<EventTruth> {
    labels.sort_by_key(|label| (label.hit_id, label.particle_id));
    labels.dedup_by_key(|label| (label.hit_id, label.particle_id));
    let row = |label: &Label| TruthRow { hit_id: label.hit_id, particle_id: label.particle_id, ..TruthRow::default() };
    let weights = labels.iter().map(|label| label.weights).collect();
    let mut event = EventTruth { hit_ids, truth: labels.iter().map(row).collect(), weights, ..EventTruth::default() };
    match list {
        Some(ParticleList { mut particles, path }) => {
            particles.sort_by_key(|particle| particle.id);
            if let Some(pair) = particles.windows(2).find(|pair| pair[0].id == pair[1].id) {
                return Err(Error::input(format!("particle {} is listed twice", pair[0].id)).at(path.display()));
            }
            event.set_particles(Some(particles.iter().map(ListedParticle::to_row).collect()));
            event.collisions = Some(collisions(&particles));
        }
        None => {
            event.set_particles(None);
            event.unknown = BTreeSet::from(Quantity::ALL);
            event.unknown.remove(&Quantity::Layers);
        }
    }
    event.count_layers(labels.iter().map(|label| label.layer));
    Ok(event)
}

impl ListedParticle {
    fn to_row(&self) -> Particle {
        let Production { position, momentum, .. } = self.production;
        let pt = momentum.xy().length();
        Particle {
            particle_id: self.id,
            vertex_id: self.collision,
            origin: if self.is_primary { PROMPT } else { SECONDARY },
            pdg: self.pdg,
            d0: f32::NAN,
            z0: f32::NAN,
            charge: self.charge,
            pt,
            eta: (momentum.z / pt).asinh(),
            phi: momentum.y.atan2(momentum.x),
            vx: position.x,
            vy: position.y,
            vz: position.z,
            ..Particle::default()
        }
    }
}

/// Some primaries start at a decay, so a collision is where the one nearest to the z axis starts.
fn collisions(particles: &[ListedParticle]) -> Collisions {
    let mut starts: BTreeMap<u64, Production> = BTreeMap::new();
    for primary in particles.iter().filter(|particle| particle.is_primary) {
        let start = primary.production;
        let nearest = starts.entry(primary.collision).or_insert(start);
        if start.position.xy().length() < nearest.position.xy().length() {
            *nearest = start;
        }
    }
    let collision =
        |(vertex_id, Production { position: Vec3 { x, y, z }, time: t, .. })| Collision { vertex_id, x, y, z, t };
    starts.into_iter().map(collision).collect()
}
