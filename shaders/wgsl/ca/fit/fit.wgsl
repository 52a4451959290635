// The fit of a plain helix, in the field at the origin.

#import ca/fit/broken_line.wgsl
#import ca/fit/filters.wgsl
#import ca/fit/helix.wgsl
#import physics/material.rs

fn begin_track(curvature: f32, guess: f32) {}

fn field_at(rz: vec2<f32>) -> vec2<f32> {
    return vec2(0.0, 1.0);
}

fn move_inwards(outer: Station, inner: Station) {
    Filters_cross(outer.place, inner.place, outer.rz, inner.rz);
}

fn pass_module(material: f32, xi: f32) {
    Filters_scatter(Kinematics_scattering_variance(scattering.particle, material));
}

fn qopt_ratio() -> f32 {
    return 1.0;
}

#kernel FIT
fn fit_candidate(row: u32) {
    if (early_duplicates_is_duplicate(row) != 0u) {
        set_fits_ndof(row, 0u);
        return;
    }
    let begin = candidates_first(row);
    let n_hits = min(candidates_n_hits(row), given.fitting.max_hits);
    let reference = reference_circle(begin, begin + n_hits);
    set_fits(row, fit_about(begin, n_hits, reference, reference.curvature));
}
