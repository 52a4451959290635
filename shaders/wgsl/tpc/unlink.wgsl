// The search leaves a stopped event at no certain point.
fn unlink_stopped(event: u32, lane: u32) {
    if (!has_stopped(event)) { return; }
    if (lane == 0u) { state_store(note_at(event, given.finder.overflow_note), 0u); }
    for (var cluster = neighbours_begin(event) + lane; cluster < neighbours_end(event); cluster += GROUP_SIZE) {
        set_neighbours(cluster, Neighbour(NONE, NONE));
    }
}
