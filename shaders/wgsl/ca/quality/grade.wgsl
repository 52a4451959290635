// Grades the fits. `loose_tests` in systems/src/ca/quality/mod.rs explains the cuts.

#import ca/quality/valid.wgsl
#import ca/walk/constants.rs
#import physics/constants.rs

fn quality(fit: Fit, n_layers: u32) -> u32 {
    let cuts = given.cuts;
    let inverse_pt = abs(fit.qopt);
    let pt = 1.0 / max(inverse_pt, 1.0 / cuts.max_chi2_pt);
    let chi2 = fit.chi2 / f32(fit.ndof);
    let max_chi2 = cuts.chi2_0 + pt * (cuts.chi2_1 + pt * (cuts.chi2_2 + pt * cuts.chi2_3));
    let min_pt = select(cuts.min_pt, cuts.triplet_min_pt, n_layers == TRIPLET);
    let max_d0 = select(cuts.max_d0, cuts.triplet_max_d0, n_layers == TRIPLET);
    let is_loose = chi2 < max_chi2
        && inverse_pt * min_pt < 1.0
        && abs(fit.d0) < max_d0
        && abs(fit.z0 - cuts.beam_z) < cuts.max_z0;
    let is_tight = chi2 < cuts.tight_max_chi2 && abs(fit.d0) < cuts.tight_max_d0_sigmas * sqrt(fit.var_d0);
    return select(REJECTED, select(LOOSE, TIGHT, is_tight), is_loose);
}

#kernel GRADE
fn grade(row: u32) {
    var result = Grade(REJECTED, 0.0);
    if (fits_ndof(row) != 0u) {
        let fit = fits_row(row);
        if (is_valid_fit(fit)) {
            result = Grade(quality(fit, candidates_n_layers(row)), abs(fit.d0));
        } else {
            add_note(candidates_event(row), given.cuts.failed_note);
        }
    }
    set_grades(row, result);
}
