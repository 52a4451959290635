// The odds of a hole and of each hit on the layer that the path has reached. This is the twin of walk/choose.rs.

#import following/follow/constants.rs
#import following/follow/crowd.rs
#import following/follow/cuts.wgsl
#import following/follow/grid.wgsl
#import following/follow/path.wgsl
#import physics/dead.wgsl
#import physics/kalman/medium.wgsl
#import physics/kalman/state.rs
#import physics/kalman/surface.rs

fn chance_of_no_hit(surface: Surface, edge_margin: f32) -> f32 {
    let along = Surface_along(surface, length(state.position.xy), state.position.z);
    if (is_at_dead_module(surface.first_dead, surface.end_dead, state.position.xy, along, edge_margin)) { return DEAD_CHANCE; }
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
            let residual = State_residual(&state, as_met(hit), 0.0, 0.0);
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
