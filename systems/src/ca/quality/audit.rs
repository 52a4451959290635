//! Why fitted candidates were rejected.

use crate::ca::audit::verdict_of_first;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::{QualityCuts, is_valid_fit, loose_tests};
use crate::audit::{Audit, Verdict, steps};
use crate::ca::fit::Fits;
use crate::ca::hit_index::Points;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;

steps! { "quality":
    FITS "fitted candidates" {
        FINITE "failed fit" "the fit is not finite";
        MAX_CHI2 "quality.max_chi2_polynomial" "chi2/ndof";
        MIN_PT "quality.min_pt" "pT in GeV";
        TRIPLET_MIN_PT "quality.triplet_min_pt" "pT in GeV" needs_hits;
        MAX_D0 "quality.max_d0" "|d0| in mm";
        TRIPLET_MAX_D0 "quality.triplet_max_d0" "|d0| in mm" needs_hits;
        MAX_Z0 "quality.max_z0" "|z0| in mm";
    }
}

pub(super) fn run(
    audit: &Audit,
    cuts: &QualityCuts,
    (points, candidates, hits): (&Points, &Candidates, &CandidateHits),
    fits: &Fits,
) {
    for row in (0..candidates.rows()).filter(|&row| fits.ndof[row] != 0) {
        let [pt, d0] =
            if candidates.n_layers[row] == 3 { [&TRIPLET_MIN_PT, &TRIPLET_MAX_D0] } else { [&MIN_PT, &MAX_D0] };
        let (is_finite, loose) = dispatch!(Level::new(), simd => {
            let tests = loose_tests(simd, cuts, candidates, fits, row);
            (is_valid_fit(simd, fits, row).to_bitmask() & 1 == 1, verdict_of_first([&MAX_CHI2, pt, d0, &MAX_Z0], tests))
        });
        let verdict = Verdict::default().demand(&FINITE, is_finite).then(|_| loose);
        audit.judge(&FITS, &points.hits(hits.points(candidates, row)), &verdict);
    }
}
