fn mark_shorter(row: u32) {
    let candidate = candidates_row(row);
    var is_shorter = false;
    for (var i = 0u; i + 1u < candidate.n_hits; i++) {
        is_shorter |= longest_n_hits(candidate_hits_cell(candidate.first + i)) > candidate.n_hits;
    }
    set_shadowed_is_duplicate(row, u32(is_shorter));
}
