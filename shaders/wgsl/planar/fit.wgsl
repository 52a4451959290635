// Fits each track that the search has found. The CPU twin is in systems/src/planar/fit.rs.

#import planar/detector.wgsl
#import planar/fit.rs
#import planar/hits.wgsl
#import planar/track.wgsl

#kernel FIT_LINES
fn fit_lines(row: u32) {
    let event = lines_event(row);
    let found = lines_row(row);
    first_track_hit = found.first_hit;
    first_hit_of_event = hits_begin(event);
    let fit = fit_line(found.n_hits, found.qop);
    let at = perigee_of_line(fit);
    var track = Track();
    var state = PlaneState();
    if (is_sound(fit, at)) {
        let ndof = 2u * found.n_hits - 4u - u32(fit.has_momentum);
        track = Track(
            0u, 0u, 1u + u32(found.n_hits >= given.grading.tight_hits && fit.chi2 <= given.grading.tight_chi2 * f32(ndof)),
            i32(at.charge), at.pt, at.eta, at.phi, at.d0, at.z0, fit.chi2, ndof,
            at.transverse.x, at.transverse_mixed.x, at.transverse_mixed.y, at.transverse.y, at.transverse_mixed.z, at.transverse.z,
            at.longitudinal.x, at.longitudinal.y, at.longitudinal.z,
        );
        let first = fit.at_hit;
        let origin = fit.at_origin;
        let of_position = position_variances(first);
        let of_slopes = slope_variances(first);
        let mixed = mixed_covariances(first);
        let of_origin = slope_variances(origin);
        state = PlaneState(
            first.position.x, first.position.y, first.z, first.slopes.x, first.slopes.y, first.qop * abs(at.charge),
            of_position.x, of_position.y, of_slopes.x, of_slopes.y, first.var_qop, mixed.x, mixed.y,
            origin.slopes.x, origin.slopes.y, origin.qop * abs(at.charge), of_origin.x, of_origin.y,
        );
    } else {
        add_note(event, given.grading.failure_note);
    }
    track.track_id = row - lines_begin(event);
    track.n_hits = found.n_hits;
    set_tracks(row, track);
    set_plane_states(row, state);
}
