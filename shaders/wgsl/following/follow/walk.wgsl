// Follows one seed. walk/mod.rs explains the method, and window.rs the search window.

#import following/follow/branches.wgsl
#import following/follow/choose.wgsl
#import following/follow/constants.rs
#import following/follow/crowd.rs
#import following/follow/cuts.wgsl
#import following/follow/geometry.rs
#import following/follow/grid.wgsl
#import following/follow/likelihood.rs
#import following/follow/path.wgsl
#import following/follow/take.wgsl
#import following/follow/weight.wgsl
#import following/follow/window.wgsl
#import physics/constants.rs
#import physics/kalman/constants.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/navigate.wgsl
#import physics/kalman/state.rs
#import physics/kalman/surface.rs

// Moves through any passive material to the next layer, and chooses there.
fn plan_step() -> Plan {
    var seed_hit = NONE;
    loop {
        let is_at_limit = path.n_hits == MAX_HITS || tries > given.settings.max_tries;
        if (path.holes >= given.settings.max_holes || is_at_limit) { return dead_end(); }
        // A hit of the seed on the layer just left has been tried as an overlap.
        while (path.seed_hits_passed < SEED_HITS && grid_hits_surface(seed[path.seed_hits_passed]) == cursor.surface) {
            path.seed_hits_passed++;
        }
        var ahead = Cursor_next();
        if (path.seed_hits_passed < SEED_HITS) {
            let hit = seed[path.seed_hits_passed];
            let arc_to_hit = State_arc_to(&state, as_met(hit).position.xy);
            if (ahead.surface == NONE || ahead.surface == grid_hits_surface(hit) || ahead.arc < arc_to_hit) {
                ahead = Ahead(grid_hits_surface(hit), arc_to_hit);
                seed_hit = hit;
            }
        }
        if (ahead.surface == NONE) { return dead_end(); }
        Cursor_visit(ahead);
        if (given.surfaces[ahead.surface].rows != 0u) { break; }
        State_cross(&state, given.surfaces[ahead.surface], cursor.direction);
    }
    let surface = given.surfaces[cursor.surface];
    let density = density_across_track(surface);
    let window = search_window(surface);
    if (seed_hit != NONE) {
        let residual = State_residual(&state, as_met(seed_hit), 0.0, 0.0);
        if (!passes_max_chi2(residual.chi2) || is_taken(seed_hit, 0u)) { return dead_end(); }
        path.seed_hits_passed++;
        return Plan(true, Choice(seed_hit, odds_of(seed_hit, residual, density)), no_choice(), no_choice(), window.cells);
    }
    let hole = Choice(NONE, chance_of_no_hit(surface, window.edge_margin));
    let ranking = rank_choices(window.cells, hole, density, no_choice());
    let is_hole = ranking.first.hit == NONE && ranking.first.odds < EDGE_CHANCE;
    if (is_hole && may_have_kinked() && waiting_branches < WAITING_BRANCHES) {
        branches[waiting_branches] = Branch(state, cursor, path, Choice(KINK, 0.0));
        waiting_branches++;
    }
    let rival = rival_of(ranking.first, window.cells, hole, density);
    if (ranking.compatible > 1u) { return Plan(true, ranking.first, ranking.second, rival, window.cells); }
    return Plan(true, ranking.first, ranking.second, rival, EMPTY_WINDOW);
}

// The probability density in 1/mm^2 of the d0 and z0 of a path that has reached the beam.
fn origin_density() -> f32 {
    let settings = given.settings;
    let d0 = State_local(&state, state.position.xy).y;
    let var_d0 = state.transverse[0].x + settings.var_beam_xy;
    let prompt = (1.0 - settings.displaced_share) * path.holes_chance * beam_profile(d0, var_d0);
    let displaced = settings.displaced_share * max(path.holes_chance, LATE_START_CHANCE) * settings.displaced_d0
        / (PI * (settings.displaced_d0 * settings.displaced_d0 + d0 * d0));
    let var_z0 = settings.var_beam_z + d0 * d0 * (1.0 + state.cot * state.cot);
    return (prompt + displaced) * beam_profile(state.position.z - settings.beam_z, var_z0);
}

// The score of the path if it ends here.
fn final_score() -> f32 {
    if (path.layers_owed > 0u) { return NO_SCORE; }
    if (cursor.direction > 0.0) { return path.score + log(max(path.holes_chance, given.settings.end_chance)); }
    if (path.seed_hits_passed < SEED_HITS) { return NO_SCORE; }
    Cursor_travel_to_beam();
    return path.score + log(origin_density());
}

