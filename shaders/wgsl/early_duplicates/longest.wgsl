fn record_longest(row: u32) {
    let candidate = candidates_row(row);
    for (var i = 0u; i + 1u < candidate.n_hits; i++) {
        atomicMax(&longest_words[longest_n_hits_at(candidate_hits_cell(candidate.first + i))], candidate.n_hits);
    }
}
