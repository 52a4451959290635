// The work limit on an event's comparisons. Its CPU twin is `Allowance` in core/src/notes/allowance.rs.

// Tells whether a row makes enough comparisons to count towards the limit.
fn is_costly(tests: u32) -> bool {
    return tests >= given.allowance.unit;
}

// Tells whether the event's comparisons were rationed, and a row with this many was given up.
fn is_refused(event: u32, tests: u32) -> bool {
    return given.allowance.is_rationed != 0u
        && tests / given.allowance.unit > state_load(note_at(event, given.allowance.counter));
}

// Counts the comparisons of a costly row, and tells whether it may make them. Which row is refused first depends on the
// order of the threads, but whether the event is stopped does not.
fn spend(event: u32, tests: u32) -> bool {
    if (has_stopped(event)) { return false; }
    if (given.allowance.is_rationed != 0u) { return !is_refused(event, tests); }
    let units = tests / given.allowance.unit;
    let used_before = atomicAdd(&state_words[note_at(event, given.allowance.counter)], units);
    if (used_before + units <= given.allowance.units) { return true; }
    state_store(note_at(event, 0u), 1u);
    state_store(note_at(event, given.allowance.note), 1u);
    return false;
}
