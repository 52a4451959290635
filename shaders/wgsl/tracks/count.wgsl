fn count_tracks(row: u32) {
    set_track_places_tracks(row, survivors_is_kept(row));
    set_track_places_hits(row, survivors_is_kept(row) * candidates_n_hits(row));
}
