// The twin of systems/src/vertexing/vertices/adaptive/cpu.rs. The formulae are derived in mod.rs beside it.
// Each row of `mixture` stands for a track, and an event's first rows also hold its vertices.

#import primitives/scan_group.wgsl
#import vertexing/vertices/constants.rs
#import vertexing/vertices/lane_groups.wgsl

// The rows of this workgroup's event.
var<private> event_tracks: vec2<u32>;

fn event_vertices() -> vec2<u32> {
    return event_tracks.x + vec2(0u, mixture_count(event_tracks.x));
}

// The factor u on a track's weight, and its likelihood u^4 for a vertex of multiplicity 1.
struct Response { damping: f32, likelihood: f32 }

fn response_at(distance: f32, variance: f32) -> Response {
    let damping = TAIL_CHI2 * variance / (TAIL_CHI2 * variance + distance * distance);
    return Response(damping, (damping * damping) * (damping * damping));
}

fn z_of(row: u32, is_vertex: bool) -> f32 {
    if (is_vertex) { return mixture_z(row); }
    return sorted_tracks_z(row);
}

fn first_in_reach(rows: vec2<u32>, z: f32, is_vertex: bool) -> u32 {
    var range = rows;
    while (range.x < range.y) {
        let middle = (range.x + range.y) >> 1u;
        if (z - z_of(middle, is_vertex) > given.adaptive.reach) { range.x = middle + 1u; } else { range.y = middle; }
    }
    return range.x;
}

// Finds by bisection the tracks or vertices among `rows` that are within reach of z.
fn rows_in_reach(rows: vec2<u32>, z: f32, is_vertex: bool) -> vec2<u32> {
    let first = first_in_reach(rows, z, is_vertex);
    var range = vec2(first, rows.y);
    while (range.x < range.y) {
        let middle = (range.x + range.y) >> 1u;
        if (z_of(middle, is_vertex) - z <= given.adaptive.reach) { range.x = middle + 1u; } else { range.y = middle; }
    }
    return vec2(first, range.x);
}

fn tracks_in_reach(vertex: u32) -> vec2<u32> {
    return rows_in_reach(event_tracks, mixture_z(vertex), false);
}

// A vertex's term in the likelihood of a track.
fn vertex_likelihood(track: u32, vertex: u32) -> f32 {
    let response = response_at(sorted_tracks_z(track) - mixture_z(vertex), sorted_tracks_variance(track));
    return mixture_multiplicity(vertex) * response.likelihood;
}

fn background_likelihood(track: u32) -> f32 {
    return given.adaptive.noise_density * SQRT_TWO_PI * sqrt(sorted_tracks_variance(track));
}

fn likelihood_without(track: u32, vertex: u32) -> f32 {
    return max(mixture_total(track) - vertex_likelihood(track, vertex), background_likelihood(track));
}

// What a track adds to a vertex's multiplicity, weight and moment.
fn contribution(probability: f32, damping: f32, distance: f32, variance: f32) -> vec3<f32> {
    let weight = probability * damping / variance;
    return vec3(probability, weight, weight * distance);
}

// How far the sums of `contribution` move a vertex, in mm.
fn shift_of(sums: vec3<f32>) -> f32 {
    return select(0.0, sums.z / sums.y, sums.x > MIN_MULTIPLICITY);
}

// Each lane takes consecutive tracks, so the density peaks stay in order of z.
fn seed_vertices(lane: u32) {
    let tracks = part_of_rows(event_tracks, lane, GROUP_SIZE);
    var peaks = 0u;
    for (var track = tracks.x; track < tracks.y; track++) { peaks += u32(sorted_tracks_cluster(track) == track); }
    let scanned = scan_group(lane, peaks);
    var vertex = event_tracks.x + scanned.before;
    for (var track = tracks.x; track < tracks.y; track++) {
        if (sorted_tracks_cluster(track) == track) {
            set_mixture_z(vertex, sorted_tracks_z(track));
            set_mixture_multiplicity(vertex, f32(sorted_tracks_density(track)) + 1.0);
            vertex++;
        }
    }
    if (lane == 0u) { set_mixture_count(event_tracks.x, scanned.total); }
}

