// The twin of vertices/adaptive/cpu.rs. A row stands for a track, and an event's first rows also for
// its vertices.

#import primitives/scan_group.wgsl
#import vertexing/vertices/team.wgsl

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

// The rows of this workgroup's event.
var<private> all_tracks: vec2<u32>;

fn place_of(row: u32, is_vertex: bool) -> f32 {
    if (is_vertex) { return mixture_z(row); }
    return line_z(row);
}

fn first_within_reach(rows: vec2<u32>, z: f32, is_vertex: bool) -> u32 {
    var below = rows;
    while (below.x < below.y) {
        let middle = (below.x + below.y) >> 1u;
        if (z - place_of(middle, is_vertex) > given.adaptive.reach) { below.x = middle + 1u; } else { below.y = middle; }
    }
    return below.x;
}

// Those of the rows that are within reach of z.
fn within_reach(rows: vec2<u32>, z: f32, is_vertex: bool) -> vec2<u32> {
    let first = first_within_reach(rows, z, is_vertex);
    var above = vec2(first, rows.y);
    while (above.x < above.y) {
        let middle = (above.x + above.y) >> 1u;
        if (place_of(middle, is_vertex) - z <= given.adaptive.reach) { above.x = middle + 1u; } else { above.y = middle; }
    }
    return vec2(first, above.x);
}

