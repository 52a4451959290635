#import imported/constants.rs

// Whether a fit can take a candidate. If not, the reason is counted. This is the twin of `Admission::admits`.
fn admits(candidate: GivenTrack, event: u32) -> bool {
    let is_too_short = candidate.n_layers < MIN_CANDIDATE_LAYERS;
    if (!is_too_short && candidate.n_hits <= MAX_CANDIDATE_HITS) { return true; }
    add_note(event, select(given.admission.too_long_note, given.admission.too_short_note, is_too_short));
    return false;
}
