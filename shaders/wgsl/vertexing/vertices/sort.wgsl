// The twin of systems/src/vertexing/vertices/sort.rs.

#import vertexing/constants.rs
#import vertexing/vertices/constants.rs

fn initial_assignment(track: ListedTrack) -> i32 {
    // A GPU may assume that a comparison meets no NaN.
    let is_number = is_finite(track.z0) && is_finite(track.var_z0) && is_finite(track.pt);
    let is_valid = is_number
        && abs(track.z0) <= MAX_LENGTH_MM
        && track.var_z0 >= MIN_ERROR_MM * MIN_ERROR_MM
        && track.var_z0 <= MAX_LENGTH_MM * MAX_LENGTH_MM
        && track.pt >= 0.0;
    return select(NOT_SELECTED, select(INVALID, UNATTACHED, is_valid), track.is_selected != 0u);
}

fn z_bin(z: f32) -> u32 {
    return u32(clamp(z * given.cuts.bins_per_mm + f32(Z_BINS / 2u), 0.0, f32(Z_BINS - 1u)));
}

#kernel KEYS
fn track_keys(row: u32) {
    let track = track_list_row(row);
    let event = track_list_event(row);
    let assignment = initial_assignment(track);
    set_track_vertices_vertex_id(row, assignment);
    set_track_keys_bin(row, select(NONE, event * Z_BINS + z_bin(track.z0), assignment == UNATTACHED));
    // -0 must sort as +0, because it has the same bin.
    set_track_keys_key(row, select(ordered_bits(track.z0), 0x80000000u, track.z0 == 0.0));
    if (assignment == INVALID) { add_note(event, given.cuts.invalid_note); }
}
