#import seeding/seeds/conformal.wgsl
#import seeding/seeds/needs.wgsl

const DROPPED: u32 = 0u;
const BARELY_SUPPORTED: u32 = 1u;
const WELL_SUPPORTED: u32 = 2u;

// How many other tops of the doublet bend alike, each at a radius of its own.
fn support(own: Triplet) -> u32 {
    var taken: array<f32, MAX_SUPPORT + 1u>;
    taken[0] = space_points_r(own.top);
    let first = hopefuls_first(own.doublet);
    for (var count = 0u; count < given.cuts.max_support; count++) {
        var lowest = 1e30;
        for (var other = first; other < first + hopefuls_count(own.doublet); other++) {
            let bend = triplets_bend(other);
            if (bend < own.bend - given.cuts.support_window || bend > own.bend + given.cuts.support_window || bend >= lowest) { continue; }
            let r = space_points_r(triplets_top(other));
            var is_apart = true;
            for (var i = 0u; i <= count; i++) { is_apart &= abs(r - taken[i]) >= given.cuts.min_gap; }
            if (is_apart) {
                lowest = bend;
                taken[count + 1u] = r;
            }
        }
        if (lowest == 1e30) { return count; }
    }
    return given.cuts.max_support;
}

#kernel WEIGH
fn weigh_triplet(row: u32) {
    let cuts = given.cuts;
    let own = triplets_row(row);
    let supporters = support(own);
    var weight = -cuts.d0_weight * own.d0;
    for (var i = 0u; i < supporters; i++) { weight += cuts.support_weight; }
    var grade = WELL_SUPPORTED;
    if (cuts.confirms != 0u) {
        let middle = space_points_row(hopefuls_middle(own.doublet));
        let bottom = space_points_row(hopefuls_point(own.doublet));
        let need = need_at(bottom.z);
        let needed = tops_needed(bottom.r, bottom.z);
        let off_centre = abs(middle.z - middle.r * conformal(middle, hopefuls_point(own.doublet), -1.0).cot - cuts.beam_z);
        weight += cuts.support_weight - cuts.z_weight * off_centre;
        let is_doubtful = own.d0 > need.max_d0 && (bottom.r < need.min_bottom_r || off_centre > need.max_z0);
        if (supporters + 1u <= needed) { grade = select(BARELY_SUPPORTED, DROPPED, supporters + 1u < needed || is_doubtful); }
        if (hopefuls_count(own.doublet) < 2u && bottom.r <= need_at(middle.z).radius) { grade = DROPPED; }
    }
    set_weights_weight(row, weight);
    set_weights_grade(row, grade);
}

fn is_heavier(a: u32, b: u32) -> bool {
    return weights_weight(a) > weights_weight(b) || (weights_weight(a) == weights_weight(b) && a < b);
}

// Of a doublet's barely supported triplets only the heaviest competes.
fn competes(row: u32) -> bool {
    if (weights_grade(row) != BARELY_SUPPORTED) { return weights_grade(row) == WELL_SUPPORTED; }
    let first = hopefuls_first(triplets_doublet(row));
    for (var other = first; other < first + hopefuls_count(triplets_doublet(row)); other++) {
        if (weights_grade(other) == BARELY_SUPPORTED && is_heavier(other, row)) { return false; }
    }
    return true;
}

#kernel CHOOSE
fn choose_triplet(row: u32) {
    let around = middles_row(hopefuls_middle(triplets_doublet(row)));
    let last_bottom = around.first_bottom + around.bottoms - 1u;
    let last_doublet = bottoms_hopeful(last_bottom) + bottoms_is_hopeful(last_bottom) - 1u;
    let end = hopefuls_first(last_doublet) + hopefuls_count(last_doublet);
    let grade = weights_grade(row);
    var places = select(given.cuts.keep_barely_supported, given.cuts.keep_well_supported, grade == WELL_SUPPORTED) * u32(competes(row));
    for (var other = hopefuls_first(bottoms_hopeful(around.first_bottom)); other < end && places > 0u; other++) {
        if (weights_grade(other) > grade) {
            places = 0u;
        } else if (weights_grade(other) == grade && is_heavier(other, row) && competes(other)) {
            places--;
        }
    }
    set_weights_is_chosen(row, u32(places > 0u));
}
