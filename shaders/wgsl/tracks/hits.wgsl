fn write_track_hits(row: u32) {
    if (track_places_tracks(row) == 0u) { return; }
    let place = track_places_row(row);
    let first_hit = hits_begin(candidates_event(row));
    for (var i = 0u; i < place.hits; i++) {
        let hit = points_source(candidate_hits_point(candidates_first(row) + i)) - first_hit;
        set_track_hits(place.first_hit + i, TrackHit(tracks_track_id(place.track), hit));
    }
}
