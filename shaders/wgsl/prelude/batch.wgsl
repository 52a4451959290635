// What every kernel can ask about its batch.

// Finds the event of a row by binary search. The table's offsets begin at the state word `offsets`.
fn find_event(offsets: u32, row: u32) -> u32 {
    var low = 0u;
    var high = given.batch.events;
    while (high - low > 1u) {
        let middle = (low + high) >> 1u;
        if (state_load(offsets + middle) <= row) { low = middle; } else { high = middle; }
    }
    return low;
}

// This is false in the pass that counts rows, true in the pass that writes them.
fn filling() -> bool {
    return given.batch.filling != 0u;
}

// Returns the state word that holds an event's count of a note. Note 0 says that the event is stopped.
fn note_at(event: u32, note: u32) -> u32 {
    return given.batch.notes_at + event * given.batch.notes_per_event + note;
}

// Tells whether an event has reached a work limit.
fn has_stopped(event: u32) -> bool {
    return state_load(note_at(event, 0u)) != 0u;
}

// This tests the exponent's bits, because compilers may assume that a float is never NaN.
fn is_finite(value: f32) -> bool {
    return (bitcast<u32>(value) & 0x7f800000u) != 0x7f800000u;
}

fn is_nan(value: f32) -> bool {
    return (bitcast<u32>(value) & 0x7fffffffu) > 0x7f800000u;
}

// Returns a sort key that orders as the number does.
fn ordered_bits(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    return select(~bits, bits | 0x80000000u, (bits >> 31u) == 0u);
}

// Returns the number that `ordered_bits` made this key from.
fn from_ordered_bits(key: u32) -> f32 {
    return bitcast<f32>(select(~key, key & 0x7fffffffu, (key >> 31u) != 0u));
}
