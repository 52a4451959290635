//! Follows the links to track candidates of any length.
//!
//! A candidate is a path of living cells that begins on a layer pair where tracks may start, and that no living cell
//! continues outwards. The walk is a depth-first search from that outer end, called the root. So the inner part of a
//! longer path is no candidate (unless `walk.fall_back` is set), but its outer parts are.

mod audit;
mod cpu;

use helixa_core::settings::check;
use helixa_core::settings::rules::between;
use helixa_shaders::ca::walk as kernels;
use helixa_shaders::ca::walk::constants::TRIPLET;

use crate::ca::doublets;
use crate::ca::fishbone::Killed;
use crate::ca::hit_index::Points;
use crate::ca::links::{Cells, Links};
use crate::ca::walk_settings::WalkSettings;
use crate::prelude::*;

const TOO_MANY_CANDIDATES: &str = "The linked doublets formed more track candidates than the work limits allow, so \
    the event was stopped and has no tracks. Raise `walk.max_steps` or `walk.max_candidate_hits`, or tighten the \
    cuts under `links`.";

table! {
    /// For each of the [`Cells`], the candidates that end on it.
    struct WalkCounts("walk_counts") of WalkCount {
        /// The length of the longest path of living cells outwards from this one. It is counted up to 1, or up to 2
        /// with `fall_back`.
        continued: u32,
        candidates: u32,
        first_candidate: u32,
        hits: u32,
        first_hit: u32,
    }
}

table! {
    /// Each candidate's rows of [`CandidateHits`].
    pub struct Candidates("candidates") of Candidate { first: u32, n_hits: u32, n_layers: u32 }
}

table! {
    /// The hits of all [`Candidates`], each from the inside out.
    pub struct CandidateHits("candidate_hits") of CandidateHit {
        point: u32,
        /// The cell from this point to the next, or [`NONE`] for the last point and for an overlap hit.
        cell: u32,
    }
}

impl Candidates {
    /// Returns a candidate's rows of [`CandidateHits`].
    #[inline]
    pub fn hits(&self, candidate: usize) -> std::ops::Range<usize> {
        let first = self.first[candidate] as usize;
        first..first + self.n_hits[candidate] as usize
    }
}

impl CandidateHits {
    #[inline]
    pub fn points(&self, candidates: &Candidates, candidate: usize) -> &[u32] {
        &self.point[candidates.hits(candidate)]
    }

    #[inline]
    pub fn cells(&self, candidates: &Candidates, candidate: usize) -> impl Iterator<Item = u32> {
        self.cell[candidates.hits(candidate)].iter().copied().filter(|&cell| cell != NONE)
    }
}

constants! {
    struct Walk {
        min_hits: u32,
        fall_back: u32,
        max_steps: u32,
        hole_rule: u32,
        hole_radius: f32,
        hole_z_min: f32,
        hole_z_max: f32,
    }
}

/// The stage `walk`.
pub(crate) struct CandidateFinder {
    walk: Walk,
    max_hits: u32,
    limit: Limit,
    auditor: Option<audit::Auditor>,
}

impl Stage for CandidateFinder {
    const NAME: &'static str = "walk";
    const ROLE: Role = Role::Tracking;
    type Reads = (Points, Cells, Links, Killed);
    type Writes = (Candidates, CandidateHits);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: WalkSettings = setup.settings()?;
        let max_hits = doublets::pairs(setup)?.max_hits;
        check("walk.min_hits", settings.min_hits, between(TRIPLET.into(), max_hits.into()))?;
        let walk = Walk {
            min_hits: settings.min_hits,
            fall_back: settings.fall_back.into(),
            max_steps: settings.max_steps,
            hole_rule: settings.hole_rule.into(),
            hole_radius: settings.hole_radius as f32,
            hole_z_min: settings.hole_z_min as f32,
            hole_z_max: settings.hole_z_max as f32,
        };
        let most = settings.max_candidate_hits.min(Limit::EXCEEDED - 1);
        let limit =
            Limit { per_row: most, per_event: most, note: setup.note("too_many_candidates", TOO_MANY_CANDIDATES) };
        let auditor = audit::Auditor::of(setup)?;
        Ok(Self { walk, max_hits, limit, auditor })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, cells, links, killed) = reads;
        let (candidates, hits) = writes;
        let gpu = gpu.recorder();
        let counts = &mut WalkCounts::default();
        gpu.shape_like(counts, cells);
        gpu.fill(counts, "continued", 0);
        gpu.for_rows(&kernels::CONTINUED, links).read(links).read(killed).write(counts);
        if self.walk.fall_back != 0 {
            gpu.for_rows(&kernels::CONTINUED_TWICE, links).read(links).read(killed).write(counts);
        }
        gpu.for_rows(&kernels::WALK, cells)
            .read(points)
            .read(cells)
            .read(links)
            .read(killed)
            .write(counts)
            .write(candidates)
            .write(hits)
            .constant("walk", &self.walk)
            .define("MAX_CELLS", self.max_hits - 1);
        // The limit comes first, so that a stopped event is empty in both tables.
        gpu.scan(counts, ["hits", "first_hit"], hits, Some(self.limit));
        gpu.scan(counts, ["candidates", "first_candidate"], candidates, None);
        gpu.fill_pass(&kernels::WALK);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, cells, links, killed) = reads;
        let (candidates, hits) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        let Self { walk, max_hits, limit, auditor } = self;
        let mut walker = cpu::Walker { walk, points, cells, links, killed, candidates, hits, steps: 0 };
        walker.walk_all(limit, *max_hits, scratch, notes);
        if let Some(auditor) = auditor.as_ref().filter(|_| !notes.is_stopped(0)) {
            auditor.run(&walker, &scratch.roots);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
