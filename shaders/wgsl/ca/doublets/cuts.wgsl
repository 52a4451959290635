// The cuts on a doublet. systems/src/ca/doublets/cuts.rs derives them, under the same names.

#import ca/doublets/constants.rs
#import ca/hit_index/constants.rs

fn may_be_inner(pair: Pair, inner: DoubletHit) -> bool {
    let is_long_enough = (inner.size <= 0.0) | (inner.size >= pair.min_size);
    return (inner.z >= pair.z_min) & (inner.z <= pair.z_max) & is_long_enough;
}

fn may_be_outer(pair: Pair, outer: DoubletHit) -> bool {
    return outer.r >= pair.outer_r_min && outer.r <= pair.outer_r_max;
}

fn window_half_width(pair: Pair, outer: DoubletHit) -> f32 {
    var inner_r = pair.inner_r_min;
    if (given.cuts.origin_cut != 0u) {
        let low = given.cuts.beam_z - given.cuts.max_z0;
        let high = given.cuts.beam_z + given.cuts.max_z0;
        let forwards = (pair.z_min - high) / max(outer.z - high, LEAST_LENGTH_MM);
        let backwards = (low - pair.z_max) / max(low - outer.z, LEAST_LENGTH_MM);
        inner_r = max(inner_r, outer.r * max(forwards, backwards));
    }
    return min(max(outer.r - inner_r, 0.0) * pair.window_per_mm + pair.window_at_zero, pair.max_dphi);
}

fn passes_origin_cut(pair: Pair, inner: DoubletHit, outer: DoubletHit) -> bool {
    let dr = outer.r - inner.r;
    let z0_times_dr = (outer.z - given.cuts.beam_z) * dr - outer.r * (outer.z - inner.z);
    return (dr <= pair.max_dr) & (abs(z0_times_dr) <= given.cuts.max_z0 * dr);
}

fn passes_momentum_cut(pair: Pair, inner: DoubletHit, outer: DoubletHit, dphi: f32) -> bool {
    let bending = max(dphi * given.cuts.radians_per_unit - pair.dphi_error, 0.0);
    let dr = outer.r - inner.r;
    return bending * bending * (4.0 - pair.max_curvature2 * outer.r * inner.r) <= dr * dr * pair.max_curvature2;
}

fn passes_cluster_cuts(pair: Pair, inner: DoubletHit, outer: DoubletHit) -> bool {
    let dr = abs(outer.r - inner.r);
    let dz = abs(outer.z - inner.z);
    let inner_excess = (inner.size - pair.size_offset) * dr - pair.size_per_slope * dz;
    let outer_size = (outer.size - pair.size_offset) - pair.outer_size_per_inner * inner.size;
    let outer_excess = outer_size * dr - pair.outer_size_per_slope * dz;
    let outer_fits = (outer.size <= 0.0) | (abs(outer_excess) <= pair.max_outer_size_error * dr);
    return (inner.size <= 0.0) | ((abs(inner_excess) <= pair.max_inner_size_error * dr) & outer_fits);
}

// The first half of the CPU's `is_doublet`. These cuts reject the most, so they are tried first.
fn is_doublet_in_rz(pair: Pair, inner: DoubletHit, outer: DoubletHit) -> bool {
    return ((pair.has_size_cuts == 0u) | passes_cluster_cuts(pair, inner, outer))
        & ((given.cuts.origin_cut == 0u) | passes_origin_cut(pair, inner, outer));
}

// The second half of `is_doublet`, together with the cuts on the inner hit alone.
fn is_doublet_in_azimuth(pair: Pair, inner: DoubletHit, outer: DoubletHit, half_width: f32) -> bool {
    let one_way = abs(outer.phi - inner.phi);
    let dphi = min(one_way, f32(TURN) - one_way);
    return may_be_inner(pair, inner) & (dphi <= half_width)
        & ((given.cuts.momentum_cut == 0u) | passes_momentum_cut(pair, inner, outer, dphi));
}
