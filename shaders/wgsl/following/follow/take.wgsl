// Adds a hole to the path, or a hit and the further hits of its layer. This is the twin of walk/take.rs.

#import following/follow/constants.rs
#import following/follow/crowd.rs
#import following/follow/cuts.wgsl
#import following/follow/grid.wgsl
#import following/follow/likelihood.rs
#import following/follow/path.wgsl
#import following/follow/window.wgsl
#import physics/kalman/constants.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/navigate.wgsl
#import physics/kalman/state.rs
#import physics/kalman/surface.rs

// Whether a hit is on the same module as one of the path's hits from the place `first`.
fn shares_module(hit: u32, first: u32) -> bool {
    var is_found = false;
    for (var i = first; i < path.n_hits; i++) {
        if (grid_hits_module(hit) == NONE) {
            let gap = hit_position(hit) - hit_position(path_hits[i]);
            is_found |= abs(dot(state.tangent, gap.xy)) < MIN_OVERLAP_ARC_MM;
        } else {
            is_found |= grid_hits_module(path_hits[i]) == grid_hits_module(hit);
        }
    }
    return is_found;
}

// The same by the hits' planes, for tables that give every hit a module of its own.
fn shares_plane(hit: u32, first: u32) -> bool {
    var is_found = false;
    for (var i = first; i < path.n_hits; i++) {
        is_found |= is_on_same_sensor(measurement_at(path_hits[i]), measurement_at(hit));
    }
    return is_found;
}

// Inserts a hit among the path's hits from the place `first`, in the order in which the path meets them.
fn insert_in_order(hit: u32, position: vec3<f32>, first: u32) {
    let flight = vec3(state.tangent, state.cot) * cursor.direction;
    var place = path.n_hits;
    for (; place > first && dot(flight, hit_position(path_hits[place - 1u]) - position) > 0.0; place--) {
        path_hits[place] = path_hits[place - 1u];
    }
    path_hits[place] = hit;
    path.n_hits++;
}

fn take_overlaps(surface: Surface, window: Window, arc: f32) {
    let first = path.n_hits - 1u;
    let material = State_material(&state, surface);
    let var_kink = State_scattering(&state, material);
    while (path.n_hits < min(first + MAX_HITS_PER_LAYER, MAX_HITS)) {
        let lacks_side = surface.has_pairs != 0u && (path.n_hits - first) % 2u == 1u;
        let chance = select(given.settings.overlap_chance, 1.0, lacks_side);
        var best = Choice(NONE, select(1.0, MISSING_SIDE_CHANCE, lacks_side));
        for (var sector = window.first_sector; sector <= window.last_sector; sector++) {
            let run = run_of(window, sector);
            tries += run.y - run.x + 1u;
            for (var hit = run.x; hit < run.y; hit++) {
                if (shares_module(hit, first)) { continue; }
                let residual = State_residual(&state, as_met(hit), var_kink, arc);
                if (passes_max_chi2(residual.chi2) && !is_taken(hit, 0u) && !shares_plane(hit, first)) {
                    let odds = chance * odds_of(hit, residual, density_across_track(surface));
                    if (odds > best.odds) { best = Choice(hit, odds); }
                }
            }
        }
        path.score += log(best.odds);
        if (best.hit == NONE) { break; }
        let measurement = as_met(best.hit);
        State_update(&state, State_residual(&state, measurement, var_kink, arc));
        insert_in_order(best.hit, hit_position(best.hit), first);
    }
    State_pass(&state, material * f32(path.n_hits - first), surface.energy_loss, cursor.direction);
}

fn take(choice: Choice, window: Window) {
    let surface = given.surfaces[cursor.surface];
    if (choice.hit == NONE) {
        path.holes_chance *= choice.odds;
        path.dead_layers += u32(choice.odds == DEAD_CHANCE);
        path.holes += u32(choice.odds < EDGE_CHANCE);
        if (State_inside_by(&state, surface) > 0.0) { State_cross(&state, surface, cursor.direction); }
        return;
    }
    var residual = State_residual(&state, as_met(choice.hit), 0.0, 0.0);
    residual.variances *= 1.0 + LEAST_VARIANCE_SHARE;
    State_update(&state, residual);
    State_inflate(&state, inflation(residual.chi2));
    path_hits[path.n_hits] = choice.hit;
    path.score += log(choice.odds * path.holes_chance);
    path.n_hits++;
    path.holes = 0u;
    path.holes_chance = 1.0;
    path.layers_owed = max(path.layers_owed, 1u) - 1u;
    take_overlaps(surface, window, residual.arc);
    let end_score = path.score + log(given.settings.end_chance);
    if (cursor.direction > 0.0 && path.layers_owed == 0u && end_score > path.end_score) {
        path.end_score = end_score;
        path.end_hits = path.n_hits;
    }
}
