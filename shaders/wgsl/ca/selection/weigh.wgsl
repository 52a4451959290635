// Gives each candidate its evidence. `weigh_block` in systems/src/ca/selection/cpu.rs explains the terms.

#import ca/selection/constants.rs
#import physics/constants.rs
#import physics/dead.wgsl
#import physics/dead_patch.rs

fn crosses(surface: Surface, curvature: f32, cot: f32, z0: f32) -> bool {
    let turn = curvature * surface.position;
    var place = z0 + cot * surface.position * (1.0 + turn * turn / ARC_SERIES_DIVISOR);
    if (surface.is_barrel == 0u) {
        // WGSL leaves a division by zero undefined. On the CPU it gives an arc that fails both comparisons.
        if (cot == 0.0) { return false; }
        let arc = (surface.position - z0) / cot;
        place = arc / (1.0 + min(curvature * arc * curvature * arc, MAX_TURN2) / ARC_SERIES_DIVISOR);
    }
    return place > surface.low && place < surface.high;
}

fn meets_dead_module(surface: Surface, row: u32) -> bool {
    if (surface.first_dead == surface.end_dead) { return false; }
    let curvature = clamp(-fits_qopt(row) * given.weights.bending, -given.weights.max_curvature, given.weights.max_curvature);
    let point = crossing_of(surface.is_barrel != 0u, surface.position, fits_phi(row), curvature, fits_cot(row), fits_z0(row));
    return is_at_dead_module(surface.first_dead, surface.end_dead, point.xy, point.z, DEAD_MARGIN_MM);
}

fn crowding(event: u32) -> f32 {
    let n_doublets = doublets_end(event) - doublets_begin(event);
    let n_points = points_end(event) - points_begin(event);
    return log(min(f32(n_doublets) / f32(n_points), MAX_CROWDING));
}

#kernel WEIGH
fn weigh_candidate(row: u32) {
    if (grades_quality(row) == REJECTED) {
        set_verdicts(row, Verdict(0.0, DROPPED));
        return;
    }
    let weights = given.weights;
    let layers = candidates_n_layers(row);
    let curvature = min(abs(fits_qopt(row) * weights.bending), weights.max_curvature);
    var crossed = 0u;
    for (var index = 0u; index < weights.surfaces; index++) {
        let surface = given.surfaces[index];
        crossed += u32(crosses(surface, curvature, fits_cot(row), fits_z0(row)) && !meets_dead_module(surface, row));
    }
    let holes = min(max(crossed, layers) - layers, MAX_HOLES);
    let prompt_likelihood = exp(-0.5 * fits_d0(row) * fits_d0(row) / (fits_var_d0(row) + weights.var_beam));
    let event_crowding = crowding(candidates_event(row));
    var evidence = weights.per_layer * f32(layers) + weights.per_overlap * f32(candidates_n_hits(row) - layers)
        - weights.per_chi2 * fits_chi2(row)
        - weights.per_hole * f32(holes)
        + log(prompt_likelihood + weights.displaced_likelihood)
        - weights.per_crowding * event_crowding;
    if (weights.soft_pt > 0.0) {
        let softness = max(abs(fits_qopt(row)) * weights.soft_pt, 1.0);
        evidence -= log(softness) * max(event_crowding, 0.0);
    }
    let may_compete = evidence + MAX_SUPPORT_EVIDENCE >= weights.min_evidence
        && f32(layers) > weights.min_layer_share * f32(crossed);
    set_verdicts(row, Verdict(-evidence, select(DROPPED, UNDECIDED, may_compete)));
}
