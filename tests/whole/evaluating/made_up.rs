//! Made-up truth, and a careless reconstruction of it. Together they are full of what is rare in real events: shared
//! hits, ties, duplicates, mixed tracks, and vertices that are close, merged or split.

use std::f32::consts::PI;

use helixa_core::Result;
use helixa_core::hits::HitId;
use helixa_core::hits::TpcHit;
use helixa_core::results::{Track, TrackHit, TrackHits, TrackVertex, TrackVertices, Tracks, Vertex, Vertices};
use helixa_core::schedule::{Chain, Note, Plugin};
use helixa_core::stage::{Batch, Gpu, Muts, Refs, Setup, Stage};
use helixa_core::table::Table;
use helixa_sim::SimulatedEvent;
use helixa_sim::truth::{Collision, Collisions, DECAY, NOISE, PROMPT, Particle, Particles, Truth, TruthRow};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// The vertexing gives up on an event with this number of collisions, as it would at a work limit.
pub const COLLISIONS_THAT_STOP: u64 = 13;
/// Collisions and vertices lie on a grid with this step, so that many distances are equal, or exactly at a cut.
const Z_STEP_MM: f32 = 0.125;
/// The share of crossings that fall on the hit before them.
const MERGED_SHARE: f64 = 0.08;

#[derive(Clone, Copy)]
pub struct Size {
    pub collisions: u64,
    pub particles: u64,
    /// The most hits of one particle.
    pub most_hits: u32,
}

pub fn made_up_event(seed: u64, size: Size) -> SimulatedEvent {
    let random = &mut Pcg64::seed_from_u64(seed);
    let collision = |vertex_id| {
        let z = Z_STEP_MM * random.random_range(0..5 * size.collisions) as f32;
        Collision { vertex_id, z, ..Collision::default() }
    };
    let collisions: Collisions = (0..size.collisions).map(collision).collect();
    let particles: Particles = (1..=size.particles).map(|id| made_up_particle(random, id, size)).collect();

    let mut crossings = vec![(NOISE, 0); size.particles as usize * size.most_hits as usize / 50];
    for (&id, &n_hits) in particles.particle_id.iter().zip(&particles.n_hits) {
        let first_leg = if random.random_bool(0.3) { n_hits / 2 } else { n_hits };
        crossings.extend((0..n_hits).map(|index| (id, u32::from(index >= first_leg))));
    }
    // Short runs stay together, so that a particle sometimes crosses one cluster twice.
    let mut runs: Vec<_> = crossings.chunks(2).collect();
    runs.shuffle(random);
    let mut hits = 0;
    let label = |&(particle_id, leg): &(u64, u32)| {
        hits += u64::from(hits == 0 || !random.random_bool(MERGED_SHARE));
        TruthRow { hit_id: hits - 1, particle_id, leg, ..TruthRow::default() }
    };
    let truth = runs.into_iter().flatten().map(label).collect();
    let ids = (0..hits).map(|hit_id| HitId { hit_id }).collect();
    let layer_of = |hit_id: u64| (hit_id * 7 % 10) as u16;
    let tpc_hits = (0..hits).map(|hit_id| TpcHit { row: layer_of(hit_id), ..TpcHit::default() }).collect();
    let hits = (0..hits).map(|hit_id| crate::common::hit(layer_of(hit_id), [0.0; 3])).collect();
    SimulatedEvent { hits, tpc_hits, ids, truth, particles, collisions, ..SimulatedEvent::default() }
}

fn made_up_particle(random: &mut Pcg64, particle_id: u64, size: Size) -> Particle {
    let is_prompt = random.random_bool(0.8);
    let reach_mm = if is_prompt { 0.02 } else { 3.0 };
    let n_hits = random.random_range(0..=size.most_hits);
    // Collisions with low ids get most particles, and those with high ids hardly any.
    let busiest = random.random_range(1..=size.collisions);
    Particle {
        particle_id,
        vertex_id: random.random_range(0..busiest),
        origin: if is_prompt { PROMPT } else { DECAY },
        charge: random.random_range(-1..=1),
        pt: random.random_range(1..40) as f32 / 10.0,
        eta: random.random_range(-30..30) as f32 / 10.0,
        phi: random.random_range(-PI..PI),
        vx: random.random_range(-reach_mm..reach_mm),
        vy: random.random_range(-reach_mm..reach_mm),
        n_hits,
        n_layers: n_hits.div_ceil(2),
        ..Particle::default()
    }
}

/// Its stages must be placed on the CPU.
pub fn careless_chain(with_vertices: bool) -> Chain {
    let mut plugins = vec![Plugin::built_in::<CarelessTracking>()];
    plugins.extend(with_vertices.then(Plugin::built_in::<CarelessVertexing>));
    Chain { plugins, settings: toml::Table::new() }
}

struct CarelessTracking;

