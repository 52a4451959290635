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

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    crate::require_layers(setup.detector)?;
    let rules = Rules::new(setup)?;
    setup.input::<Hits>()?.table::<Seeds>()?.table::<Strands>()?.resource(rules).system(follow_seeds)
}

fn follow_seeds(
    InMut(backend): On,
    rules: Res<Rules>,
    (hits, modules, field, given): (Reads<Hits>, Reads<Modules>, Reads<FieldGrid>, Reads<Seeds>),
    mut strands: Writes<Strands>,
    mut scratch: Local<cpu::Scratch>,
) {
    match backend {
        Backend::Gpu(recorder) => gpu::record(&rules, (&hits, &modules, &field, &given), &mut strands, recorder),
        Backend::Cpu(notes) => scratch.compute(&rules, &hits, &modules, &given, &mut strands, notes),
    }
}
