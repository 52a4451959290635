// The twin of systems/src/vertexing/load_tracks/mod.rs.

fn is_selected(track: u32) -> bool {
    return tracks_quality(track) >= given.selection.min_quality
        && tracks_n_hits(track) >= given.selection.min_hits
        && tracks_pt(track) >= given.selection.min_pt
        && tracks_d0(track) * tracks_d0(track) * given.selection.inverse_d0_sigmas2
            <= tracks_var_d0(track) + given.selection.var_beam;
}

fn variance_at_vertex(track: u32) -> f32 {
    if (given.selection.var_beam == 0.0) { return tracks_var_z0(track); }
    let cot = sinh(tracks_eta(track));
    return tracks_var_z0(track) + given.selection.var_beam * cot * cot;
}

#kernel LOAD
fn load_track(track: u32) {
    let flag = u32(is_selected(track));
    set_track_list(track, ListedTrack(tracks_z0(track), variance_at_vertex(track), tracks_pt(track), flag));
}
