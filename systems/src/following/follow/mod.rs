//! Follows seeds through all layers with a Kalman filter, in passes over the hits that are still free.
//!
//! Early passes take the clear tracks with narrow windows. Later ones can afford wide windows, because few hits are
//! left. That idea is from S. Gorbunov's Mikado, which won the throughput phase of TrackML (arXiv:2105.01160).
//!
//! | Step of a pass | Files |
//! |---|---|
//! | Sort the free hits into a grid | `grid/` |
//! | Find seeds, or take those of an earlier stage | `seeds.rs`, `triplets.rs`, `layer_links.rs`, `tops.rs` |
//! | Search for triplets from the beam | `on_beam.rs`, `bottoms.rs`, `helix.rs`, `seed_hits.rs`, `block_maths.rs` |
//! | Search for those that miss it | `off_beam.rs` |
//! | Follow each seed to a candidate | `walk/`, `window.rs` |
//! | Let the candidates compete for their hits | `compete.rs`, `linked.rs` |
//! | Find the cores of jets, and weigh their hits | `cores.rs` |
//!
//! Every choice is made by a likelihood ratio, which [`helixa_shaders::following::follow::likelihood`] defines.

mod audit;
mod block_maths;
mod bottoms;
mod compete;
mod config;
mod cores;
mod cpu;
mod gpu;
mod grid;
mod helix;
mod layer_links;
mod linked;
mod off_beam;
mod on_beam;
mod one_seed;
mod seed_hits;
mod seeds;
pub(crate) mod settings;
mod tops;
mod triplets;
mod walk;
mod window;

use helixa_core::detector::Modules;
use helixa_core::hits::{HitTimes, Hits};
use helixa_core::results::Seeds;
use helixa_core::schedule::Part;

use self::config::Config;
pub use self::linked::{LinkedHit, LinkedHits};
use crate::physics::dead::DeadPatches;
use crate::physics::kalman::FieldGrid;
use crate::prelude::*;

/// The GPU memory of a chain whose follower makes its own seeds. Unlike that of doublets, it is linear in the hits.
const DEVICE_BYTES_PER_HIT: u64 = 380;

/// The stage `follow`.
pub(crate) struct Follower {
    config: Config,
}

impl Stage for Follower {
    const NAME: &'static str = "follow";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits, Modules, FieldGrid, DeadPatches, Option<Seeds>, Option<HitTimes>);
    type Writes = (LinkedHits,);

    fn new(setup: &mut Setup) -> Result<Self> {
        crate::planar::require_helices(setup.detector)?;
        crate::expect_times(setup)?;
        let config = Config::new(setup)?;
        if !setup.chain_writes::<Seeds>() {
            setup.expect_device_bytes_per_hit(DEVICE_BYTES_PER_HIT);
        }
        Ok(Self { config })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, field, dead, input_seeds, times) = reads;
        let (tracks,) = writes;
        let gpu = gpu.recorder();
        gpu::record(&self.config, (hits, times), (modules, field, dead), input_seeds, tracks, gpu);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, _, _, input_seeds, times) = reads;
        let (tracks,) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        scratch.compute(&self.config, (hits, times), modules, input_seeds, tracks, notes);
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

/// The steps of a pass, as a profile names them.
fn steps_of(pass: usize) -> [Part; 4] {
    ["index hits", "find seeds", "follow seeds", "compete"].map(|step| Part { pass, step })
}