// Follows the path and its branches, and writes the best one's hits to `pass_candidate_hits` from `first_row`.
fn explore(first_row: u32) -> BestPath {
    var best = BestPath(NO_SCORE, 0.0, 0u, 0u, 0u);
    branches_left = given.settings.branches;
    loop {
        var plan = plan_step();
        if (!plan.goes_on) {
            let end = final_score();
            // A GPU need not compare a NaN as a CPU does.
            let score = select(path.end_score, end, is_finite(end) && end >= path.end_score);
            if (score > best.score) {
                let n_hits = select(path.end_hits, path.n_hits, score == end);
                let before_kink = select(0u, path.before_kink, n_hits > path.before_kink);
                best = BestPath(score, state.qopt, n_hits, before_kink, path.dead_layers);
                for (var i = 0u; i < best.n_hits; i++) { set_pass_candidate_hits_hit(first_row + i, path_hits[i]); }
            }
            drop_needless_kinks(best.n_hits);
            if (waiting_branches == 0u) { break; }
            plan = plan_resumption();
        }
        let least_odds = given.settings.branch_odds * plan.first.odds;
        let has_room = branches_left > 0u && waiting_branches < WAITING_BRANCHES;
        let may_branch = has_room && max(plan.second.odds, plan.rival.odds) > least_odds;
        if (may_branch) { branches[waiting_branches] = Branch(state, cursor, path, plan.second); }
        let first_of_layer = path.n_hits;
        take(plan.first, plan.window);
        if (may_branch) {
            // A second choice that has been taken as an overlap needs no branch.
            if (is_taken(plan.second.hit, first_of_layer)) { branches[waiting_branches].choice = plan.rival; }
            let is_close = u32(branches[waiting_branches].choice.odds > least_odds);
            waiting_branches += is_close;
            branches_left -= is_close;
        }
    }
    return best;
}

fn start_path(hit: u32, other: u32, direction: f32, qopt: f32, errors: vec3<f32>) {
    State_start(&state, measurement_at(hit), hit_position(other), direction, qopt, errors);
    cursor = Cursor_new(grid_hits_surface(hit), direction);
    path_hits[0] = hit;
}

fn start_inwards() {
    let qopt = qopt_through(hit_position(seed.z), hit_position(seed.y), hit_position(seed.x));
    let chord = length((hit_position(seed.x) - hit_position(seed.z)).xy);
    let errors = inward_seed_errors(chord, qopt);
    start_path(seed.x, seed.z, INWARDS, qopt, errors);
    let surface = given.surfaces[cursor.surface];
    let free_hits = grid_hits_end(event) - grid_hits_begin(event);
    var prior = prior_factor(free_hits, given.settings.rows, errors);
    if (given.settings.min_layers == SEED_HITS) { prior *= dilution_of_triplet(free_hits, given.settings.rows); }
    if (given.settings.takes_seeds != 0u) { prior = 1.0; }
    let odds = prior * HitWeight_of_borrowing(weight_of(seed.x)) / density_across_track(surface);
    path = Path(PRIOR_SCORE + log(odds), 1u, 0u, 1.0, 1u, NO_SCORE, 0u, 0u, 0u, 0u);
    take_overlaps(surface, search_window(surface).cells, 0.0);
}

// Filters the hits that were found on the way in, starting from the innermost.
fn start_outwards(inner: BestPath, first_row: u32) {
    let last_row = first_row + inner.n_hits - 1u;
    start_path(pass_candidate_hits_hit(last_row), seed.x, OUTWARDS, inner.qopt, SEED_ERRORS);
    State_cross(&state, given.surfaces[cursor.surface], OUTWARDS);
    for (var i = 1u; i < inner.n_hits; i++) {
        path_hits[i] = pass_candidate_hits_hit(last_row - i);
        Cursor_take(as_met(path_hits[i]), grid_hits_surface(path_hits[i]));
    }
    let end_score = inner.score + log(given.settings.end_chance);
    path = Path(inner.score, inner.n_hits, 0u, 1.0, SEED_HITS, end_score, inner.n_hits, 0u, 0u, inner.dead_layers);
}

#kernel WALK
fn follow_seed(row: u32) {
    event = pass_candidates_event(row);
    seed = vec3(pass_candidates_top(row), pass_candidates_middle(row), pass_candidates_bottom(row));
    // The grid may have left out a hit of an earlier stage's seed.
    if (any(seed == vec3(NONE))) { return; }
    var best: BestPath;
    start_inwards();
    // One loop serves both directions, so that the shader compiler inlines `explore` only once.
    for (var leg = 0u; leg < 2u; leg++) {
        best = explore(pass_candidates_first(row));
        if (leg == 1u) { break; }
        if (best.n_hits == 0u || !passes_min_inner_score(best.score)) {
            best.n_hits = 0u;
            break;
        }
        start_outwards(best, pass_candidates_first(row));
    }
    if (tries > given.settings.max_tries) { add_note(event, given.settings.cut_short_note); }
    if (!passes_min_score(best.score)) { best.n_hits = 0u; }
    if (best.n_hits == MAX_HITS) { add_note(event, given.settings.max_hits_note); }
    set_pass_candidates_n_hits(row, best.n_hits);
    set_pass_candidates_score(row, best.score);
    set_pass_candidates_qopt(row, best.qopt);
    set_pass_candidates_before_kink(row, best.before_kink);
    set_pass_candidates_dead_layers(row, best.dead_layers);
}
