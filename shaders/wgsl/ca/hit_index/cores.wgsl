// Marks the hits in the cores of dense jets. systems/src/ca/hit_index/cores.rs explains the method.

#import ca/hit_index/constants.rs
#import ca/hit_index/window.wgsl

// A window that is too full is left empty.
fn core_window(layer_key: u32, phi: i32) -> Window {
    var window = find_window(layer_key, phi, given.cores.half_angle);
    if (window.count > MAX_CORE_WINDOW) { window.count = 0u; }
    return window;
}

fn is_near_in_azimuth(point: u32, phi: i32) -> bool {
    return ((points_phi(point) - phi + given.cores.half_angle) & (TURN - 1)) <= 2 * given.cores.half_angle;
}

fn along_layer(layer: ClumpLayer, point: u32) -> f32 {
    if (layer.is_barrel != 0u) { return points_z(point); }
    return points_r(point);
}

fn count_neighbours(layer: ClumpLayer, point: u32) -> u32 {
    let phi = points_phi(point);
    let along = along_layer(layer, point);
    let window = core_window(points_layer_key(point), phi);
    var neighbours = 0u;
    for (var i = 0u; i < window.count; i++) {
        let other = window_point(window, i);
        if (abs(along_layer(layer, other) - along) <= layer.half_width && other != point) {
            let is_on_module = hits_module(points_source(other)) == hits_module(points_source(point));
            neighbours += u32(is_on_module && is_near_in_azimuth(other, phi));
        }
    }
    return neighbours;
}

#kernel FIND_CENTRES
fn find_core_centres(point: u32) {
    let layer = given.layers[points_layer_key(point) % given.cores.layers];
    var is_clump = false;
    if (layer.half_width > 0.0) {
        let first_bin = points_layer_key(point) * BINS_PER_LAYER;
        let layer_hits = bin_end(first_bin + BINS_PER_LAYER - 1u) - phi_bins_first(first_bin);
        let least = given.cores.min_neighbours;
        let beyond = max(count_neighbours(layer, point) + 1u, least) - least;
        is_clump = f32(beyond * beyond) > layer.chance * f32(layer_hits);
    }
    set_centres_is_centre(point, u32(is_clump));
}

fn mark_in_core(barrel: InnerBarrel, centre: vec2<f32>, point: u32) {
    let slope = (centre.y - points_z(point)) / (centre.x - points_r(point));
    if (!is_finite(slope) || abs(centre.y - slope * centre.x - given.cores.beam_z) > given.cores.max_z0) { return; }
    let excess = floor(f32(hits_size_v(points_source(point))) - barrel.size_per_slope * abs(slope));
    var spread = vec2(barrel.spread_u, barrel.spread_v);
    if (excess > given.cores.merged_size) {
        let added_size = excess - 0.5 * given.cores.merged_size;
        spread = vec2(barrel.merged_spread_u, barrel.merged_spread_v_per_size * added_size);
        set_points_size(point, 0.0);
    }
    // Floats that are not negative order as their bits do.
    atomicMax(&points_words[points_spread_u_at(point)], bitcast<u32>(spread.x));
    atomicMax(&points_words[points_spread_v_at(point)], bitcast<u32>(spread.y));
}

#kernel MARK_CORES
fn mark_core(centre: u32) {
    if (centres_is_centre(centre) == 0u) { return; }
    let rz = vec2(points_r(centre), points_z(centre));
    let phi = points_phi(centre);
    let first_key = points_layer_key(centre) - points_layer_key(centre) % given.cores.layers;
    for (var index = 0u; index < given.cores.barrels; index++) {
        let barrel = given.barrels[index];
        if (rz.x < barrel.min_centre_r) { continue; }
        let window = core_window(first_key + barrel.layer, phi);
        for (var i = 0u; i < window.count; i++) {
            let point = window_point(window, i);
            if (is_near_in_azimuth(point, phi)) { mark_in_core(barrel, rz, point); }
        }
    }
}
