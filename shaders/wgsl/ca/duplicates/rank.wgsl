#expects cost_of

// Tells whether `a` comes before `b` in the CPU's `Ranking::order`: by the lower cost, and then by the higher hit ids.
// The order is total, so the same candidate ends up holding a cell or a hit, whichever invocation runs first.
fn is_better(a: u32, b: u32) -> bool {
    if (cost_of(a) != cost_of(b)) { return cost_of(a) < cost_of(b); }
    let candidate = candidates_row(a);
    let other = candidates_row(b);
    for (var i = 0u; i < min(candidate.n_hits, other.n_hits); i++) {
        let id = points_source(candidate_hits_point(candidate.first + i));
        let other_id = points_source(candidate_hits_point(other.first + i));
        if (id != other_id) { return id > other_id; }
    }
    return candidate.n_hits > other.n_hits || (candidate.n_hits == other.n_hits && a < b);
}
