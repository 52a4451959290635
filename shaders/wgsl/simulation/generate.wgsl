// From the events' numbers to their collisions, emitters and primaries.

#import simulation/apparatus.wgsl
#import simulation/generate.rs
#import simulation/history.rs
#import simulation/history.wgsl
#import simulation/random.rs

fn Recordings_recorded_collision(event: u32, number: u32) -> RecordedCollision {
    return recorded_collisions_row(recorded_collisions_begin(event) + number);
}

fn Recordings_count_recorded(event: u32) -> u32 {
    return recorded_collisions_end(event) - recorded_collisions_begin(event);
}

fn stream_of_event(event: u32) -> Random {
    return event_stream(event_numbers_event_(event), event_numbers_event__high(event));
}

#kernel COUNT_COLLISIONS
fn count_collisions(event: u32) {
    let pileup = count_pileup(stream_of_event(event), event);
    set_event_sizes_collisions(event, min(signal_emitters(), 1u) + pileup);
    set_event_sizes_emitters(event, signal_emitters() + pileup);
}

#kernel PREPARE_EMITTERS
fn prepare_emitters(row: u32) {
    let event = emitters_event(row);
    let number = row - emitters_begin(event);
    let emitter = prepare_emitter(stream_of_event(event), event, number);
    set_emitters(row, emitter);
    if (number == 0u || number >= signal_emitters()) {
        let collision = Collision(emitter.collision, emitter.x, emitter.y, emitter.z, emitter.t);
        set_collisions(collisions_begin(event) + emitter.collision, collision);
    }
}

// The primaries are the first births, in the same order.
#kernel GENERATE_PRIMARIES
fn generate_primaries(row: u32) {
    let event = families_event(row);
    var low = emitters_begin(event);
    var high = emitters_end(event);
    while (high - low > 1u) {
        let middle = (low + high) >> 1u;
        if (emitters_first(middle) <= row) { low = middle; } else { high = middle; }
    }
    let emitter = emitters_row(low);
    set_births(row, generate_primary(emitter, event, row - emitter.first));
}
