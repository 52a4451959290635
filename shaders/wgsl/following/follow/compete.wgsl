// One round of the competition for hits, which compete.rs explains.

#import following/follow/likelihood.rs
#import following/follow/cuts.wgsl

fn is_free(hit: u32) -> bool {
    return linked_hits_is_used(grid_hits_source(hit)) == 0u;
}

// A candidate claims its free hits, or gives up if too few are left.
#kernel CLAIM
fn claim_free_hits(row: u32) {
    let n_hits = pass_candidates_n_hits(row);
    if (n_hits == 0u) { return; }
    let first = pass_candidates_first(row);
    var kept = 0u;
    var layers = 0u;
    var last_surface = NONE;
    for (var i = first; i < first + n_hits; i++) {
        let hit = pass_candidate_hits_hit(i);
        if (is_free(hit)) {
            kept++;
            layers += u32(grid_hits_surface(hit) != last_surface);
            last_surface = grid_hits_surface(hit);
        }
    }
    let lost = f32(n_hits - kept);
    let score = score_after_losses(pass_candidates_score(row), f32(n_hits), lost, given.settings.loss_penalty);
    if (!(passes_min_score(score) && passes_min_layers(layers) && passes_max_lost(lost, f32(n_hits)))) {
        set_pass_candidates_n_hits(row, 0u);
        return;
    }
    let number = row - pass_candidates_begin(pass_candidates_event(row));
    let claim = claim_of(score - given.settings.min_score, number);
    set_pass_candidates_claim(row, claim);
    for (var i = first; i < first + n_hits; i++) {
        let hit = pass_candidate_hits_hit(i);
        if (is_free(hit)) { atomicMax(&claims_words[claims_best_at(hit)], claim); }
    }
}

// A candidate with the best claim on all its free hits becomes a track. Winners write `linked_hits` meanwhile, so this
// must not read that table. It need not, because nobody claims a hit that is on a track.
#kernel DECIDE
fn decide_candidate(row: u32) {
    if (pass_candidates_n_hits(row) == 0u) { return; }
    let candidate = pass_candidates_row(row);
    let end = candidate.first + candidate.n_hits;
    for (var i = candidate.first; i < end; i++) {
        if (claims_best(pass_candidate_hits_hit(i)) > candidate.claim) { return; }
    }
    let bottom = grid_hits_source(candidate.bottom);
    let middle = grid_hits_source(candidate.middle);
    let top = grid_hits_source(candidate.top);
    var head = NONE;
    var previous = NONE;
    var n_hits = 0u;
    for (var i = candidate.first; i < end; i++) {
        if (claims_best(pass_candidate_hits_hit(i)) != candidate.claim) { continue; }
        let hit = grid_hits_source(pass_candidate_hits_hit(i));
        set_linked_hits(hit, LinkedHit(1u, NONE, previous, 0u, bottom, middle, top, candidate.score));
        if (previous == NONE) { head = hit; } else { set_linked_hits_next(previous, hit); }
        previous = hit;
        n_hits++;
    }
    set_linked_hits_n_hits(head, n_hits);
    set_pass_candidates_n_hits(row, 0u);
}
