#import following/follow/constants.rs
#import following/follow/crowd.rs
#import following/kalman_fit/filter.wgsl
#import following/kalman_fit/legs.rs
#import following/kalman_fit/places.wgsl
#import following/kalman_fit/stored.wgsl
#import physics/kalman/medium.wgsl
#import physics/kalman/output.wgsl
#import physics/kalman/state.rs
#import physics/vectors.wgsl

#kernel MARK
fn mark_head(hit: u32) {
    set_head_places_is_head(hit, u32(linked_hits_n_hits(hit) != 0u));
}

// The first hit after the kink of the track that this invocation fits, or NONE.
var<private> hit_after_kink: u32;

fn is_after_kink(hit: u32) -> bool {
    return hit == hit_after_kink;
}

fn with_final_errors(hit: u32, measurement: Measurement, surface: u32) -> Measurement {
    if (linked_hits_sharing(hit) != SHARED) { return measurement; }
    return widened(measurement, given.surfaces[surface], given.merging.merged_error);
}

fn is_final_fit() -> bool {
    return true;
}

// Stores the fitted state as a leg, if the track may loop.
fn store_leg(row: u32, n_hits: u32) {
    if (!may_loop(given.looping, state.qopt)) { return; }
    let d0 = -State_local(&state, state.position.xy).y;
    let perigee = LegAtBeam(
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
    set_heads_rank(row, leg.rank);
}

#kernel FIT
fn fit_followed_track(row: u32) {
    let track = linked_hits_row(heads_source(row));
    hit_after_kink = track.after_kink;
    let chi2 = filter_both_ways(heads_source(row) * PLACES_PER_ROW);
    store_state(row, chi2);
    if (!is_sound(chi2)) { add_note(heads_event(row), given.fitting.failed_note); }
    set_heads_tracks(row, u32(is_sound(chi2)));
    set_heads_hits(row, u32(is_sound(chi2)) * track.n_hits);
    set_heads_bin(row, NONE);
    if (is_sound(chi2)) { store_leg(row, track.n_hits); }
}

#kernel WRITE
fn write_followed_track(row: u32) {
    let head = heads_row(row);
    if (head.tracks == 0u) { return; }
    let track = linked_hits_row(head.source);
    let first_hit = linked_hits_begin(heads_event(row));
    let seed = vec3(track.bottom, track.middle, track.top) - first_hit;
    let track_id = head.track - tracks_begin(heads_event(row));
    write_state(head.track, track_id, head.hits, load_state(row), head.hits);
    set_track_origins(head.track, TrackOrigin(seed.x, seed.y, seed.z, track.score, state.position.z));
    var place = head.source * PLACES_PER_ROW;
    for (var i = 0u; i < head.hits; i++) {
        set_track_hits(head.first_hit + i, TrackHit(track_id, hit_at(place) - first_hit));
        place = place_after(place);
    }
}
