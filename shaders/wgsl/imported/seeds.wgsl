#import seeding/seeds/estimate.wgsl

fn position_of(hit: u32) -> vec3<f32> {
    return vec3(hits_x(hit) - given.estimating.beam_x, hits_y(hit) - given.estimating.beam_y, hits_z(hit));
}

#kernel SEED
fn estimate_given_seed(row: u32) {
    let own = given_seeds_row(row);
    let event = given_seeds_event(row);
    let bottom = position_of(hits_begin(event) + own.bottom);
    let middle = position_of(hits_begin(event) + own.middle);
    let top = position_of(hits_begin(event) + own.top);
    if (!filling()) {
        let has_helix = any(bottom.xy != middle.xy) && any(middle.xy != top.xy) && any(top.xy != bottom.xy);
        if (!has_helix) { add_note(event, given.estimating.unusable_note); }
        set_usable_seeds_count(row, u32(has_helix));
    } else if (usable_seeds_count(row) != 0u) {
        var seed = seed_of(vec3(own.bottom, own.middle, own.top), bottom, middle, top, own.quality, given.estimating.bending);
        if (is_finite(own.z_vertex)) { seed.z_vertex = own.z_vertex; }
        set_seeds(usable_seeds_first(row), seed);
    }
}
