// The twin of `rows_of_hits` in systems/src/vertexing/mod.rs.

// Finds a track's first row of `track_hits` by bisection.
fn first_hit_of(track: u32, event: u32) -> u32 {
    let track_id = track - tracks_begin(event);
    var range = vec2(track_hits_begin(event), track_hits_end(event));
    while (range.x < range.y) {
        let middle = (range.x + range.y) >> 1u;
        if (track_hits_track_id(middle) < track_id) { range.x = middle + 1u; } else { range.y = middle; }
    }
    return range.x;
}
