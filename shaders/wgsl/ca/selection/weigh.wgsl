#import ca/selection/states.wgsl

fn crosses(surface: Surface, curvature: f32, cot: f32, z0: f32) -> bool {
    let turn = curvature * surface.position;
    var place = z0 + cot * surface.position * (1.0 + turn * turn / 24.0);
    if (surface.is_barrel == 0u) {
        if (cot == 0.0) { return false; }
        let arc = (surface.position - z0) / cot;
        place = arc / (1.0 + min(curvature * arc * curvature * arc, 4.0) / 24.0);
    }
    return place > surface.low && place < surface.high;
}

#kernel WEIGH
fn weigh_candidate(row: u32) {
    if (grades_quality(row) == 0u) {
        set_verdicts(row, Verdict(0.0, DROPPED));
        return;
    }
    let weights = given.weights;
    let event = candidates_event(row);
    let doublets_per_hit = f32(doublets_end(event) - doublets_begin(event)) / f32(points_end(event) - points_begin(event));
    let layers = candidates_n_layers(row);
    let curvature = min(abs(fits_qopt(row) * weights.bending), weights.max_curvature);
    var expected = 0u;
    for (var index = 0u; index < weights.surfaces; index++) {
        expected += u32(crosses(given.surfaces[index], curvature, fits_cot(row), fits_z0(row)));
    }
    let evidence = weights.per_layer * f32(layers) + weights.per_overlap * f32(candidates_n_hits(row) - layers)
        - weights.per_chi2 * fits_chi2(row)
        - weights.per_hole * f32(min(max(expected, layers) - layers, MAX_HOLES))
        + log(exp(-0.5 * fits_d0(row) * fits_d0(row) / fits_var_d0(row)) + weights.displaced_share)
        - weights.per_crowding * log(min(doublets_per_hit, MAX_CROWDING));
    let has_a_chance = evidence + MAX_SUPPORT_EVIDENCE >= weights.min_evidence
        && f32(layers) > weights.min_layer_share * f32(expected);
    set_verdicts(row, Verdict(-evidence, select(DROPPED, UNDECIDED, has_a_chance)));
}
