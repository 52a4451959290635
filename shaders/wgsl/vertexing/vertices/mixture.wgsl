// The vertices of one event's mixture, and how a track responds to one. An event's first rows of `component_lists` hold
// its vertices in order of z, and beside each its two successors.

#import vertexing/vertices/components.rs
#import vertexing/vertices/constants.rs
#import vertexing/vertices/thresholds.rs

const WORDS_PER_COMPONENT: u32 = 6u;

// The rows of this workgroup's event, and what its tracks have said.
var<private> event_tracks: vec2<u32>;
var<private> scale: EventScale;

fn event_vertices() -> vec2<u32> {
    return event_tracks.x + vec2(0u, mixture_count(event_tracks.x));
}

fn number_at(column: u32, row: u32) -> f32 {
    return bitcast<f32>(component_lists_get(column, row));
}

// `list` is 0 for the vertex itself, and 1 or 2 for its successors.
fn component_at(list: u32, row: u32) -> Component {
    let first = list * WORDS_PER_COMPONENT;
    var vertex = Component(number_at(first, row), 0.0, number_at(first + 1u, row), number_at(first + 2u, row), 0.0, 0u);
    vertex.standing = component_lists_get(first + 3u, row);
    if (has_track_times) {
        vertex.t = number_at(first + 4u, row);
        vertex.time_weight = number_at(first + 5u, row);
    }
    return vertex;
}

fn set_component_at(list: u32, row: u32, vertex: Component) {
    let first = list * WORDS_PER_COMPONENT;
    component_lists_set(first, row, bitcast<u32>(vertex.z));
    component_lists_set(first + 1u, row, bitcast<u32>(vertex.multiplicity));
    component_lists_set(first + 2u, row, bitcast<u32>(vertex.weight));
    component_lists_set(first + 3u, row, vertex.standing);
    if (has_track_times) {
        component_lists_set(first + 4u, row, bitcast<u32>(vertex.t));
        component_lists_set(first + 5u, row, bitcast<u32>(vertex.time_weight));
    }
}

fn vertex_z(row: u32) -> f32 {
    return number_at(0u, row);
}

fn Components_component(index: u32) -> Component { return component_at(0u, event_tracks.x + index); }
fn Components_successor(index: u32) -> Component { return component_at(1u, event_tracks.x + index); }
fn Components_set_successor(index: u32, vertex: Component) { set_component_at(1u, event_tracks.x + index, vertex); }

// A vertex's term in a track's likelihood. In z and in t, the track has a distance from it, and a weight if it is certain
// to belong there.
struct Response { likelihood: f32, distances: vec2<f32>, weights: vec2<f32> }

// Returns the factor on the likelihood, the distance and the weight, as means over the three masses.
fn response_in_time(track: u32, t: f32) -> vec3<f32> {
    let time = track_times_row(sorted_tracks_source(track));
    let distances = vec3(time.pion_t0, time.kaon_t0, time.proton_t0) - t;
    let damping = TAIL_CHI2 * time.var_of_each / (TAIL_CHI2 * time.var_of_each + distances * distances);
    let shares = vec3(max(1.0 - time.kaon_share - time.proton_share, 0.0), time.kaon_share, time.proton_share);
    let terms = shares * ((damping * damping) * (damping * damping));
    let likelihood = terms.x + terms.y + terms.z + TINY_LIKELIHOOD;
    let damped = dot(terms, damping) + TINY_LIKELIHOOD;
    return vec3(likelihood, dot(terms * damping, distances) / damped, damped / likelihood / time.var_of_each);
}

fn response_of(track: u32, vertex: Component) -> Response {
    let gap = sorted_tracks_z(track) - vertex.z;
    let variance = sorted_tracks_variance(track);
    let damping = TAIL_CHI2 * variance / (TAIL_CHI2 * variance + gap * gap);
    let likelihood = vertex.multiplicity * ((damping * damping) * (damping * damping));
    if (!has_track_times) { return Response(likelihood, vec2(gap, 0.0), vec2(damping / variance, 0.0)); }
    let in_time = response_in_time(track, vertex.t);
    return Response(likelihood * in_time.x, vec2(gap, in_time.y), vec2(damping / variance, in_time.z));
}

fn z_of(row: u32, is_vertex: bool) -> f32 {
    if (is_vertex) { return vertex_z(row); }
    return sorted_tracks_z(row);
}

fn first_in_reach(rows: vec2<u32>, z: f32, is_vertex: bool) -> u32 {
    var range = rows;
    while (range.x < range.y) {
        let middle = (range.x + range.y) >> 1u;
        if (z - z_of(middle, is_vertex) > scale.reach) { range.x = middle + 1u; } else { range.y = middle; }
    }
    return range.x;
}

// Finds by bisection the tracks or vertices among `rows` that are within reach of z.
fn rows_in_reach(rows: vec2<u32>, z: f32, is_vertex: bool) -> vec2<u32> {
    let first = first_in_reach(rows, z, is_vertex);
    var range = vec2(first, rows.y);
    while (range.x < range.y) {
        let middle = (range.x + range.y) >> 1u;
        if (z_of(middle, is_vertex) - z <= scale.reach) { range.x = middle + 1u; } else { range.y = middle; }
    }
    return vec2(first, range.x);
}
