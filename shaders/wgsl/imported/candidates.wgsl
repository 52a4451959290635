#import imported/admit.wgsl

#kernel INVERT
fn note_point_of_hit(point: u32) {
    set_hit_points_point(points_source(point), point);
}

#kernel POINTS
fn look_up_point(row: u32) {
    let hit = hit_points_begin(given_hits_event(row)) + given_hits_hit(row);
    set_candidate_hits(row, CandidateHit(hit_points_point(hit), NONE));
}

#kernel CANDIDATE
fn list_candidate(row: u32) {
    let candidate = given_tracks_row(row);
    let event = given_tracks_event(row);
    set_candidates(row, Candidate(given_hits_begin(event) + candidate.first, candidate.n_hits, candidate.n_layers));
    // An event that was stopped has no points.
    let is_fitted = admits(candidate, event) && points_begin(event) != points_end(event);
    // `fit` skips the candidates that are marked as duplicates.
    set_early_duplicates_is_duplicate(row, u32(!is_fitted));
}
