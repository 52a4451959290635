// The twin of systems/src/vertexing/vertices/adaptive/cpu.rs. The formulae are derived in mod.rs beside it.

#import primitives/scan_group.wgsl
#import vertexing/vertices/components.rs
#import vertexing/vertices/constants.rs
#import vertexing/vertices/lane_groups.wgsl
#import vertexing/vertices/mixture.wgsl
#import vertexing/vertices/thresholds.rs

// The sums of p, and in z and t those of w and of w times the distance, over the tracks of one vertex.
struct Sums { multiplicity: f32, weights: vec2<f32>, moments: vec2<f32> }

fn with_response(sums: Sums, response: Response, total: f32) -> Sums {
    let probability = response.likelihood / total;
    let weights = probability * response.weights;
    return Sums(sums.multiplicity + probability, sums.weights + weights, sums.moments + weights * response.distances);
}

fn in_z(sums: Sums) -> vec3<f32> { return vec3(sums.multiplicity, sums.weights.x, sums.moments.x); }
fn in_time(sums: Sums) -> vec2<f32> { return vec2(sums.weights.y, sums.moments.y); }

fn moved_by(vertex: Component, of_z: vec3<f32>, of_time: vec2<f32>) -> Component {
    return moved(vertex, Component(0.0, 0.0, of_z.x, of_z.y, of_time.x, 0u), of_z.z, of_time.y);
}

fn present_thresholds() -> Thresholds {
    return thresholds_for(given.adaptive, scale, mixture_count(event_tracks.x));
}

// Takes one vertex's term out of a track's total. Rounding must not leave less than the background.
fn likelihood_without(track: u32, likelihood: f32) -> f32 {
    return max(mixture_total(track) - likelihood, mixture_background(track));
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
            let t = track_times_t0(sorted_tracks_source(track));
            set_component_at(0u, vertex, Component(sorted_tracks_z(track), t, f32(sorted_tracks_density(track)), 0.0, 0.0, NEEDED));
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
    var total = vec4(mixture_background(rows.x), mixture_background(rows.y), mixture_background(rows.z), mixture_background(rows.w));
    let vertices = event_vertices();
    for (var row = first_in_reach(vertices, z.x, true); row < vertices.y && vertex_z(row) - z.w <= scale.reach; row++) {
        let vertex = component_at(0u, row);
        let gap = z - vertex.z;
        let damping = TAIL_CHI2 * variance / (TAIL_CHI2 * variance + gap * gap);
        var likelihood = vertex.multiplicity * ((damping * damping) * (damping * damping));
        if (has_track_times) {
            likelihood *= vec4(
                response_in_time(rows.x, vertex.t).x,
                response_in_time(rows.y, vertex.t).x,
                response_in_time(rows.z, vertex.t).x,
                response_in_time(rows.w, vertex.t).x,
            );
        }
        total += select(vec4(0.0), likelihood, abs(gap) <= vec4(scale.reach));
    }
    for (var i = 0u; i < 4u; i++) { set_mixture_total(rows[i], total[i]); }
}

// The maximisation step.
fn move_vertex(task: LaneTask) {
    let vertex = component_at(0u, task.vertex);
    var lane_sums = Sums();
    for (var track = task.tracks.x; track < task.tracks.y; track++) {
        lane_sums = with_response(lane_sums, response_of(track, vertex), mixture_total(track));
    }
    let sums = sum_over_group(task, vec4(in_z(lane_sums), 0.0), vec4(in_time(lane_sums), 0.0, 0.0));
    if (task.is_writer) { set_component_at(0u, task.vertex, moved_by(vertex, sums[0].xyz, sums[1].xy)); }
}

// Every lane must call this, because it has barriers. The lanes of a vertex that may not split skip their tracks.
fn try_split(task: LaneTask, vertex: Component, chi2: vec2<f32>, may_split: bool) {
    let tracks = select(vec2(0u), task.tracks, may_split);
    var low = half_of(vertex, -1.0, chi2.x, chi2.y);
    var high = half_of(vertex, 1.0, chi2.x, chi2.y);
    var log_ratio = 0.0;
    for (var iteration = 0u; iteration <= SPLIT_ITERATIONS; iteration++) {
        var low_sums = Sums();
        var high_sums = Sums();
        for (var track = tracks.x; track < tracks.y; track++) {
            let of_low = response_of(track, low);
            let of_high = response_of(track, high);
            let total = likelihood_without(track, response_of(track, vertex).likelihood) + of_low.likelihood + of_high.likelihood;
            low_sums = with_response(low_sums, of_low, total);
            high_sums = with_response(high_sums, of_high, total);
            if (iteration == SPLIT_ITERATIONS) { log_ratio += log(total / mixture_total(track)); }
        }
        let sums = sum_over_group(task, vec4(in_z(low_sums), log_ratio), vec4(in_z(high_sums), 0.0));
        var of_times = vec4(0.0);
        if (has_track_times) { of_times = sum_over_group(task, vec4(in_time(low_sums), in_time(high_sums)), vec4(0.0))[0]; }
        log_ratio = sums[0].w;
        if (iteration < SPLIT_ITERATIONS) {
            low = moved_by(low, sums[0].xyz, of_times.xy);
            high = moved_by(high, sums[1].xyz, of_times.zw);
        }
    }
    let gain = log_ratio + vertex.multiplicity - low.multiplicity - high.multiplicity;
    if (task.is_writer && may_split && is_worth_splitting(present_thresholds(), gain, min(low.weight, high.weight))) {
        set_component_at(1u, task.vertex, low);
        set_component_at(2u, task.vertex, high);
    }
}

