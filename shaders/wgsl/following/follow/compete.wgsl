// One round of the competition for hits, which compete.rs explains.

#import following/follow/constants.rs
#import following/follow/crowd.rs
#import following/follow/cuts.wgsl
#import following/follow/likelihood.rs
#import following/follow/weight.wgsl

fn is_free(hit: u32) -> bool {
    return linked_hits_is_used(grid_hits_source(hit)) == 0u;
}

// A candidate claims its free hits, or gives up if too few are left.
#kernel CLAIM
fn claim_free_hits(row: u32) {
    let n_hits = pass_candidates_n_hits(row);
    if (n_hits == 0u) { return; }
    let first = pass_candidates_first(row);
    let borrows = given.settings.is_for_cores != 0u;
    var lost = 0u;
    var layers = 0u;
    var last_surface = NONE;
    var with_borrowed = pass_candidates_score(row);
    for (var i = first; i < first + n_hits; i++) {
        let hit = pass_candidate_hits_hit(i);
        let is_lost = !is_free(hit);
        lost += u32(is_lost);
        if (!is_lost || borrows) {
            layers += u32(grid_hits_surface(hit) != last_surface);
            last_surface = grid_hits_surface(hit);
        }
        if (borrows && is_lost && grid_hits_role(hit) != BORROWED) {
            with_borrowed += HitWeight_score_of_sharing(weight_of(hit));
        }
    }
    let without = score_after_losses(pass_candidates_score(row), f32(n_hits), f32(lost), given.settings.loss_penalty);
    let score = select(without, with_borrowed, borrows);
    let fits = !borrows || n_hits <= ENTRIES_PER_HIT * (n_hits - lost);
    let has_layers = passes_min_layers(layers, pass_candidates_dead_layers(row));
    if (!(fits && has_layers && passes_min_score(score) && passes_max_lost(f32(lost), f32(n_hits)))) {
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

// The winner that this invocation stores, and the next of its rows of `pass_candidate_hits` to be listed.
var<private> winner: PassCandidate;
var<private> next_to_list: u32;

fn is_own(row: u32) -> bool {
    return claims_best(pass_candidate_hits_hit(row)) == winner.claim;
}

fn source_at(row: u32) -> u32 {
    return grid_hits_source(pass_candidate_hits_hit(row));
}

// The next hit that the winner keeps, or NONE.
fn next_entry() -> u32 {
    var entry = NONE;
    for (; next_to_list < winner.first + winner.n_hits && entry == NONE; next_to_list++) {
        if (given.settings.is_for_cores != 0u || is_own(next_to_list)) { entry = source_at(next_to_list); }
    }
    return entry;
}

// A candidate with the best claim on all its free hits becomes a track. Winners write `linked_hits` meanwhile, so this
// must not read there whether a hit is used. It need not, because nobody claims a hit that is on a track.
#kernel DECIDE
fn decide_candidate(row: u32) {
    if (pass_candidates_n_hits(row) == 0u) { return; }
    winner = pass_candidates_row(row);
    let end = winner.first + winner.n_hits;
    for (var i = winner.first; i < end; i++) {
        if (claims_best(pass_candidate_hits_hit(i)) > winner.claim) { return; }
    }
    var head = NONE;
    var previous = NONE;
    var n_hits = 0u;
    next_to_list = winner.first;
    // Scattered writes are what this kernel costs, so only the hits that hold entries get links.
    for (var i = winner.first; i < end; i++) {
        let hit = source_at(i);
        if (!is_own(i)) {
            if (given.settings.is_for_cores != 0u) { set_linked_hits_sharing(hit, SHARED); }
            n_hits += given.settings.is_for_cores;
            continue;
        }
        set_linked_hits_is_used(hit, 1u);
        n_hits++;
        let first_entry = next_entry();
        if (first_entry == NONE) { continue; }
        set_linked_hits_first_entry(hit, first_entry);
        set_linked_hits_second_entry(hit, next_entry());
        set_linked_hits_third_entry(hit, next_entry());
        set_linked_hits_previous(hit, previous);
        if (previous == NONE) { head = hit; } else { set_linked_hits_next(previous, hit); }
        previous = hit;
    }
    set_linked_hits_next(previous, NONE);
    next_to_list = select(end, winner.first + winner.before_kink, winner.before_kink > 0u);
    set_linked_hits_after_kink(head, next_entry());
    set_linked_hits_bottom(head, grid_hits_source(winner.bottom));
    set_linked_hits_middle(head, grid_hits_source(winner.middle));
    set_linked_hits_top(head, grid_hits_source(winner.top));
    set_linked_hits_score(head, winner.score);
    set_linked_hits_n_hits(head, n_hits);
    set_pass_candidates_n_hits(row, 0u);
}
