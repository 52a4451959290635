#kernel LOAD
fn load_track(row: u32) {
    let is_selected = tracks_quality(row) >= given.selection.min_quality
        && tracks_n_hits(row) >= given.selection.min_hits
        && tracks_pt(row) >= given.selection.min_pt
        && tracks_d0(row) * tracks_d0(row) * given.selection.inverse_d0_sigmas2 <= tracks_var_d0(row);
    set_track_list(row, ListedTrack(tracks_z0(row), tracks_var_z0(row), tracks_pt(row), u32(is_selected)));
}
