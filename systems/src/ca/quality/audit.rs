//! Tells `helixa explain` why fitted candidates were rejected.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_shaders::ca::walk::constants::TRIPLET;

use super::{QualityCuts, is_valid_fit, loose_tests};
use crate::audit::{Audit, Verdict, steps};
use crate::ca::audit::verdict_of_first;
use crate::ca::fit::Fits;
use crate::ca::hit_index::Points;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;

steps! { "quality":
    FITS "fitted candidates" {
        FINITE "failed fit" "the fit gave a number that is not finite, or a variance that is not positive";
        MAX_CHI2 "quality.max_chi2_polynomial" "chi2/ndof of the fit";
        MIN_PT "quality.min_pt" "fitted pT in GeV";
        TRIPLET_MIN_PT "quality.triplet_min_pt" "fitted pT in GeV" needs_hits;
        MAX_D0 "quality.max_d0" "fitted |d0| in mm";
        TRIPLET_MAX_D0 "quality.triplet_max_d0" "fitted |d0| in mm" needs_hits;
        MAX_Z0 "quality.max_z0" "fitted |z0| in mm from the beam spot";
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
            if candidates.n_layers[row] == TRIPLET { [&TRIPLET_MIN_PT, &TRIPLET_MAX_D0] } else { [&MIN_PT, &MAX_D0] };
        let (is_finite, loose) = dispatch!(Level::new(), simd => {
            let tests = loose_tests(simd, cuts, candidates, fits, row);
            (is_valid_fit(simd, fits, row).to_bitmask() & 1 == 1, verdict_of_first([&MAX_CHI2, pt, d0, &MAX_Z0], tests))
        });
        let verdict = Verdict::default().demand(&FINITE, is_finite).then(|_| loose);
        audit.judge(&FITS, &points.hits(hits.points(candidates, row)), &verdict);
    }
}
