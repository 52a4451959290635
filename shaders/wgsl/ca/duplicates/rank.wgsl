#expects cost_of

// The lower cost first, and then the higher hit ids. The order is total, so whichever candidate
// comes first in time, the same one holds a place in the end.
fn is_better(a: u32, b: u32) -> bool {
    if (cost_of(a) != cost_of(b)) { return cost_of(a) < cost_of(b); }
    let own = candidates_row(a);
    let other = candidates_row(b);
    for (var i = 0u; i < min(own.n_hits, other.n_hits); i++) {
        let own_id = points_source(candidate_hits_point(own.first + i));
        let other_id = points_source(candidate_hits_point(other.first + i));
        if (own_id != other_id) { return own_id > other_id; }
    }
    return own.n_hits > other.n_hits || (own.n_hits == other.n_hits && a < b);
}
