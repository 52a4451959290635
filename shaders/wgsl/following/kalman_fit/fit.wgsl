#import following/kalman_fit/filter.wgsl
#import physics/kalman/output.wgsl

#kernel MARK
fn mark_head(hit: u32) {
    set_head_places_is_head(hit, u32(linked_hits_n_hits(hit) != 0u));
}

// In a linked list, a place is the hit itself.
fn hit_at(place: u32) -> u32 {
    return place;
}

fn place_after(place: u32) -> u32 {
    return linked_hits_next(place);
}

fn place_before(place: u32) -> u32 {
    return linked_hits_previous(place);
}

#kernel FIT
fn fit_followed_track(row: u32) {
    if (filling() && heads_tracks(row) == 0u) { return; }
    let track = linked_hits_row(heads_source(row));
    let chi2 = filter_both_ways(heads_source(row));
    if (filling()) {
        let track_id = heads_track(row) - tracks_begin(heads_event(row));
        write_state(heads_track(row), track_id, track.n_hits, chi2, track.n_hits);
        return;
    }
    if (!is_sound(chi2)) { add_note(heads_event(row), given.fitting.failed_note); }
    set_heads_tracks(row, u32(is_sound(chi2)));
    set_heads_hits(row, u32(is_sound(chi2)) * track.n_hits);
}

#kernel HITS
fn write_followed_track(row: u32) {
    let head = heads_row(row);
    if (head.tracks == 0u) { return; }
    let track = linked_hits_row(head.source);
    let first_hit = linked_hits_begin(heads_event(row));
    let seed = vec3(track.bottom, track.middle, track.top) - first_hit;
    set_track_origins(head.track, TrackOrigin(seed.x, seed.y, seed.z, track.score, tracks_z0(head.track)));
    var hit = head.source;
    for (var i = 0u; i < head.hits; i++) {
        set_track_hits(head.first_hit + i, TrackHit(tracks_track_id(head.track), hit - first_hit));
        hit = linked_hits_next(hit);
    }
}
