#import following/kalman_fit/filter.wgsl
#import imported/admit.wgsl
#import physics/kalman/output.wgsl
#import physics/kalman/state.rs

#kernel PLAN
fn plan_given_fit(row: u32) {
    let candidate = given_tracks_row(row);
    let event = given_tracks_event(row);
    let tracks = u32(admits(candidate, event));
    set_fit_plans(row, FitPlan(given_hits_begin(event) + candidate.first, tracks, 0u, tracks * candidate.n_hits, 0u));
}

// The first and the last row of `given_hits` of the candidate that this invocation fits.
struct Span { first: u32, last: u32, first_hit_of_event: u32 }

var<private> span: Span;

// Here a place is a row of `given_hits`.
fn hit_at(place: u32) -> u32 {
    return span.first_hit_of_event + given_hits_hit(place);
}

fn place_after(place: u32) -> u32 {
    return select(place + 1u, NONE, place == span.last);
}

fn place_before(place: u32) -> u32 {
    return select(place - 1u, NONE, place == span.first);
}

// A given track is fitted as it is.
fn is_after_kink(hit: u32) -> bool {
    return false;
}

fn with_final_errors(hit: u32, measurement: Measurement, surface: u32) -> Measurement {
    return measurement;
}

fn is_final_fit() -> bool {
    return filling();
}

#kernel FIT
fn fit_given_track(row: u32) {
    let plan = fit_plans_row(row);
    if (plan.tracks == 0u) { return; }
    let event = fit_plans_event(row);
    span = Span(plan.first, plan.first + plan.hits - 1u, hits_begin(event));
    let chi2 = filter_both_ways(plan.first);
    if (filling()) {
        write_state(plan.track, plan.track - tracks_begin(event), plan.hits, chi2, plan.hits);
    } else if (!is_sound(chi2)) {
        add_note(event, given.fitting.failed_note);
        set_fit_plans(row, FitPlan());
    }
}

#kernel HITS
fn write_given_track(row: u32) {
    let plan = fit_plans_row(row);
    if (plan.tracks == 0u) { return; }
    set_track_ids(plan.track, TrackId(given_tracks_id_low(row), given_tracks_id_high(row)));
    for (var i = 0u; i < plan.hits; i++) {
        set_track_hits(plan.first_hit + i, TrackHit(tracks_track_id(plan.track), given_hits_hit(plan.first + i)));
    }
}
