//! Tells `helixa explain` which candidates were too short to be fitted.

use super::{EarlyCuts, EarlyDuplicates, Longest};
use crate::audit::{Audit, Verdict, steps};
use crate::ca::hit_index::Points;
use crate::ca::walk::{CandidateHits, Candidates};

steps! { "early_duplicates":
    CANDIDATES "candidates" {
        SHORTER "early_duplicates.spared_layers"
            "layers missing, against a candidate with a cell in common" needs_hits minor;
    }
}

pub(super) fn run(
    audit: &Audit,
    cuts: &EarlyCuts,
    (points, candidates, hits): (&Points, &Candidates, &CandidateHits),
    (longest, early_duplicates): (&Longest, &EarlyDuplicates),
) {
    for (row, &layers) in candidates.n_layers.iter().enumerate() {
        let most = hits.cells(candidates, row).map(|cell| longest.n_layers[cell as usize]).fold(layers, u32::max);
        let fewer = (most - layers) as f32;
        let is_fitted = early_duplicates.is_duplicate[row] == 0;
        let verdict = Verdict::default().test(&SHORTER, is_fitted, fewer, cuts.spared_layers as f32);
        audit.judge(&CANDIDATES, &points.hits(hits.points(candidates, row)), &verdict);
    }
}
