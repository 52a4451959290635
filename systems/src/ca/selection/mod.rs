//! Gives every hit to at most one track, unless it is in the core of a jet, and keeps the tracks that are likely to be real.
//!
//! Each good candidate gets a score, its evidence, which is roughly the log-likelihood ratio of a particle against a
//! chance combination of hits. Candidates then compete for hits by their evidence, so a shorter one wins when a longer
//! one fits badly. A weak winner stays only if other tracks come from its z0. `cpu` gives the formulae.

mod audit;
mod cpu;

use helixa_core::detector::Layer;
use helixa_core::hits::HitTimes;
use helixa_shaders::ca::selection as kernels;

use crate::audit::Audit;
use crate::ca::doublets::{self, Doublets};
use crate::ca::duplicates::{BestOnHit, Survivors};
use crate::ca::fit::Fits;
use crate::ca::hit_index::Points;
use crate::ca::quality::Grades;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::physics::dead::DeadPatches;
use crate::prelude::*;
use crate::survey::resolved_width;

const UNDECIDED_CANDIDATES: &str = "Some track candidates were still competing for hits after the last round. They \
    were dropped, so a few tracks may be missing. Raise `selection.rounds`.";

/// The bins of the histogram of the convincing tracks' z0. They span the range of `doublets.max_z0`.
const Z0_BINS: usize = 2048;
/// A track that passes closer than this to a layer's edge, in mm, may well have missed it, so it has no hole there.
const EDGE_MM: f64 = 6.0;

settings! {
    pub struct SelectionSettings("selection") {
        /// Evidence that a candidate gains for each layer with a hit. Evidence is a score, roughly the log-likelihood
        /// ratio of a real track against a fake. Raising this favours long tracks, and lifts all tracks towards
        /// `min_evidence`.
        per_layer: f64 = 8.0, non_negative;
        /// Evidence that a candidate gains for each second hit in a layer, where modules overlap. Raising it keeps more
        /// short tracks that have such a hit.
        per_overlap: f64 = 4.0, non_negative;
        /// Evidence that a candidate loses for each unit of its fit's chi2. Raising it removes more badly fitted
        /// tracks, real and fake.
        per_chi2: f64 = 0.35, non_negative;
        /// If hits have times, the evidence that a candidate loses for each unit by which their chi2 is above its usual
        /// value. Raising it removes more tracks whose hits are of several collisions, and more real ones.
        per_time_chi2: f64 = 0.5, non_negative;
        /// Evidence that a candidate loses for each layer that it crosses without a hit, counting at most two. Lower it
        /// if your detector has a low hit efficiency, or dead modules that are not known.
        per_hole: f64 = 2.0, non_negative;
        /// A track must have hits in more than this fraction of the layers that it crosses. With 0.5 or more, a
        /// particle that is found in two pieces gives at most one track. Lowering it keeps more short tracks, and more
        /// duplicates.
        min_layer_share: f64 = 0.5, between(0.0, 0.99);
        /// Most evidence that a candidate loses for a d0 that is large compared with its uncertainty. Lowering it keeps
        /// more tracks from decays, and more fakes.
        for_displacement: f64 = 4.5, between(0.0, 50.0);
        /// Evidence that every candidate loses, multiplied by the natural logarithm of the event's doublets per hit.
        /// Raising it makes the selection stricter in crowded events, where fakes are likelier.
        per_crowding: f64 = 2.0, non_negative;
        /// If set, a candidate below this transverse momentum in GeV loses more evidence in crowded events, since its
        /// wide errors let chance hits fit. Raising it protects hard tracks from soft fakes, and loses soft tracks.
        soft_pt: Option<f64> = None, positive;
        /// Most evidence that a track loses if no convincing track has nearly the same z0. Lowering it keeps more weak
        /// tracks that belong to no vertex, and more fakes.
        for_isolation: f64 = 2.0, between(0.0, 50.0);
        /// Evidence from which a track is convincing, so that it supports other tracks with nearly the same z0.
        /// Lowering it gives more tracks that support.
        convincing_evidence: f64 = 21.5;
        /// Lowest evidence of a track that is kept, after the support from other tracks is added. Raise it for fewer
        /// fakes, and lower it for a higher efficiency, mostly among tracks with three hits.
        min_evidence: f64 = 17.8;
        /// Number of rounds in which candidates compete for shared hits. Those that are still undecided afterwards are
        /// dropped, with a warning. Raise it if you see that warning; each round takes a little time.
        rounds: u32 = 5, between(1.0, 100.0);
    }
}

table! {
    /// One row for each of the [`Candidates`].
    pub struct Verdicts("verdicts") of Verdict {
        /// The negative of the evidence, so that the lower cost wins as it does among duplicates.
        cost: f32,
        /// It is `DROPPED`, `UNDECIDED` or `ACCEPTED`.
        state: u32,
    }
}

table! {
    /// For each event, the histogram of the convincing tracks' z0.
    pub struct Z0Counts("z0_counts") of Z0Count { tracks: u32 }
}