// The expectation step, for four consecutive tracks. They have nearly the same vertices, so they are quicker together.
fn sum_likelihoods(first: u32) {
    let rows = min(first + vec4(0u, 1u, 2u, 3u), vec4(event_tracks.y - 1u));
    let z = vec4(sorted_tracks_z(rows.x), sorted_tracks_z(rows.y), sorted_tracks_z(rows.z), sorted_tracks_z(rows.w));
    let variance = vec4(
        sorted_tracks_variance(rows.x),
        sorted_tracks_variance(rows.y),
        sorted_tracks_variance(rows.z),
        sorted_tracks_variance(rows.w),
    );
    var total = given.adaptive.noise_density * SQRT_TWO_PI * sqrt(variance);
    let vertices = event_vertices();
    var vertex = first_in_reach(vertices, z.x, true);
    for (; vertex < vertices.y && mixture_z(vertex) - z.w <= given.adaptive.reach; vertex++) {
        let distance = z - mixture_z(vertex);
        let damping = TAIL_CHI2 * variance / (TAIL_CHI2 * variance + distance * distance);
        let likelihood = mixture_multiplicity(vertex) * ((damping * damping) * (damping * damping));
        total += select(vec4(0.0), likelihood, abs(distance) <= vec4(given.adaptive.reach));
    }
    for (var i = 0u; i < 4u; i++) { set_mixture_total(rows[i], total[i]); }
}

// The maximisation step.
fn move_vertex(task: LaneTask) {
    let z = mixture_z(task.vertex);
    let multiplicity = mixture_multiplicity(task.vertex);
    var lane_sums = vec3(0.0);
    for (var track = task.tracks.x; track < task.tracks.y; track++) {
        let distance = sorted_tracks_z(track) - z;
        let variance = sorted_tracks_variance(track);
        let response = response_at(distance, variance);
        let probability = multiplicity * response.likelihood / mixture_total(track);
        lane_sums += contribution(probability, response.damping, distance, variance);
    }
    let sums = sum_over_group(task, vec4(lane_sums, 0.0), vec4(0.0))[0].xyz;
    if (task.is_writer) {
        set_mixture_z(task.vertex, z + shift_of(sums));
        set_mixture_multiplicity(task.vertex, sums.x);
        set_mixture_weight(task.vertex, sums.y);
    }
}

// Every lane must call this, because it has barriers. The lanes of a vertex that may not split skip their tracks.
fn try_split(task: LaneTask, width: f32, may_split: bool) {
    let vertex = task.vertex;
    let tracks = select(vec2(0u), task.tracks, may_split);
    let z = mixture_z(vertex);
    // These hold the lower half in x and the upper half in y.
    var shifts = vec2(-width, width);
    var multiplicities = vec2(0.5 * mixture_multiplicity(vertex));
    var log_ratio = 0.0;
    for (var iteration = 0u; iteration <= SPLIT_ITERATIONS; iteration++) {
        var low_sums = vec3(0.0);
        var high_sums = vec3(0.0);
        for (var track = tracks.x; track < tracks.y; track++) {
            let distance = sorted_tracks_z(track) - z;
            let variance = sorted_tracks_variance(track);
            let low = response_at(distance - shifts.x, variance);
            let high = response_at(distance - shifts.y, variance);
            let low_likelihood = multiplicities.x * low.likelihood;
            let high_likelihood = multiplicities.y * high.likelihood;
            let total = likelihood_without(track, vertex) + low_likelihood + high_likelihood;
            low_sums += contribution(low_likelihood / total, low.damping, distance, variance);
            high_sums += contribution(high_likelihood / total, high.damping, distance, variance);
            if (iteration == SPLIT_ITERATIONS) { log_ratio += log(total / mixture_total(track)); }
        }
        let sums = sum_over_group(task, vec4(low_sums, log_ratio), vec4(high_sums, 0.0));
        log_ratio = sums[0].w;
        if (iteration < SPLIT_ITERATIONS) {
            shifts = vec2(shift_of(sums[0].xyz), shift_of(sums[1].xyz));
            multiplicities = vec2(sums[0].x, sums[1].x);
        }
    }
    let gain = log_ratio + mixture_multiplicity(vertex) - multiplicities.x - multiplicities.y;
    if (task.is_writer && may_split && gain >= given.adaptive.split_gain) {
        set_mixture_successors(vertex, 2u);
        set_mixture_low_z(vertex, z + shifts.x);
        set_mixture_low_multiplicity(vertex, multiplicities.x);
        set_mixture_high_z(vertex, z + shifts.y);
        set_mixture_high_multiplicity(vertex, multiplicities.y);
    }
}

fn review_vertex(task: LaneTask) {
    let vertex = task.vertex;
    let multiplicity = mixture_multiplicity(vertex);
    var log_ratio = 0.0;
    var chi2 = 0.0;
    for (var track = task.tracks.x; track < task.tracks.y; track++) {
        let distance = sorted_tracks_z(track) - mixture_z(vertex);
        let probability = vertex_likelihood(track, vertex) / mixture_total(track);
        log_ratio += log(mixture_total(track) / likelihood_without(track, vertex));
        chi2 += probability * distance * distance / sorted_tracks_variance(track);
    }
    let sums = sum_over_group(task, vec4(log_ratio, chi2, 0.0, 0.0), vec4(0.0))[0];
    let is_kept = sums.x - multiplicity >= given.adaptive.keep_gain && multiplicity > MIN_MULTIPLICITY;
    if (task.is_writer) {
        set_mixture_successors(vertex, u32(is_kept));
        set_mixture_low_z(vertex, mixture_z(vertex));
        set_mixture_low_multiplicity(vertex, multiplicity);
        set_mixture_old_weight(vertex, mixture_weight(vertex));
    }
    if (given.adaptive.splits != 0u) {
        let width = sqrt(sums.y / mixture_weight(vertex));
        try_split(task, width, is_kept && multiplicity >= MIN_MULTIPLICITY_TO_SPLIT);
    }
}

