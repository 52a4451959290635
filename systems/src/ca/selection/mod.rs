//! Gives every hit to at most one track, and keeps the tracks that are likely to be real.
//!
//! Each good candidate gets its evidence: roughly the logarithm of how much likelier it is to be a
//! particle than an accident. Candidates then compete for hits by their evidence, so a shorter one
//! wins when a longer one fits badly. A weak winner stays only if other tracks come from its z0.

mod audit;
mod cpu;

use helixa_shaders::ca::selection as kernels;

use crate::audit::Audit;
use crate::ca::doublets::{self, Doublets};
use crate::ca::duplicates::{BestOnHit, Survivors};
use crate::ca::fit::Fits;
use crate::ca::hit_index::Points;
use crate::ca::quality::Grades;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;

const UNDECIDED_CANDIDATES: &str = "Some track candidates were still competing for hits after the last round. They \
    were dropped, so a few tracks may be missing. Raise `selection.rounds`.";

/// Bins in which the z0 of the convincing tracks are counted.
const Z0_BINS: usize = 2048;
/// A track that passes closer than this to a layer's edge, in mm, may well have missed it.
const EDGE_MM: f64 = 6.0;

const DROPPED: u32 = 0;
const UNDECIDED: u32 = 1;
const ACCEPTED: u32 = 2;

settings! {
    pub struct SelectionSettings("selection") {
        /// Evidence for each layer with a hit, ...
        per_layer: f64 = 8.0, non_negative;
        /// ... and for each second hit in a layer.
        per_overlap: f64 = 4.0, non_negative;
        /// Evidence against, for each unit of chi2, ...
        per_chi2: f64 = 0.35, non_negative;
        /// ... and for each of up to two layers that the track crosses without a hit.
        per_hole: f64 = 2.0, non_negative;
        /// A track must have hits in more than this share of the layers that it crosses. From one
        /// half, a particle that is found in pieces gives at most one track.
        min_layer_share: f64 = 0.5, between(0.0, 0.99);
        /// The most that a d0 far from the beam counts against a track.
        for_displacement: f64 = 4.5, between(0.0, 50.0);
        /// Evidence against, times the logarithm of the event's doublets per hit.
        per_crowding: f64 = 2.0, non_negative;
        /// The most that a z0 far from the convincing tracks counts against one.
        for_isolation: f64 = 2.0, between(0.0, 50.0);
        /// A track is convincing from this evidence.
        convincing_evidence: f64 = 21.5;
        /// A track is kept from this evidence.
        min_evidence: f64 = 17.8;
        /// Rounds of the competition. Candidates that are undecided after them are counted.
        rounds: u32 = 5, between(1.0, 100.0);
    }
}

table! {
    /// One row for each of the [`Candidates`].
    pub struct Verdicts("verdicts") of Verdict {
        /// Minus the evidence.
        cost: f32,
        state: u32,
    }
}

table! {
    pub struct Z0Counts("z0_counts") of Z0Count { tracks: u32 }
}

constants! {
    struct Weights {
        per_layer: f32,
        per_overlap: f32,
        per_chi2: f32,
        per_hole: f32,
        min_layer_share: f32,
        displaced_share: f32,
        per_crowding: f32,
        isolated_share: f32,
        convincing: f32,
        min_evidence: f32,
        bending: f32,
        /// Of the softest track that doublets allow.
        max_curvature: f32,
        surfaces: u32,
        bins: u32,
        first_z0: f32,
        bins_per_mm: f32,
        undecided_note: u32,
    }
}

constants! {
    /// Where a track cannot miss a layer: at its r or z, from `low` to `high` in the other.
    struct Surface { is_barrel: u32, position: f32, low: f32, high: f32 }
}

/// The stage `selection`.
pub(crate) struct TrackSelector {
    weights: Weights,
    surfaces: Vec<Surface>,
    rounds: u32,
    undecided: Note,
    audit: Option<Audit>,
}

impl Stage for TrackSelector {
    const NAME: &'static str = "selection";
    const ROLE: Role = Role::Tracking;
    type Reads = (Points, Doublets, Candidates, CandidateHits, Fits, Grades);
    type Writes = (Verdicts, Z0Counts, Survivors);

