// Removes duplicates by shared cell, and then by shared hit. systems/src/ca/duplicates/mod.rs explains the rules.

#import ca/duplicates/rank.wgsl
#import ca/walk/constants.rs
#import physics/constants.rs

fn cost_of(candidate: u32) -> f32 {
    return grades_cost(candidate);
}

#kernel CLAIM_CELLS
fn claim_cells(row: u32) {
    if (grades_quality(row) == REJECTED) { return; }
    let candidate = candidates_row(row);
    for (var i = 0u; i < candidate.n_hits; i++) {
        let cell = candidate_hits_cell(candidate.first + i);
        if (cell == NONE) { continue; }
        let at = best_on_cell_candidate_at(cell);
        var holder = NONE;
        while (holder == NONE || is_better(row, holder)) {
            let attempt = atomicCompareExchangeWeak(&best_on_cell_words[at], holder, row);
            if (attempt.exchanged) { break; }
            holder = attempt.old_value;
        }
    }
}

#kernel JUDGE_CELLS
fn judge_by_cell(row: u32) {
    let candidate = candidates_row(row);
    var is_kept = grades_quality(row) != REJECTED;
    for (var i = 0u; is_kept && i < candidate.n_hits; i++) {
        let cell = candidate_hits_cell(candidate.first + i);
        is_kept = cell == NONE || best_on_cell_candidate(cell) == row;
    }
    set_survivors_is_kept(row, u32(is_kept));
}

fn is_longer_or_better(a: u32, b: u32) -> bool {
    if (candidates_n_hits(a) != candidates_n_hits(b)) { return candidates_n_hits(a) > candidates_n_hits(b); }
    return is_better(a, b);
}

#kernel CLAIM_HITS
fn claim_hits(row: u32) {
    if (survivors_is_kept(row) == 0u) { return; }
    let candidate = candidates_row(row);
    for (var i = 0u; i < candidate.n_hits; i++) {
        let at = best_on_hit_candidate_at(candidate_hits_point(candidate.first + i));
        var holder = NONE;
        while (holder == NONE || is_longer_or_better(row, holder)) {
            let attempt = atomicCompareExchangeWeak(&best_on_hit_words[at], holder, row);
            if (attempt.exchanged) { break; }
            holder = attempt.old_value;
        }
    }
}

#kernel JUDGE_HITS
fn judge_by_hit(row: u32) {
    let candidate = candidates_row(row);
    var is_kept = survivors_is_kept(row) != 0u;
    for (var i = 0u; is_kept && i < candidate.n_hits; i++) {
        let holder = best_on_hit_candidate(candidate_hits_point(candidate.first + i));
        is_kept = holder == row || (candidates_n_hits(holder) == candidate.n_hits && candidate.n_hits > TRIPLET);
    }
    set_survivors_is_kept(row, u32(is_kept));
}
