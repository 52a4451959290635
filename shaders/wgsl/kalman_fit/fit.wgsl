const FIRST_SPREAD: vec3<f32> = vec3(0.03, 0.5, 0.03);
const FORGETTING: f32 = 25.0;
const MAX_PT: f32 = 1e6;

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
    cross_material(material_of(given.surfaces[cursor.surface]), direction);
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
    let transverse = state.transverse;
    if (!filling()) {
        let variances = vec4(transverse[0].x, transverse[1].y, transverse[2].z, state.var_z);
        let sum = chi2 + dot(state.position, vec3(1.0)) + state.tangent.x + state.cot + state.qopt + dot(variances, vec4(1.0)) + state.var_cot;
        let is_good = is_finite(sum) && all(variances > vec4(0.0)) && state.var_cot > 0.0;
        if (!is_good) { add_note(heads_event(row), given.fitting.failed_note); }
        set_heads_tracks(row, u32(is_good));
        set_heads_hits(row, u32(is_good) * strand.n_hits);
        return;
    }
    let track = heads_track(row);
    let eta = log(abs(state.cot) + sqrt(1.0 + state.cot * state.cot));
    set_tracks(track, Track(
        track - tracks_begin(heads_event(row)), strand.n_hits, given.fitting.quality,
        select(1, -1, state.qopt < 0.0), 1.0 / max(abs(state.qopt), 1.0 / MAX_PT), select(eta, -eta, state.cot < 0.0),
        direction_angle(state.tangent), -to_local(state.position.xy).y, state.position.z, chi2, 2u * strand.n_hits - 5u,
        transverse[1].y, -transverse[0].y, transverse[1].z, transverse[0].x, -transverse[0].z, transverse[2].z,
        state.var_cot, state.cov_z_cot, state.var_z,
    ));
    set_track_couplings(track, TrackCoupling(
        state.with_cot.y, state.with_z.y, -state.with_cot.x, -state.with_z.x, state.with_cot.z, state.with_z.z,
    ));
}