    fn new(setup: &mut Setup) -> Result<Self> {
        let (settings, doublet_settings): (SelectionSettings, doublets::DoubletSettings) =
            (setup.settings()?, setup.settings()?);
        let (pairs, detector, undecided) =
            (doublets::pairs(setup)?, setup.detector, setup.note("undecided_candidates", UNDECIDED_CANDIDATES));
        let used = detector.layers.iter().zip(0..).filter(|(_, index)| pairs.using(*index).next().is_some());
        let surfaces: Vec<_> = used
            .map(|(layer, _)| {
                let [low, high] = if layer.is_barrel { layer.z } else { layer.r };
                Surface {
                    is_barrel: layer.is_barrel.into(),
                    position: layer.position as f32,
                    low: (low + EDGE_MM) as f32,
                    high: (high - EDGE_MM) as f32,
                }
            })
            .collect();
        let reach = doublet_settings.z0_reach(detector);
        let weights = Weights {
            per_layer: settings.per_layer as f32,
            per_overlap: settings.per_overlap as f32,
            per_chi2: settings.per_chi2 as f32,
            per_hole: settings.per_hole as f32,
            min_layer_share: settings.min_layer_share as f32,
            displaced_share: (-settings.for_displacement).exp() as f32,
            per_crowding: settings.per_crowding as f32,
            isolated_share: (-settings.for_isolation).exp() as f32,
            convincing: settings.convincing_evidence as f32,
            min_evidence: settings.min_evidence as f32,
            bending: detector.bending() as f32,
            max_curvature: (detector.bending().abs() / doublet_settings.min_pt) as f32,
            surfaces: surfaces.len() as u32,
            bins: Z0_BINS as u32,
            first_z0: (detector.description.beam.z - reach) as f32,
            bins_per_mm: (Z0_BINS as f64 / (2.0 * reach)) as f32,
            undecided_note: undecided.index(),
        };
        let audit = setup.audit();
        Ok(Self { weights, surfaces, rounds: settings.rounds, undecided, audit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, doublets, candidates, hits, fits, grades) = reads;
        let (verdicts, counts, survivors) = writes;
        let gpu = gpu.recorder();
        let best = &mut BestOnHit::default();
        gpu.shape_like(verdicts, candidates);
        gpu.shape_like(survivors, candidates);
        gpu.shape_like(best, points);
        gpu.shape_per_event(counts, Z0_BINS);
        gpu.for_rows(&kernels::WEIGH, candidates)
            .read(points)
            .read(doublets)
            .read(candidates)
            .read(fits)
            .read(grades)
            .write(verdicts)
            .constant("weights", &self.weights)
            .list("surfaces", &self.surfaces);
        gpu.fill(best, "candidate", NONE);
        for kernel in (0..self.rounds).flat_map(|_| [&kernels::CLAIM, &kernels::DECIDE]) {
            gpu.for_rows(kernel, candidates).read(points).read(candidates).read(hits).write(verdicts).atomic(best);
        }
        gpu.fill(counts, "tracks", 0);
        for kernel in [&kernels::COUNT, &kernels::KEEP] {
            gpu.for_rows(kernel, candidates)
                .read(fits)
                .read(verdicts)
                .atomic(counts)
                .write(survivors)
                .constant("weights", &self.weights)
                .notes();
        }
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, doublets, candidates, hits, fits, grades) = reads;
        let (verdicts, counts, survivors) = writes;
        let notes = &mut **batch.notes();
        let contest = &mut *batch.scratch::<cpu::Contest>();
        verdicts.reshape_like(candidates);
        survivors.shape_like(candidates);
        counts.shape_per_event(candidates.events(), Z0_BINS);
        cpu::weigh(self, points, doublets, candidates, fits, grades, verdicts);
        contest.run(self.rounds, points, candidates, hits, verdicts);
        cpu::keep_likely(self, fits, verdicts, counts, contest, survivors, notes);
        if let Some(audit) = &self.audit {
            audit::run(
                audit,
                self,
                (points, doublets, candidates, hits),
                (fits, grades),
                (verdicts, counts, survivors),
            );
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
