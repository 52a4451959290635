fn list_candidate(row: u32) {
    let own = given_tracks_row(row);
    let event = given_tracks_event(row);
    set_candidates(row, Candidate(given_hits_begin(event) + own.first, own.n_hits, own.n_layers));
    // An event that was stopped has no points.
    let is_fitted = admits(own, event) && points_begin(event) != points_end(event);
    set_shadowed_is_duplicate(row, u32(!is_fitted));
}
