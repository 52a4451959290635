// Follows one seed. walk.rs explains the method, and window.rs the search window.

#import following/follow/constants.rs
#import following/follow/crowd.rs
#import following/follow/cuts.wgsl
#import following/follow/geometry.rs
#import following/follow/grid.wgsl
#import following/follow/likelihood.rs
#import following/follow/weight.wgsl
#import following/follow/window.wgsl
#import physics/constants.rs
#import physics/kalman/constants.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/navigate.wgsl
#import physics/kalman/state.rs
#import physics/kalman/surface.rs
#import physics/kalman/update.rs

// Together with `state` and `cursor`, this is walk.rs's `Path`.
struct Path {
    score: f32,
    n_hits: u32,
    holes: u32,
    holes_chance: f32,
    seed_hits_passed: u32,
    end_score: f32,
    end_hits: u32,
    before_kink: u32,
    layers_owed: u32,
    dead_layers: u32,
}

struct Choice { hit: u32, odds: f32 }

struct Branch { state: State, cursor: Cursor, path: Path, choice: Choice }

struct BestPath { score: f32, qopt: f32, n_hits: u32, before_kink: u32, dead_layers: u32 }

// The two likeliest choices on a layer, and the number of hits that pass `max_chi2`.
struct Ranking { first: Choice, second: Choice, compatible: u32 }

// What to take on the layer that the path has reached, and where to look for overlaps. `rival` is the choice to branch
// off to if `second` is taken as an overlap.
struct Plan { goes_on: bool, first: Choice, second: Choice, rival: Choice, window: Window }

var<private> path: Path;
var<private> path_hits: array<u32, MAX_HITS>;
var<private> branches: array<Branch, WAITING_BRANCHES>;
var<private> waiting_branches: u32;
var<private> branches_left: u32;
var<private> tries: u32;
// Top, middle and bottom.
var<private> seed: vec3<u32>;

fn no_choice() -> Choice {
    return Choice(NONE, 0.0);
}

fn dead_end() -> Plan {
    return Plan(false, no_choice(), no_choice(), no_choice(), EMPTY_WINDOW);
}

// Whether a hit is on the path, at the place `first` or later.
fn is_taken(hit: u32, first: u32) -> bool {
    var is_found = false;
    for (var i = first; i < path.n_hits; i++) { is_found |= path_hits[i] == hit; }
    return is_found;
}

fn odds_of(hit: u32, residual: Residual, density: f32) -> f32 {
    return grid_hits_factor(hit) * hit_odds(residual.chi2, residual.variances.x * residual.variances.y, density);
}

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
                let residual = State_residual(&state, measurement_at(hit), var_kink, arc);
                if (passes_max_chi2(residual.chi2) && !is_taken(hit, 0u) && !shares_plane(hit, first)) {
                    let odds = chance * odds_of(hit, residual, density_across_track(surface));
                    if (odds > best.odds) { best = Choice(hit, odds); }
                }
            }
        }
        path.score += log(best.odds);
        if (best.hit == NONE) { break; }
        let measurement = measurement_at(best.hit);
        State_update(&state, State_residual(&state, measurement, var_kink, arc));
        insert_in_order(best.hit, measurement.position, first);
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
    let residual = State_residual(&state, measurement_at(choice.hit), 0.0, 0.0);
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

// The twin of `DeadPatches::cover`.
fn is_at_dead_module(surface: Surface, margin: f32) -> bool {
    var is_found = false;
    for (var row = surface.first_dead; row < surface.end_dead; row++) {
        let dead = dead_patches_row(row);
        let along = Surface_along(surface, length(state.position.xy), state.position.z);
        let is_across = is_in_sector(state.position.xy, vec2(dead.towards_x, dead.towards_y), dead.half_width, margin);
        is_found |= along > dead.low - margin && along < dead.high + margin && is_across;
    }
    return is_found;
}

fn chance_of_no_hit(surface: Surface, edge_margin: f32) -> f32 {
    if (is_at_dead_module(surface, edge_margin)) { return DEAD_CHANCE; }
    let inside = State_inside_by(&state, surface);
    return select(select(1.0, EDGE_CHANCE, inside > -edge_margin), given.settings.hole_chance, inside > edge_margin);
}

fn is_rival(choice: Choice, better: Choice) -> bool {
    let is_worse = choice.odds < better.odds && choice.hit != better.hit;
    return is_worse && is_on_same_sensor(measurement_at(better.hit), measurement_at(choice.hit));
}

