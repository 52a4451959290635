#import seeding/seeds/estimate.wgsl

fn position_of(point: u32) -> vec3<f32> {
    return vec3(space_points_x(point), space_points_y(point), space_points_z(point));
}

#kernel WRITE
fn write_seed(row: u32) {
    let own = chosen_row(row);
    if (own.is_seed == 0u) { return; }
    let rows = vec3(space_points_source(own.bottom), space_points_source(own.middle), space_points_source(own.top)) - hits_begin(chosen_event(row));
    set_seeds(own.seed, seed_of(rows, position_of(own.bottom), position_of(own.middle), position_of(own.top), own.weight, given.cuts.bending));
}
