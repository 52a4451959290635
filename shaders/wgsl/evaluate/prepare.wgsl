// Clears what the last batch has left, and indexes the truth.
//
// These kernels rely on the simulator's numbering: a hit's id is its row in the event, a particle's id is one more than
// its row, and every hit has at least one row of truth.

#import evaluate/sums.rs

#kernel RESET_EVENT
fn reset_event(event: u32, lane: u32) {
    for (var row = particle_marks_begin(event) + lane; row < particle_marks_end(event); row += GROUP_SIZE) {
        set_particle_marks(row, ParticleMark(0u, NONE, NONE, NONE, NONE, NONE, NONE));
    }
    for (var row = collision_marks_begin(event) + lane; row < collision_marks_end(event); row += GROUP_SIZE) {
        set_collision_marks(row, CollisionMark(0u, 0u, 0u, NONE, NONE, NONE, 0u));
    }
    if (lane != 0u) { return; }
    let first = event * WORDS_PER_EVENT;
    for (var count = 0u; count < EVENT_COUNTS; count++) { set_event_sums_count(first + count, 0u); }
    set_event_sums_count(first + EVENT_COLLISIONS, collision_marks_end(event) - collision_marks_begin(event));
    set_event_sums_count(first + EVENT_TRACKS, track_marks_end(event) - track_marks_begin(event));
    set_event_sums_count(first + EVENT_BINNED_SPREADS, binned_spreads_bits(0u));
    set_event_sums_count(first + EVENT_FIRST_JET, NONE);
}

#kernel INDEX_TRUTH
fn index_truth(row: u32) {
    let event = truth_event(row);
    let hit = truth_hit_id(row);
    let labels = truth_begin(event) + hit;
    if (row == truth_begin(event) || truth_hit_id(row - 1u) != hit) {
        set_hit_labels_first(labels, row);
        set_hit_labels_tracks(labels, 0u);
    }
    if (row + 1u == truth_end(event) || truth_hit_id(row + 1u) != hit) { set_hit_labels_after(labels, row + 1u); }

    let needs_first_legs = (given.standard.first_leg | given.chosen.first_leg) != 0u;
    let particle_id = truth_particle_id(row);
    if (needs_first_legs && particle_id != 0u && truth_leg(row) == 0u) {
        let particle = particle_marks_begin(event) + particle_id - 1u;
        atomicAdd(&particle_marks_words[particle_marks_first_leg_hits_at(particle)], 1u);
    }
}
