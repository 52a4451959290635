// The twin of systems/src/tpc/tracklets/construct.rs and kink.rs, which explain the method and its cuts.

#import tpc/chamber.rs
#import tpc/constants.rs
#import tpc/grid/lookup.wgsl
#import tpc/sector_state.rs
#import tpc/sector_state.wgsl
#import tpc/tracklets/constants.rs

struct Nearest { chi2: f32, cluster: u32, residuals: vec2<f32> }

// The cumulative sums of +y, -y, +z and -z, and the row that came next when each was last zero.
struct KinkFinder { sums: vec4<f32>, start_rows: vec4<i32> }

// The state from which the inward search starts.
var<private> turning_state: SectorState;

fn is_free(cluster: u32) -> bool {
    return cluster != NONE && owners_is_used(cluster) == 0u;
}

fn position_of(cluster: u32) -> vec3<f32> {
    return vec3(given.pad_rows[pad_row_of(cluster)].x, point_of(cluster));
}

// Fits the first free clusters of a chain, and returns the last of them. If that fails, it returns NONE.
fn fit_seed(start: u32) -> u32 {
    var first = start;
    while (first != NONE && !is_free(first)) { first = chains_up(first); }
    if (first == NONE) { return NONE; }
    var last = first;
    var count = 1u;
    for (; count < SEED_CLUSTERS && is_free(chains_up(last)); count++) { last = chains_up(last); }
    if (count < MIN_CHAIN_LENGTH) { return NONE; }

    let origin = position_of(first);
    let chord = position_of(last) - origin;
    let sine = chord.y / length(chord.xy);
    let cot = chord.z / length(chord.xy);
    let qopt_error = SEED_CURVATURE_ERROR / abs(given.chamber.turn);
    track_state = SectorState_new(sector_of(first), origin, sine, cot, 0.0, SEED_ANGLE_ERROR, qopt_error);
    var cluster = first;
    for (var index = 0u; index < count && last != NONE; index++) {
        let position = position_of(cluster);
        // `gas` is still zero, so the seed is fitted without material.
        if (!SectorState_step(&track_state, gas, position.x)) { last = NONE; }
        let variances = search_variances(given.pad_rows[pad_row_of(cluster)]) + position_variances();
        SectorState_update(&track_state, position.yz - predicted_point(), 1.0 / variances);
        cluster = chains_up(cluster);
    }
    return last;
}

fn search_variances(pads: PadRow) -> vec2<f32> {
    return SectorState_cluster_variances(&track_state, pads) + given.cuts.extra_variance;
}

fn window_half_size(errors: vec2<f32>) -> vec2<f32> {
    return min(errors * given.cuts.sigmas, vec2(given.cuts.max_reach));
}

// `row_grid` is the grid of the pad row in sector 0.
fn nearest_cluster(row_grid: u32, half_size: vec2<f32>, weights: vec2<f32>) -> Nearest {
    let point = predicted_point();
    var best = Nearest(NO_MATCH, NONE, vec2(0.0));
    for (var side = u32(point.y + half_size.y < 0.0); side <= u32(point.y - half_size.y < 0.0); side++) {
        let sector = side * given.chamber.sectors_per_side + track_state.sector;
        let bins = bins_between(row_grid + sector * given.chamber.rows, point - half_size, point + half_size);
        for (var z_bin = bins.low.y; z_bin <= bins.high.y; z_bin++) {
            let run = run_of(bins, z_bin);
            for (var cluster = run.x; cluster < run.y; cluster++) {
                let residuals = unpack(bins.grid, clusters_packed(cluster)) - point;
                let chi2 = dot(residuals * residuals, weights);
                if (all(abs(residuals) <= half_size) && chi2 < best.chi2 && is_free(cluster)) {
                    best = Nearest(chi2, cluster, residuals);
                }
            }
        }
    }
    return best;
}

fn step_to_row(pads: PadRow) -> bool {
    if (!SectorState_step(&track_state, gas, pads.x)) { return false; }
    if (abs(track_state.y) <= pads.edge) { return true; }
    return SectorState_rotate(&track_state, sign(track_state.y)) && SectorState_step(&track_state, gas, pads.x);
}

fn add_pulls(kinks: KinkFinder, pulls: vec2<f32>, next_row: i32) -> KinkFinder {
    let bounded = clamp(pulls, vec2(-MAX_PULL), vec2(MAX_PULL));
    let sums = max(kinks.sums + vec4(bounded.x, -bounded.x, bounded.y, -bounded.y) - KINK_SLACK, vec4(0.0));
    return KinkFinder(sums, select(kinks.start_rows, vec4(next_row), sums == vec4(0.0)));
}