constants! {
    struct Weights {
        per_layer: f32,
        per_overlap: f32,
        per_chi2: f32,
        per_time_chi2: f32,
        per_hole: f32,
        min_layer_share: f32,
        /// It is exp(-`for_displacement`).
        displaced_likelihood: f32,
        /// The variance in mm^2 that the beam's width adds to the d0 of prompt tracks.
        var_beam: f32,
        per_crowding: f32,
        /// It is 0 if `soft_pt` is not set.
        soft_pt: f32,
        /// It is exp(-`for_isolation`).
        isolated_likelihood: f32,
        convincing: f32,
        min_evidence: f32,
        /// A track's curvature in 1/mm times its pT in GeV.
        bending: f32,
        /// The curvature in 1/mm of the softest track that the doublets allow.
        max_curvature: f32,
        surfaces: u32,
        bins: u32,
        first_z0: f32,
        bins_per_mm: f32,
        undecided_note: u32,
    }
}

constants! {
    /// The part of a layer where a track must leave a hit. A barrel is at the radius `position` and spans `low` to
    /// `high` in z. A disk is at that z and spans those radii. All are in mm. It has those rows of
    /// [`DeadPatches`].
    struct Surface { is_barrel: u32, position: f32, low: f32, high: f32, first_dead: u32, end_dead: u32 }
}

impl Surface {
    fn of(layer: &Layer, [first_dead, end_dead]: [u32; 2]) -> Self {
        let [low, high] = if layer.is_barrel { layer.z } else { layer.r };
        Self {
            is_barrel: layer.is_barrel.into(),
            position: layer.position as f32,
            low: (low + EDGE_MM) as f32,
            high: (high - EDGE_MM) as f32,
            first_dead,
            end_dead,
        }
    }
}

/// The stage `selection`.
pub(crate) struct TrackSelector {
    weights: Weights,
    surfaces: Vec<Surface>,
    dead: DeadPatches,
    rounds: u32,
    undecided: Note,
    audit: Option<Audit>,
}

impl Stage for TrackSelector {
    const NAME: &'static str = "selection";
    const ROLE: Role = Role::Tracking;
    type Reads = (Points, Doublets, Candidates, CandidateHits, Fits, Grades, DeadPatches, Option<HitTimes>);
    type Writes = (Verdicts, Z0Counts, Survivors);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: SelectionSettings = setup.settings()?;
        let doublet_settings: doublets::DoubletSettings = setup.settings()?;
        let pairs = doublets::pairs(setup)?;
        let dead = DeadPatches::new(setup)?;
        let detector = setup.detector;
        let undecided = setup.note("undecided_candidates", UNDECIDED_CANDIDATES);
        let used_layers = detector.layers.iter().zip(0..).filter(|&(_, index)| pairs.uses(index));
        let surfaces: Vec<_> =
            used_layers.map(|(layer, index)| Surface::of(layer, DeadPatches::rows_of(detector, index))).collect();
        let half_range = doublet_settings.z0_half_range(detector);
        let weights = Weights {
            per_layer: settings.per_layer as f32,
            per_overlap: settings.per_overlap as f32,
            per_chi2: settings.per_chi2 as f32,
            per_time_chi2: settings.per_time_chi2 as f32,
            per_hole: settings.per_hole as f32,
            min_layer_share: settings.min_layer_share as f32,
            displaced_likelihood: (-settings.for_displacement).exp() as f32,
            var_beam: resolved_width(detector.description.beam.spread_xy(), detector).map_or(0.0, |width| width * width)
                as f32,
            per_crowding: settings.per_crowding as f32,
            soft_pt: settings.soft_pt.unwrap_or(0.0) as f32,
            isolated_likelihood: (-settings.for_isolation).exp() as f32,
            convincing: settings.convincing_evidence as f32,
            min_evidence: settings.min_evidence as f32,
            bending: detector.bending() as f32,
            max_curvature: (detector.bending().abs() / doublet_settings.min_pt) as f32,
            surfaces: surfaces.len() as u32,
            bins: Z0_BINS as u32,
            first_z0: (detector.description.beam.z - half_range) as f32,
            bins_per_mm: (Z0_BINS as f64 / (2.0 * half_range)) as f32,
            undecided_note: undecided.index(),
        };
        let audit = setup.audit();
        Ok(Self { weights, surfaces, dead, rounds: settings.rounds, undecided, audit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, doublets, candidates, hits, fits, grades, dead, times) = reads;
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
            .read(dead)
            .write(verdicts)
            .constant("weights", &self.weights)
            .list("surfaces", &self.surfaces);
        if let Some(times) = times {
            let launch = gpu.for_rows(&kernels::WEIGH_TIMES, candidates).read(points).read(times).read(candidates);
            launch.read(hits).read(fits).write(verdicts).constant("weights", &self.weights);
        }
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
        let (points, doublets, candidates, hits, fits, grades, _, times) = reads;
        let (verdicts, counts, survivors) = writes;
        let notes = &mut **batch.notes();
        let competition = &mut *batch.scratch::<cpu::Competition>();
        verdicts.reshape_like(candidates);
        survivors.shape_like(candidates);
        counts.shape_per_event(candidates.events(), Z0_BINS);
        cpu::weigh(self, points, doublets, candidates, fits, grades, verdicts);
        if let Some(times) = times {
            cpu::weigh_times(&self.weights, (points, times), (candidates, hits), fits, verdicts);
        }
        competition.run(self.rounds, points, candidates, hits, verdicts);
        cpu::keep_likely(self, fits, verdicts, counts, competition, survivors, notes);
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
