// The history of a batch is in the pools `births` and `sensor_crossings`.

#import simulation/history.rs

fn History_birth(row: u32) -> Birth { return births_row(row); }
fn History_set_birth(row: u32, birth: Birth) { set_births(row, birth); }
fn History_crossing(row: u32) -> Crossing { return sensor_crossings_row(row); }

fn History_add_birth(birth: Birth) -> u32 {
    let row = append_births(1u);
    set_births(row, birth);
    return row;
}

fn History_add_crossing(crossing: Crossing) -> u32 {
    let row = append_sensor_crossings(1u);
    set_sensor_crossings(row, crossing);
    return row;
}

fn History_recorded(event: u32, row: u32) -> RecordedParticle {
    return recorded_particles_row(recorded_particles_begin(event) + row);
}
