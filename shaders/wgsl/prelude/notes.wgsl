// Reports from kernels to the host.

fn add_note(event: u32, note: u32) {
    atomicAdd(&state_words[note_at(event, note)], 1u);
}

// Asks for the batch to be run again without fused kernels.
fn refuse_fused() {
    state_store(STATE_FUSED_REFUSED, 1u);
}
