// Matches the vertices of an event to its collisions, in one workgroup. The CPU twin is
// analysis/src/evaluate/vertices.rs. A vertex's marks are at its id, and a collision's id is its row in the event.

#import evaluate/count_vertices.rs
#import evaluate/given.wgsl

// The bits of `paired` in the marks: ACTS's pairing is made once with all collisions, and once with the findable ones.
const AMONG_ALL: u32 = 1u;
const AMONG_FINDABLE: u32 = 2u;
// An odd number near 2³² over the golden ratio, which spreads neighbouring ballots over the hash table.
const BALLOT_SCRAMBLER: u32 = 2654435769u;

var<workgroup> pairs_made: atomic<u32>;
var<workgroup> pairs_so_far: u32;

fn marks_of_vertex(event: u32, vertex: u32) -> u32 {
    return vertices_begin(event) + vertices_vertex_id(vertex);
}

// A ballot names a vertex and a collision. The ballots are counted in a hash table that has a slot for each track of
// the event. A track casts at most one, so the table cannot run full.
fn cast_ballot(event: u32, ballot: u32) {
    let first = track_marks_begin(event);
    let slots = track_marks_end(event) - first;
    var slot = (ballot * BALLOT_SCRAMBLER) % slots;
    var is_cast = false;
    while (!is_cast) {
        let attempt = atomicCompareExchangeWeak(&track_marks_words[track_marks_ballot_at(first + slot)], NONE, ballot);
        if (attempt.exchanged || attempt.old_value == ballot) {
            atomicAdd(&track_marks_words[track_marks_votes_at(first + slot)], 1u);
            is_cast = true;
        } else if (attempt.old_value != NONE) {
            slot = (slot + 1u) % slots;
        }
    }
}

fn collect_votes(event: u32, lane: u32) {
    let collisions = collisions_end(event) - collisions_begin(event);
    for (var track = track_marks_begin(event) + lane; track < track_marks_end(event); track += GROUP_SIZE) {
        let vertex_id = track_vertices_vertex_id(track_vertices_begin(event) + track - track_marks_begin(event));
        if (vertex_id >= 0) {
            atomicAdd(&vertex_marks_words[vertex_marks_n_tracks_at(vertices_begin(event) + u32(vertex_id))], 1u);
            let collision = track_marks_collision(track);
            if (collision < collisions) { cast_ballot(event, u32(vertex_id) * collisions + collision); }
        }
    }
}

// If two collisions each have half of the votes, the one with the lower id wins.
fn tell_votes(event: u32, lane: u32) {
    let collisions = collisions_end(event) - collisions_begin(event);
    for (var slot = track_marks_begin(event) + lane; slot < track_marks_end(event); slot += GROUP_SIZE) {
        let ballot = track_marks_ballot(slot);
        if (ballot != NONE) {
            let marks = vertices_begin(event) + ballot / collisions;
            let collision = collisions_begin(event) + ballot % collisions;
            let votes = track_marks_votes(slot);
            let voters = vertex_marks_n_tracks(marks);
            if (is_sizeable(votes, voters)) { atomicAdd(&vertex_marks_words[vertex_marks_sources_at(marks)], 1u); }
            if (is_majority(votes, voters)) {
                atomicMin(&vertex_marks_words[vertex_marks_collision_at(marks)], collision);
            }
        }
    }
}

// A collision is found by the vertex of best rank that matches it, and among equals by the first.
fn claim_collisions(event: u32, lane: u32) {
    for (var vertex = vertices_begin(event) + lane; vertex < vertices_end(event); vertex += GROUP_SIZE) {
        let marks = marks_of_vertex(event, vertex);
        let collision = vertex_marks_collision(marks);
        if (collision != NONE && is_close_to_collision(given_rules(), vertices_z(vertex) - collisions_z(collision))) {
            atomicMin(&collision_marks_words[collision_marks_best_rank_at(collision)], vertices_rank(vertex));
        } else {
            set_vertex_marks_collision(marks, NONE);
        }
    }
    storageBarrier();
    for (var vertex = vertices_begin(event) + lane; vertex < vertices_end(event); vertex += GROUP_SIZE) {
        let collision = vertex_marks_collision(marks_of_vertex(event, vertex));
        if (collision != NONE && collision_marks_best_rank(collision) == vertices_rank(vertex)) {
            atomicMin(&collision_marks_words[collision_marks_finder_at(collision)], vertex);
        }
    }
}

