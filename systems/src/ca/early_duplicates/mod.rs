//! Spares the fit every candidate that shares a cell with a longer one.

mod audit;

use helixa_shaders::ca::early_duplicates as kernels;

use crate::audit::Audit;
use crate::ca::hit_index::Points;
use crate::ca::links::Cells;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;

settings! {
    pub struct EarlyDuplicateSettings("early_duplicates") {
        /// A candidate is still fitted if it is at most so many layers shorter.
        spared_layers: u32 = 0, between(0.0, 1000.0);
    }
}

table! {
    /// Layers on the longest candidate that uses each of the [`Cells`].
    struct Longest("longest") of LongestRow { n_layers: u32 }
}

table! {
    /// One row for each of the [`Candidates`].
    pub struct EarlyDuplicates("early_duplicates") of EarlyDuplicate { is_duplicate: u32 }
}

constants! {
    struct Early { spared_layers: u32 }
}

/// The stage `early_duplicates`.
pub(crate) struct EarlyDuplicateRemover {
    early: Early,
    audit: Option<Audit>,
}

impl Stage for EarlyDuplicateRemover {
    const NAME: &'static str = "early_duplicates";
    const ROLE: Role = Role::Tracking;
    type Reads = (Points, Cells, Candidates, CandidateHits);
    type Writes = (EarlyDuplicates,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: EarlyDuplicateSettings = setup.settings()?;
        Ok(Self { early: Early { spared_layers: settings.spared_layers }, audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (_, cells, candidates, hits) = reads;
        let (early_duplicates,) = writes;
        let gpu = gpu.recorder();
        let longest = &mut Longest::default();
        let early = &self.early;
        gpu.shape_like(longest, cells);
        gpu.shape_like(early_duplicates, candidates);
        gpu.fill(longest, "n_layers", 0);
        gpu.for_rows(&kernels::LONGEST, candidates).read(candidates).read(hits).atomic(longest);
        gpu.for_rows(&kernels::MARK, candidates)
            .read(candidates)
            .read(hits)
            .read(longest)
            .write(early_duplicates)
            .constant("early", early);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, cells, candidates, hits) = reads;
        let (early_duplicates,) = writes;
        let longest = &mut *batch.scratch::<Longest>();
        let early = &self.early;
        longest.shape_like(cells);
        early_duplicates.shape_like(candidates);
        let layers = || candidates.n_layers.iter().copied().enumerate();
        let fewest = candidates.n_layers.iter().copied().min().unwrap_or(0);
        for (candidate, n_layers) in layers().filter(|&(_, n_layers)| n_layers > fewest + early.spared_layers) {
            for cell in hits.cells(candidates, candidate) {
                longest.n_layers[cell as usize] = longest.n_layers[cell as usize].max(n_layers);
            }
        }
        for (candidate, n_layers) in layers() {
            let on_cell = |&cell: &u32| longest.n_layers.get(cell as usize).copied().unwrap_or(0);
            let rows = candidates.hits(candidate);
            let most = hits.cell[rows.start..rows.end - 1].iter().map(on_cell).fold(0, u32::max);
            early_duplicates.is_duplicate[candidate] = (most > n_layers + early.spared_layers).into();
        }
        if let Some(audit) = &self.audit {
            audit::run(audit, early, (points, candidates, hits), (longest, early_duplicates));
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
