//! Follows seeds through all layers with a Kalman filter, in passes over the hits that are left.
//!
//! A pass sorts the free hits into a grid, takes an earlier stage's seeds or finds its own, follows
//! each, and lets the candidates compete. A hit ends on one track at most, so the tracks of all
//! passes fit into one table with a row for each hit.

mod audit;
mod compete;
mod cpu;
mod gpu;
mod grid;
mod settings;
mod steps;
mod triplets;
mod walk;

use helixa_core::detector::Modules;
use helixa_core::hits::Hits;

use self::settings::Rules;
use crate::physics::kalman::FieldGrid;
use crate::prelude::*;
use helixa_core::results::Seeds;

table! {
    /// The tracks as chains through the rows of [`Hits`].
    pub struct Strands("strands") of Strand {
        /// 1 if the hit is on a track.
        is_used: u32,
        /// The next hit outwards and inwards, or [`NONE`].
        next: u32,
        previous: u32,
        /// Above 0 only on a track's innermost hit, which also holds its seed and its score.
        n_hits: u32,
        bottom: u32,
        middle: u32,
        top: u32,
        score: f32,
    }
}

/// The stage `follow`.
pub(crate) struct Follower {
    rules: Rules,
}

impl Stage for Follower {
    const NAME: &'static str = "follow";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits, Modules, FieldGrid, Option<Seeds>);
    type Writes = (Strands,);

    fn new(setup: &mut Setup) -> Result<Self> {
        crate::require_layers(setup.detector)?;
        let rules = Rules::new(setup)?;
        Ok(Self { rules })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, field, given) = reads;
        let (strands,) = writes;
        let gpu = gpu.recorder();
        gpu::record(&self.rules, (hits, modules, field, given), strands, gpu);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, _, given) = reads;
        let (strands,) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        scratch.compute(&self.rules, hits, modules, given, strands, notes);
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
