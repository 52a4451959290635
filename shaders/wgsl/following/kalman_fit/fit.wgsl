#import following/follow/constants.rs
#import following/kalman_fit/filter.wgsl
#import following/kalman_fit/legs.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/output.wgsl
#import physics/kalman/state.rs
#import physics/vectors.wgsl

#kernel MARK
fn mark_head(hit: u32) {
    set_head_places_is_head(hit, u32(linked_hits_n_hits(hit) != 0u));
}

// A place is `PLACES_PER_ROW` times a row of `linked_hits`, plus the number of one of its entries.
const PLACES_PER_ROW: u32 = 4u;

fn hit_at(place: u32) -> u32 {
    let row = place / PLACES_PER_ROW;
    if (place % PLACES_PER_ROW == 0u) { return linked_hits_first_entry(row); }
    if (place % PLACES_PER_ROW == 1u) { return linked_hits_second_entry(row); }
    return linked_hits_third_entry(row);
}

fn place_after(place: u32) -> u32 {
    var next = place + 1u;
    if (next % PLACES_PER_ROW == ENTRIES_PER_HIT) {
        let row = linked_hits_next(place / PLACES_PER_ROW);
        if (row == NONE) { return NONE; }
        next = row * PLACES_PER_ROW;
    }
    return select(next, NONE, hit_at(next) == NONE);
}

fn place_before(place: u32) -> u32 {
    if (place % PLACES_PER_ROW != 0u) { return place - 1u; }
    let row = linked_hits_previous(place / PLACES_PER_ROW);
    return select(row * PLACES_PER_ROW + ENTRIES_PER_HIT - 1u, NONE, row == NONE);
}

// Stores the fitted state as a leg, if the track may loop.
fn store_leg(row: u32, n_hits: u32) {
    if (!may_loop(given.looping, state.qopt)) { return; }
    let d0 = -State_local(&state, state.position.xy).y;
    let perigee = Perigee(
        to_angle(state.tangent), d0, state.qopt, state.cot, state.position.z, state.transverse[0].x, state.transverse[2].z,
    );
    let leg = leg_of(given.looping, perigee, n_hits);
    set_heads_bin(row, heads_event(row) * LEG_BINS + bin_of(leg));
    set_heads_key(row, 0u);
    set_heads_phi(row, leg.phi);
    set_heads_d0(row, leg.d0);
    set_heads_radius(row, leg.radius);
    set_heads_cot(row, leg.cot);
    set_heads_z0(row, leg.z0);
    set_heads_var_kink(row, leg.var_kink);
    set_heads_shrinkage(row, leg.shrinkage);
    set_heads_var_log_radius(row, leg.var_log_radius);
    set_heads_usualness(row, leg.usualness);
    set_heads_stray_sense(row, leg.stray_sense);
}

#kernel FIT
fn fit_followed_track(row: u32) {
    if (filling() && heads_tracks(row) == 0u) { return; }
    let track = linked_hits_row(heads_source(row));
    let chi2 = filter_both_ways(heads_source(row) * PLACES_PER_ROW);
    if (filling()) {
        let track_id = heads_track(row) - tracks_begin(heads_event(row));
        write_state(heads_track(row), track_id, track.n_hits, chi2, track.n_hits);
        return;
    }
    if (!is_sound(chi2)) { add_note(heads_event(row), given.fitting.failed_note); }
    set_heads_tracks(row, u32(is_sound(chi2)));
    set_heads_hits(row, u32(is_sound(chi2)) * track.n_hits);
    set_heads_bin(row, NONE);
    if (is_sound(chi2)) { store_leg(row, track.n_hits); }
}

#kernel HITS
fn write_followed_track(row: u32) {
    let head = heads_row(row);
    if (head.tracks == 0u) { return; }
    let track = linked_hits_row(head.source);
    let first_hit = linked_hits_begin(heads_event(row));
    let seed = vec3(track.bottom, track.middle, track.top) - first_hit;
    set_track_origins(head.track, TrackOrigin(seed.x, seed.y, seed.z, track.score, tracks_z0(head.track)));
    var place = head.source * PLACES_PER_ROW;
    for (var i = 0u; i < head.hits; i++) {
        set_track_hits(head.first_hit + i, TrackHit(tracks_track_id(head.track), hit_at(place) - first_hit));
        place = place_after(place);
    }
}
