#import ca/quality/valid.wgsl

#kernel KEEP
fn keep_fitted(row: u32) {
    if (!filling()) {
        let is_kept = u32(fits_ndof(row) != 0u && is_valid_fit(fits_row(row)));
        set_survivors_is_kept(row, is_kept);
        set_id_places_count(row, is_kept);
    } else if (id_places_count(row) != 0u) {
        set_track_ids(id_places_first(row), TrackId(given_tracks_id_low(row), given_tracks_id_high(row)));
    }
}
