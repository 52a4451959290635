#import following/kalman_fit/filter.wgsl
#import physics/kalman/output.wgsl

#kernel MARK
fn mark_head(hit: u32) {
    set_head_places_is_head(hit, u32(strands_n_hits(hit) != 0u));
}

// A place on a strand is its hit.
fn hit_at(place: u32) -> u32 {
    return place;
}

fn place_after(place: u32) -> u32 {
    return strands_next(place);
}

fn place_before(place: u32) -> u32 {
    return strands_previous(place);
}

#kernel FIT
fn fit_strand(row: u32) {
    if (filling() && heads_tracks(row) == 0u) { return; }
    let strand = strands_row(heads_source(row));
    let chi2 = filter_both_ways(heads_source(row));
    if (filling()) {
        write_state(heads_track(row), heads_track(row) - tracks_begin(heads_event(row)), strand.n_hits, chi2, strand.n_hits);
        return;
    }
    if (!is_sound(chi2)) { add_note(heads_event(row), given.fitting.failed_note); }
    set_heads_tracks(row, u32(is_sound(chi2)));
    set_heads_hits(row, u32(is_sound(chi2)) * strand.n_hits);
}

#kernel HITS
fn write_strand(row: u32) {
    let head = heads_row(row);
    if (head.tracks == 0u) { return; }
    let strand = strands_row(head.source);
    let first_hit = strands_begin(heads_event(row));
    let seed = vec3(strand.bottom, strand.middle, strand.top) - first_hit;
    set_track_origins(head.track, TrackOrigin(seed.x, seed.y, seed.z, strand.score, tracks_z0(head.track)));
    var hit = head.source;
    for (var i = 0u; i < head.hits; i++) {
        set_track_hits(head.first_hit + i, TrackHit(tracks_track_id(head.track), hit - first_hit));
        hit = strands_next(hit);
    }
}
