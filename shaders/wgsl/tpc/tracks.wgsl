// The twin of systems/src/tpc/tracks.rs.

#import physics/kalman/constants.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/navigate.wgsl
#import physics/kalman/output.wgsl
#import physics/kalman/state.rs
#import tpc/constants.rs
#import tpc/sector_state.rs
#import tpc/sector_state.wgsl

// Leaves the track's state at its closest approach to the beam in `state`.
fn propagate_to_beam(piece: u32) {
    state = SectorState_to_global(sector_states_row(piece), vec2(given.physics.beam_x, given.physics.beam_y));
    for (var steps = 0u; steps < MAX_RADIAN_STEPS; steps++) {
        let turn = State_arc_to(&state, vec2(0.0)) * State_curvature(&state);
        if (abs(turn) > MAX_TURN_TO_BEAM) { State_advance(&state, sign(turn) / State_curvature(&state)); }
    }
    cursor = Cursor_new(NONE, INWARDS);
    Cursor_travel_to_beam();
}

// The first pass counts the tracks and their clusters, and the second writes the tracks.
#kernel PERIGEE
fn carry_to_beam(piece: u32) {
    let n_hits = joins_n_hits(piece);
    let n_fitted = sector_states_n_fitted(piece);
    let chi2 = sector_states_chi2(piece);
    let is_kept = n_hits != 0u && legs_is_later(piece) == 0u && n_fitted >= given.fitting.min_clusters;
    if (!filling()) { set_piece_outputs(piece, PieceOutput()); }
    if (!is_kept || (filling() && piece_outputs_n_tracks(piece) == 0u)) { return; }
    propagate_to_beam(piece);
    if (filling()) {
        let track = piece_outputs_track(piece);
        write_state(track, track - tracks_begin(sector_states_event(piece)), n_hits, chi2, n_fitted);
    } else if (is_sound(chi2)) {
        set_piece_outputs(piece, PieceOutput(1u, 0u, n_hits, 0u));
    } else {
        add_note(sector_states_event(piece), given.fitting.failed_note);
    }
}

#kernel HITS
fn write_track_clusters(piece: u32) {
    let output = piece_outputs_row(piece);
    if (output.n_tracks == 0u) { return; }
    var row = output.first_hit;
    for (var part = piece; part != NONE; part = joins_outer(part)) {
        for (var index = 0u; index < pieces_n_hits(part); index++) {
            let cluster = piece_clusters_cluster(pieces_first(part) + index);
            set_track_hits(row, TrackHit(tracks_track_id(output.track), clusters_source(cluster)));
            row++;
        }
    }
}
