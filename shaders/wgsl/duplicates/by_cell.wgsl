fn claim_cells(row: u32) {
    if (grades_quality(row) == 0u) { return; }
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

fn judge_by_cell(row: u32) {
    let candidate = candidates_row(row);
    var is_kept = grades_quality(row) != 0u;
    for (var i = 0u; is_kept && i < candidate.n_hits; i++) {
        let cell = candidate_hits_cell(candidate.first + i);
        is_kept = cell == NONE || best_on_cell_candidate(cell) == row;
    }
    set_survivors_is_kept(row, u32(is_kept));
}
