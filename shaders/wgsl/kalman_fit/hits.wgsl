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