fn review_vertex(task: LaneTask, round: u32) {
    var vertex = component_at(0u, task.vertex);
    var log_ratio = 0.0;
    var chi2 = vec2(0.0);
    for (var track = task.tracks.x; track < task.tracks.y; track++) {
        let response = response_of(track, vertex);
        let variances = vec2(sorted_tracks_variance(track), select(1.0, track_times_var_of_each(sorted_tracks_source(track)), has_track_times));
        log_ratio += log(mixture_total(track) / likelihood_without(track, response.likelihood));
        chi2 += response.likelihood / mixture_total(track) * response.distances * response.distances / variances;
    }
    let sums = sum_over_group(task, vec4(log_ratio, chi2, 0.0), vec4(0.0))[0];
    vertex.standing = select(DOUBTFUL, NEEDED, is_needed(present_thresholds(), sums.x, vertex.multiplicity, vertex.weight));
    if (vertex.multiplicity <= MIN_MULTIPLICITY) { vertex.standing = GONE; }
    if (task.is_writer) { set_component_at(1u, task.vertex, vertex); }
    if (splits_in(given.adaptive, round)) {
        try_split(task, vertex, sums.yz, vertex.standing == NEEDED && vertex.multiplicity >= MIN_MULTIPLICITY_TO_SPLIT);
    }
}

fn attach_track(track: u32) {
    let vertices = rows_in_reach(event_vertices(), sorted_tracks_z(track), true);
    var best = NONE;
    var best_likelihood = present_thresholds().min_probability * mixture_total(track);
    for (var vertex = vertices.x; vertex < vertices.y; vertex++) {
        let likelihood = response_of(track, component_at(0u, vertex)).likelihood;
        if (likelihood > best_likelihood) {
            best = vertex;
            best_likelihood = likelihood;
        }
    }
    set_sorted_tracks_vertex(track, best);
    set_mixture_probability(track, best_likelihood / mixture_total(track));
    set_vertex_fits_is_vertex(track, 0u);
}

fn finish_vertex(task: LaneTask) {
    let vertex = component_at(0u, task.vertex);
    // These are the weights in z and t and the gain, and then the chi2, the sum of pT squared and the number of tracks.
    var of_all = vec3(0.0);
    var of_own = vec3(0.0);
    for (var track = task.tracks.x; track < task.tracks.y; track++) {
        let response = response_of(track, vertex);
        let probability = response.likelihood / mixture_total(track);
        let log_ratio = log(mixture_total(track) / likelihood_without(track, response.likelihood));
        of_all += vec3(probability * probability * response.weights, log_ratio);
        if (sorted_tracks_vertex(track) == task.vertex) {
            let gap = response.distances.x;
            of_own += vec3(gap * gap / sorted_tracks_variance(track), sorted_tracks_pt2(track), 1.0);
        }
    }
    let sums = sum_over_group(task, vec4(of_all, 0.0), vec4(of_own, 0.0));
    let chi2 = sums[1].x;
    let n_tracks = u32(sums[1].z);
    let is_vertex = n_tracks >= given.adaptive.min_tracks && sums[0].x >= given.adaptive.min_weight
        && is_needed(present_thresholds(), sums[0].z, vertex.multiplicity, vertex.weight);
    for (var track = task.tracks.x; !is_vertex && track < task.tracks.y; track++) {
        if (sorted_tracks_vertex(track) == task.vertex) { set_sorted_tracks_vertex(track, NONE); }
    }
    if (task.is_writer) {
        let ndof = max(n_tracks, 1u) - 1u;
        let weight = sums[0].x / max(chi2 / f32(max(ndof, 1u)), 1.0);
        let tracks = rows_in_reach(event_tracks, vertex.z, false);
        set_vertex_fits(task.vertex, VertexFit(u32(is_vertex), 0u, tracks.x, tracks.y, vertex.z, weight, chi2, ndof, sums[1].y));
        set_mixture_t(task.vertex, vertex.t);
        set_mixture_var_t(task.vertex, select(given.adaptive.var_beam_t, 1.0 / sums[0].y, has_track_times));
    }
}
