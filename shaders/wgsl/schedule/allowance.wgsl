// The twin of schedule/allowance.rs.

fn is_costly(tests: u32) -> bool {
    return tests >= given.allowance.unit;
}

// Says whether a costly row may make its comparisons. Which row is the first to be refused is left
// to chance, but not whether one is.
fn spend(event: u32, tests: u32) -> bool {
    if (has_stopped(event)) { return false; }
    let units = tests / given.allowance.unit;
    if (atomicAdd(&state_words[note_at(event, given.allowance.counter)], units) + units <= given.allowance.units) { return true; }
    state_store(note_at(event, 0u), 1u);
    state_store(note_at(event, given.allowance.note), 1u);
    return false;
}
