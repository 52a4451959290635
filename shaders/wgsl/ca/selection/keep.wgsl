#import ca/selection/states.wgsl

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

#kernel KEEP
fn keep_likely(row: u32) {
    var is_kept = false;
    if (verdicts_state(row) == UNDECIDED) { add_note(verdicts_event(row), given.weights.undecided_note); }
    if (verdicts_state(row) == ACCEPTED) {
        let event = verdicts_event(row);
        let reach = min(SUPPORT_SIGMAS * sqrt(fits_var_z0(row)), MAX_SUPPORT_BINS / given.weights.bins_per_mm);
        var near = 0u;
        for (var bin = bin_of(event, fits_z0(row) - reach); bin <= bin_of(event, fits_z0(row) + reach); bin++) {
            near += z0_counts_tracks(bin);
        }
        let support = f32(min(near - u32(is_convincing(row)), MAX_SUPPORT)) / f32(MAX_SUPPORT);
        let gain = min(log(given.weights.isolated_share + support * exp(MAX_SUPPORT_EVIDENCE)), MAX_SUPPORT_EVIDENCE);
        is_kept = gain - verdicts_cost(row) >= given.weights.min_evidence;
    }
    set_survivors_is_kept(row, u32(is_kept));
}
