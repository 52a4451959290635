// The twin of walk.rs, which explains the method. The best path's spots go straight to the table.

#import ca/hit_index/azimuth.wgsl
#import following/follow/grid.wgsl
#import physics/constants.rs
#import physics/kalman/constants.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/navigate.wgsl
#import physics/kalman/state.rs
#import physics/kalman/surface.rs

const FIRST_SPREAD: vec3<f32> = vec3(0.02, 0.3, 0.02);
const FIRST_SCORE: f32 = -2.0;
const MAX_HITS_PER_LAYER: u32 = 4u;
const MIN_OVERLAP_ARC_MM: f32 = 0.05;
const EDGE_CHANCE: f32 = 0.6;
const LATE_START_CHANCE: f32 = 0.4;
const DISPLACED_D0_MM: f32 = 2.0;
const LEAST_COSINE: f32 = 0.1;
const NO_SCORE: f32 = -1e30;
const SEED_HITS: u32 = 3u;

// With the state and the cursor, this is the path that is being followed.
struct Progress { score: f32, n_hits: u32, holes: u32, missing: f32, passed: u32, end_score: f32, end_hits: u32 }

struct Choice { spot: u32, odds: f32 }

struct Branch { state: State, cursor: Cursor, path: Progress, choice: Choice }

struct Searched { window: Window, doubt: f32 }

struct Best { score: f32, qopt: f32, n_hits: u32 }

var<private> path: Progress;
var<private> trail: array<u32, MAX_HITS>;
var<private> branches: array<Branch, MAX_BRANCHES>;
var<private> waiting_branches: u32;
var<private> branches_left: u32;
var<private> tries: u32;
// Top, middle and bottom.
var<private> seed: vec3<u32>;

fn measurement_of(spot: u32) -> Measurement {
    return Measurement(spot_position(spot), spot_axes(spot));
}

fn is_taken(spot: u32, first: u32) -> bool {
    var is_found = false;
    for (var i = first; i < path.n_hits; i++) { is_found |= trail[i] == spot; }
    return is_found;
}

fn density_here(surface: Surface) -> f32 {
    let along = Surface_along(surface, length(state.position.xy), state.position.z);
    return density_at(surface, along) / max(State_exposure(&state, surface), LEAST_COSINE);
}

fn window_here(surface: Surface) -> Searched {
    let var_left = state.transverse[0].x + surface.sigma_u * surface.sigma_u;
    let own_rise = surface.sigma_v * select(state.cot, 1.0, surface.is_cylinder != 0u);
    let best = odds_of(0.0, var_left * (state.var_z + own_rise * own_rise), density_here(surface) * given.rules.hole_chance);
    let sigmas = sqrt(min(6.0 * sqrt(sqrt(best)), given.rules.max_chi2));
    let r = length(state.position.xy);
    let slope = abs(state.cot);
    let facing = max(abs(State_local(&state, state.position.xy) / r), vec2(LEAST_COSINE, 0.0));
    let left = sigmas * sqrt(var_left);
    let up = sigmas * sqrt(state.var_z);
    let own = sigmas * surface.sigma_v;
    var forward = (left * facing.y + surface.depth + abs(r - surface.position)) / facing.x;
    var extent = up + slope * forward;
    if (surface.is_cylinder == 0u) {
        forward = (up + surface.depth + abs(state.position.z - surface.position)) / slope;
        extent = left * facing.y + forward * facing.x;
    }
    let along = Surface_along(surface, r, state.position.z);
    let reach = (left * facing.x + forward * facing.y) / r;
    let phi = azimuth(state.position.x, state.position.y);
    return Searched(window_of(surface, phi, reach, along - extent - own, along + extent + own), 0.5 * extent + 2.0);
}

// Whether a spot is on the module of one of the layer's hits, which start at `first`.
fn is_beside(spot: u32, first: u32) -> bool {
    var is_found = false;
    for (var i = first; i < path.n_hits; i++) {
        if (spots_module(spot) == NONE) {
            is_found |= abs(dot(state.tangent, (spot_position(spot) - spot_position(trail[i])).xy)) < MIN_OVERLAP_ARC_MM;
        } else {
            is_found |= spots_module(trail[i]) == spots_module(spot);
        }
    }
    return is_found;
}

