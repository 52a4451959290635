// The path that an invocation follows. walk/mod.rs has the twins of these types.

#import following/follow/constants.rs
#import following/follow/grid.wgsl
#import following/follow/likelihood.rs
#import following/follow/timing.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/navigate.wgsl
#import physics/kalman/state.rs
#import physics/kalman/update.rs
#import physics/time_of_flight.rs

// Together with `state` and `cursor`, this is the CPU's `Path`.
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

// A hit as the path meets it.
fn as_met(hit: u32) -> Measurement {
    return State_on_strip(&state, measurement_at(hit));
}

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

fn PathTimes_taken(place: u32) -> TimedHit {
    return timed_hit(path_hits[place]);
}

fn odds_of(hit: u32, residual: Residual, density: f32) -> f32 {
    let odds = grid_hits_factor(hit) * hit_odds(residual.chi2, residual.variances.x * residual.variances.y, density);
    if (HAS_TIMES == 0u) { return odds; }
    let motion = Motion(path.n_hits, vec3(state.tangent, state.cot), cursor.direction, state.qopt, given.physics.bending);
    return odds * time_odds(motion, timed_hit(hit));
}
