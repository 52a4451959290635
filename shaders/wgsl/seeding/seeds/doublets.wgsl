#import seeding/seeds/conformal.wgsl
#import seeding/seeds/needs.wgsl

fn can_pass_beam(middle: SpacePoint, other: u32, side: f32) -> bool {
    let mapped = conformal(middle, other, side);
    if (abs(middle.r * mapped.v) <= side * given.cuts.max_d0 * mapped.u) { return true; }
    let beam_u = -1.0 / middle.r;
    let beam_v = select(side, -side, mapped.v > 0.0) * given.cuts.max_d0 / (middle.r * middle.r);
    let slope = (mapped.v - beam_v) / (mapped.u - beam_u);
    let intercept = beam_v - slope * beam_u;
    return intercept * intercept * given.cuts.min_diameter2 <= 1.0 + slope * slope;
}

fn is_doublet(middle: SpacePoint, other: u32, gap: f32, side: f32) -> bool {
    let rise = (space_points_z(other) - middle.z) * side;
    let z0_times_gap = gap * middle.z - rise * middle.r;
    let is_kept = (gap >= given.cuts.min_gap) & (gap <= given.cuts.max_gap)
        & (abs(rise) <= min(gap * given.cuts.max_cot, given.cuts.max_z_gap))
        & (z0_times_gap >= gap * given.cuts.low_z0) & (z0_times_gap <= gap * given.cuts.high_z0);
    return is_kept && (given.cuts.beam_cut == 0u || can_pass_beam(middle, other, side));
}

#kernel DOUBLETS
fn find_seed_doublets(row: u32) {
    let cuts = given.cuts;
    let middle = space_points_row(row);
    var own = Middle();
    if (filling()) { own = Middle(0u, middles_first_bottom(row), 0u, middles_first_top(row), 0.0, 0.0, 0.0); }
    let is_middle = middle.r >= cuts.min_middle_r && middle.r <= cuts.max_middle_r;
    // An event that is stopped between the two scans keeps its tops, but has no bottoms.
    let has_bottoms = !filling() || middles_bottoms(row) != 0u;
    if (is_middle && (!filling() || middles_tops(row) != 0u)) {
        let place = middle.bin % (cuts.phi_bins * cuts.z_bins);
        let z_bin = place % cuts.z_bins;
        for (var step = 0u; step < cuts.phi_span; step++) {
            let phi_bin = (place / cuts.z_bins + cuts.phi_bins + step - cuts.phi_before) % cuts.phi_bins;
            let start = middle.bin - place + phi_bin * cuts.z_bins;
            let last = start + min(z_bin + 1u, cuts.z_bins - 1u);
            let end = space_bins_first(last) + space_bins_count(last);
            for (var other = space_bins_first(start + max(z_bin, 1u) - 1u); other < end; other++) {
                let gap = space_points_r(other) - middle.r;
                let side = select(1.0, -1.0, gap < 0.0);
                if (!is_doublet(middle, other, abs(gap), side)) { continue; }
                if (gap > 0.0) {
                    if (filling()) { set_tops_unsorted_point(own.first_top + own.tops, other); }
                    own.tops++;
                } else if (has_bottoms) {
                    if (filling()) { set_bottoms_point(own.first_bottom + own.bottoms, other); }
                    own.bottoms++;
                }
            }
        }
    }
    if (own.tops < max(tops_needed(middle.r, middle.z) * cuts.confirms, 1u)) {
        own.tops = 0u;
        own.bottoms = 0u;
    }
    set_middles(row, own);
    // Stores that follow each other closely are joined before they reach memory.
    for (var i = 0u; i < own.tops && filling(); i++) { set_tops_middle(own.first_top + i, row); }
    for (var i = 0u; i < own.bottoms && filling(); i++) { set_bottoms_middle(own.first_bottom + i, row); }
}