fn take_overlaps(surface: Surface, window: Window, arc: f32) {
    let first = path.n_hits - 1u;
    let material = State_material(&state, surface);
    let kink = State_scattering(&state, material);
    while (path.n_hits < min(first + MAX_HITS_PER_LAYER, MAX_HITS)) {
        var best = Choice(NONE, 0.0);
        for (var sector = window.first_sector; sector <= window.last_sector; sector++) {
            let run = run_of(window, sector);
            tries += run.y - run.x + 1u;
            for (var spot = run.x; spot < run.y; spot++) {
                if (is_beside(spot, first)) { continue; }
                let residual = State_residual(&state, measurement_of(spot), kink, arc);
                if (residual.chi2 <= given.rules.max_chi2 && !is_taken(spot, 0u)) {
                    let odds = given.rules.overlap_chance * odds_of(residual.chi2, residual.variances.x * residual.variances.y, density_here(surface));
                    if (odds > best.odds) { best = Choice(spot, odds); }
                }
            }
        }
        if (!(best.odds > 1.0)) { break; }
        let hit = measurement_of(best.spot);
        State_update(&state, State_residual(&state, hit, kink, arc));
        path.score += log(best.odds);
        let flight = vec3(state.tangent, state.cot) * cursor.direction;
        var place = path.n_hits;
        for (; place > first && dot(flight, spot_position(trail[place - 1u]) - hit.position) > 0.0; place--) { trail[place] = trail[place - 1u]; }
        trail[place] = best.spot;
        path.n_hits++;
    }
    State_pass(&state, material * f32(path.n_hits - first), surface.energy_loss, cursor.direction);
}

fn take(choice: Choice, window: Window) {
    let surface = given.surfaces[cursor.surface];
    if (choice.spot == NONE) {
        path.missing *= choice.odds;
        path.holes += u32(choice.odds < EDGE_CHANCE);
        if (State_inside_by(&state, surface) > 0.0) { State_cross(&state, surface, cursor.direction); }
        return;
    }
    let residual = State_residual(&state, measurement_of(choice.spot), 0.0, 0.0);
    State_update(&state, residual);
    State_inflate(&state, max((6.0 + residual.chi2) / 10.0, 1.0));
    trail[path.n_hits] = choice.spot;
    path.score += log(choice.odds * path.missing);
    path.n_hits++;
    path.holes = 0u;
    path.missing = 1.0;
    take_overlaps(surface, window, residual.arc);
    let end_score = path.score + log(given.rules.end_chance);
    if (cursor.direction > 0.0 && end_score > path.end_score) {
        path.end_score = end_score;
        path.end_hits = path.n_hits;
    }
}

// What to do on the surface that the path has reached.
struct Plan { goes_on: bool, first: Choice, second: Choice, window: Window }

const NO_CHOICE: Choice = Choice(NONE, 0.0);
const DEAD_END: Plan = Plan(false, NO_CHOICE, NO_CHOICE, EMPTY_WINDOW);

// Moves to the next layer, and chooses there.
fn plan_step() -> Plan {
    var forced = NONE;
    loop {
        if (path.holes >= given.rules.max_holes || path.n_hits == MAX_HITS || tries > given.rules.max_tries) { return DEAD_END; }
        // A hit of the seed on the layer just left was tried as an overlap.
        while (path.passed < SEED_HITS && spots_surface(seed[path.passed]) == cursor.surface) { path.passed++; }
        var ahead = Cursor_next();
        if (path.passed < SEED_HITS) {
            let spot = seed[path.passed];
            let wanted = State_arc_to(&state, spot_position(spot).xy);
            if (ahead.surface == NONE || ahead.surface == spots_surface(spot) || ahead.arc < wanted) {
                ahead = Ahead(spots_surface(spot), wanted);
                forced = spot;
            }
        }
        if (ahead.surface == NONE) { return DEAD_END; }
        Cursor_visit(ahead);
        if (given.surfaces[ahead.surface].rows != 0u) { break; }
        State_cross(&state, given.surfaces[ahead.surface], cursor.direction);
    }
    let surface = given.surfaces[cursor.surface];
    let density = density_here(surface);
    let searched = window_here(surface);
    if (forced != NONE) {
        let residual = State_residual(&state, measurement_of(forced), 0.0, 0.0);
        if (!(residual.chi2 <= given.rules.max_chi2) || is_taken(forced, 0u)) { return DEAD_END; }
        path.passed++;
        return Plan(true, Choice(forced, odds_of(residual.chi2, residual.variances.x * residual.variances.y, density)), NO_CHOICE, searched.window);
    }
    let inside = State_inside_by(&state, surface);
    var first = Choice(NONE, select(select(1.0, EDGE_CHANCE, inside > -searched.doubt), given.rules.hole_chance, inside > searched.doubt));
    var second = NO_CHOICE;
    var compatible = 0u;
    for (var sector = searched.window.first_sector; sector <= searched.window.last_sector; sector++) {
        let run = run_of(searched.window, sector);
        tries += run.y - run.x + 1u;
        for (var spot = run.x; spot < run.y; spot++) {
            let residual = State_residual(&state, measurement_of(spot), 0.0, 0.0);
            if (!(residual.chi2 <= given.rules.max_chi2) || is_taken(spot, 0u)) { continue; }
            let own = Choice(spot, odds_of(residual.chi2, residual.variances.x * residual.variances.y, density));
            compatible++;
            if (own.odds > first.odds) {
                second = first;
                first = own;
            } else if (own.odds > second.odds) {
                second = own;
            }
        }
    }
    if (compatible > 1u) { return Plan(true, first, second, searched.window); }
    return Plan(true, first, second, EMPTY_WINDOW);
}

