// One round of the competition for hits. The CPU twin is `Competition` in systems/src/ca/selection/cpu.rs.

#import ca/duplicates/rank.wgsl
#import ca/selection/constants.rs

fn cost_of(candidate: u32) -> f32 {
    return verdicts_cost(candidate);
}

fn holder_of(candidate_hit: u32) -> u32 {
    return best_on_hit_candidate(candidate_hits_point(candidate_hit));
}

// Counts the innermost hits that a candidate shares, and does not compete for. See `own_points` on the CPU.
fn shared_hits(candidate: Candidate) -> u32 {
    var count = 0u;
    var layers = 0u;
    var may_share = points_spread_u(candidate_hits_point(candidate.first)) > 0.0;
    while (may_share) {
        let point = candidate_hits_point(candidate.first + count);
        let next = candidate_hits_point(candidate.first + count + 1u);
        count++;
        layers += u32(points_layer_key(point) != points_layer_key(next));
        may_share = points_spread_u(next) > 0.0 && layers < candidate.n_layers / 2u;
    }
    return count;
}

#kernel CLAIM
fn claim_free_hits(row: u32) {
    if (verdicts_state(row) != UNDECIDED) { return; }
    let candidate = candidates_row(row);
    for (var i = shared_hits(candidate); i < candidate.n_hits; i++) {
        let at = best_on_hit_candidate_at(candidate_hits_point(candidate.first + i));
        var holder = best_on_hit_load(at);
        while (holder == NONE || verdicts_state(holder) == DROPPED || is_better(row, holder)) {
            let attempt = atomicCompareExchangeWeak(&best_on_hit_words[at], holder, row);
            if (attempt.exchanged) { break; }
            holder = attempt.old_value;
        }
    }
}

fn holds_all(row: u32) -> bool {
    let candidate = candidates_row(row);
    for (var i = shared_hits(candidate); i < candidate.n_hits; i++) {
        if (holder_of(candidate.first + i) != row) { return false; }
    }
    return true;
}

// Accepts a candidate that holds all its hits, and drops one that has lost a hit to such a candidate. It looks at the
// holders of the hits and not at their states, because the states change while this kernel runs.
#kernel DECIDE
fn decide_candidate(row: u32) {
    if (verdicts_state(row) != UNDECIDED) { return; }
    let candidate = candidates_row(row);
    for (var i = shared_hits(candidate); i < candidate.n_hits; i++) {
        let holder = holder_of(candidate.first + i);
        if (holds_all(holder)) {
            set_verdicts_state(row, select(DROPPED, ACCEPTED, holder == row));
            return;
        }
    }
}
