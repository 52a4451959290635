// The tops that a bottom doublet tests, and the cuts on them. sweep.rs and triplets.rs explain the method.

#import seeding/seeds/conformal.wgsl
#import seeding/seeds/constants.rs

// A bottom doublet must test the tops from `first` until `end`, or until their slope is above `highest_cot`.
struct SlopeWindow { middle: SpacePoint, bottom: MappedDoublet, first: u32, end: u32, highest_cot: f32 }

struct TripletTests { passes_kink_at_min_pt: bool, fails_at_its_pt: bool, is_triplet: bool, bend: f32, d0: f32 }

fn find_slope_window(row: u32) -> SlopeWindow {
    let middle = space_points_row(bottoms_middle(row));
    let doublets = middles_row(bottoms_middle(row));
    let bottom = conformal_map(middle, bottoms_point(row), BOTTOM_SIDE);
    let of_middle = abs(bottom.cot) * doublets.max_cot * middle.var_r + middle.var_z;
    let of_both = 2.0 * of_middle * bottom.inverse_chord * doublets.max_inverse_chord;
    let error2 = bottom.var_cot + doublets.max_var_cot + of_both;
    let kink2 = given.cuts.max_kink2 * (1.0 + bottom.cot * bottom.cot);
    let cross_factor = f32(2u * given.cuts.linear_kinks);
    let half_width = sqrt(error2 + kink2 + cross_factor * sqrt(error2 * kink2)) * SLOPE_WINDOW_MARGIN;
    var first = doublets.first_top;
    for (var size = doublets.tops + 1u; size > 1u; size -= size / 2u) {
        if (tops_cot(first + size / 2u - 1u) < bottom.cot - half_width) { first += size / 2u; }
    }
    return SlopeWindow(middle, bottom, first, doublets.first_top + doublets.tops, bottom.cot + half_width);
}

fn triplet_tests(window: SlopeWindow, top_row: u32) -> TripletTests {
    let middle = window.middle;
    let bottom = window.bottom;
    let top = conformal_map(middle, tops_point(top_row), TOP_SIDE);
    let secant2 = 1.0 + bottom.cot * bottom.cot;
    let of_middle = top.cot * bottom.cot * middle.var_r + middle.var_z;
    let error2 = top.var_cot + bottom.var_cot + 2.0 * (of_middle * top.inverse_chord * bottom.inverse_chord);
    let kink = top.cot - bottom.cot;
    let excess = max(abs(kink) - sqrt(max(error2, 0.0)), 0.0);
    let excess2 = select(kink * kink - error2, excess * excess, given.cuts.linear_kinks != 0u);
    let du = top.u - bottom.u;
    let dv = top.v - bottom.v;
    let norm2 = du * du + dv * dv;
    let intercept_du = bottom.v * du - bottom.u * dv;

    let passes_kink_at_min_pt = excess2 <= secant2 * given.cuts.max_kink2;
    let passes_pt = norm2 >= intercept_du * intercept_du * given.cuts.min_diameter2;
    let passes_kink = excess2 * norm2 <= intercept_du * intercept_du * secant2 * given.cuts.kink2_per_bend2;
    let passes_d0 = abs(dv - intercept_du * middle.r) <= abs(du) * (given.cuts.max_d0 / middle.r);
    let is_stiff = passes_kink_at_min_pt && passes_pt;
    let is_smooth = is_stiff && passes_kink;

    let gradient = dv / du;
    let intercept = bottom.v - gradient * bottom.u;
    let bend = intercept / sqrt(1.0 + gradient * gradient);
    let d0 = abs((gradient - intercept * middle.r) * middle.r);
    return TripletTests(passes_kink_at_min_pt, is_stiff && !is_smooth, is_smooth && passes_d0, bend, d0);
}

// Whether ACTS would test no further tops with this bottom.
fn ends_sweep(window: SlopeWindow, top_row: u32, tests: TripletTests) -> bool {
    let fails_kink = !tests.passes_kink_at_min_pt || tests.fails_at_its_pt;
    return given.cuts.sweep != 0u && tops_cot(top_row) > window.bottom.cot && fails_kink;
}
