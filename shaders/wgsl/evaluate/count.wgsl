// Shows each matched track, particle, vertex and collision to the shared rules, which add it to the sums.

#import evaluate/accumulator.wgsl
#import evaluate/count_particles.rs
#import evaluate/count_points.rs
#import evaluate/count_slopes.rs
#import evaluate/count_tracks.rs
#import evaluate/count_vertices.rs
#import evaluate/given.wgsl
#import evaluate/match_vertices.wgsl
#import evaluate/matching.rs
#import evaluate/sums.rs

// `outcome` is the track's mark, and the two last arguments are its particle's.
fn standing_of(track: u32, outcome: u32, finder: u32, first_on_path: u32) -> TrackStanding {
    let is_on_path = outcome == 2u;
    return TrackStanding(outcome != 0u, is_on_path, is_on_path && first_on_path != track, finder == track);
}

fn judged_track(row: u32) -> JudgedTrack {
    let mark = track_marks_row(row);
    var track: JudgedTrack;
    track.n_hits = mark.n_hits;
    track.fit = fitted_track(row);
    track.has_leading = mark.leading != NONE;
    if (track.has_leading) {
        let claims = particle_marks_row(mark.leading);
        track.leading = true_particle(mark.leading);
        track.standard = standing_of(row, mark.standard, claims.standard_finder, claims.standard_on_path);
        track.acts = standing_of(row, mark.acts, claims.acts_finder, claims.acts_on_path);
        track.chosen = standing_of(row, mark.chosen, claims.chosen_finder, claims.chosen_on_path);
    }
    return track;
}

#kernel SUM_TRACKS
fn sum_tracks(first_row: u32, lane: u32) {
    open_sums(lane);
    let row = first_row + lane;
    if (row < tracks_rows()) {
        counted_event = tracks_event(row);
        count_track(given_rules(), judged_track(row));
    }
    close_sums(lane);
}

#kernel SUM_SLOPES
fn sum_slopes(first_row: u32, lane: u32) {
    open_sums(lane);
    let row = first_row + lane;
    if (row < track_marks_rows() && track_marks_leading(row) != NONE) {
        counted_event = track_marks_event(row);
        let mark = track_marks_row(row);
        let state = plane_states_row(row);
        let slopes = vec2(state.tx0, state.ty0);
        let variances = vec2(state.var_tx0, state.var_ty0);
        let track = JudgedSlopes(mark.n_hits, mark.standard != 0u, mark.chosen != 0u, slopes, variances, state.qop0, state.var_qop);
        count_slopes(given_rules(), track, true_particle(mark.leading));
    }
    close_sums(lane);
}

fn add_to_collision(collision: u32, more: CollisionContents) {
    if (more.good != 0u) { atomicAdd(&collision_marks_words[collision_marks_good_at(collision)], 1u); }
    if (more.visible != 0u) { atomicAdd(&collision_marks_words[collision_marks_visible_at(collision)], 1u); }
    if (more.findable_primaries != 0u) {
        atomicAdd(&collision_marks_words[collision_marks_findable_primaries_at(collision)], 1u);
    }
}

#kernel SUM_PARTICLES
fn sum_particles(first_row: u32, lane: u32) {
    open_sums(lane);
    let row = first_row + lane;
    if (row < particles_rows()) {
        counted_event = particles_event(row);
        let particle = true_particle(row);
        let claims = particle_marks_row(row);
        let found = FoundBy(claims.standard_finder != NONE, claims.acts_finder != NONE, claims.chosen_finder != NONE);
        count_particle(given_rules(), particle, found);
        let first_collision = collision_marks_begin(counted_event);
        if (particles_vertex_id(row) < collision_marks_end(counted_event) - first_collision) {
            add_to_collision(first_collision + particles_vertex_id(row), contribution_of(given_rules(), particle));
        }
    }
    close_sums(lane);
}

fn is_judged_as_acts_does() -> bool {
    return given.scope.is_tpc == 0u && given.scope.is_planar == 0u;
}

fn sum_vertex(row: u32) {
    let mark = vertex_marks_row(marks_of_vertex(counted_event, row));
    var vertex = JudgedVertex(mark.n_tracks, mark.collision != NONE, mark.sources >= 2u, false, 0.0, 0.0);
    if (vertex.is_match) {
        vertex.is_split = collision_marks_finder(mark.collision) != row;
        vertex.residual = vertices_z(row) - collisions_z(mark.collision);
        vertex.weight = vertices_weight(row);
    }
    count_vertex(vertex);
    Accumulator_add_to_event(EVENT_VERTICES, 1u);
    Accumulator_add_to_event(EVENT_TRACKS_ON_VERTICES, mark.n_tracks);
    if (is_judged_as_acts_does()) { Accumulator_judge(SHARE_ACTS_VERTEX_UNMATCHED, (mark.paired & AMONG_ALL) == 0u); }
}

fn sum_collision(row: u32) {
    let mark = collision_marks_row(row);
    let contents = CollisionContents(mark.good, mark.visible, mark.findable_primaries);
    count_collision(given_rules(), contents, mark.finder != NONE);
    if (row == collisions_begin(counted_event)) { Accumulator_judge(SHARE_LEADING_IS_HARD, mark.best_rank == 0u); }
    if (is_judged_as_acts_does() && mark.findable_primaries >= MIN_FINDABLE_PRIMARIES) {
        Accumulator_judge(SHARE_ACTS_VERTEX_EFFICIENCY, (mark.paired & AMONG_FINDABLE) != 0u);
    }
}

#kernel SUM_VERTICES
fn sum_vertices(event: u32, lane: u32) {
    open_sums(lane);
    counted_event = event;
    for (var row = vertices_begin(event) + lane; row < vertices_end(event); row += GROUP_SIZE) { sum_vertex(row); }
    for (var row = collisions_begin(event) + lane; row < collisions_end(event); row += GROUP_SIZE) {
        sum_collision(row);
    }
    close_sums(lane);
}

#kernel SUM_POINTS
fn sum_points(event: u32, lane: u32) {
    counted_event = event;
    for (var row = collisions_begin(event) + lane; row < collisions_end(event); row += GROUP_SIZE) {
        if (collision_marks_finder(row) != NONE) {
            let point = vertex_points_row(collision_marks_finder(row));
            let residual = vec3(point.x - collisions_x(row), point.y - collisions_y(row), point.t - collisions_t(row));
            count_point(residual, vec3(point.var_x, point.var_y, point.var_t), HAS_TIMES != 0u);
        }
    }
}

#kernel SUM_TRACK_TIMES
fn sum_track_time(row: u32) {
    counted_event = track_marks_event(row);
    let mark = track_marks_row(row);
    let first = collisions_begin(counted_event);
    if (mark.collision < collisions_end(counted_event) - first && particles_origin(mark.leading) == given.scope.prompt_origin) {
        count_track_time(track_times_t0(row) - collisions_t(first + mark.collision), track_times_var_t0(row));
    }
}