impl Stage for CarelessTracking {
    const NAME: &'static str = "careless_tracking";
    type Reads = (Truth, Particles);
    type Writes = (Tracks, TrackHits);

    fn new(_: &mut Setup) -> Result<Self> {
        Ok(Self)
    }

    fn on_gpu(&self, _: &mut Gpu, _: Refs<'_, Self::Reads>, _: Muts<'_, Self::Writes>) {}

    fn on_cpu(&self, batch: &Batch, (truth, particles): Refs<'_, Self::Reads>, writes: Muts<'_, Self::Writes>) {
        let (tracks, track_hits) = writes;
        tracks.clear();
        track_hits.clear();
        for event in 0..batch.events() {
            let random = &mut Pcg64::seed_from_u64(truth.event(event).len() as u64);
            let rows = particles.event(event);
            let mut hits_of = vec![Vec::new(); rows.len() + 1];
            for row in truth.event(event) {
                hits_of[truth.particle_id[row] as usize].push(truth.hit_id[row] as u32);
            }
            for track_id in 0..if truth.event(event).is_empty() { 0 } else { rows.len() as u32 } {
                let particle = particles.row(random.random_range(rows.clone()));
                let mut hits = piece_of(random, &hits_of[particle.particle_id as usize]);
                let is_mixed = random.random_bool(0.4);
                if is_mixed {
                    let other = random.random_range(0..hits_of.len());
                    hits.extend(piece_of(random, &hits_of[other]).into_iter().take(hits.len() + 1));
                }
                hits.iter().for_each(|&hit| track_hits.push(TrackHit { track_id, hit }));
                let quality = u32::from(!is_mixed && hits.len() > 2);
                tracks.push(Track { track_id, n_hits: hits.len() as u32, quality, ..smeared(random, &particle) });
            }
            tracks.end_event();
            track_hits.end_event();
        }
    }
}

fn piece_of(random: &mut Pcg64, hits: &[u32]) -> Vec<u32> {
    let kept_share = [0.3, 0.6, 1.0][random.random_range(0..3)];
    hits.iter().copied().filter(|_| random.random_bool(kept_share)).collect()
}

/// The track's `ndof` tells the vertexing which collision it is from.
fn smeared(random: &mut Pcg64, particle: &Particle) -> Track {
    let mut error = |scale: f32| scale * random.random_range(-1.0..1.0);
    Track {
        charge: if error(1.0) < 0.9 { particle.charge } else { -1 },
        pt: particle.pt * (1.0 + error(0.05)),
        eta: particle.eta + error(0.02),
        phi: particle.phi + error(0.02),
        d0: error(0.1),
        z0: error(0.2),
        ndof: particle.vertex_id as u32,
        var_phi: 1e-4,
        var_d0: 4e-3,
        var_qopt: 1e-3,
        var_cot: 1e-3,
        var_z0: 1e-2,
        ..Track::default()
    }
}

struct CarelessVertexing(Note);

impl Stage for CarelessVertexing {
    const NAME: &'static str = "careless_vertexing";
    type Reads = (Tracks, Collisions);
    type Writes = (Vertices, TrackVertices);

    fn new(setup: &mut Setup) -> Result<Self> {
        Ok(Self(setup.note("gave_up", "The vertexing gave up.")))
    }

    fn on_gpu(&self, _: &mut Gpu, _: Refs<'_, Self::Reads>, _: Muts<'_, Self::Writes>) {}

    fn on_cpu(&self, batch: &Batch, (tracks, collisions): Refs<'_, Self::Reads>, writes: Muts<'_, Self::Writes>) {
        let (vertices, assigned) = writes;
        vertices.clear();
        assigned.clear();
        for event in 0..batch.events() {
            let random = &mut Pcg64::seed_from_u64(tracks.event(event).len() as u64);
            let true_z = &collisions.z[collisions.event(event)];
            if true_z.len() as u64 == COLLISIONS_THAT_STOP {
                batch.notes().stop(event, self.0);
            }
            // Each collision gets two vertices. The second also takes tracks of the next collision.
            let count = if batch.is_stopped(event) { 0 } else { 2 * true_z.len() as u32 };
            for vertex_id in 0..count {
                let z = true_z[vertex_id as usize / 2] + Z_STEP_MM * random.random_range(-9..=9) as f32;
                let rank = random.random_range(0..4);
                vertices.push(Vertex { vertex_id, rank, z, weight: 3.0, ..Vertex::default() });
            }
            for row in tracks.event(event) {
                let vertex_id = 2 * tracks.ndof[row] as i32 + [-1, 0, 1, 1][random.random_range(0..4)];
                let is_attached = count > 0 && (tracks.quality[row] > 0 || random.random_bool(0.15));
                assigned.push(TrackVertex { vertex_id: if is_attached { vertex_id } else { -2 } });
            }
            vertices.end_event();
            assigned.end_event();
        }
    }
}
