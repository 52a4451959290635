// Reports from kernels to the host.

fn add_note(event: u32, note: u32) {
    atomicAdd(&state_words[note_at(event, note)], 1u);
}

// Asks for the batch to be run again without fused kernels.
fn refuse_fused() {
    state_store(STATE_FUSED_REFUSED, 1u);
}

// Gives up on a batch in which an event would take a kernel too long. The CPU then takes that event.
fn leave_to_cpu() {
    state_store(STATE_LOOP_CUT, 1u);
    state_store(STATE_OVERFLOW, 1u);
}
