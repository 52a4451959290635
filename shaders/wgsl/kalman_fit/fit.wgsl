const FIRST_SPREAD: vec3<f32> = vec3(0.03, 0.5, 0.03);
const FORGETTING: f32 = 25.0;

fn position_of(hit: u32) -> vec3<f32> {
    return vec3(hits_x(hit) - given.physics.beam_x, hits_y(hit) - given.physics.beam_y, hits_z(hit));
}

fn surface_of(hit: u32) -> u32 {
    return given.surfaces[hits_layer(hit)].of_layer;
}

fn measurement_of(hit: u32) -> Measurement {
    return Measurement(position_of(hit), error_axes(hit, given.surfaces[surface_of(hit)].is_tube != 0u));
}

// Every track has three layers or more.
fn on_next_layer(hit: u32) -> u32 {
    var next = hit;
    while (hits_layer(next) == hits_layer(hit) && strands_next(next) != NONE) { next = strands_next(next); }
    return next;
}

struct Filtered { last: u32, chi2: f32 }

// Filters the hits after the one that the state is on.
fn filter_from(first: u32, direction: f32) -> Filtered {
    start_cursor(surface_of(first), direction);
    cross_surface(given.surfaces[cursor.surface], direction);
    var done = Filtered(first, 0.0);
    loop {
        let hit = select(strands_next(done.last), strands_previous(done.last), direction == INWARDS);
        if (hit == NONE) { break; }
        done = Filtered(hit, done.chi2 + take_known(measurement_of(hit), surface_of(hit)));
    }
    return done;
}

// Leaves the state at the beam, and returns the chi2.
fn filter_both_ways(head: u32) -> f32 {
    let middle = on_next_layer(head);
    let top = position_of(on_next_layer(middle));
    start_state(measurement_of(head), top, OUTWARDS, qopt_through(position_of(head), position_of(middle), top), FIRST_SPREAD);
    let last = filter_from(head, OUTWARDS).last;
    let known = vec3(state.transverse[1].y, state.transverse[2].z, state.var_cot);
    restart_state(measurement_of(last), min(known * FORGETTING * FORGETTING, 4.0 * known + variances_of(FIRST_SPREAD)));
    let chi2 = filter_from(last, INWARDS).chi2;
    travel_to_beam();
    return chi2;
}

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
