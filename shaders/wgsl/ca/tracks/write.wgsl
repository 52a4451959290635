// Compacts the surviving candidates into the output tables. The CPU twin is systems/src/ca/tracks/mod.rs.

#import physics/constants.rs

#kernel COUNT
fn count_tracks(row: u32) {
    set_track_places_tracks(row, survivors_is_kept(row));
    set_track_places_hits(row, survivors_is_kept(row) * candidates_n_hits(row));
}

#kernel PARAMETERS
fn write_track(row: u32) {
    if (track_places_tracks(row) == 0u) { return; }
    let track = track_places_track(row);
    let fit = fits_row(row);
    let eta = log(abs(fit.cot) + sqrt(1.0 + fit.cot * fit.cot));
    let track_id = track - tracks_begin(tracks_event(track));
    let charge = select(1, -1, fit.qopt < 0.0);
    let pt = 1.0 / max(abs(fit.qopt), 1.0 / MAX_PT);
    set_tracks(track, Track(
        track_id, track_places_hits(row), grades_quality(row), charge, pt, select(eta, -eta, fit.cot < 0.0),
        fit.phi, fit.d0, fit.z0, fit.chi2, fit.ndof,
        fit.var_phi, fit.cov_phi_d0, fit.cov_phi_qopt, fit.var_d0, fit.cov_d0_qopt, fit.var_qopt,
        fit.var_cot, fit.cov_cot_z0, fit.var_z0,
    ));
}

#kernel HITS
fn write_track_hits(row: u32) {
    if (track_places_tracks(row) == 0u) { return; }
    let place = track_places_row(row);
    let first_hit = hits_begin(candidates_event(row));
    for (var i = 0u; i < place.hits; i++) {
        let hit = points_source(candidate_hits_point(candidates_first(row) + i)) - first_hit;
        set_track_hits(place.first_hit + i, TrackHit(tracks_track_id(place.track), hit));
    }
}
