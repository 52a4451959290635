// The twin of compete.rs.

const CLAIMS_PER_SCORE: f32 = 16.0;

fn is_free(spot: u32) -> bool {
    return strands_is_used(spots_source(spot)) == 0u;
}

#kernel CLAIM
fn claim_spots(row: u32) {
    let n_hits = starts_n_hits(row);
    if (n_hits == 0u) { return; }
    let first = starts_first(row);
    var kept = 0u;
    var layers = 0u;
    var last = NONE;
    for (var i = first; i < first + n_hits; i++) {
        let spot = start_spots_spot(i);
        if (is_free(spot)) {
            kept++;
            layers += u32(spots_surface(spot) != last);
            last = spots_surface(spot);
        }
    }
    let lost = f32(n_hits - kept);
    let score = starts_score(row) * (1.0 - lost / f32(n_hits)) - given.rules.loss_penalty * lost;
    if (!(score >= given.rules.min_score && layers >= given.rules.min_layers && lost <= given.rules.max_lost * f32(n_hits))) {
        set_starts_n_hits(row, 0u);
        return;
    }
    let steps = min(u32((score - given.rules.min_score) * CLAIMS_PER_SCORE), (NONE >> CANDIDATE_BITS) - 1u);
    let claim = ((steps + 1u) << CANDIDATE_BITS) | (row - starts_begin(starts_event(row)));
    set_starts_claim(row, claim);
    for (var i = first; i < first + n_hits; i++) {
        if (is_free(start_spots_spot(i))) { atomicMax(&claims_words[claims_best_at(start_spots_spot(i))], claim); }
    }
}

// Nobody claims a hit that is on a track, so this reads the claims alone, while winners write the strands.
#kernel DECIDE
fn decide_start(row: u32) {
    if (starts_n_hits(row) == 0u) { return; }
    let own = starts_row(row);
    for (var i = own.first; i < own.first + own.n_hits; i++) {
        if (claims_best(start_spots_spot(i)) > own.claim) { return; }
    }
    var head = NONE;
    var previous = NONE;
    var n_hits = 0u;
    for (var i = own.first; i < own.first + own.n_hits; i++) {
        if (claims_best(start_spots_spot(i)) != own.claim) { continue; }
        let hit = spots_source(start_spots_spot(i));
        set_strands(hit, Strand(1u, NONE, previous, 0u, spots_source(own.bottom), spots_source(own.middle), spots_source(own.top), own.score));
        if (previous == NONE) { head = hit; } else { set_strands_next(previous, hit); }
        previous = hit;
        n_hits++;
    }
    set_strands_n_hits(head, n_hits);
    set_starts_n_hits(row, 0u);
}
