// The fit that follows the field and the energy loss.

#import ca/fit/broken_line.wgsl
#import ca/fit/constants.rs
#import ca/fit/course.wgsl
#import ca/fit/field.rs
#import ca/fit/filters.wgsl
#import ca/fit/helix.wgsl

fn begin_track(curvature: f32, guess: f32) {
    course = Course_new(curvature, guess, scattering.slope);
}

fn field_at(rz: vec2<f32>) -> vec2<f32> {
    if (given.physics.is_uniform != 0u) { return vec2(0.0, 1.0); }
    return relative_field(rz.x, rz.y);
}

fn move_inwards(outer: Station, inner: Station) {
    Course_cross(outer, inner);
}

fn pass_module(material: f32, xi: f32) {
    Course_pass(material, xi);
}

fn qopt_ratio() -> f32 {
    return course.qopt_ratio;
}

fn mean_field(begin: u32, n_hits: u32) -> f32 {
    var sum = 0.0;
    for (var index = begin; index < begin + n_hits; index++) {
        sum += field_at(vec2(points_r(fitted_point(index)), points_z(fitted_point(index)))).y;
    }
    return sum / f32(n_hits);
}

// The field's grid takes the last binding of the fit, which so learns from `ndof` which candidates to skip.
#kernel MARK
fn mark_for_fit(row: u32) {
    set_fits_ndof(row, u32(early_duplicates_is_duplicate(row) == 0u));
}

#kernel FIT_DETAILED
fn fit_candidate_in_detail(row: u32) {
    if (fits_ndof(row) == 0u) { return; }
    let begin = candidates_first(row);
    let n_hits = min(candidates_n_hits(row), given.fitting.max_hits);
    let reference = reference_circle(begin, begin + n_hits);
    let field_varies = given.physics.is_uniform == 0u;
    var guess = reference.curvature;
    if (field_varies) { guess /= max(mean_field(begin, n_hits), LEAST_FIELD_SHARE); }
    var may_repeat = field_varies;
    var is_pending = true;
    while (is_pending) {
        let fit = fit_about(begin, n_hits, reference, guess);
        set_fits(row, fit);
        let fitted = fit.qopt * given.fitting.bending;
        let error = sqrt(fit.var_qopt) * abs(given.fitting.bending);
        is_pending = may_repeat && abs(fitted - guess) > abs(guess) * GUESS_TOLERANCE + error * GUESS_SIGMAS;
        guess = fitted;
        may_repeat = false;
    }
}
