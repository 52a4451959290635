// The twin of triplets.rs, which explains how the sweep is made parallel.

#import seeding/seeds/conformal.wgsl

const REACH_MARGIN: f32 = 1.001;

// A bottom doublet with the tops within its reach.
struct Reach { middle: SpacePoint, bottom: Mapped, first: u32, end: u32, highest_cot: f32 }

struct Tried { is_possible: bool, is_kinked: bool, is_triplet: bool, bend: f32, d0: f32 }

fn reach_of(row: u32) -> Reach {
    let middle = space_points_row(bottoms_middle(row));
    let around = middles_row(bottoms_middle(row));
    let bottom = conformal(middle, bottoms_point(row), -1.0);
    let common_part = 2.0 * (abs(bottom.cot) * around.cot * middle.var_r + middle.var_z) * bottom.inverse_chord * around.inverse_chord;
    let error2 = bottom.var_cot + around.var_cot + common_part;
    let kink2 = given.cuts.max_kink2 * (1.0 + bottom.cot * bottom.cot);
    let reach = sqrt(error2 + kink2 + f32(2u * given.cuts.linear_kinks) * sqrt(error2 * kink2)) * REACH_MARGIN;
    var first = around.first_top;
    for (var size = around.tops + 1u; size > 1u; size -= size / 2u) {
        if (tops_cot(first + size / 2u - 1u) < bottom.cot - reach) { first += size / 2u; }
    }
    return Reach(middle, bottom, first, around.first_top + around.tops, bottom.cot + reach);
}

fn try_top(reach: Reach, row: u32) -> Tried {
    let middle = reach.middle;
    let bottom = reach.bottom;
    let top = conformal(middle, tops_point(row), 1.0);
    let secant2 = 1.0 + bottom.cot * bottom.cot;
    let common_part = 2.0 * ((top.cot * bottom.cot * middle.var_r + middle.var_z) * top.inverse_chord * bottom.inverse_chord);
    let error2 = top.var_cot + bottom.var_cot + common_part;
    let kink = top.cot - bottom.cot;
    let beyond = max(abs(kink) - sqrt(max(error2, 0.0)), 0.0);
    let excess = select(kink * kink - error2, beyond * beyond, given.cuts.linear_kinks != 0u);
    let run = top.u - bottom.u;
    let climb = top.v - bottom.v;
    let norm2 = run * run + climb * climb;
    let crossing = bottom.v * run - bottom.u * climb;

    let is_possible = excess <= secant2 * given.cuts.max_kink2;
    let is_stiff = is_possible && norm2 >= crossing * crossing * given.cuts.min_diameter2;
    let is_smooth = is_stiff && excess * norm2 <= crossing * crossing * secant2 * given.cuts.kink2_per_bend2;
    let is_near = abs(climb - crossing * middle.r) <= abs(run) * (given.cuts.max_d0 / middle.r);
    let slope = climb / run;
    let intercept = bottom.v - slope * bottom.u;
    let d0 = abs((slope - intercept * middle.r) * middle.r);
    return Tried(is_possible, is_stiff && !is_smooth, is_smooth && is_near, intercept / sqrt(1.0 + slope * slope), d0);
}

fn ends_sweep(reach: Reach, row: u32, tried: Tried) -> bool {
    return given.cuts.sweep != 0u && tops_cot(row) > reach.bottom.cot && (!tried.is_possible || tried.is_kinked);
}
