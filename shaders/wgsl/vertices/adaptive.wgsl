// The twin of vertices/adaptive/cpu.rs. A row stands for a track, and an event's first rows also for
// its vertices.

const TAIL_CHI2: f32 = 8.0;
const SPLIT_ITERATIONS: u32 = 4u;
const LEAST_SHARE_TO_SPLIT: f32 = 3.0;
const SQRT_TAU: f32 = 2.506628;
const LEAST_SHARE: f32 = 1e-3;

// The damping of a track's weight at a distance, and its likelihood there.
fn likelihood(distance: f32, variance: f32) -> vec2<f32> {
    let damping = TAIL_CHI2 * variance / (TAIL_CHI2 * variance + distance * distance);
    return vec2(damping, (damping * damping) * (damping * damping));
}

fn place_of(row: u32, is_vertex: bool) -> f32 {
    if (is_vertex) { return mixture_z(row); }
    return line_z(row);
}

// Those of the rows that are within reach of z.
fn within_reach(rows: vec2<u32>, z: f32, is_vertex: bool) -> vec2<u32> {
    var below = rows;
    while (below.x < below.y) {
        let middle = (below.x + below.y) >> 1u;
        if (z - place_of(middle, is_vertex) > given.adaptive.reach) { below.x = middle + 1u; } else { below.y = middle; }
    }
    var above = vec2(below.x, rows.y);
    while (above.x < above.y) {
        let middle = (above.x + above.y) >> 1u;
        if (place_of(middle, is_vertex) - z <= given.adaptive.reach) { above.x = middle + 1u; } else { above.y = middle; }
    }
    return vec2(below.x, above.x);
}

fn near_vertices(track: u32) -> vec2<u32> {
    let first = line_begin(line_event(track));
    return within_reach(vec2(first, first + mixture_count(first)), line_z(track), true);
}

// The first row is NONE if this row holds no vertex.
fn near_tracks(vertex: u32) -> vec2<u32> {
    let event = line_event(vertex);
    if (vertex - line_begin(event) >= mixture_count(line_begin(event))) { return vec2(NONE); }
    return within_reach(vec2(line_begin(event), line_end(event)), mixture_z(vertex), false);
}

fn term(track: u32, vertex: u32) -> f32 {
    return mixture_share(vertex) * likelihood(line_z(track) - mixture_z(vertex), line_variance(track)).y;
}

fn background(track: u32) -> f32 {
    return given.adaptive.noise_density * SQRT_TAU * sqrt(line_variance(track));
}

fn others(track: u32, vertex: u32) -> f32 {
    return max(mixture_total(track) - term(track, vertex), background(track));
}

// What a track adds to a vertex's share, weight and moment.
fn contribution(probability: f32, damping: f32, distance: f32, variance: f32) -> vec3<f32> {
    let weight = probability * damping / variance;
    return vec3(probability, weight, weight * distance);
}

fn shift_of(sums: vec3<f32>) -> f32 {
    return select(0.0, sums.z / sums.y, sums.x > LEAST_SHARE);
}

fn mark_peak(row: u32) {
    set_mixture_is_peak(row, u32(line_cluster(row) == row));
}

fn seed_mixture(event: u32, lane: u32) {
    let count = peaks_end(event) - peaks_begin(event);
    if (lane == 0u && line_begin(event) < line_end(event)) { set_mixture_count(line_begin(event), count); }
    for (var i = lane; i < count; i += GROUP_SIZE) {
        let peak = peaks_source(peaks_begin(event) + i);
        set_mixture_z(line_begin(event) + i, line_z(peak));
        set_mixture_share(line_begin(event) + i, f32(line_density(peak)) + 1.0);
    }
}

fn share_track(track: u32) {
    let vertices = near_vertices(track);
    var total = background(track);
    for (var vertex = vertices.x; vertex < vertices.y; vertex++) { total += term(track, vertex); }
    set_mixture_total(track, total);
}

fn move_vertex(vertex: u32) {
    let tracks = near_tracks(vertex);
    if (tracks.x == NONE) { return; }
    let z = mixture_z(vertex);
    let share = mixture_share(vertex);
    var sums = vec3(0.0);
    for (var track = tracks.x; track < tracks.y; track++) {
        let distance = line_z(track) - z;
        let own = likelihood(distance, line_variance(track));
        sums += contribution(share * own.y / mixture_total(track), own.x, distance, line_variance(track));
    }
    set_mixture_z(vertex, z + shift_of(sums));
    set_mixture_share(vertex, sums.x);
    set_mixture_weight(vertex, sums.y);
}

