//! Spares the fit every candidate that shares a cell with a longer one.

use helixa_shaders::early_duplicates as kernels;

use crate::links::Cells;
use crate::prelude::*;
use crate::walk::{CandidateHits, Candidates};

settings! {
    pub struct EarlyDuplicateSettings("early_duplicates") {
        /// With false, every candidate is fitted.
        enabled: bool = true;
    }
}

table! {
    /// Hits on the longest candidate that uses each of the [`Cells`].
    pub struct Longest("longest") of LongestRow { n_hits: u32 }
}

table! {
    /// One row for each of the [`Candidates`].
    pub struct Shadowed("shadowed") of ShadowedRow { is_duplicate: u32 }
}

#[derive(Resource)]
struct Enabled(bool);

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let settings: EarlyDuplicateSettings = setup.settings()?;
    setup.table::<Longest>()?.table::<Shadowed>()?.resource(Enabled(settings.enabled)).system(mark_shorter)
}

fn mark_shorter(
    InMut(backend): On,
    enabled: Res<Enabled>,
    cells: Reads<Cells>,
    candidates: Reads<Candidates>,
    hits: Reads<CandidateHits>,
    mut longest: Writes<Longest>,
    mut shadowed: Writes<Shadowed>,
) {
    let (cells, candidates, hits, longest, shadowed) = (*cells, *candidates, *hits, &mut **longest, &mut **shadowed);
    match backend {
        Backend::Gpu(gpu) => {
            gpu.shape_like(longest, cells);
            gpu.shape_like(shadowed, candidates);
            gpu.fill(longest, "n_hits", 0);
            if enabled.0 {
                gpu.for_rows(&kernels::LONGEST, candidates).read(candidates).read(hits).atomic(longest);
            }
            gpu.for_rows(&kernels::SHADOW, candidates).read(candidates).read(hits).read(longest).write(shadowed);
        }
        Backend::Cpu(_) => {
            longest.shape_like(cells);
            shadowed.shape_like(candidates);
            if !enabled.0 {
                return;
            }
            for (candidate, &n_hits) in candidates.n_hits.iter().enumerate() {
                for &cell in hits.cells(candidates, candidate) {
                    longest.n_hits[cell as usize] = longest.n_hits[cell as usize].max(n_hits);
                }
            }
            for (candidate, &n_hits) in candidates.n_hits.iter().enumerate() {
                let is_shorter =
                    hits.cells(candidates, candidate).iter().any(|&cell| longest.n_hits[cell as usize] > n_hits);
                shadowed.is_duplicate[candidate] = is_shorter.into();
            }
        }
    }
}
