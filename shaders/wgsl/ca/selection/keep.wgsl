// Keeps the likely tracks. systems/src/ca/selection/cpu.rs explains the support from other tracks.

#import ca/selection/constants.rs

fn bin_of(event: u32, z0: f32) -> u32 {
    let bin = clamp((z0 - given.weights.first_z0) * given.weights.bins_per_mm, 0.0, f32(given.weights.bins - 1u));
    return event * given.weights.bins + u32(bin);
}

fn is_convincing(row: u32) -> bool {
    return -verdicts_cost(row) >= given.weights.convincing;
}

#kernel COUNT
fn count_convincing(row: u32) {
    if (verdicts_state(row) == ACCEPTED && is_convincing(row)) {
        atomicAdd(&z0_counts_words[z0_counts_tracks_at(bin_of(verdicts_event(row), fits_z0(row)))], 1u);
    }
}

fn supported_evidence(row: u32) -> f32 {
    let event = verdicts_event(row);
    let z0 = fits_z0(row);
    let half_range = min(SUPPORT_SIGMAS * sqrt(fits_var_z0(row)), MAX_SUPPORT_BINS / given.weights.bins_per_mm);
    var near = 0u;
    for (var bin = bin_of(event, z0 - half_range); bin <= bin_of(event, z0 + half_range); bin++) {
        near += z0_counts_tracks(bin);
    }
    let others = near - u32(is_convincing(row));
    let support = f32(min(others, MAX_SUPPORT)) / f32(MAX_SUPPORT);
    let gain = min(log(given.weights.isolated_likelihood + support * exp(MAX_SUPPORT_EVIDENCE)), MAX_SUPPORT_EVIDENCE);
    return gain - verdicts_cost(row);
}

#kernel KEEP
fn keep_likely(row: u32) {
    if (verdicts_state(row) == UNDECIDED) { add_note(verdicts_event(row), given.weights.undecided_note); }
    let is_kept = verdicts_state(row) == ACCEPTED && supported_evidence(row) >= given.weights.min_evidence;
    set_survivors_is_kept(row, u32(is_kept));
}
