//! Makes a seed of each track that the cellular automaton keeps, so that `follow` can extend it.

use glam::Vec3A;
use helixa_core::hits::Hits;
use helixa_core::results::Seeds;
use helixa_shaders::seeding::track_seeds as kernels;

use crate::ca::duplicates::Survivors;
use crate::ca::hit_index::Points;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;
use crate::seeding::seeds::seed_of;

table! {
    /// For each of the [`Candidates`], its row of [`Seeds`].
    struct SeedPlaces("seed_places") of SeedPlace { count: u32, first: u32 }
}

constants! {
    struct Magnet {
        /// The field at the origin times the speed of light, in GeV/mm.
        bending: f32,
    }
}

/// The stage `track_seeds`. A seed's quality is the number of hits on its track.
pub(crate) struct TrackSeeder {
    magnet: Magnet,
}

impl Stage for TrackSeeder {
    const NAME: &'static str = "track_seeds";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits, Points, Survivors, Candidates, CandidateHits);
    type Writes = (Seeds,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let magnet = Magnet { bending: setup.detector.bending() as f32 };
        Ok(Self { magnet })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, survivors, candidates, candidate_hits) = reads;
        let (seeds,) = writes;
        let gpu = gpu.recorder();
        let places = &mut SeedPlaces::default();
        gpu.shape_like(places, candidates);
        let launch = gpu.for_rows(&kernels::SEED, candidates).read(hits).read(points).read(candidates);
        launch.read(candidate_hits).read(survivors).write(places).write(seeds).constant("magnet", &self.magnet);
        gpu.scan(places, ["count", "first"], seeds, None);
        gpu.fill_pass(&kernels::SEED);
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, survivors, candidates, candidate_hits) = reads;
        let (seeds,) = writes;
        seeds.clear();
        for event in 0..candidates.events() {
            for row in candidates.event(event).filter(|&row| survivors.is_kept[row] != 0) {
                let track = candidate_hits.points(candidates, row);
                let rows = seed_points(points, track).map(|point| points.row(point as usize));
                let sources = rows.map(|row| row.source - hits.event(event).start as u32);
                let positions = rows.map(|row| Vec3A::new(row.x, row.y, row.z));
                seeds.push(seed_of(sources, positions, track.len() as f32, self.magnet.bending));
            }
            seeds.end_event();
        }
    }
}

/// The bottom, middle and top of a track's seed: its first hit, the first on its second layer, and its last.
fn seed_points(points: &Points, track: &[u32]) -> [u32; 3] {
    let bottom = track[0];
    let top = track[track.len() - 1];
    let is_on_later_layer = |point: &&u32| points.layer_key[**point as usize] != points.layer_key[bottom as usize];
    let middle = *track.iter().find(is_on_later_layer).unwrap_or(&track[1]);
    [bottom, middle, top]
}
