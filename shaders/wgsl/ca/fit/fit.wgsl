#import ca/fit/broken_line.wgsl

fn fitted_point(index: u32) -> u32 {
    return candidate_hits_point(index);
}

#kernel FIT
fn fit_candidate(row: u32) {
    if (early_duplicates_is_duplicate(row) != 0u) {
        set_fits_ndof(row, 0u);
        return;
    }
    set_fits(row, fit_broken_line(candidates_first(row), min(candidates_n_hits(row), given.fitting.max_hits)));
}
