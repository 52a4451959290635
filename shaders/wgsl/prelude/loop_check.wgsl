// Mesa's lavapipe gives all loops of an invocation 65,535 rounds in all, and after that ends each
// one silently after its first. So a short loop at the very end shows whether any was cut.
fn check_loop_budget() {
    let wanted = 2u + (given.batch.events & 1u);
    var rounds = 0u;
    var trail = 1u;
    // The condition is one that the compiler cannot solve.
    while (trail < (1u << wanted)) {
        trail = trail * 2u + (state_load(STATE_LOOP_CUT) >> 31u);
        rounds += 1u;
    }
    if (rounds != wanted) { state_store(STATE_LOOP_CUT, 1u); }
}
