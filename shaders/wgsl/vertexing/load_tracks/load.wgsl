// The twin of systems/src/vertexing/load_tracks/mod.rs.

#import vertexing/perigee.rs
#import vertexing/perigee.wgsl

fn at_beam(track: u32) -> Approach {
    if (given.selection.is_tilted != 0u) { return approach_beam(perigee_of(track), given.beam); }
    return Approach(tracks_d0(track), tracks_z0(track), tracks_var_d0(track), tracks_var_z0(track), 0.0, vec2(0.0), 0.0, 0.0);
}

#kernel LOAD
fn load_track(track: u32) {
    let selection = given.selection;
    var near = at_beam(track);
    if (selection.var_beam > 0.0) {
        let cot = sinh(tracks_eta(track));
        near.var_z0 += selection.var_beam * cot * cot;
    }
    let is_selected = tracks_quality(track) >= selection.min_quality
        && tracks_n_hits(track) >= selection.min_hits
        && tracks_pt(track) >= selection.min_pt
        && (selection.max_var_z0 == 0.0 || near.var_z0 <= selection.max_var_z0)
        && near.d0 * near.d0 * selection.inverse_d0_sigmas2 <= near.var_d0 + selection.var_beam;
    set_track_list(track, ListedTrack(near.z0, near.var_z0, tracks_pt(track), u32(is_selected)));
    set_beam_distances_chi2(track, select(1.0, near.d0 * near.d0 / (near.var_d0 + selection.var_beam), near.var_d0 > 0.0));
}
