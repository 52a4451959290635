//! Gives each of a user's seeds its helix, so that `follow` can take it.

use glam::Vec3A;
use helixa_core::hits::Hits;
use helixa_shaders::imported as kernels;

use crate::prelude::*;
use crate::seeding::seeds::{Seeder, seed_of};
use helixa_core::imported::{GivenSeed, GivenSeeds};
use helixa_core::results::{Seed, Seeds};

const SEEDS_WITHOUT_A_HELIX: &str = "In some of your seeds two of the three hits have the same x and y, so no helix \
    passes through them. They were left out and give no tracks. Correct them in the file that `--from` names.";

table! {
    /// For each of the [`GivenSeeds`], its row of [`Seeds`].
    struct UsableSeeds("usable_seeds") of UsableSeed { count: u32, first: u32 }
}

constants! {
    struct Estimating { beam_x: f32, beam_y: f32, bending: f32, unusable_note: u32 }
}

#[derive(Resource)]
struct Rules {
    estimating: Estimating,
    unusable: Note,
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    crate::require_layers(setup.detector)?;
    let (beam, unusable) =
        (&setup.detector.description.beam, setup.note("seeds_without_a_helix", SEEDS_WITHOUT_A_HELIX));
    let [beam_x, beam_y, bending] = [beam.x, beam.y, setup.detector.bending()].map(|value| value as f32);
    let estimating = Estimating { beam_x, beam_y, bending, unusable_note: unusable.index() };
    setup.input::<Hits>()?.input::<GivenSeeds>()?.table::<Seeds>()?;
    setup.resource(Rules { estimating, unusable }).resource(Seeder).system(estimate_seeds)
}

fn estimate_seeds(
    InMut(backend): On,
    rules: Res<Rules>,
    (hits, given): (Reads<Hits>, Reads<GivenSeeds>),
    mut seeds: Writes<Seeds>,
) {
    let (hits, given, seeds) = (*hits, *given, &mut **seeds);
    match backend {
        Backend::Gpu(gpu) => {
            let places = &mut UsableSeeds::default();
            gpu.shape_like(places, given);
            let launch = gpu.for_rows(&kernels::SEED, given).read(hits).read(given).write(places).write(seeds);
            launch.constant("estimating", &rules.estimating).notes();
            gpu.scan(places, ["count", "first"], seeds, None);
            gpu.fill_pass(&kernels::SEED);
        }
        Backend::Cpu(notes) => {
            seeds.clear();
            for event in 0..given.events() {
                for row in given.event(event) {
                    match with_helix(given.row(row), hits, event, &rules.estimating) {
                        Some(seed) => seeds.push(seed),
                        None => notes.add(event, rules.unusable),
                    }
                }
                seeds.end_event();
            }
        }
    }
}

/// `None` if two of its hits are at one place in x and y.
fn with_helix(own: GivenSeed, hits: &Hits, event: usize, estimating: &Estimating) -> Option<Seed> {
    let rows = [own.bottom, own.middle, own.top];
    let positions = rows
        .map(|row| hits.event(event).start + row as usize)
        .map(|hit| Vec3A::new(hits.x[hit] - estimating.beam_x, hits.y[hit] - estimating.beam_y, hits.z[hit]));
    let seed = seed_of(rows, positions, own.quality, estimating.bending);
    let z_vertex = if own.z_vertex.is_finite() { own.z_vertex } else { seed.z_vertex };
    let [bottom, middle, top] = positions.map(Vec3A::truncate);
    (bottom != middle && middle != top && top != bottom).then_some(Seed { z_vertex, ..seed })
}
