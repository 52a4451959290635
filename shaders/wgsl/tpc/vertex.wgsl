const NOT_SELECTED: i32 = -1;
const UNATTACHED: i32 = -2;

fn is_member(track: ListedTrack, centre: f32) -> bool {
    return track.is_selected != 0u && (track.z0 - centre) * (track.z0 - centre) <= given.annealing.max_chi2 * track.var_z0;
}

var<workgroup> lane_sums: array<vec4<f32>, GROUP_SIZE>;

// The sum over all lanes, in a fixed order. Every lane must call it.
fn sum_lanes(lane: u32, value: vec4<f32>) -> vec4<f32> {
    workgroupBarrier();
    lane_sums[lane] = value;
    for (var half_width = GROUP_SIZE / 2u; half_width > 0u; half_width /= 2u) {
        workgroupBarrier();
        if (lane < half_width) { lane_sums[lane] += lane_sums[lane + half_width]; }
    }
    workgroupBarrier();
    return lane_sums[0];
}

#kernel PRIMARY
fn find_primary(event: u32, lane: u32) {
    var centre = given.annealing.beam_z;
    var width2 = given.annealing.var_beam_z;
    for (var again = 0u; again < given.annealing.rounds; again++) {
        var own = vec2(0.0);
        for (var row = track_list_begin(event) + lane; row < track_list_end(event); row += GROUP_SIZE) {
            let gap = track_list_z0(row) - centre;
            if (track_list_is_selected(row) != 0u) { own += vec2(gap, 1.0) / (track_list_var_z0(row) + width2 + gap * gap); }
        }
        let sums = sum_lanes(lane, vec4(own, 0.0, 0.0));
        centre += select(0.0, sums.x / sums.y, sums.y > 0.0);
        width2 *= 0.25;
    }
    var own = vec4(0.0);
    var members = 0.0;
    for (var row = track_list_begin(event) + lane; row < track_list_end(event); row += GROUP_SIZE) {
        let track = track_list_row(row);
        let gap = track.z0 - centre;
        let pt = min(track.pt, given.annealing.pt_max);
        if (is_member(track, centre)) {
            own += vec4(vec3(1.0, gap, gap * gap) / track.var_z0, pt * pt);
            members += 1.0;
        }
    }
    let sums = sum_lanes(lane, own);
    let count = u32(sum_lanes(lane, vec4(members)).x);
    let shift = sums.y / sums.x;
    if (lane == 0u) {
        let chi2 = max(sums.z - shift * sums.y, 0.0);
        set_primaries(event, Primary(u32(count >= given.annealing.min_tracks), 0u, centre, centre + shift, sums.x, chi2, count - 1u, sums.w));
    }
}

// An event's first track writes its vertex too.
#kernel ASSIGN
fn assign_to_primary(row: u32) {
    let event = track_list_event(row);
    let primary = primaries_row(event);
    let track = track_list_row(row);
    let own = select(UNATTACHED, 0, primary.count != 0u && is_member(track, primary.centre));
    set_track_vertices_vertex_id(row, select(NOT_SELECTED, own, track.is_selected != 0u));
    if (primary.count != 0u && row == track_list_begin(event)) {
        set_vertices(primary.first, Vertex(0u, 0u, primary.z, primary.weight, primary.chi2, primary.ndof, primary.sum_pt2));
    }
}
