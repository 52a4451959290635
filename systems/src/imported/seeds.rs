//! Gives each of a user's seeds its helix, so that `follow` can take it.

use glam::Vec3A;
use helixa_core::hits::Hits;
use helixa_core::imported::{Given, GivenSeed, GivenSeeds};
use helixa_core::results::{Seed, Seeds};
use helixa_core::schedule::Import;
use helixa_core::settings::merge;
use helixa_shaders::imported as kernels;

use crate::following::follow::Follower;
use crate::following::kalman_fit::KalmanFit;
use crate::prelude::*;
use crate::seeding::seeds::seed_of;

const SEEDS_WITHOUT_A_HELIX: &str = "In some of your seeds two of the three hits have the same x and y, so no helix \
    passes through them. They were left out and give no tracks. Correct them in the file that `--from` names.";

table! {
    /// For each of the [`GivenSeeds`], its row of [`Seeds`].
    struct UsableSeeds("usable_seeds") of UsableSeed { count: u32, first: u32 }
}

constants! {
    struct Estimation { beam_x: f32, beam_y: f32, bending: f32, unusable_note: u32 }
}

/// The stage `given_seeds`.
pub(crate) struct SeedImporter {
    estimation: Estimation,
    unusable: Note,
}

impl Stage for SeedImporter {
    const NAME: &'static str = "given_seeds";
    const ROLE: Role = Role::Import(&Import {
        table: Given::Seeds,
        for_chains_with: None,
        stages: &[Self::NAME, Follower::NAME, KalmanFit::NAME],
        adapt_settings: trust_seeds,
    });
    type Reads = (Hits, GivenSeeds);
    type Writes = (Seeds,);

    fn new(setup: &mut Setup) -> Result<Self> {
        crate::planar::require_helices(setup.detector)?;
        let beam = &setup.detector.description.beam;
        let unusable = setup.note("seeds_without_a_helix", SEEDS_WITHOUT_A_HELIX);
        let [beam_x, beam_y, bending] = [beam.x, beam.y, setup.detector.bending()].map(|value| value as f32);
        let estimation = Estimation { beam_x, beam_y, bending, unusable_note: unusable.index() };
        setup.input::<GivenSeeds>()?;
        Ok(Self { estimation, unusable })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, given_seeds) = reads;
        let (seeds,) = writes;
        let gpu = gpu.recorder();
        let places = &mut UsableSeeds::default();
        gpu.shape_like(places, given_seeds);
        let launch = gpu.for_rows(&kernels::SEED, given_seeds).read(hits).read(given_seeds).write(places).write(seeds);
        launch.constant("estimation", &self.estimation).notes();
        gpu.scan(places, ["count", "first"], seeds, None);
        gpu.fill_pass(&kernels::SEED);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, given_seeds) = reads;
        let (seeds,) = writes;
        let notes = &mut **batch.notes();
        seeds.clear();
        for event in 0..given_seeds.events() {
            for row in given_seeds.event(event) {
                match with_helix(given_seeds.row(row), hits, event, &self.estimation) {
                    Some(seed) => seeds.push(seed),
                    None => notes.add(event, self.unusable),
                }
            }
            seeds.end_event();
        }
    }
}

/// Completes a user's seed. Returns `None` if two of its hits have the same x and y.
fn with_helix(input: GivenSeed, hits: &Hits, event: usize, estimation: &Estimation) -> Option<Seed> {
    let rows = [input.bottom, input.middle, input.top];
    let positions = rows
        .map(|row| hits.event(event).start + row as usize)
        .map(|hit| Vec3A::new(hits.x[hit] - estimation.beam_x, hits.y[hit] - estimation.beam_y, hits.z[hit]));
    let seed = seed_of(rows, positions, input.quality, estimation.bending);
    let z_vertex = if input.z_vertex.is_finite() { input.z_vertex } else { seed.z_vertex };
    let [bottom, middle, top] = positions.map(Vec3A::truncate);
    (bottom != middle && middle != top && top != bottom).then_some(Seed { z_vertex, ..seed })
}

/// Loosens the cuts on a user's seeds, unless the chain sets them: a seed becomes a track if its odds are at least
/// even.
fn trust_seeds(settings: &mut toml::Table) {
    const TRUSTING: &str = "follow.given = { min_layers = 3, min_inner_score = -10, min_score = 0 }";
    let of_chain = std::mem::replace(settings, TRUSTING.parse().expect("this is valid TOML"));
    merge(settings, of_chain);
    // The follower's further passes would add tracks that come from none of the user's seeds.
    if let Some(follow) = settings["follow"].as_table_mut() {
        follow.remove("passes");
    }
}