// Puts a vertex among the sorted rows from `first` to `end`, and returns its row.
fn insert_vertex(first: u32, end: u32, z: f32, multiplicity: f32) -> u32 {
    var row = end;
    while (row > first && mixture_z(row - 1u) > z) {
        set_mixture_z(row, mixture_z(row - 1u));
        set_mixture_multiplicity(row, mixture_multiplicity(row - 1u));
        row--;
    }
    set_mixture_z(row, z);
    set_mixture_multiplicity(row, multiplicity);
    return row;
}

fn should_merge(gap: f32, first_weight: f32, second_weight: f32) -> bool {
    return gap * gap * first_weight * second_weight < given.adaptive.merge_chi2 * (first_weight + second_weight);
}

fn rebuild_vertices() {
    let first = event_tracks.x;
    var end = first;
    // This is the weight of the latest vertex if that may be merged, and otherwise 0.
    var mergeable_weight = 0.0;
    for (var vertex = first; vertex < first + mixture_count(first); vertex++) {
        let old = mixture_row(vertex);
        if (old.successors == 1u && mergeable_weight > 0.0) {
            let latest = end - 1u;
            let gap = old.low_z - mixture_z(latest);
            if (should_merge(gap, mergeable_weight, old.old_weight)) {
                set_mixture_z(latest, mixture_z(latest) + gap * old.old_weight / (mergeable_weight + old.old_weight));
                set_mixture_multiplicity(latest, mixture_multiplicity(latest) + old.low_multiplicity);
                mergeable_weight = 0.0;
                continue;
            }
        }
        for (var side = 0u; side < old.successors && end < event_tracks.y; side++) {
            let z = select(old.low_z, old.high_z, side == 1u);
            let multiplicity = select(old.low_multiplicity, old.high_multiplicity, side == 1u);
            let row = insert_vertex(first, end, z, multiplicity);
            mergeable_weight = select(0.0, old.old_weight, old.successors == 1u && row == end);
            end++;
        }
    }
    set_mixture_count(first, end - first);
}

fn attach_track(track: u32) {
    let vertices = rows_in_reach(event_vertices(), sorted_tracks_z(track), true);
    var best = NONE;
    var best_likelihood = given.adaptive.min_probability * mixture_total(track);
    for (var vertex = vertices.x; vertex < vertices.y; vertex++) {
        if (vertex_likelihood(track, vertex) > best_likelihood) {
            best = vertex;
            best_likelihood = vertex_likelihood(track, vertex);
        }
    }
    set_sorted_tracks_vertex(track, best);
    set_vertex_fits_is_vertex(track, 0u);
}

fn finish_vertex(task: LaneTask) {
    let vertex = task.vertex;
    let z = mixture_z(vertex);
    // These are the weight, the chi2, the sum of pT squared and the number of tracks.
    var lane_sums = vec4(0.0);
    for (var track = task.tracks.x; track < task.tracks.y; track++) {
        let distance = sorted_tracks_z(track) - z;
        let variance = sorted_tracks_variance(track);
        let probability = vertex_likelihood(track, vertex) / mixture_total(track);
        lane_sums.x += probability * probability * response_at(distance, variance).damping / variance;
        if (sorted_tracks_vertex(track) == vertex) {
            lane_sums += vec4(0.0, distance * distance / variance, sorted_tracks_pt2(track), 1.0);
        }
    }
    let sums = sum_over_group(task, lane_sums, vec4(0.0))[0];
    let chi2 = sums.y;
    let n_tracks = u32(sums.w);
    let is_vertex = n_tracks >= given.adaptive.min_tracks && sums.x >= given.adaptive.min_weight;
    for (var track = task.tracks.x; !is_vertex && track < task.tracks.y; track++) {
        if (sorted_tracks_vertex(track) == vertex) { set_sorted_tracks_vertex(track, NONE); }
    }
    let ndof = max(n_tracks, 1u) - 1u;
    let weight = sums.x / max(chi2 / f32(max(ndof, 1u)), 1.0);
    if (task.is_writer) {
        set_vertex_fits(vertex, VertexFit(u32(is_vertex), 0u, 0u, 0u, z, weight, chi2, ndof, sums.z));
    }
}
