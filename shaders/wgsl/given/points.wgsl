fn look_up_point(row: u32) {
    let hit = hit_points_begin(given_hits_event(row)) + given_hits_hit(row);
    set_candidate_hits(row, CandidateHit(hit_points_point(hit), NONE));
}
