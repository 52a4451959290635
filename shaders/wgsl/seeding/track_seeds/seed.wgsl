#import seeding/seeds/estimate.wgsl

fn position_of(point: u32) -> vec3<f32> {
    return vec3(points_x(point), points_y(point), points_z(point));
}

// A track's seed is its first hit, the first on its second layer, and its last.
#kernel SEED
fn seed_from_track(row: u32) {
    if (!filling()) { set_seed_places_count(row, survivors_is_kept(row)); }
    if (!filling() || seed_places_count(row) == 0u) { return; }
    let track = candidates_row(row);
    let bottom = candidate_hits_point(track.first);
    let top = candidate_hits_point(track.first + track.n_hits - 1u);
    var middle = bottom;
    for (var i = 1u; i < track.n_hits && points_layer_key(middle) == points_layer_key(bottom); i++) {
        middle = candidate_hits_point(track.first + i);
    }
    let hits = vec3(points_source(bottom), points_source(middle), points_source(top));
    let rows = hits - hits_begin(candidates_event(row));
    let quality = f32(track.n_hits);
    let seed = seed_of(rows, position_of(bottom), position_of(middle), position_of(top), quality, given.magnet.bending);
    set_seeds(seed_places_first(row), seed);
}
