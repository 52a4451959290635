#import seeding/seeds/estimate.wgsl

fn position_of(hit: u32) -> vec3<f32> {
    return vec3(hits_x(hit) - given.estimation.beam_x, hits_y(hit) - given.estimation.beam_y, hits_z(hit));
}

#kernel SEED
fn estimate_given_seed(row: u32) {
    let input = given_seeds_row(row);
    let event = given_seeds_event(row);
    let bottom = position_of(hits_begin(event) + input.bottom);
    let middle = position_of(hits_begin(event) + input.middle);
    let top = position_of(hits_begin(event) + input.top);
    if (!filling()) {
        let has_helix = any(bottom.xy != middle.xy) && any(middle.xy != top.xy) && any(top.xy != bottom.xy);
        if (!has_helix) { add_note(event, given.estimation.unusable_note); }
        set_usable_seeds_count(row, u32(has_helix));
    } else if (usable_seeds_count(row) != 0u) {
        let rows = vec3(input.bottom, input.middle, input.top);
        var seed = seed_of(rows, bottom, middle, top, input.quality, given.estimation.bending);
        if (is_finite(input.z_vertex)) { seed.z_vertex = input.z_vertex; }
        set_seeds(usable_seeds_first(row), seed);
    }
}
