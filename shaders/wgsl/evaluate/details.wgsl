// The kernels of the details. The CPU twin is analysis/src/evaluate/details.rs.

#import evaluate/accumulator.wgsl
#import evaluate/count_details.rs
#import evaluate/given.wgsl
#import evaluate/holes.rs
#import evaluate/jets.rs
#import evaluate/match_tracks.wgsl
#import evaluate/rules.rs
#import evaluate/sums.rs

fn JetMembers_first_member() -> u32 { return particles_begin(counted_event); }
fn JetMembers_end_of_members() -> u32 { return particles_end(counted_event); }

fn JetMembers_member(row: u32) -> JetVector {
    if (particles_vertex_id(row) != 0u) { return JetVector(); }
    return jet_vector_of(true_particle(row));
}

// The order of an event's list depends on the run, but the distance to the nearest jet does not.
#kernel FIND_JETS
fn find_jets(row: u32) {
    if (JetMembers_member(row).weight < LEAST_LEADING_WEIGHT) { return; }
    counted_event = particles_event(row);
    let jet = jet_led_by(row);
    if (jet.weight > 0) {
        let next = atomicExchange(&event_sums_words[counted_event * WORDS_PER_EVENT + EVENT_FIRST_JET], row);
        set_true_jets(row, TrueJet(jet.eta, jet.phi, next));
    }
}

fn distance2_to_jets(particle: TrueParticle) -> u32 {
    var nearest = NO_JET;
    var row = event_sums_count(counted_event * WORDS_PER_EVENT + EVENT_FIRST_JET);
    if (particle.collision != SIGNAL) { row = NONE; }
    while (row != NONE) {
        let jet = true_jets_row(row);
        nearest = min(nearest, jet_distance2(jet_vector_of(particle), JetVector(jet.eta, jet.phi, 0)));
        row = jet.next;
    }
    return nearest;
}

#kernel SUM_PARTICLE_DETAILS
fn sum_particle_details(first_row: u32, lane: u32) {
    open_sums(lane);
    let row = first_row + lane;
    if (row < particles_rows()) {
        counted_event = particles_event(row);
        let particle = true_particle(row);
        count_particle_details(given_rules(), particle, distance2_to_jets(particle), particle_marks_chosen_finder(row) != NONE);
    }
    close_details(lane);
}

#kernel COUNT_USES
fn count_uses(row: u32) {
    let label = hit_labels_begin(track_hits_event(row)) + track_hits_hit(row);
    atomicAdd(&hit_labels_words[hit_labels_tracks_at(label)], 1u);
}

// The rows of `track_hits` of the track at hand, and its event's first row of the hits.
var<private> rows_of_track: vec2<u32>;
var<private> first_hit_of_event: u32;

fn TrackLayers_layer_count() -> u32 { return LAYERS; }
fn TrackLayers_layer_span(layer: u32) -> LayerSpan { return given.spans[layer]; }
fn TrackLayers_hit_count() -> u32 { return rows_of_track.y - rows_of_track.x; }

// Only one of the two tables is there, and the other gives 0.
fn TrackLayers_layer_of_hit(place: u32) -> u32 {
    let hit = first_hit_of_event + track_hits_hit(rows_of_track.x + place);
    return hits_layer(hit) + tpc_hits_row_(hit);
}

fn count_hits_of(track: u32) {
    let event = tracks_event(track);
    rows_of_track = vec2(first_hit_of(event, tracks_track_id(track)), first_hit_of(event, tracks_track_id(track) + 1u));
    first_hit_of_event = hit_ids_begin(event);
    var shared_hits = 0u;
    for (var row = rows_of_track.x; row < rows_of_track.y; row++) {
        shared_hits += u32(hit_labels_tracks(hit_labels_begin(event) + track_hits_hit(row)) > 1u);
    }
    let fit = fitted_track(track);
    var holes = 0u;
    if (given.scope.is_tpc != 0u) { holes = holes_in_pad_rows(); } else { holes = holes_in_layers(fit, given.scope.bending); }
    count_of_track(MEAN_HITS, TrackLayers_hit_count(), fit.eta);
    count_of_track(MEAN_HOLES, holes, fit.eta);
    count_of_track(MEAN_SHARED_HITS, shared_hits, fit.eta);
}

#kernel SUM_TRACK_DETAILS
fn sum_track_details(first_row: u32, lane: u32) {
    open_sums(lane);
    if (first_row + lane < tracks_rows()) { count_hits_of(first_row + lane); }
    close_details(lane);
}
