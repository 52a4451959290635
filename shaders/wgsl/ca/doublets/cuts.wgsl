// The twins of doublets/cuts.rs.

#import ca/hit_index/constants.rs

const LEAST_LENGTH_MM: f32 = 1e-3;

fn may_be_inner(pair: Pair, inner: End) -> bool {
    return (inner.z >= pair.z_min) & (inner.z <= pair.z_max) & ((inner.size <= 0.0) | (inner.size >= pair.min_size));
}

fn may_be_outer(pair: Pair, outer: End) -> bool {
    return outer.r >= pair.outer_r_min && outer.r <= pair.outer_r_max;
}

fn reach_of(pair: Pair, outer: End) -> f32 {
    var inner_r = pair.inner_r_min;
    if (given.cuts.origin_cut != 0u) {
        let low = given.cuts.beam_z - given.cuts.max_z0;
        let high = given.cuts.beam_z + given.cuts.max_z0;
        let forwards = (pair.z_min - high) / max(outer.z - high, LEAST_LENGTH_MM);
        let backwards = (low - pair.z_max) / max(low - outer.z, LEAST_LENGTH_MM);
        inner_r = max(inner_r, outer.r * max(forwards, backwards));
    }
    return min(max(outer.r - inner_r, 0.0) * pair.reach_per_mm + pair.reach_at_zero, pair.max_dphi);
}

fn points_at_beam(pair: Pair, inner: End, outer: End) -> bool {
    let dr = outer.r - inner.r;
    let z0_times_dr = (outer.z - given.cuts.beam_z) * dr - outer.r * (outer.z - inner.z);
    return (dr <= pair.max_dr) & (abs(z0_times_dr) <= given.cuts.max_z0 * dr);
}

fn is_stiff_enough(pair: Pair, inner: End, outer: End, dphi: f32) -> bool {
    let turn = max(dphi * given.cuts.radians_per_unit - pair.dphi_error, 0.0);
    let dr = outer.r - inner.r;
    return turn * turn * (4.0 - pair.curvature2 * outer.r * inner.r) <= dr * dr * pair.curvature2;
}

fn sizes_agree(pair: Pair, inner: End, outer: End) -> bool {
    let dr = abs(outer.r - inner.r);
    let dz = abs(outer.z - inner.z);
    let inner_excess = (inner.size - pair.size_offset) * dr - pair.size_per_slope * dz;
    let outer_size = (outer.size - pair.size_offset) - pair.outer_size_per_inner * inner.size;
    let outer_excess = outer_size * dr - pair.outer_size_per_slope * dz;
    let outer_fits = (outer.size <= 0.0) | (abs(outer_excess) <= pair.max_size_step * dr);
    return (inner.size <= 0.0) | ((abs(inner_excess) <= pair.max_size_error * dr) & outer_fits);
}

// A doublet passes these cuts, which reject the most, ...
fn fits_in_slope(pair: Pair, inner: End, outer: End) -> bool {
    return ((pair.has_size_cuts == 0u) | sizes_agree(pair, inner, outer))
        & ((given.cuts.origin_cut == 0u) | points_at_beam(pair, inner, outer));
}

// ... and these.
fn fits_otherwise(pair: Pair, inner: End, outer: End, reach: f32) -> bool {
    let one_way = abs(outer.phi - inner.phi);
    let dphi = min(one_way, f32(TURN) - one_way);
    return may_be_inner(pair, inner) & (dphi <= reach)
        & ((given.cuts.momentum_cut == 0u) | is_stiff_enough(pair, inner, outer, dphi));
}