fn near_vertices(track: u32) -> vec2<u32> {
    return within_reach(vec2(all_tracks.x, all_tracks.x + mixture_count(all_tracks.x)), line_z(track), true);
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

// Each lane takes a stretch of the tracks, so the peaks stay in order.
fn seed_mixture(lane: u32) {
    let stretch = (all_tracks.y - all_tracks.x + GROUP_SIZE - 1u) / GROUP_SIZE;
    let own = min(all_tracks.x + vec2(lane, lane + 1u) * stretch, vec2(all_tracks.y));
    var peaks = 0u;
    for (var track = own.x; track < own.y; track++) { peaks += u32(line_cluster(track) == track); }
    let scanned = scan_group(lane, peaks);
    var vertex = all_tracks.x + scanned.before;
    for (var track = own.x; track < own.y; track++) {
        if (line_cluster(track) == track) {
            set_mixture_z(vertex, line_z(track));
            set_mixture_share(vertex, f32(line_density(track)) + 1.0);
            vertex++;
        }
    }
    if (lane == 0u) { set_mixture_count(all_tracks.x, scanned.total); }
}

// Four tracks in a row have nearly the same vertices, and are quicker together than in turn.
fn share_tracks(first: u32) {
    let rows = min(first + vec4(0u, 1u, 2u, 3u), vec4(all_tracks.y - 1u));
    let z = vec4(line_z(rows.x), line_z(rows.y), line_z(rows.z), line_z(rows.w));
    let variance = vec4(line_variance(rows.x), line_variance(rows.y), line_variance(rows.z), line_variance(rows.w));
    var total = given.adaptive.noise_density * SQRT_TAU * sqrt(variance);
    let end = all_tracks.x + mixture_count(all_tracks.x);
    var vertex = first_within_reach(vec2(all_tracks.x, end), z.x, true);
    for (; vertex < end && mixture_z(vertex) - z.w <= given.adaptive.reach; vertex++) {
        let distance = z - mixture_z(vertex);
        let damping = TAIL_CHI2 * variance / (TAIL_CHI2 * variance + distance * distance);
        let terms = mixture_share(vertex) * ((damping * damping) * (damping * damping));
        total += select(vec4(0.0), terms, abs(distance) <= vec4(given.adaptive.reach));
    }
    for (var i = 0u; i < 4u; i++) { set_mixture_total(rows[i], total[i]); }
}

fn move_vertex(job: Job) {
    let z = mixture_z(job.vertex);
    let share = mixture_share(job.vertex);
    var own = vec3(0.0);
    for (var track = job.tracks.x; track < job.tracks.y; track++) {
        let distance = line_z(track) - z;
        let seen = likelihood(distance, line_variance(track));
        own += contribution(share * seen.y / mixture_total(track), seen.x, distance, line_variance(track));
    }
    let sums = pool(job, vec4(own, 0.0), vec4(0.0))[0].xyz;
    if (job.leads) {
        set_mixture_z(job.vertex, z + shift_of(sums));
        set_mixture_share(job.vertex, sums.x);
        set_mixture_weight(job.vertex, sums.y);
    }
}

// Every lane must call it. Those whose vertex is not to be split have no tracks.
fn try_split(job: Job, tracks: vec2<u32>, width: f32, may_split: bool) {
    let z = mixture_z(job.vertex);
    var shifts = vec2(-width, width);
    var shares = vec2(0.5 * mixture_share(job.vertex));
    var gain = 0.0;
    for (var iteration = 0u; iteration <= SPLIT_ITERATIONS; iteration++) {
        var low = vec3(0.0);
        var high = vec3(0.0);
        for (var track = tracks.x; track < tracks.y; track++) {
            let distance = line_z(track) - z;
            let variance = line_variance(track);
            let to_low = likelihood(distance - shifts.x, variance);
            let to_high = likelihood(distance - shifts.y, variance);
            let total = others(track, job.vertex) + shares.x * to_low.y + shares.y * to_high.y;
            low += contribution(shares.x * to_low.y / total, to_low.x, distance, variance);
            high += contribution(shares.y * to_high.y / total, to_high.x, distance, variance);
            if (iteration == SPLIT_ITERATIONS) { gain += log(total / mixture_total(track)); }
        }
        let sums = pool(job, vec4(low, gain), vec4(high, 0.0));
        gain = sums[0].w;
        if (iteration < SPLIT_ITERATIONS) {
            shifts = vec2(shift_of(sums[0].xyz), shift_of(sums[1].xyz));
            shares = vec2(sums[0].x, sums[1].x);
        }
    }
    if (job.leads && may_split && gain + mixture_share(job.vertex) - shares.x - shares.y >= given.adaptive.split_gain) {
        set_mixture_successors(job.vertex, 2u);
        set_mixture_low_z(job.vertex, z + shifts.x);
        set_mixture_low_share(job.vertex, shares.x);
        set_mixture_high_z(job.vertex, z + shifts.y);
        set_mixture_high_share(job.vertex, shares.y);
    }
}

fn review_vertex(job: Job) {
    let vertex = job.vertex;
    var own = vec4(0.0);
    for (var track = job.tracks.x; track < job.tracks.y; track++) {
        let distance = line_z(track) - mixture_z(vertex);
        own.x += log(mixture_total(track) / others(track, vertex));
        own.y += term(track, vertex) / mixture_total(track) * distance * distance / line_variance(track);
    }
    let sums = pool(job, own, vec4(0.0))[0];
    let stays = sums.x - mixture_share(vertex) >= given.adaptive.keep_gain && mixture_share(vertex) > LEAST_SHARE;
    if (job.leads) {
        set_mixture_successors(vertex, u32(stays));
        set_mixture_low_z(vertex, mixture_z(vertex));
        set_mixture_low_share(vertex, mixture_share(vertex));
        set_mixture_old_weight(vertex, mixture_weight(vertex));
    }
    if (given.adaptive.splits != 0u) {
        let may_split = stays && mixture_share(vertex) >= LEAST_SHARE_TO_SPLIT;
        try_split(job, select(vec2(0u), job.tracks, may_split), sqrt(sums.y / mixture_weight(vertex)), may_split);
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

fn rebuild_mixture() {
    let first = all_tracks.x;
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
        for (var side = 0u; side < old.successors && end < all_tracks.y; side++) {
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
    set_sites_is_vertex(track, 0u);
}

fn finish_vertex(job: Job) {
    let vertex = job.vertex;
    // The weight, chi2, sum of pT squared, and number of tracks.
    var own = vec4(0.0);
    for (var track = job.tracks.x; track < job.tracks.y; track++) {
        let distance = line_z(track) - mixture_z(vertex);
        let variance = line_variance(track);
        let probability = term(track, vertex) / mixture_total(track);
        own.x += probability * probability * likelihood(distance, variance).x / variance;
        if (line_vertex(track) == vertex) { own += vec4(0.0, distance * distance / variance, line_pt2(track), 1.0); }
    }
    let sums = pool(job, own, vec4(0.0))[0];
    let is_vertex = u32(sums.w) >= given.adaptive.min_tracks && sums.x >= given.adaptive.min_weight;
    for (var track = job.tracks.x; !is_vertex && track < job.tracks.y; track++) {
        if (line_vertex(track) == vertex) { set_line_vertex(track, NONE); }
    }
    let ndof = max(u32(sums.w), 1u) - 1u;
    let weight = sums.x / max(sums.y / f32(max(ndof, 1u)), 1.0);
    if (job.leads) { set_sites(vertex, Site(u32(is_vertex), 0u, 0u, 0u, mixture_z(vertex), weight, sums.y, ndof, sums.z)); }
}