// The score of the path as it ends.
fn ending() -> f32 {
    if (cursor.direction > 0.0) { return path.score + log(max(path.missing, given.rules.end_chance)); }
    if (path.passed < SEED_HITS) { return NO_SCORE; }
    Cursor_travel_to_beam();
    let d0 = State_local(&state, state.position.xy).y;
    let prompt = (1.0 - given.rules.displaced_share) * path.missing * beam_profile(d0, state.transverse[0].x + given.rules.var_beam_xy);
    let displaced = given.rules.displaced_share * max(path.missing, LATE_START_CHANCE) * DISPLACED_D0_MM
        / (0.5 * TAU * (DISPLACED_D0_MM * DISPLACED_D0_MM + d0 * d0));
    let var_z = given.rules.var_beam_z + d0 * d0 * (1.0 + state.cot * state.cot);
    return path.score + log((prompt + displaced) * beam_profile(state.position.z - given.rules.beam_z, var_z));
}

// Writes the best continuation's spots from `first_spot`.
fn explore(first_spot: u32) -> Best {
    var best = Best(NO_SCORE, 0.0, 0u);
    branches_left = given.rules.branches;
    loop {
        var plan = plan_step();
        if (!plan.goes_on) {
            let end = ending();
            let score = select(path.end_score, end, is_finite(end) && end >= path.end_score);
            if (score > best.score) {
                best = Best(score, state.qopt, select(path.end_hits, path.n_hits, score == end));
                for (var i = 0u; i < best.n_hits; i++) { set_start_spots_spot(first_spot + i, trail[i]); }
            }
            if (waiting_branches == 0u) { break; }
            waiting_branches--;
            state = branches[waiting_branches].state;
            cursor = branches[waiting_branches].cursor;
            path = branches[waiting_branches].path;
            plan = Plan(true, branches[waiting_branches].choice, NO_CHOICE, window_here(given.surfaces[cursor.surface]).window);
        }
        let is_close = branches_left > 0u && plan.second.odds > given.rules.branch_odds * plan.first.odds;
        if (is_close) { branches[waiting_branches] = Branch(state, cursor, path, plan.second); }
        let first_of_layer = path.n_hits;
        take(plan.first, plan.window);
        if (is_close && !is_taken(plan.second.spot, first_of_layer)) {
            waiting_branches++;
            branches_left--;
        }
    }
    return best;
}

fn start_path(spot: u32, other: u32, direction: f32, qopt: f32) {
    State_start(&state, measurement_of(spot), spot_position(other), direction, qopt, FIRST_SPREAD);
    cursor = Cursor_new(spots_surface(spot), direction);
    trail[0] = spot;
}

fn start_inwards() {
    start_path(seed.x, seed.z, INWARDS, qopt_through(spot_position(seed.z), spot_position(seed.y), spot_position(seed.x)));
    let surface = given.surfaces[cursor.surface];
    path = Progress(FIRST_SCORE - log(density_here(surface)), 1u, 0u, 1.0, 1u, NO_SCORE, 0u);
    take_overlaps(surface, window_here(surface).window, 0.0);
}

// Filters the hits that were found on the way in, from the innermost.
fn start_outwards(inner: Best, first_spot: u32) {
    let last_spot = first_spot + inner.n_hits - 1u;
    start_path(start_spots_spot(last_spot), seed.x, OUTWARDS, inner.qopt);
    State_cross(&state, given.surfaces[cursor.surface], OUTWARDS);
    for (var i = 1u; i < inner.n_hits; i++) {
        trail[i] = start_spots_spot(last_spot - i);
        Cursor_take(measurement_of(trail[i]), spots_surface(trail[i]));
    }
    path = Progress(inner.score, inner.n_hits, 0u, 1.0, SEED_HITS, inner.score + log(given.rules.end_chance), inner.n_hits);
}

#kernel WALK
fn follow_seed(row: u32) {
    event = starts_event(row);
    seed = vec3(starts_top(row), starts_middle(row), starts_bottom(row));
    var best: Best;
    start_inwards();
    for (var leg = 0u; leg < 2u; leg++) {
        best = explore(starts_first(row));
        if (leg == 1u) { break; }
        if (best.n_hits == 0u || best.score < given.rules.min_inner_score) {
            best.n_hits = 0u;
            break;
        }
        start_outwards(best, starts_first(row));
    }
    if (tries > given.rules.max_tries) { add_note(event, given.rules.cut_short_note); }
    if (best.score < given.rules.min_score) { best.n_hits = 0u; }
    if (best.n_hits == MAX_HITS) { add_note(event, given.rules.full_note); }
    set_starts_n_hits(row, best.n_hits);
    set_starts_score(row, best.score);
}
