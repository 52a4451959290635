// The path's other choices, which wait on a stack. This is the twin of walk/branches.rs.

#import following/follow/choose.wgsl
#import following/follow/constants.rs
#import following/follow/grid.wgsl
#import following/follow/likelihood.rs
#import following/follow/path.wgsl
#import following/follow/window.wgsl
#import physics/kalman/medium.wgsl
#import physics/kalman/navigate.wgsl
#import physics/kalman/state.rs

fn rival_of(choice: Choice, window: Window, hole: Choice, density: f32) -> Choice {
    if (given.settings.is_for_cores == 0u || choice.hit == NONE) { return no_choice(); }
    return rank_choices(window, hole, density, choice).first;
}

fn gap_since_last_hit() -> f32 {
    return length((state.position - hit_position(path_hits[path.n_hits - 1u])).xy);
}

fn may_have_kinked() -> bool {
    let is_sure = path.score > MIN_SCORE_FOR_KINK && cursor.direction > 0.0;
    let free_hits = grid_hits_end(event) - grid_hits_begin(event);
    let is_cheap = abs(state.qopt) < MAX_QOPT_FOR_KINK && free_hits <= MAX_HITS_FOR_KINK;
    let is_likelier = given.settings.kink_chance > decay_chance(gap_since_last_hit(), state.qopt);
    return is_sure && is_cheap && path.holes == 0u && path.before_kink == 0u && is_likelier;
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
