const TAU: f32 = 6.2831855;

fn is_near(a: u32, b: u32) -> bool {
    let turn = abs(tracks_phi(a) - tracks_phi(b));
    let apart = vec2(tracks_eta(a) - tracks_eta(b), min(turn, TAU - turn));
    return dot(apart, apart) < given.cone.radius2 && abs(tracks_z0(a) - tracks_z0(b)) < given.cone.max_dz;
}

fn isolate(track: u32) {
    let event = tracks_event(track);
    var isolation = Isolation(tracks_track_id(track), 0u, 0.0);
    for (var other = tracks_begin(event); other < tracks_end(event); other++) {
        if (other != track && is_near(track, other)) {
            isolation.neighbours++;
            isolation.sum_pt += tracks_pt(other);
        }
    }
    set_isolation(track, isolation);
}
