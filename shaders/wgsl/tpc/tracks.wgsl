#import physics/kalman/constants.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/navigate.wgsl
#import physics/kalman/output.wgsl
#import physics/kalman/state.rs
#import tpc/ray.rs
#import tpc/ray.wgsl

const LONG_STEPS: u32 = 4u;

#kernel PERIGEE
fn carry_to_beam(piece: u32) {
    let is_kept = joins_n_hits(piece) != 0u && legs_is_later(piece) == 0u && rays_n_fitted(piece) >= given.fitting.min_clusters;
    if (!filling()) { set_piece_places(piece, PiecePlace()); }
    if (!is_kept || (filling() && piece_places_tracks(piece) == 0u)) { return; }
    state = Ray_state(rays_row(piece), vec2(given.physics.beam_x, given.physics.beam_y));
    for (var again = 0u; again < LONG_STEPS; again++) {
        let turn = State_arc_to(&state, vec2(0.0)) * State_curvature(&state);
        if (abs(turn) > 1.5) { State_advance(&state, sign(turn) / State_curvature(&state)); }
    }
    cursor = Cursor_new(NONE, INWARDS);
    Cursor_travel_to_beam();
    if (filling()) {
        let track = piece_places_track(piece);
        write_state(track, track - tracks_begin(rays_event(piece)), joins_n_hits(piece), rays_chi2(piece), rays_n_fitted(piece));
    } else if (is_sound(rays_chi2(piece))) {
        set_piece_places(piece, PiecePlace(1u, 0u, joins_n_hits(piece), 0u));
    } else {
        add_note(rays_event(piece), given.fitting.failed_note);
    }
}

#kernel HITS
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
