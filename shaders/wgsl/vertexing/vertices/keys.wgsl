const NOT_SELECTED: i32 = -1;
const UNATTACHED: i32 = -2;
const INVALID: i32 = -3;

fn initial_assignment(track: ListedTrack) -> i32 {
    let is_valid = is_finite(track.z0) && is_finite(track.var_z0) && is_finite(track.pt)
        && abs(track.z0) <= given.finder.max_z && track.pt >= 0.0
        && track.var_z0 >= given.finder.min_variance && track.var_z0 <= given.finder.max_variance;
    return select(NOT_SELECTED, select(INVALID, UNATTACHED, is_valid), track.is_selected != 0u);
}

#kernel KEYS
fn track_keys(row: u32) {
    let track = track_list_row(row);
    let event = track_list_event(row);
    let assignment = initial_assignment(track);
    let bins = given.finder.bins;
    let bin = u32(clamp(track.z0 * given.finder.bins_per_mm + f32(bins / 2u), 0.0, f32(bins - 1u)));
    set_track_vertices_vertex_id(row, assignment);
    set_track_keys_bin(row, select(NONE, event * bins + bin, assignment == UNATTACHED));
    // -0 sorts as +0, which has the same bin.
    set_track_keys_key(row, select(ordered_bits(track.z0), 0x80000000u, track.z0 == 0.0));
    if (assignment == INVALID) { add_note(event, given.finder.invalid_note); }
}
