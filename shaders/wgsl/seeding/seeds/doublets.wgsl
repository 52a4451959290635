// The doublets of each middle point. doublets.rs derives the cuts.

#import seeding/seeds/conformal.wgsl
#import seeding/seeds/constants.rs
#import seeding/seeds/regions.wgsl

fn can_pass_beam(middle: SpacePoint, other: u32, side: f32) -> bool {
    let mapped = conformal_map(middle, other, side);
    if (abs(middle.r * mapped.v) <= side * given.cuts.max_d0 * mapped.u) { return true; }
    let beam_u = -1.0 / middle.r;
    let beam_v = select(side, -side, mapped.v > 0.0) * given.cuts.max_d0 / (middle.r * middle.r);
    let gradient = (mapped.v - beam_v) / (mapped.u - beam_u);
    let intercept = beam_v - gradient * beam_u;
    return intercept * intercept * given.cuts.min_diameter2 <= 1.0 + gradient * gradient;
}

fn is_wide_enough(dr: f32) -> bool {
    return dr >= given.cuts.min_gap;
}

fn is_narrow_enough(dr: f32) -> bool {
    return dr <= given.cuts.max_gap;
}

// Whether a doublet passes `max_z_gap`, `max_cot` and `max_z0`.
fn slope_tests(middle: SpacePoint, dr: f32, dz: f32) -> bool {
    let z0_times_dr = dr * middle.z - dz * middle.r;
    let is_within_z_gap = abs(dz) <= given.cuts.max_z_gap;
    let is_within_cot = abs(dz) <= dr * given.cuts.max_cot;
    let meets_beam = (z0_times_dr >= dr * given.cuts.low_z0) & (z0_times_dr <= dr * given.cuts.high_z0);
    return is_within_z_gap & is_within_cot & meets_beam;
}

fn middle_tests(r: f32) -> bool {
    return r >= given.cuts.min_middle_r && r <= given.cuts.max_middle_r;
}

fn is_doublet(middle: SpacePoint, other: u32, dr: f32, side: f32) -> bool {
    let dz = (space_points_z(other) - middle.z) * side;
    let is_kept = is_wide_enough(dr) & is_narrow_enough(dr) & slope_tests(middle, dr, dz);
    return is_kept && (given.cuts.beam_cut == 0u || can_pass_beam(middle, other, side));
}

// The first and the end of the points that are near `bin` in z, in the searched bin of azimuth with the number `step`.
fn neighbours(bin: u32, step: u32) -> vec2<u32> {
    let cuts = given.cuts;
    let in_event = bin % (cuts.phi_bins * cuts.z_bins);
    let z_bin = in_event % cuts.z_bins;
    let phi_bin = (in_event / cuts.z_bins + cuts.phi_bins + step - cuts.phi_bins_before) % cuts.phi_bins;
    let start = bin - in_event + phi_bin * cuts.z_bins;
    let first = start + max(z_bin, 1u) - 1u;
    let last = start + min(z_bin + 1u, cuts.z_bins - 1u);
    return vec2(space_bins_first(first), space_bins_first(last) + space_bins_count(last));
}

#kernel DOUBLETS
fn find_seed_doublets(row: u32) {
    let middle = space_points_row(row);
    var found = Middle();
    if (filling()) {
        found.first_bottom = middles_first_bottom(row);
        found.first_top = middles_first_top(row);
    }
    // A work limit may have taken the bottoms of a point, and left its tops.
    let has_bottoms = !filling() || middles_bottoms(row) != 0u;
    if (middle_tests(middle.r) && (!filling() || middles_tops(row) != 0u)) {
        for (var step = 0u; step < given.cuts.phi_bins_searched; step++) {
            let others = neighbours(middle.bin, step);
            for (var other = others.x; other < others.y; other++) {
                let gap = space_points_r(other) - middle.r;
                let side = select(TOP_SIDE, BOTTOM_SIDE, gap < 0.0);
                if (!is_doublet(middle, other, abs(gap), side)) { continue; }
                if (gap > 0.0) {
                    if (filling()) { set_tops_unsorted_point(found.first_top + found.tops, other); }
                    found.tops++;
                } else if (has_bottoms) {
                    if (filling()) { set_bottoms_point(found.first_bottom + found.bottoms, other); }
                    found.bottoms++;
                }
            }
        }
    }
    if (found.tops < max(tops_needed(middle.r, middle.z) * given.cuts.confirms, 1u)) {
        found.tops = 0u;
        found.bottoms = 0u;
    }
    set_middles(row, found);
    // These have separate loops, because the GPU merges stores that follow each other closely.
    for (var i = 0u; i < found.tops && filling(); i++) { set_tops_middle(found.first_top + i, row); }
    for (var i = 0u; i < found.bottoms && filling(); i++) { set_bottoms_middle(found.first_bottom + i, row); }
}

// A point whose tops the work limit has given up needs no bottoms.
#kernel FORGET_BOTTOMS
fn forget_bottoms(row: u32) {
    if (middles_tops(row) == 0u) { set_middles_bottoms(row, 0u); }
}
