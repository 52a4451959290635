const LONG_STEPS: u32 = 4u;

fn carry_to_beam(piece: u32) {
    let is_kept = joins_n_hits(piece) != 0u && legs_is_later(piece) == 0u && rays_n_fitted(piece) >= given.fitting.min_clusters;
    if (!filling()) { set_piece_places(piece, PiecePlace()); }
    if (!is_kept || (filling() && piece_places_tracks(piece) == 0u)) { return; }
    state = state_of(rays_row(piece), vec2(given.physics.beam_x, given.physics.beam_y));
    for (var again = 0u; again < LONG_STEPS; again++) {
        let turn = arc_to(vec2(0.0)) * (state.turn * state.qopt);
        if (abs(turn) > 1.5) { advance(sign(turn) / (state.turn * state.qopt)); }
    }
    start_cursor(NONE, INWARDS);
    travel_to_beam();
    if (filling()) {
        let track = piece_places_track(piece);
        write_state(track, track - tracks_begin(rays_event(piece)), joins_n_hits(piece), rays_chi2(piece), rays_n_fitted(piece));
    } else if (is_sound(rays_chi2(piece))) {
        set_piece_places(piece, PiecePlace(1u, 0u, joins_n_hits(piece), 0u));
    } else {
        add_note(rays_event(piece), given.fitting.failed_note);
    }
}
