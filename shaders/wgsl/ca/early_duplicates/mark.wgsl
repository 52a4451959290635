// Marks the candidates that share a cell with a longer one. The CPU twin is systems/src/ca/early_duplicates/mod.rs.

#kernel LONGEST
fn record_longest(row: u32) {
    let candidate = candidates_row(row);
    for (var i = 0u; i < candidate.n_hits; i++) {
        let cell = candidate_hits_cell(candidate.first + i);
        if (cell != NONE) { atomicMax(&longest_words[longest_n_layers_at(cell)], candidate.n_layers); }
    }
}

#kernel MARK
fn mark_shorter(row: u32) {
    let candidate = candidates_row(row);
    var is_shorter = false;
    for (var i = 0u; i < candidate.n_hits; i++) {
        let cell = candidate_hits_cell(candidate.first + i);
        is_shorter |= cell != NONE && longest_n_layers(cell) > candidate.n_layers + given.cuts.spared_layers;
    }
    set_early_duplicates_is_duplicate(row, u32(is_shorter));
}
