#import seeding/seeds/estimate.wgsl

fn position_of(point: u32) -> vec3<f32> {
    return vec3(space_points_x(point), space_points_y(point), space_points_z(point));
}

#kernel WRITE
fn write_seed(row: u32) {
    let choice = chosen_row(row);
    if (choice.is_seed == 0u) { return; }
    let hits = vec3(
        space_points_source(choice.bottom), space_points_source(choice.middle), space_points_source(choice.top),
    );
    let rows = hits - hits_begin(chosen_event(row));
    let bottom = position_of(choice.bottom);
    let middle = position_of(choice.middle);
    let top = position_of(choice.top);
    set_seeds(choice.seed, seed_of(rows, bottom, middle, top, choice.weight, given.cuts.bending));
}