fn try_split(vertex: u32, tracks: vec2<u32>, width: f32) {
    let z = mixture_z(vertex);
    var shifts = vec2(-width, width);
    var shares = vec2(0.5 * mixture_share(vertex));
    var gain = 0.0;
    for (var iteration = 0u; iteration <= SPLIT_ITERATIONS; iteration++) {
        var low = vec3(0.0);
        var high = vec3(0.0);
        for (var track = tracks.x; track < tracks.y; track++) {
            let distance = line_z(track) - z;
            let variance = line_variance(track);
            let to_low = likelihood(distance - shifts.x, variance);
            let to_high = likelihood(distance - shifts.y, variance);
            let total = others(track, vertex) + shares.x * to_low.y + shares.y * to_high.y;
            low += contribution(shares.x * to_low.y / total, to_low.x, distance, variance);
            high += contribution(shares.y * to_high.y / total, to_high.x, distance, variance);
            if (iteration == SPLIT_ITERATIONS) { gain += log(total / mixture_total(track)); }
        }
        if (iteration < SPLIT_ITERATIONS) {
            shifts = vec2(shift_of(low), shift_of(high));
            shares = vec2(low.x, high.x);
        }
    }
    if (gain + mixture_share(vertex) - shares.x - shares.y >= given.adaptive.split_gain) {
        set_mixture_successors(vertex, 2u);
        set_mixture_low_z(vertex, z + shifts.x);
        set_mixture_low_share(vertex, shares.x);
        set_mixture_high_z(vertex, z + shifts.y);
        set_mixture_high_share(vertex, shares.y);
    }
}

fn review_vertex(vertex: u32) {
    let tracks = near_tracks(vertex);
    if (tracks.x == NONE) { return; }
    var gain = -mixture_share(vertex);
    var spread = 0.0;
    for (var track = tracks.x; track < tracks.y; track++) {
        gain += log(mixture_total(track) / others(track, vertex));
        let distance = line_z(track) - mixture_z(vertex);
        spread += term(track, vertex) / mixture_total(track) * distance * distance / line_variance(track);
    }
    let stays = gain >= given.adaptive.keep_gain && mixture_share(vertex) > LEAST_SHARE;
    set_mixture_successors(vertex, u32(stays));
    set_mixture_low_z(vertex, mixture_z(vertex));
    set_mixture_low_share(vertex, mixture_share(vertex));
    set_mixture_old_weight(vertex, mixture_weight(vertex));
    if (stays && given.adaptive.splits != 0u && mixture_share(vertex) >= LEAST_SHARE_TO_SPLIT) {
        try_split(vertex, tracks, sqrt(spread / mixture_weight(vertex)));
    }
}

// Puts a vertex among the sorted rows from `first` to `end`, and returns its row.
fn insert_vertex(first: u32, end: u32, z: f32, share: f32) -> u32 {
    var place = end;
    while (place > first && mixture_z(place - 1u) > z) {
        set_mixture_z(place, mixture_z(place - 1u));
        set_mixture_share(place, mixture_share(place - 1u));
        place--;
    }
    set_mixture_z(place, z);
    set_mixture_share(place, share);
    return place;
}

fn rebuild_mixture(event: u32, lane: u32) {
    let first = line_begin(event);
    if (lane != 0u || first == line_end(event)) { return; }
    var end = first;
    var open_weight = 0.0;
    for (var vertex = first; vertex < first + mixture_count(first); vertex++) {
        let old = mixture_row(vertex);
        if (old.successors == 1u && open_weight > 0.0) {
            let gap = old.low_z - mixture_z(end - 1u);
            let joint = open_weight + old.old_weight;
            if (gap * gap * open_weight * old.old_weight < given.adaptive.merge_chi2 * joint) {
                set_mixture_z(end - 1u, mixture_z(end - 1u) + gap * old.old_weight / joint);
                set_mixture_share(end - 1u, mixture_share(end - 1u) + old.low_share);
                open_weight = 0.0;
                continue;
            }
        }
        for (var side = 0u; side < old.successors && end < line_end(event); side++) {
            let successor = select(vec2(old.low_z, old.low_share), vec2(old.high_z, old.high_share), side == 1u);
            let place = insert_vertex(first, end, successor.x, successor.y);
            open_weight = select(0.0, old.old_weight, old.successors == 1u && place == end);
            end++;
        }
    }
    set_mixture_count(first, end - first);
}

fn attach_track(track: u32) {
    let vertices = near_vertices(track);
    var best = NONE;
    var most = given.adaptive.min_probability * mixture_total(track);
    for (var vertex = vertices.x; vertex < vertices.y; vertex++) {
        if (term(track, vertex) > most) {
            best = vertex;
            most = term(track, vertex);
        }
    }
    set_line_vertex(track, best);
}

fn finish_vertex(vertex: u32) {
    let tracks = near_tracks(vertex);
    var site = Site();
    var count = 0u;
    for (var track = tracks.x; track < tracks.y; track++) {
        let distance = line_z(track) - mixture_z(vertex);
        let variance = line_variance(track);
        let probability = term(track, vertex) / mixture_total(track);
        site.weight += probability * probability * likelihood(distance, variance).x / variance;
        if (line_vertex(track) == vertex) {
            site.chi2 += distance * distance / variance;
            site.sum_pt2 += line_pt2(track);
            count++;
        }
    }
    site.is_vertex = u32(count >= given.adaptive.min_tracks && site.weight >= given.adaptive.min_weight);
    for (var track = tracks.x; site.is_vertex == 0u && track < tracks.y; track++) {
        if (line_vertex(track) == vertex) { set_line_vertex(track, NONE); }
    }
    site.z = mixture_z(vertex);
    site.ndof = max(count, 1u) - 1u;
    site.weight /= max(site.chi2 / f32(max(site.ndof, 1u)), 1.0);
    set_sites(vertex, site);
}
