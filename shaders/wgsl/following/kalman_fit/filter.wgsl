// The twin of `Fitter` in fitter.rs. A "place" is a position in a track's list of hits. The kernel that imports this
// file defines `hit_at(place)`, and `place_after(place)` and `place_before(place)`, which return NONE at the ends.
// It also says where the track has a kink, which errors its hits have, and whether this fit gives the output.

#import following/kalman_fit/constants.rs
#import following/kalman_fit/electron.wgsl
#import physics/kalman/constants.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/mixture.rs
#import physics/kalman/navigate.wgsl
#import physics/kalman/output.wgsl
#import physics/kalman/state.rs
#import physics/sensors.wgsl
#expects hit_at
#expects place_after
#expects place_before
#expects is_after_kink
#expects with_final_errors
#expects is_final_fit

fn position_of(hit: u32) -> vec3<f32> {
    return vec3(hits_x(hit) - given.physics.beam_x, hits_y(hit) - given.physics.beam_y, hits_z(hit));
}

fn surface_of(hit: u32) -> u32 {
    return given.surfaces[hits_layer(hit)].of_layer;
}

fn measurement_of(hit: u32) -> Measurement {
    let surface = surface_of(hit);
    let axes = error_axes(hit, given.surfaces[surface].is_cylinder != 0u);
    return with_final_errors(hit, Measurement(position_of(hit), axes), surface);
}

// The first place on the next layer. The stages before the fit see to it that every track has three layers.
fn on_next_layer(place: u32) -> u32 {
    var next = place;
    // With a load in the loop's condition, lavapipe would reuse it after the loop, where it is lost.
    var is_same = true;
    while (is_same) {
        next = place_after(next);
        is_same = next != NONE && hits_layer(hit_at(next)) == hits_layer(hit_at(place));
    }
    return next;
}

struct Filtered { last: u32, chi2: f32 }

// Filters the hits after the one that the state is on.
fn filter_from(first: u32, direction: f32) -> Filtered {
    cursor = Cursor_new(surface_of(hit_at(first)), direction);
    State_cross(&state, given.surfaces[cursor.surface], direction);
    var done = Filtered(first, 0.0);
    loop {
        let place = select(place_after(done.last), place_before(done.last), direction == INWARDS);
        if (place == NONE) { break; }
        let hit = State_on_strip(&state, measurement_of(hit_at(place)));
        if (is_after_kink(hit_at(select(place, done.last, direction == INWARDS)))) {
            State_allow_for_kink(&state, State_arc_to(&state, hit.position.xy));
        }
        Cursor_travel(hit.position.xy, surface_of(hit_at(place)));
        done = Filtered(place, done.chi2 + State_add_hit(&state, hit));
        State_cross(&state, given.surfaces[cursor.surface], direction);
    }
    return done;
}

// The variances of the azimuth, q/pT and cot(theta) with which the inward filter starts.
fn restart_variances() -> vec3<f32> {
    let fitted = vec3(state.transverse[1].y, state.transverse[2].z, state.var_cot);
    let cap = RESTART_VARIANCE_CAP * fitted + State_variances_of(&state, START_ERRORS);
    return min(fitted * RESTART_ERROR_FACTOR * RESTART_ERROR_FACTOR, cap);
}

// Takes an electron from `state`, on its last hit, to the beam. Returns the chi2.
fn filter_electron(last: u32) -> f32 {
    cursor = Cursor_new(surface_of(hit_at(last)), INWARDS);
    Mixture_begin(&mixture, state);
    var chi2 = 0.0;
    var place = last;
    while (place != NONE) {
        place = place_before(place);
        var hit = Measurement();
        var surface = given.physics.surfaces;
        if (place != NONE) {
            state = mixture.components[0];
            hit = State_on_strip(&state, measurement_of(hit_at(place)));
            surface = surface_of(hit_at(place));
        }
        ElectronFilter_cross_and_travel(hit.position.xy, surface);
        if (place != NONE) { chi2 += ElectronFilter_add_hit(hit); }
    }
    ElectronFilter_finish();
    return chi2;
}

// Leaves the state at the beam, and returns the chi2.
fn filter_both_ways(head: u32) -> f32 {
    let middle = on_next_layer(head);
    let top = position_of(hit_at(on_next_layer(middle)));
    let qopt = qopt_through(position_of(hit_at(head)), position_of(hit_at(middle)), top);
    State_start(&state, measurement_of(hit_at(head)), top, OUTWARDS, qopt, START_ERRORS);
    let last = filter_from(head, OUTWARDS).last;
    State_restart(&state, State_on_strip(&state, measurement_of(hit_at(last))), restart_variances());
    let start = state;
    let chi2 = filter_from(last, INWARDS).chi2;
    Cursor_travel_to_beam();
    // The plain fit decides whether there is a track, and stands in if the Gaussian sum fails.
    if (RADIATES != 0u) {
        if (is_final_fit() && is_sound(chi2)) {
            let plain = state;
            state = start;
            let electron_chi2 = filter_electron(last);
            if (is_sound(electron_chi2)) { return electron_chi2; }
            state = plain;
        }
    }
    return chi2;
}
