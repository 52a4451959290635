fn write_track_clusters(piece: u32) {
    let place = piece_places_row(piece);
    if (place.tracks == 0u) { return; }
    var row = place.first_hit;
    for (var part = piece; part != NONE; part = joins_outer(part)) {
        for (var index = 0u; index < pieces_n_hits(part); index++) {
            set_track_hits(row, TrackHit(tracks_track_id(place.track), clusters_source(piece_clusters_cluster(pieces_first(part) + index))));
            row++;
        }
    }
}
