// The twin of construct.rs, which explains the method.

#import tpc/chamber.rs
#import tpc/grid.wgsl
#import tpc/ray.rs
#import tpc/ray.wgsl

const SEED_CLUSTERS: u32 = 8u;
const FIRST_SPREAD: f32 = 0.3;
const FIRST_CURVATURE: f32 = 1.5e-3;
const MAX_BACK_STEP: i32 = 40;
const GAS_INTERVAL: u32 = 8u;
const KINK_SLACK: f32 = 0.6;
const MAX_PULL: f32 = 2.5;

struct Nearest { chi2: f32, cluster: u32, residuals: vec2<f32> }

// The ray to go back with.
var<private> back: Ray;

fn is_free(cluster: u32) -> bool {
    return cluster != NONE && owners_is_used(cluster) == 0u;
}

fn point_of(cluster: u32) -> vec3<f32> {
    let place = clusters_place(cluster);
    return vec3(given.pad_rows[place % given.chamber.rows].x, unpack(row_grids_row(place), clusters_packed(cluster)));
}

// Fits the first free clusters of a chain, and returns the last of them or NONE.
fn fit_seed(start: u32) -> u32 {
    var first = start;
    while (first != NONE && !is_free(first)) { first = chains_up(first); }
    if (first == NONE) { return NONE; }
    var last = first;
    var count = 1u;
    for (; count < SEED_CLUSTERS && is_free(chains_up(last)); count++) { last = chains_up(last); }
    if (count < MIN_CHAIN) { return NONE; }
    let gap = point_of(last) - point_of(first);
    let chord = length(gap.xy);
    let sector = clusters_place(first) / given.chamber.rows % given.chamber.sectors_per_side;
    ray = Ray_new(sector, point_of(first), gap.y / chord, gap.z / chord, 0.0, FIRST_SPREAD, FIRST_CURVATURE / abs(given.chamber.turn));
    var cluster = first;
    for (var index = 0u; index < count && last != NONE; index++) {
        let point = point_of(cluster);
        if (!Ray_step(&ray, gas, point.x)) { last = NONE; }
        let own_variances = Ray_cluster_variances(&ray, given.pad_rows[clusters_place(cluster) % given.chamber.rows]) + given.tracking.extra_variance;
        Ray_update(&ray, point.yz - vec2(ray.y, ray.z), 1.0 / (own_variances + vec2(ray.var_y, ray.var_z)));
        cluster = chains_up(cluster);
    }
    return last;
}

// `place` is that of the row in sector 0.
fn find_nearest(place: u32, reach: vec2<f32>, weights: vec2<f32>) -> Nearest {
    let point = vec2(ray.y, ray.z);
    var best = Nearest(1e30, NONE, vec2(0.0));
    for (var side = u32(ray.z + reach.y < 0.0); side <= u32(ray.z - reach.y < 0.0); side++) {
        let area = area_of(place + (side * given.chamber.sectors_per_side + ray.sector) * given.chamber.rows, point - reach, point + reach);
        for (var z = area.low.y; z <= area.high.y; z++) {
            let run = run_of(area, z);
            for (var cluster = run.x; cluster < run.y; cluster++) {
                let residuals = unpack(area.grid, clusters_packed(cluster)) - point;
                let chi2 = dot(residuals * residuals, weights);
                if (all(abs(residuals) <= reach) && chi2 < best.chi2 && is_free(cluster)) { best = Nearest(chi2, cluster, residuals); }
            }
        }
    }
    return best;
}

fn reach_row(pads: PadRow) -> bool {
    return Ray_step(&ray, gas, pads.x) && (abs(ray.y) <= pads.edge || (Ray_rotate(&ray, sign(ray.y)) && Ray_step(&ray, gas, pads.x)));
}

fn largest(sums: vec4<f32>) -> f32 {
    return max(max(sums.x, sums.y), max(sums.z, sums.w));
}

// Searches from `first_row`, and returns the row after the last that counts.
fn follow(first_place: u32, first_slot: u32, first_row: i32, way: i32) -> i32 {
    let tracking = given.tracking;
    let first_sector = ray.sector;
    gas = Ray_gas(&ray, tracking.mass2);
    back = ray;
    var end = first_row;
    var row = first_row;
    var sums = vec4(0.0);
    var calm_until = vec4(first_row);
    var misses = 0u;
    var follows_hit = true;
    var goes_on = true;
    while (goes_on && u32(row) < given.chamber.rows && misses < tracking.max_misses) {
        let pads = given.pad_rows[row];
        let own_variances = Ray_cluster_variances(&ray, pads) + tracking.extra_variance;
        goes_on = reach_row(pads);
        if (!goes_on) { continue; }
        let variances = own_variances + vec2(ray.var_y, ray.var_z);
        let errors = sqrt(variances);
        let nearest = find_nearest(first_place + u32(row), min(errors * tracking.sigmas, vec2(tracking.max_reach)), 1.0 / variances);
        set_slots_cluster(first_slot + u32(row), nearest.cluster);
        row += way;
        if (nearest.cluster == NONE) {
            misses += u32(abs(ray.y) + errors.x < pads.half_width);
            follows_hit = false;
            continue;
        }
        Ray_update(&ray, nearest.residuals, 1.0 / variances);
        let pulls = clamp(nearest.residuals * (1.0 / variances) * errors, vec2(-MAX_PULL), vec2(MAX_PULL));
        sums = max(sums + vec4(pulls.x, -pulls.x, pulls.y, -pulls.y) - KINK_SLACK, vec4(0.0));
        calm_until = select(calm_until, vec4(row), sums == vec4(0.0));
        end = select(end, row, follows_hit);
        misses = 0u;
        follows_hit = true;
        goes_on = largest(sums) <= tracking.kink_sum;
        if (ray.sector == first_sector && row - first_row <= MAX_BACK_STEP && largest(sums) < 0.5 * tracking.kink_sum) { back = ray; }
        if (ray.n_fitted % GAS_INTERVAL == 0u) { gas = Ray_gas(&ray, tracking.mass2); }
    }
    if (largest(sums) <= select(0.5, 1.0, misses < tracking.max_misses) * tracking.kink_sum) { return end; }
    let is_largest = sums == vec4(largest(sums));
    let kink = select(select(select(calm_until.w, calm_until.z, is_largest.z), calm_until.y, is_largest.y), calm_until.x, is_largest.x);
    return select(max(end, kink), min(end, kink), way > 0);
}

#kernel CONSTRUCT
fn construct_tracklet(row: u32) {
    var own = tracklets_row(row);
    own.claim = 0u;
    let last = fit_seed(own.source);
    if (last != NONE) {
        let place = clusters_place(last);
        let first_place = place - place % (2u * given.chamber.sectors_per_side * given.chamber.rows);
        own.end_row = u32(follow(first_place, own.first, i32(place % given.chamber.rows) + 1, 1));
        ray = back;
        own.first_row = u32(follow(first_place, own.first, i32(place % given.chamber.rows), -1) + 1);
        var count = 0u;
        for (var slot = own.first + own.first_row; slot < own.first + own.end_row; slot++) { count += u32(slots_cluster(slot) != NONE); }
        if (count >= given.tracking.min_clusters) {
            own.claim = (count << TRACKLET_BITS) | (row - tracklets_begin(tracklets_event(row)));
            for (var slot = own.first + own.first_row; slot < own.first + own.end_row; slot++) {
                if (slots_cluster(slot) != NONE) { atomicMax(&owners_words[owners_claim_at(slots_cluster(slot))], own.claim); }
            }
        }
    }
    set_tracklets(row, own);
}
