//! Follows the links to track candidates of any length.
//!
//! A candidate is a path of living cells that begins on a layer pair where tracks may start, and that no living cell
//! continues outwards. The walk is a depth-first search from that outer end, called the root. So the inner part of a
//! longer path is no candidate (unless `walk.fall_back` is set), but its outer parts are.
//!
//! An event that exceeds a work limit is walked again. A root in a dense region then gives only the path that follows
//! the best link of each cell. If that is still too much, the roots with the most hits are given up.

mod audit;
mod best_link;
mod cpu;

use helixa_core::gpu::Recorder;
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

const TOO_MANY_CANDIDATES: &str = "The linked doublets formed more track candidates than the work limits allow. In the \
    densest regions only the best links were followed, so tracks may be missing or wrong there, or everywhere if the \
    event had to be stopped. Raise `walk.max_steps` or `walk.max_candidate_hits`, or tighten the cuts under `links`.";

/// In an event that exceeds a limit, a root is in a dense region if it needs more than `max_steps` divided by this.
const DENSE_STEPS_DIVISOR: u32 = 128;
/// A root whose candidates have at most this many hits is an ordinary one, so `max_candidate_hits` does not give it up.
const ORDINARY_HITS_PER_ROOT: u32 = 32;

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
        max_layers: u32,
        max_steps: u32,
        /// A root that needs more steps than this is in a dense region.
        dense_steps: u32,
        /// The note of an event that exceeds a limit.
        limit_note: u32,
        hole_rule: u32,
        hole_radius: f32,
        hole_z_min: f32,
        hole_z_max: f32,
    }
}

/// The stage `walk`.
pub(crate) struct CandidateFinder {
    walk: Walk,
    ration: Ration,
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
        let note = setup.note("too_many_candidates", TOO_MANY_CANDIDATES);
        let walk = Walk {
            min_hits: settings.min_hits,
            fall_back: settings.fall_back.into(),
            max_layers: max_hits,
            max_steps: settings.max_steps,
            dense_steps: settings.max_steps / DENSE_STEPS_DIVISOR,
            limit_note: note.index(),
            hole_rule: settings.hole_rule.into(),
            hole_radius: settings.hole_radius as f32,
            hole_z_min: settings.hole_z_min as f32,
            hole_z_max: settings.hole_z_max as f32,
        };
        let limit = Limit { per_row: u32::MAX, per_event: settings.max_candidate_hits, note };
        let auditor = audit::Auditor::of(setup)?;
        Ok(Self { walk, ration: limit.sparing(ORDINARY_HITS_PER_ROOT), auditor })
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
        let mut count = |gpu: &mut Recorder, counts: &mut WalkCounts, is_second_walk: bool| {
            gpu.for_rows(&kernels::WALK, cells)
                .read(points)
                .read(cells)
                .read(links)
                .read(killed)
                .write(counts)
                .write(candidates)
                .write(hits)
                .constant("walk", &self.walk)
                .define("IS_SECOND_WALK", is_second_walk.into())
                .define("MAX_CELLS", self.walk.max_layers - 1);
        };
        count(gpu, counts, false);
        if gpu.rationed() {
            // This only sets the note of the events that exceed a limit, since all rows are counted again.
            gpu.ration(counts, "hits", Ration { spared: 0, max_counted: Limit::EXCEEDED, ..self.ration });
            count(gpu, counts, true);
            gpu.ration(counts, "hits", self.ration);
            gpu.for_rows(&kernels::FORGET_GIVEN_UP, cells).write(counts);
        }
        // The limit comes first, so that a stopped event is empty in both tables.
        gpu.scan(counts, ["hits", "first_hit"], hits, Some(self.ration.limit));
        gpu.scan(counts, ["candidates", "first_candidate"], candidates, None);
        gpu.fill_pass(&kernels::WALK);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, cells, links, killed) = reads;
        let (candidates, hits) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        let Self { walk, ration, auditor } = self;
        let mut walker = cpu::Walker { walk, points, cells, links, killed, candidates, hits, steps_left: 0 };
        walker.walk_all(ration, scratch, notes);
        if let Some(auditor) = auditor.as_ref().filter(|_| !notes.is_limited(0)) {
            auditor.run(&walker, &scratch.roots);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
