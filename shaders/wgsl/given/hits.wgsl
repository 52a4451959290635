fn write_route(row: u32) {
    let own = routes_row(row);
    if (own.tracks == 0u) { return; }
    set_track_ids(own.track, TrackId(given_tracks_id_low(row), given_tracks_id_high(row)));
    for (var i = 0u; i < own.hits; i++) {
        set_track_hits(own.first_hit + i, TrackHit(tracks_track_id(own.track), given_hits_hit(own.first + i)));
    }
}