// Finds the two likeliest among a hole and the hits in the window. If `better` is a hit, only its rivals count.
fn rank_choices(window: Window, hole: Choice, density: f32, better: Choice) -> Ranking {
    var first = no_choice();
    if (better.hit == NONE || hole.odds < better.odds) { first = hole; }
    var second = no_choice();
    var compatible = 0u;
    for (var sector = window.first_sector; sector <= window.last_sector; sector++) {
        let run = run_of(window, sector);
        tries += run.y - run.x + 1u;
        for (var hit = run.x; hit < run.y; hit++) {
            let residual = State_residual(&state, measurement_at(hit), 0.0, 0.0);
            if (!passes_max_chi2(residual.chi2) || is_taken(hit, 0u)) { continue; }
            let choice = Choice(hit, odds_of(hit, residual, density));
            let is_doubtful = path.layers_owed > 0u && path.n_hits > path.before_kink && residual.chi2 > MAX_CHI2_AFTER_KINK;
            if (is_doubtful || (better.hit != NONE && !is_rival(choice, better))) { continue; }
            compatible++;
            if (choice.odds > first.odds) {
                second = first;
                first = choice;
            } else if (choice.odds > second.odds) {
                second = choice;
            }
        }
    }
    return Ranking(first, second, compatible);
}

fn rival_of(choice: Choice, window: Window, hole: Choice, density: f32) -> Choice {
    if (given.settings.is_for_cores == 0u || choice.hit == NONE) { return no_choice(); }
    return rank_choices(window, hole, density, choice).first;
}

fn gap_since_last_hit() -> f32 {
    return length((state.position - hit_position(path_hits[path.n_hits - 1u])).xy);
}

fn may_have_kinked() -> bool {
    let is_sure = path.score > MIN_SCORE_FOR_KINK && cursor.direction > 0.0;
    let is_likelier = given.settings.kink_chance > decay_chance(gap_since_last_hit(), state.qopt);
    return is_sure && path.holes == 0u && path.before_kink == 0u && is_likelier;
}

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
            let arc_to_hit = State_arc_to(&state, hit_position(hit).xy);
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
        let residual = State_residual(&state, measurement_at(seed_hit), 0.0, 0.0);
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

// Returns to the latest branch, and makes its choice.
fn plan_resumption() -> Plan {
    waiting_branches--;
    state = branches[waiting_branches].state;
    cursor = branches[waiting_branches].cursor;
    path = branches[waiting_branches].path;
    var choice = branches[waiting_branches].choice;
    let is_kink = choice.hit == KINK;
    if (is_kink) {
        State_allow_for_kink(&state, -gap_since_last_hit());
        path.score += log(given.settings.kink_chance);
        path.before_kink = path.n_hits;
        path.layers_owed = LAYERS_AFTER_KINK;
    }
    let surface = given.surfaces[cursor.surface];
    let density = density_across_track(surface);
    let window = search_window(surface);
    let hole = Choice(NONE, chance_of_no_hit(surface, window.edge_margin));
    if (is_kink) {
        choice = rank_choices(window.cells, hole, density, no_choice()).first;
        path.holes = given.settings.max_holes - 1u;
    }
    let rival = rival_of(choice, window.cells, hole, density);
    return Plan(true, choice, rival, rival, window.cells);
}

// A kink is not tried where some path has got further without one, to `best_hits` hits.
fn drop_needless_kinks(best_hits: u32) {
    var is_needless = true;
    while (is_needless && waiting_branches > 0u) {
        let latest = waiting_branches - 1u;
        is_needless = branches[latest].choice.hit == KINK && branches[latest].path.n_hits < best_hits;
        waiting_branches -= u32(is_needless);
    }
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
    let prior = select(prior_factor(free_hits, given.settings.rows, errors), 1.0, given.settings.takes_seeds != 0u);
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
        Cursor_take(measurement_at(path_hits[i]), grid_hits_surface(path_hits[i]));
    }
    let end_score = inner.score + log(given.settings.end_chance);
    path = Path(inner.score, inner.n_hits, 0u, 1.0, SEED_HITS, end_score, inner.n_hits, 0u, 0u, inner.dead_layers);
}

#kernel WALK
fn follow_seed(row: u32) {
    event = pass_candidates_event(row);
    seed = vec3(pass_candidates_top(row), pass_candidates_middle(row), pass_candidates_bottom(row));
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
