// The weights of triplets, and the best of each middle point. choose.rs explains the method.

#import seeding/seeds/conformal.wgsl
#import seeding/seeds/constants.rs
#import seeding/seeds/grades.wgsl
#import seeding/seeds/regions.wgsl

// The number of other tops of the doublet that give nearly the same curvature, each at a different radius.
fn count_support(triplet: Triplet) -> u32 {
    var counted_radii: array<f32, MAX_SUPPORT + 1u>;
    counted_radii[0] = space_points_r(triplet.top);
    let first = viable_bottoms_first(triplet.doublet);
    let low_bend = triplet.bend - given.cuts.support_window;
    let high_bend = triplet.bend + given.cuts.support_window;
    for (var count = 0u; count < given.cuts.max_support; count++) {
        var lowest = NO_BEND;
        for (var other = first; other < first + viable_bottoms_count(triplet.doublet); other++) {
            let bend = triplets_bend(other);
            if (bend < low_bend || bend > high_bend || bend >= lowest) { continue; }
            let r = space_points_r(triplets_top(other));
            var is_apart = true;
            for (var i = 0u; i <= count; i++) { is_apart &= abs(r - counted_radii[i]) >= given.cuts.min_gap; }
            if (is_apart) {
                lowest = bend;
                counted_radii[count + 1u] = r;
            }
        }
        if (lowest == NO_BEND) { return count; }
    }
    return given.cuts.max_support;
}

#kernel WEIGH
fn weigh_triplet(row: u32) {
    let cuts = given.cuts;
    let triplet = triplets_row(row);
    let supporters = count_support(triplet);
    var weight = -cuts.d0_weight * triplet.d0;
    for (var i = 0u; i < supporters; i++) { weight += cuts.support_weight; }
    var grade = WELL_SUPPORTED;
    if (cuts.confirms != 0u) {
        let middle = space_points_row(viable_bottoms_middle(triplet.doublet));
        let bottom_point = viable_bottoms_point(triplet.doublet);
        let bottom = space_points_row(bottom_point);
        let region = region_at(bottom.z);
        let tops = supporters + 1u;
        let needed = tops_needed(bottom.r, bottom.z);
        let z_vertex = middle.z - middle.r * conformal_map(middle, bottom_point, BOTTOM_SIDE).cot;
        let off_centre = abs(z_vertex - cuts.beam_z);
        weight += cuts.support_weight - cuts.z_weight * off_centre;
        let is_displaced = triplet.d0 > region.max_d0;
        let is_implausible = is_displaced && (bottom.r < region.min_bottom_r || off_centre > region.max_z0);
        if (tops <= needed) { grade = select(BARELY_SUPPORTED, UNCONFIRMED, tops < needed || is_implausible); }
        let is_only_top = viable_bottoms_count(triplet.doublet) < 2u;
        if (is_only_top && bottom.r <= region_at(middle.z).radius) { grade = UNCONFIRMED; }
    }
    set_weights_weight(row, weight);
    set_weights_grade(row, grade);
}

// Of equal weights, the earlier triplet counts as heavier.
fn is_heavier(a: u32, b: u32) -> bool {
    return weights_weight(a) > weights_weight(b) || (weights_weight(a) == weights_weight(b) && a < b);
}

// Of a doublet's barely supported triplets only the heaviest competes.
fn competes(row: u32) -> bool {
    if (weights_grade(row) != BARELY_SUPPORTED) { return weights_grade(row) == WELL_SUPPORTED; }
    let first = viable_bottoms_first(triplets_doublet(row));
    for (var other = first; other < first + viable_bottoms_count(triplets_doublet(row)); other++) {
        if (weights_grade(other) == BARELY_SUPPORTED && is_heavier(other, row)) { return false; }
    }
    return true;
}

// A triplet is chosen if its middle point has none of a better grade, and the heavier ones leave it a place.
#kernel CHOOSE
fn choose_triplet(row: u32) {
    let middle = middles_row(viable_bottoms_middle(triplets_doublet(row)));
    let last_bottom = middle.first_bottom + middle.bottoms - 1u;
    let last_doublet = bottoms_viable(last_bottom) + bottoms_is_viable(last_bottom) - 1u;
    let first = viable_bottoms_first(bottoms_viable(middle.first_bottom));
    let end = viable_bottoms_first(last_doublet) + viable_bottoms_count(last_doublet);
    let grade = weights_grade(row);
    let all_places = select(given.cuts.keep_barely_supported, given.cuts.keep_well_supported, grade == WELL_SUPPORTED);
    var places = all_places * u32(competes(row));
    for (var other = first; other < end && places > 0u; other++) {
        if (weights_grade(other) > grade) {
            places = 0u;
        } else if (weights_grade(other) == grade && is_heavier(other, row) && competes(other)) {
            places--;
        }
    }
    set_weights_is_chosen(row, u32(places > 0u));
}
