fn record_longest(row: u32) {
    let candidate = candidates_row(row);
    for (var i = 0u; i < candidate.n_hits; i++) {
        let cell = candidate_hits_cell(candidate.first + i);
        if (cell != NONE) { atomicMax(&longest_words[longest_n_layers_at(cell)], candidate.n_layers); }
    }
}
