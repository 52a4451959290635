// The twin of fishbone/twins.rs.

#import ca/hit_index/window.wgsl
#import schedule/allowance.wgsl

const MIN_SEPARATION_MM: f32 = 0.2;

fn xy(point: u32) -> vec2<f32> {
    return vec2(points_x(point), points_y(point));
}

fn find_twin(point: u32, tangent: vec2<f32>, curvature: f32, slope: f32) -> u32 {
    let hit = points_source(point);
    let layer = given.layers[hits_layer(hit)];
    let window = find_window(points_layer_key(point), points_phi(point), layer.reach);
    if (is_costly(window.count) && !spend(points_event(point), window.count)) { return NONE; }
    var best = NONE;
    var least = given.fishbone.max_twin_chi2;
    for (var i = 0u; i < window.count; i++) {
        let other = window_point(window, i);
        let offset = xy(other) - xy(point);
        let along = dot(offset, tangent);
        let dz = points_z(other) - points_z(point);
        let aside = tangent.x * offset.y - tangent.y * offset.x + 0.5 * curvature * along * along;
        let above = dz - slope * along;
        let limit = given.fishbone.max_twin_distance2;
        if (aside * aside > limit || above * above > limit * (1.0 + slope * slope)) { continue; }
        let other_hit = points_source(other);
        let own_sigma = vec2(hits_sigma_u(hit), hits_sigma_v(hit));
        let other_sigma = vec2(hits_sigma_u(other_hit), hits_sigma_v(other_hit));
        let variance = own_sigma * own_sigma + other_sigma * other_sigma;
        let path2 = along * along + dz * dz;
        let drift = given.fishbone.twin_angle2 * path2;
        let v_in_z2 = select(slope * slope, 1.0, layer.is_barrel != 0u);
        let chi2 = aside * aside / (variance.x + drift) + above * above / (variance.y * v_in_z2 + drift * (1.0 + slope * slope));
        let is_elsewhere = path2 > MIN_SEPARATION_MM * MIN_SEPARATION_MM
            && (hits_module(hit) != hits_module(other_hit) || hits_module(hit) == NONE);
        if (chi2 < least && is_elsewhere) {
            best = other;
            least = chi2;
        }
    }
    return best;
}

#kernel TWINS
fn find_twins(cell: u32) {
    if (killed_is_dead(cell) != 0u) { return; }
    let inner = cells_inner(cell);
    let outer = cells_outer(cell);
    let chord = xy(outer) - xy(inner);
    let inverse = 1.0 / length(chord);
    let sine = (points_x(outer) * points_y(inner) - points_y(outer) * points_x(inner)) / (points_r(inner) * points_r(outer));
    let along = sqrt(max(1.0 - sine * sine, 0.0)) * chord * inverse;
    let left = sine * vec2(-chord.y, chord.x) * inverse;
    let slope = (points_z(outer) - points_z(inner)) * inverse;
    set_killed_inner_twin(cell, find_twin(inner, along + left, 2.0 * sine * inverse, slope));
    if (cells_links(cell) == 0u) { return; }
    set_killed_outer_twin(cell, find_twin(outer, along - left, 2.0 * sine * inverse, slope));
}
