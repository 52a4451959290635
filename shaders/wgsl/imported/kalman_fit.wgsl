#import following/kalman_fit/filter.wgsl
#import imported/admit.wgsl
#import physics/kalman/output.wgsl

#kernel ROUTE
fn plan_route(row: u32) {
    let own = given_tracks_row(row);
    let event = given_tracks_event(row);
    let tracks = u32(admits(own, event));
    set_routes(row, Route(given_hits_begin(event) + own.first, tracks, 0u, tracks * own.n_hits, 0u));
}

struct Span { first: u32, last: u32, first_hit_of_event: u32 }

var<private> span: Span;

// A place on a route is a row of `given_hits`.
fn hit_at(place: u32) -> u32 {
    return span.first_hit_of_event + given_hits_hit(place);
}

fn place_after(place: u32) -> u32 {
    return select(place + 1u, NONE, place == span.last);
}

fn place_before(place: u32) -> u32 {
    return select(place - 1u, NONE, place == span.first);
}

#kernel FIT
fn fit_route(row: u32) {
    let own = routes_row(row);
    if (own.tracks == 0u) { return; }
    let event = routes_event(row);
    span = Span(own.first, own.first + own.hits - 1u, hits_begin(event));
    let chi2 = filter_both_ways(own.first);
    if (filling()) {
        write_state(own.track, own.track - tracks_begin(event), own.hits, chi2, own.hits);
    } else if (!is_sound(chi2)) {
        add_note(event, given.fitting.failed_note);
        set_routes(row, Route());
    }
}

#kernel HITS
fn write_route(row: u32) {
    let own = routes_row(row);
    if (own.tracks == 0u) { return; }
    set_track_ids(own.track, TrackId(given_tracks_id_low(row), given_tracks_id_high(row)));
    for (var i = 0u; i < own.hits; i++) {
        set_track_hits(own.first_hit + i, TrackHit(tracks_track_id(own.track), given_hits_hit(own.first + i)));
    }
}
