// Finds second hits in overlapping modules. systems/src/ca/fishbone/overlaps.rs derives the method.

#import ca/fishbone/constants.rs
#import ca/hit_index/window.wgsl

fn xy(point: u32) -> vec2<f32> {
    return vec2(points_x(point), points_y(point));
}

fn find_overlap(point: u32, tangent: vec2<f32>, curvature: f32, slope: f32) -> u32 {
    let hit = points_source(point);
    let layer = given.layers[hits_layer(hit)];
    let window = find_window(points_layer_key(point), points_phi(point), layer.half_width);
    if (window.count > given.fishbone.max_overlap_window) {
        state_store(note_at(points_event(point), given.fishbone.limit_note), 1u);
        return NONE;
    }
    var best = NONE;
    var best_chi2 = given.fishbone.max_overlap_chi2;
    for (var i = 0u; i < window.count; i++) {
        let other = window_point(window, i);
        let offset = xy(other) - xy(point);
        let along = dot(offset, tangent);
        let dz = points_z(other) - points_z(point);
        let transverse = tangent.x * offset.y - tangent.y * offset.x + 0.5 * curvature * along * along;
        let in_z = dz - slope * along;
        let max_distance2 = given.fishbone.max_overlap_distance2;
        let secant2 = 1.0 + slope * slope;
        if (transverse * transverse > max_distance2 || in_z * in_z > max_distance2 * secant2) { continue; }
        let other_hit = points_source(other);
        let sigma = vec2(hits_sigma_u(hit), hits_sigma_v(hit));
        let other_sigma = vec2(hits_sigma_u(other_hit), hits_sigma_v(other_hit));
        let of_both_hits = sigma * sigma + other_sigma * other_sigma;
        let path2 = along * along + dz * dz;
        let from_direction = given.fishbone.overlap_angle2 * path2;
        let z_per_v2 = select(slope * slope, 1.0, layer.is_barrel != 0u);
        let transverse_variance = of_both_hits.x + from_direction;
        let z_variance = of_both_hits.y * z_per_v2 + from_direction * secant2;
        let chi2 = transverse * transverse / transverse_variance + in_z * in_z / z_variance;
        let is_separate = path2 > MIN_SEPARATION_MM * MIN_SEPARATION_MM
            && (hits_module(hit) != hits_module(other_hit) || hits_module(hit) == NONE);
        if (chi2 < best_chi2 && is_separate) {
            best = other;
            best_chi2 = chi2;
        }
    }
    return best;
}

#kernel OVERLAPS
fn find_overlaps(cell: u32) {
    if (killed_is_dead(cell) != 0u) { return; }
    let inner = cells_inner(cell);
    let outer = cells_outer(cell);
    let chord = xy(outer) - xy(inner);
    let inverse_chord = 1.0 / length(chord);
    let radii = points_r(inner) * points_r(outer);
    let sine = (points_x(outer) * points_y(inner) - points_y(outer) * points_x(inner)) / radii;
    let along = sqrt(max(1.0 - sine * sine, 0.0)) * chord * inverse_chord;
    let left = sine * vec2(-chord.y, chord.x) * inverse_chord;
    let slope = (points_z(outer) - points_z(inner)) * inverse_chord;
    let curvature = 2.0 * sine * inverse_chord;
    set_killed_inner_overlap(cell, find_overlap(inner, along + left, curvature, slope));
    if (cells_links(cell) == 0u) { return; }
    set_killed_outer_overlap(cell, find_overlap(outer, along - left, curvature, slope));
}
