//! Marks the candidates that share a cell with a longer one, so that they are not fitted.
//!
//! Two hits in common almost always mean the same particle, and the walk makes a candidate of every outer part of a
//! path. The rule is Patatrack's (Bocci et al., Front. Big Data 3, 2020). Its weakness is that length wins before any
//! fit: a wrong last hit makes a longer candidate, which then fails its fit. `spared_layers` guards against that.

mod audit;

use helixa_shaders::ca::early_duplicates as kernels;

use crate::audit::Audit;
use crate::ca::hit_index::Points;
use crate::ca::links::Cells;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;

settings! {
    pub struct EarlyDuplicateSettings("early_duplicates") {
        /// A candidate that shares a cell with a longer one is still fitted if it is at most this many layers shorter.
        /// With 0, only the longest are fitted. Raising it lets a shorter candidate survive when the longer one has a
        /// wrong hit, and costs more fits.
        spared_layers: u32 = 0, between(0.0, 1000.0);
    }
}

table! {
    /// The number of layers on the longest candidate that uses each of the [`Cells`].
    struct Longest("longest") of LongestRow { n_layers: u32 }
}

table! {
    /// For each of the [`Candidates`], 1 if it is not to be fitted.
    pub struct EarlyDuplicates("early_duplicates") of EarlyDuplicate { is_duplicate: u32 }
}

constants! {
    struct EarlyCuts { spared_layers: u32 }
}

/// The stage `early_duplicates`.
pub(crate) struct EarlyDuplicateRemover {
    cuts: EarlyCuts,
    audit: Option<Audit>,
}

impl Stage for EarlyDuplicateRemover {
    const NAME: &'static str = "early_duplicates";
    const ROLE: Role = Role::Tracking;
    type Reads = (Points, Cells, Candidates, CandidateHits);
    type Writes = (EarlyDuplicates,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: EarlyDuplicateSettings = setup.settings()?;
        Ok(Self { cuts: EarlyCuts { spared_layers: settings.spared_layers }, audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (_, cells, candidates, hits) = reads;
        let (early_duplicates,) = writes;
        let gpu = gpu.recorder();
        let longest = &mut Longest::default();
        let cuts = &self.cuts;
        gpu.shape_like(longest, cells);
        gpu.shape_like(early_duplicates, candidates);
        gpu.fill(longest, "n_layers", 0);
        gpu.for_rows(&kernels::LONGEST, candidates).read(candidates).read(hits).atomic(longest);
        gpu.for_rows(&kernels::MARK, candidates)
            .read(candidates)
            .read(hits)
            .read(longest)
            .write(early_duplicates)
            .constant("cuts", cuts);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, cells, candidates, hits) = reads;
        let (early_duplicates,) = writes;
        let longest = &mut *batch.scratch::<Longest>();
        let cuts = &self.cuts;
        longest.shape_like(cells);
        early_duplicates.shape_like(candidates);
        let layers = || candidates.n_layers.iter().copied().enumerate();
        // Only candidates that are longer than the shortest by more than the spared layers can remove another.
        let fewest = candidates.n_layers.iter().copied().min().unwrap_or(0);
        for (candidate, n_layers) in layers().filter(|&(_, n_layers)| n_layers > fewest + cuts.spared_layers) {
            for cell in hits.cells(candidates, candidate) {
                longest.n_layers[cell as usize] = longest.n_layers[cell as usize].max(n_layers);
            }
        }
        for (candidate, n_layers) in layers() {
            // An overlap hit has the cell `NONE`, which is beyond the table.
            let on_cell = |&cell: &u32| longest.n_layers.get(cell as usize).copied().unwrap_or(0);
            let rows = candidates.hits(candidate);
            let most = hits.cell[rows.start..rows.end - 1].iter().map(on_cell).fold(0, u32::max);
            early_duplicates.is_duplicate[candidate] = (most > n_layers + cuts.spared_layers).into();
        }
        if let Some(audit) = &self.audit {
            audit::run(audit, cuts, (points, candidates, hits), (longest, early_duplicates));
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
