//! What TrackML's and ACTS's truth have in common: labelled hits, and particles with momenta.

use std::collections::BTreeMap;
use std::path::Path;

use glam::{Vec3, Vec3Swizzles};
use helixa_core::{Error, Result};
use helixa_sim::truth::{Collision, NOISE, PROMPT, Particle, TruthRow};

use crate::events::truth::EventTruth;
use crate::format::frame::Kind::Finite;
use crate::format::frame::{Frame, Kind};

/// The `origin` of a particle that is not from the collision itself.
const SECONDARY: u32 = PROMPT + 1;

pub struct Label {
    pub hit_id: u64,
    pub particle_id: u64,
    /// Tells the layers apart.
    pub layer: u64,
    /// In TrackML's score: for all particles, and for primaries alone.
    pub weights: [f32; 2],
    /// Its row of the file.
    pub row: usize,
}

pub struct Listed {
    pub id: u64,
    pub collision: u64,
    pub is_primary: bool,
    pub charge: i32,
    /// The position and the momentum at production.
    pub start: [Vec3; 2],
}

impl Listed {
    pub const COLUMNS: [(&str, Kind); 6] =
        [("vx", Finite), ("vy", Finite), ("vz", Finite), ("px", Finite), ("py", Finite), ("pz", Finite)];
}

/// Gives [`Listed::start`] of a row.
pub fn momenta(frame: &Frame) -> Result<impl Fn(usize) -> [Vec3; 2]> {
    let columns = [frame.all_floats(["vx", "vy", "vz"])?, frame.all_floats(["px", "py", "pz"])?];
    Ok(move |row: usize| columns.map(|vector| Vec3::from(vector.map(|column| column[row]))))
}

/// Joins them. The labels are from `source`, and the particles come with their file.
pub fn assemble(
    hit_ids: Vec<u64>,
    mut labels: Vec<Label>,
    source: &Frame,
    particles: Option<(Vec<Listed>, &Path)>,
) -> Result<EventTruth> {
    labels.sort_by_key(|label| (label.hit_id, label.particle_id));
    labels.dedup_by_key(|label| (label.hit_id, label.particle_id));
    let row = |label: &Label| TruthRow { hit_id: label.hit_id, particle_id: label.particle_id, ..TruthRow::default() };
    let weights = labels.iter().map(|label| label.weights).collect();
    let mut event = EventTruth { hit_ids, truth: labels.iter().map(row).collect(), weights, ..EventTruth::default() };
    let Some((mut listed, path)) = particles else { return Ok(event) };
    listed.sort_by_key(|particle| particle.id);
    if let Some(pair) = listed.windows(2).find(|pair| pair[0].id == pair[1].id) {
        return Err(Error::input(format!("particle {} is listed twice", pair[0].id)).at(path.display()));
    }
    let mut layers = vec![Vec::new(); listed.len()];
    for label in labels.iter().filter(|label| label.particle_id != NOISE) {
        let missing = |_| source.error(label.row, format!("this hit's particle is not in {}", path.display()));
        layers[listed.binary_search_by_key(&label.particle_id, |particle| particle.id).map_err(missing)?]
            .push(label.layer);
    }
    let particle = |(particle, mut layers): (&Listed, Vec<u64>)| {
        let ([place, momentum], n_hits) = (particle.start, layers.len() as u32);
        layers.sort_unstable();
        layers.dedup();
        let pt = momentum.xy().length();
        Particle {
            particle_id: particle.id,
            vertex_id: particle.collision,
            origin: if particle.is_primary { PROMPT } else { SECONDARY },
            charge: particle.charge,
            pt,
            eta: (momentum.z / pt).asinh(),
            phi: momentum.y.atan2(momentum.x),
            vx: place.x,
            vy: place.y,
            vz: place.z,
            n_hits,
            n_layers: layers.len() as u32,
            ..Particle::default()
        }
    };
    event.particles = listed.iter().zip(layers).map(particle).collect();
    event.collisions = Some(collisions(&listed).collect());
    Ok(event)
}

/// Some primaries start at a decay, so a collision is where the one nearest the z axis starts.
fn collisions(particles: &[Listed]) -> impl Iterator<Item = Collision> {
    let mut places: BTreeMap<u64, Vec3> = BTreeMap::new();
    for Listed { collision, start: [own, _], .. } in particles.iter().filter(|particle| particle.is_primary) {
        let place = places.entry(*collision).or_insert(*own);
        if own.xy().length() < place.xy().length() {
            *place = *own;
        }
    }
    places.into_iter().map(|(vertex_id, Vec3 { x, y, z })| Collision { vertex_id, x, y, z })
}
