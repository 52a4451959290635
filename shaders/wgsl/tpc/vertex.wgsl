// The twin of systems/src/tpc/vertex.rs, which derives the robust mean.

#import primitives/sum_group.wgsl
#import tpc/constants.rs
#import vertexing/constants.rs
#import vertexing/perigee.rs
#import vertexing/perigee.wgsl
#import vertexing/point_fit.rs
#import vertexing/points.wgsl

// What a lane needs to sum its part of the vertex's tracks.
var<private> own_event: u32;
var<private> own_lane: u32;
var<private> own_centre: f32;

fn is_member(track: ListedTrack, centre: f32) -> bool {
    let distance = track.z0 - centre;
    return track.is_selected != 0u && distance * distance <= given.cuts.max_chi2 * track.var_z0;
}

fn robust_centre(event: u32, lane: u32) -> f32 {
    var centre = given.cuts.beam_z;
    var width2 = given.cuts.first_width2;
    for (var iteration = 0u; iteration < ANNEALING_ROUNDS; iteration++) {
        var moment_and_weight = vec2(0.0);
        for (var row = track_list_begin(event) + lane; row < track_list_end(event); row += GROUP_SIZE) {
            let distance = track_list_z0(row) - centre;
            if (track_list_is_selected(row) != 0u) {
                moment_and_weight += vec2(distance, 1.0) / (track_list_var_z0(row) + width2 + distance * distance);
            }
        }
        let sums = sum_over_lanes(lane, vec4(moment_and_weight, 0.0, 0.0));
        centre += select(0.0, sums.x / sums.y, sums.y > 0.0);
        width2 *= ANNEALING_FACTOR;
    }
    return centre;
}

fn Members_sums_at(point: vec3<f32>, spread: f32) -> PointSums {
    var sums = PointSums();
    for (var row = track_list_begin(own_event) + own_lane; row < track_list_end(own_event); row += GROUP_SIZE) {
        if (!is_member(track_list_row(row), own_centre)) { continue; }
        let near = approach(perigee_of(row), point);
        sums = with_track(sums, near, outlier_weight(near, spread));
    }
    let diagonal = sum_over_lanes(own_lane, vec4(sums.information.diagonal, 0.0)).xyz;
    let mixed = sum_over_lanes(own_lane, vec4(sums.information.mixed, 0.0)).xyz;
    let rest = sum_over_lanes(own_lane, vec4(sums.gradient, sums.chi2));
    return PointSums(Symmetric(diagonal, mixed), rest.xyz, rest.w);
}

#kernel PRIMARY
fn find_primary(event: u32, lane: u32) {
    let centre = robust_centre(event, lane);
    // These are the sums of w, w d, w d^2 and pT^2, for a track of weight w at the distance d from the centre.
    var lane_sums = vec4(0.0);
    var lane_members = 0.0;
    for (var row = track_list_begin(event) + lane; row < track_list_end(event); row += GROUP_SIZE) {
        let track = track_list_row(row);
        let distance = track.z0 - centre;
        let pt = min(track.pt, given.cuts.pt_max);
        if (is_member(track, centre)) {
            lane_sums += vec4(vec3(1.0, distance, distance * distance) / track.var_z0, pt * pt);
            lane_members += 1.0;
        }
    }
    let sums = sum_over_lanes(lane, lane_sums);
    let n_tracks = u32(sum_over_lanes(lane, vec4(lane_members)).x);
    let shift = sums.y / sums.x;
    own_event = event;
    own_lane = lane;
    own_centre = centre;
    var fitted = FittedPoint();
    if (has_tracks) { fitted = fit_primary(given.beam, centre + shift); }
    if (lane == 0u) {
        var weight = 1.0 / fitted.covariance.diagonal.z;
        if (!has_converged(fitted)) {
            fitted = on_beam_line(given.beam, centre + shift);
            weight = sums.x;
        }
        let count = u32(n_tracks >= given.cuts.min_tracks);
        let chi2 = max(sums.z - shift * sums.y, 0.0);
        let at = fitted.position;
        let variances = fitted.covariance.diagonal;
        let mixed = fitted.covariance.mixed;
        set_primaries(event, Primary(
            count, 0u, centre, at.z, weight, chi2, n_tracks - 1u, sums.w, at.x, at.y, variances.x, variances.y, mixed.x, mixed.y, mixed.z,
        ));
    }
}

// An event's first track also writes the vertex.
#kernel ASSIGN
fn assign_to_primary(row: u32) {
    let event = track_list_event(row);
    let primary = primaries_row(event);
    let track = track_list_row(row);
    let vertex_id = select(UNATTACHED, 0, primary.count != 0u && is_member(track, primary.centre));
    set_track_vertices_vertex_id(row, select(NOT_SELECTED, vertex_id, track.is_selected != 0u));
    if (primary.count != 0u && row == track_list_begin(event)) {
        let vertex = Vertex(0u, 0u, primary.z, primary.weight, primary.chi2, primary.ndof, primary.sum_pt2);
        set_vertices(primary.first, vertex);
        let covariance = Symmetric(vec3(primary.var_x, primary.var_y, 0.0), vec3(primary.cov_xy, primary.cov_xz, primary.cov_yz));
        let fitted = FittedPoint(vec3(primary.x, primary.y, primary.z), covariance, 0.0);
        set_vertex_points(primary.first, as_row(fitted, 0.0, given.beam.var_t));
    }
}
