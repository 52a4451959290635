//! Follows the links to track candidates of any length.
//!
//! A candidate is a path of living cells that begins on a starting pair and cannot be continued
//! outwards. The walk finds it from that outer end.

mod audit;
mod cpu;

use helixa_shaders::ca::walk as kernels;

use crate::ca::doublets;
use crate::ca::fishbone::Killed;
use crate::ca::hit_index::Points;
use crate::ca::links::{Cells, Links};
use crate::prelude::*;

const TOO_MANY_CANDIDATES: &str = "The linked doublets formed more track candidates than the work limits allow, so \
    the event was given up and has no tracks. Raise `walk.max_steps` or `walk.max_candidate_hits`, or tighten the \
    cuts under `links`.";

settings! {
    pub struct WalkSettings("walk") {
        /// Fewest layers on a track. 4 is the quadruplet mode.
        min_hits: u32 = 3, between(3.0, 256.0);
        /// Also make candidates that stop one layer short, in case the last hit is wrong.
        fall_back: bool = false;
        /// Keep a candidate of three hits only if it points at the hole described below.
        hole_rule: bool = false;
        /// The hole's radius in mm.
        hole_radius: f64 = 160.0, positive;
        /// Its smallest and largest |z| in mm.
        hole_z_min: f64 = 250.0, non_negative;
        hole_z_max: f64 = 330.0, positive;
        /// Work limit: links followed from one outermost cell.
        max_steps: u32 = 8_000, positive;
        /// Work limit: hits on all the candidates of one event.
        max_candidate_hits: u32 = 5_000_000, positive;
    }
}

table! {
    /// For each of the [`Cells`], the candidates that end on it.
    struct WalkCounts("walk_counts") of WalkCount {
        /// How many living cells can follow this one outwards: 0, 1 or, counted only to fall back, 2.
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
    /// From the inside out.
    pub struct CandidateHits("candidate_hits") of CandidateHit {
        point: u32,
        /// The cell from this point to the next, or [`NONE`] at the last and at a twin.
        cell: u32,
    }
}

impl Candidates {
    /// A candidate's rows of [`CandidateHits`].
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
    struct Walk { min_hits: u32, fall_back: u32, max_steps: u32, hole_rule: u32, hole_radius: f32, hole_z_min: f32, hole_z_max: f32 }
}

#[derive(Resource)]
struct Rules {
    walk: Walk,
    max_hits: u32,
    limit: Limit,
    auditor: Option<audit::Auditor>,
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let settings: WalkSettings = setup.settings()?;
    let max_hits = doublets::pairs(setup)?.max_hits;
    helixa_core::settings::check(
        "walk.min_hits",
        settings.min_hits,
        helixa_core::settings::rules::between(3.0, max_hits.into()),
    )?;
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
    let limit = Limit { per_row: most, per_event: most, note: setup.note("too_many_candidates", TOO_MANY_CANDIDATES) };
    setup.table::<Candidates>()?.table::<CandidateHits>()?;
    let auditor = audit::Auditor::of(setup)?;
    setup.resource(Rules { walk, max_hits, limit, auditor }).system(walk_cells)
}

fn walk_cells(
    InMut(backend): On,
    rules: Res<Rules>,
    points: Reads<Points>,
    cells: Reads<Cells>,
    links: Reads<Links>,
    killed: Reads<Killed>,
    mut candidates: Writes<Candidates>,
    mut hits: Writes<CandidateHits>,
    mut scratch: Local<cpu::Scratch>,
) {
    let (points, cells, links, killed) = (*points, *cells, *links, *killed);
    let (candidates, hits) = (&mut **candidates, &mut **hits);
    match backend {
        Backend::Gpu(gpu) => {
            let counts = &mut WalkCounts::default();
            gpu.shape_like(counts, cells);
            gpu.fill(counts, "continued", 0);
            for kernel in
                [&kernels::CONTINUED, &kernels::CONTINUED_TWICE].into_iter().take(1 + rules.walk.fall_back as usize)
            {
                gpu.for_rows(kernel, links).read(links).read(killed).write(counts);
            }
            gpu.for_rows(&kernels::WALK, cells)
                .read(points)
                .read(cells)
                .read(links)
                .read(killed)
                .write(counts)
                .write(candidates)
                .write(hits)
                .constant("walk", &rules.walk)
                .define("MAX_CELLS", rules.max_hits - 1);
            // The limit comes first, so that a stopped event is empty in both tables.
            gpu.scan(counts, ["hits", "first_hit"], hits, Some(rules.limit));
            gpu.scan(counts, ["candidates", "first_candidate"], candidates, None);
            gpu.fill_pass(&kernels::WALK);
        }
        Backend::Cpu(notes) => {
            let Rules { walk, max_hits, limit, auditor } = &*rules;
            let mut walker = cpu::Walker { walk, points, cells, links, killed, candidates, hits, steps: 0 };
            walker.walk_all(limit, *max_hits, &mut scratch, notes);
            if let Some(auditor) = auditor.as_ref().filter(|_| !notes.is_stopped(0)) {
                auditor.run(&walker, &scratch.roots);
            }
        }
    }
}
