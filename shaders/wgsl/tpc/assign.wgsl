const NOT_SELECTED: i32 = -1;
const UNATTACHED: i32 = -2;

// An event's first track writes its vertex too.
fn assign_to_primary(row: u32) {
    let event = track_list_event(row);
    let primary = primaries_row(event);
    let track = track_list_row(row);
    let own = select(UNATTACHED, 0, primary.count != 0u && is_member(track, primary.centre));
    set_track_vertices_vertex_id(row, select(NOT_SELECTED, own, track.is_selected != 0u));
    if (primary.count != 0u && row == track_list_begin(event)) {
        set_vertices(primary.first, Vertex(0u, 0u, primary.z, primary.weight, primary.chi2, primary.ndof, primary.sum_pt2));
    }
}
