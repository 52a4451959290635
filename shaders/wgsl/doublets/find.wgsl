// The twin of doublets/cuts.rs and cpu.rs. One invocation per outer hit: its neighbours in the workgroup are its neighbours in azimuth, so
// they read nearly the same inner hits.

struct End { r: f32, z: f32, phi: i32, size: f32 }

fn end_at(point: u32) -> End {
    return End(points_r(point), points_z(point), points_phi(point), points_size(point));
}

fn is_in_window(pair: Pair, inner: End, outer: End) -> bool {
    return (inner.z >= pair.z_min) & (inner.z <= pair.z_max)
        & (abs(azimuth_difference(outer.phi, inner.phi)) <= pair.max_dphi);
}

fn points_at_beam(pair: Pair, inner: End, outer: End) -> bool {
    let dr = outer.r - inner.r;
    let z0_times_dr = (inner.z - given.cuts.beam_z) * outer.r - inner.r * (outer.z - given.cuts.beam_z);
    return (given.cuts.origin_cut == 0u)
        | ((dr >= 0.0) & (dr <= pair.max_dr) & (abs(z0_times_dr) <= given.cuts.max_z0 * dr));
}

fn is_stiff_enough(pair: Pair, inner: End, outer: End) -> bool {
    let turn = f32(abs(azimuth_difference(outer.phi, inner.phi))) * given.cuts.radians_per_unit;
    let dphi = max(turn - pair.dphi_error, 0.0);
    let dr = outer.r - inner.r;
    let curvature2 = pair.curvature2;
    return (given.cuts.momentum_cut == 0u)
        | (dphi * dphi * (4.0 - curvature2 * outer.r * inner.r) <= curvature2 * dr * dr);
}

fn sizes_agree(pair: Pair, inner: End, outer: End) -> bool {
    let dr = abs(outer.r - inner.r);
    let dz = abs(outer.z - inner.z);
    let with_outer = (outer.size <= 0.0) | (abs(inner.size - outer.size) <= pair.max_size_step);
    let with_slope = abs(inner.size * dr - pair.size_per_slope * dz) <= pair.max_size_error * dr;
    return (inner.size <= 0.0) | ((inner.size >= pair.min_size) & with_outer & with_slope);
}

fn is_doublet(pair: Pair, inner: End, outer: End) -> bool {
    return is_in_window(pair, inner, outer) & points_at_beam(pair, inner, outer)
        & is_stiff_enough(pair, inner, outer) & (pair.has_size_cuts == 0u || sizes_agree(pair, inner, outer));
}

fn find_doublets(row: u32) {
    var first = 0u;
    var room = 0u;
    if (filling()) {
        room = doublets_by_hit_count(row);
        if (room == 0u) { return; }
        first = doublets_by_hit_first(row);
    }
    let outer = end_at(row);
    let layer = points_layer_key(row) % given.cuts.layers;
    let first_key = points_layer_key(row) - layer;
    let range = given.by_outer_layer[layer];
    var count = 0u;
    var tests = 0u;
    for (var index = range.first; index < range.end; index++) {
        let pair = given.pairs[index];
        if (outer.r < pair.outer_r_min || outer.r > pair.outer_r_max) { continue; }
        let reach = clamp(i32(pair.reach_at_zero + pair.reach_per_mm * outer.r), 0, pair.max_dphi);
        let window = find_window(first_key + pair.inner, outer.phi, reach);
        tests += window.count;
        if (tests > given.cuts.max_tests) {
            count = EXCEEDED;
            break;
        }
        for (var i = 0u; i < window.count; i++) {
            let inner = window_point(window, i);
            if (is_doublet(pair, end_at(inner), outer)) {
                if (count < room) { set_doublets(first + count, Doublet(inner, row)); }
                count++;
            }
        }
    }
    if (!filling()) { set_doublets_by_hit_count(row, count); }
}