fn largest_sum(kinks: KinkFinder) -> f32 {
    return max(max(kinks.sums.x, kinks.sums.y), max(kinks.sums.z, kinks.sums.w));
}

// Of equal sums, the first counts.
fn kink_row(kinks: KinkFinder) -> i32 {
    let is_largest = kinks.sums == vec4(largest_sum(kinks));
    let from_z = select(kinks.start_rows.w, kinks.start_rows.z, is_largest.z);
    let from_minus_y = select(from_z, kinks.start_rows.y, is_largest.y);
    return select(from_minus_y, kinks.start_rows.x, is_largest.x);
}

// Searches from `first_row`, outwards if `direction` is 1 and inwards if it is -1.
// Returns the row after the last one that belongs to the tracklet.
fn follow(first_grid: u32, first_slot: u32, first_row: i32, direction: i32) -> i32 {
    let cuts = given.cuts;
    let first_sector = track_state.sector;
    gas = SectorState_gas_effects(&track_state, cuts.mass2);
    turning_state = track_state;
    var kinks = KinkFinder(vec4(0.0), vec4(first_row));
    var row = first_row;
    var end_row = first_row;
    var misses = 0u;
    var previous_row_had_cluster = true;
    var goes_on = true;
    while (goes_on && u32(row) < given.chamber.rows && misses < cuts.max_misses) {
        let pads = given.pad_rows[row];
        let cluster_variances = search_variances(pads);
        goes_on = step_to_row(pads);
        if (!goes_on) { continue; }
        let variances = cluster_variances + position_variances();
        let weights = 1.0 / variances;
        let errors = sqrt(variances);
        let nearest = nearest_cluster(first_grid + u32(row), window_half_size(errors), weights);
        set_slots_cluster(first_slot + u32(row), nearest.cluster);
        row += direction;
        if (nearest.cluster == NONE) {
            misses += u32(abs(track_state.y) + errors.x < pads.half_width);
            previous_row_had_cluster = false;
            continue;
        }
        SectorState_update(&track_state, nearest.residuals, weights);
        kinks = add_pulls(kinks, nearest.residuals * weights * errors, row);
        end_row = select(end_row, row, previous_row_had_cluster);
        misses = 0u;
        previous_row_had_cluster = true;
        goes_on = largest_sum(kinks) <= cuts.kink_sum;
        let is_near_seed = track_state.sector == first_sector && row - first_row <= MAX_ROWS_TO_STEP_BACK;
        if (is_near_seed && largest_sum(kinks) < SUSPECTED_KINK * cuts.kink_sum) { turning_state = track_state; }
        if (track_state.n_fitted % GAS_UPDATE_INTERVAL == 0u) {
            gas = SectorState_gas_effects(&track_state, cuts.mass2);
        }
    }
    let kink_limit = select(SUSPECTED_KINK, 1.0, misses < cuts.max_misses) * cuts.kink_sum;
    if (largest_sum(kinks) <= kink_limit) { return end_row; }
    return select(max(end_row, kink_row(kinks)), min(end_row, kink_row(kinks)), direction > 0);
}

// Claims the clusters in a tracklet's slots if they are enough. Returns the claim, or 0.
fn claim_clusters(tracklet: u32, first_slot: u32, end_slot: u32) -> u32 {
    var count = 0u;
    for (var slot = first_slot; slot < end_slot; slot++) { count += u32(slots_cluster(slot) != NONE); }
    if (count < given.cuts.min_clusters) { return 0u; }
    let claim = (count << TRACKLET_BITS) | (tracklet - tracklets_begin(tracklets_event(tracklet)));
    for (var slot = first_slot; slot < end_slot; slot++) {
        if (slots_cluster(slot) != NONE) { atomicMax(&owners_words[owners_claim_at(slots_cluster(slot))], claim); }
    }
    return claim;
}

#kernel CONSTRUCT
fn construct_tracklet(row: u32) {
    var tracklet = tracklets_row(row);
    tracklet.claim = 0u;
    let last_of_seed = fit_seed(tracklet.source);
    if (last_of_seed != NONE) {
        let grid_index = clusters_grid(last_of_seed);
        let first_grid = grid_index - grid_index % grids_per_event();
        let seed_row = i32(pad_row_of_grid(grid_index));
        let first_slot = tracklet.first_slot;
        tracklet.end_row = u32(follow(first_grid, first_slot, seed_row + 1, 1));
        track_state = turning_state;
        tracklet.first_row = u32(follow(first_grid, first_slot, seed_row, -1) + 1);
        tracklet.claim = claim_clusters(row, first_slot + tracklet.first_row, first_slot + tracklet.end_row);
    }
    set_tracklets(row, tracklet);
}