fn is_collision_free(collision: u32, among: u32) -> bool {
    let takes_part = among == AMONG_ALL || collision_marks_findable_primaries(collision) >= MIN_FINDABLE_PRIMARIES;
    return takes_part && (collision_marks_paired(collision) & among) == 0u;
}

fn is_vertex_free(event: u32, vertex: u32, among: u32) -> bool {
    return (vertex_marks_paired(marks_of_vertex(event, vertex)) & among) == 0u;
}

fn note_nearest_vertex(event: u32, collision: u32, among: u32) {
    set_collision_marks_nearest(collision, NONE);
    var least = MAX_PAIRING_DISTANCE_MM;
    for (var vertex = vertices_begin(event); vertex < vertices_end(event); vertex++) {
        let gap = abs(vertices_z(vertex) - collisions_z(collision));
        if (gap < least && is_vertex_free(event, vertex, among)) {
            least = gap;
            set_collision_marks_nearest(collision, vertex);
        }
    }
}

fn pair_if_mutual(event: u32, vertex: u32, among: u32) {
    var nearest = NONE;
    var least = MAX_PAIRING_DISTANCE_MM;
    for (var collision = collisions_begin(event); collision < collisions_end(event); collision++) {
        let gap = abs(vertices_z(vertex) - collisions_z(collision));
        if (gap < least && is_collision_free(collision, among)) {
            least = gap;
            nearest = collision;
        }
    }
    if (nearest != NONE && collision_marks_nearest(nearest) == vertex) {
        atomicOr(&collision_marks_words[collision_marks_paired_at(nearest)], among);
        atomicOr(&vertex_marks_words[vertex_marks_paired_at(marks_of_vertex(event, vertex))], among);
        atomicAdd(&pairs_made, 1u);
    }
}

// Pairs vertices with collisions one to one, the closest first. Two that are each other's nearest free partner would
// be paired in that order too, so a round takes all of those at once, and the order of the lanes does not matter.
fn pair_by_z(event: u32, lane: u32, among: u32) {
    if (lane == 0u) { atomicStore(&pairs_made, 0u); }
    workgroupBarrier();
    var earlier_pairs = 0u;
    var is_done = false;
    while (!is_done) {
        for (var row = collisions_begin(event) + lane; row < collisions_end(event); row += GROUP_SIZE) {
            if (is_collision_free(row, among)) { note_nearest_vertex(event, row, among); }
        }
        storageBarrier();
        for (var row = vertices_begin(event) + lane; row < vertices_end(event); row += GROUP_SIZE) {
            if (is_vertex_free(event, row, among)) { pair_if_mutual(event, row, among); }
        }
        storageBarrier();
        workgroupBarrier();
        if (lane == 0u) { pairs_so_far = atomicLoad(&pairs_made); }
        let pairs = workgroupUniformLoad(&pairs_so_far);
        is_done = pairs == earlier_pairs;
        earlier_pairs = pairs;
    }
}

#kernel MATCH_VERTICES
fn match_vertices(event: u32, lane: u32) {
    for (var row = vertices_begin(event) + lane; row < vertices_end(event); row += GROUP_SIZE) {
        set_vertex_marks(row, VertexMark(0u, 0u, NONE, 0u));
    }
    storageBarrier();
    collect_votes(event, lane);
    storageBarrier();
    tell_votes(event, lane);
    storageBarrier();
    claim_collisions(event, lane);
    if (given.scope.is_tpc == 0u) {
        for (var among = AMONG_ALL; among <= AMONG_FINDABLE; among++) { pair_by_z(event, lane, among); }
    }
}
