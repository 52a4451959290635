// The twin of systems/src/vertexing/vertices/adaptive/seeds.rs.

#import primitives/sum_group.wgsl
#import schedule/allowance.wgsl
#import vertexing/vertices/cluster.wgsl
#import vertexing/vertices/constants.rs
#import vertexing/vertices/thresholds.rs

var<workgroup> surveyed_rows: vec2<u32>;

fn d0_chi2_of(row: u32) -> f32 {
    return select(1.0, beam_distances_chi2(sorted_tracks_source(row)), has_beam_distances);
}

fn unresolved_of(row: u32) -> f32 {
    return select(1.0, unresolved_share(given.adaptive, track_times_var_of_each(sorted_tracks_source(row))), has_track_times);
}

#kernel SURVEY
fn survey_event(event: u32, lane: u32) {
    if (lane == 0u) { surveyed_rows = vec2(sorted_tracks_begin(event), sorted_tracks_end(event)); }
    let rows = workgroupUniformLoad(&surveyed_rows);
    if (rows.x == rows.y) { return; }
    var lane_sums = vec4(0.0);
    for (var row = rows.x + lane; row < rows.y; row += GROUP_SIZE) {
        let track = track_list_row(sorted_tracks_source(row));
        let pt = min(track.pt, given.cuts.pt_max);
        let variance = variance_given_d0(track.var_z0, d0_chi2_of(row));
        set_sorted_tracks_z(row, track.z0);
        set_sorted_tracks_variance(row, variance);
        set_sorted_tracks_pt2(row, pt * pt);
        lane_sums += vec4(log(variance), unresolved_of(row), 0.0, 0.0);
    }
    let tracks = f32(rows.y - rows.x);
    let means = sum_over_lanes(lane, lane_sums) / tracks;
    let typical_error = exp(0.5 * means.x);
    let median = track_list_z0(sorted_tracks_source((rows.x + rows.y) >> 1u));
    var near = 0.0;
    for (var row = rows.x + lane; row < rows.y; row += GROUP_SIZE) {
        near += f32(is_near_median(sorted_tracks_z(row) - median, sorted_tracks_variance(row), typical_error));
    }
    near = sum_over_lanes(lane, vec4(near)).x;
    if (lane == 0u) { set_event_scales(event, event_scale(given.adaptive, tracks, typical_error, near, means.y)); }
}

#kernel WEIGH
fn weigh_track(row: u32) {
    let event = sorted_tracks_event(row);
    let near = near_rows(row);
    if (is_costly(near.y - near.x) && !spend(event, near.y - near.x)) { return; }
    var density = 0u;
    if (sorted_tracks_variance(row) <= event_scales_max_seed_variance(event)) {
        for (var other = near.x; other < near.y; other++) { density += u32(are_compatible(row, other)); }
    }
    set_sorted_tracks_density(row, density);
    let error = sqrt(sorted_tracks_variance(row));
    let halo = rows_within(row, HALO_SIGMAS * error);
    let neighbours = f32(halo.y - halo.x - 1u);
    set_mixture_background(row, background_of(given.adaptive, error, neighbours, d0_chi2_of(row), unresolved_of(row)));
}

fn is_eclipsed_by(row: u32, other: u32, max_chi2: f32) -> bool {
    let gap = sorted_tracks_z(row) - sorted_tracks_z(other);
    if (!outranks(other, row) || gap * gap > max_chi2 * (sorted_tracks_variance(row) + sorted_tracks_variance(other))) { return false; }
    let first = track_times_row(sorted_tracks_source(row));
    let second = track_times_row(sorted_tracks_source(other));
    return (first.t0 - second.t0) * (first.t0 - second.t0) <= SEED_TIME_CHI2 * (first.var_of_each + second.var_of_each);
}

#kernel FIND_PEAKS
fn find_peak(row: u32) {
    let event = sorted_tracks_event(row);
    var is_peak = !has_stopped(event) && sorted_tracks_density(row) > 0u;
    let max_chi2 = peak_chi2(given.cuts.max_chi2, event_scales_unresolved(event));
    let widest = sqrt(max_chi2 * (sorted_tracks_variance(row) + event_scales_max_seed_variance(event)));
    let window = min(widest, given.cuts.max_distance);
    let z = sorted_tracks_z(row);
    for (var after = row; is_peak && after > sorted_tracks_begin(event) && z - sorted_tracks_z(after - 1u) <= window; after--) {
        is_peak = !is_eclipsed_by(row, after - 1u, max_chi2);
    }
    for (var other = row + 1u; is_peak && other < sorted_tracks_end(event) && sorted_tracks_z(other) - z <= window; other++) {
        is_peak = !is_eclipsed_by(row, other, max_chi2);
    }
    set_sorted_tracks_cluster(row, select(NONE, row, is_peak));
}
