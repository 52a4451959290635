// Where the track in `state` looks for hits on the layer that it has reached. window.rs derives it.

#import ca/hit_index/azimuth.wgsl
#import following/follow/constants.rs
#import following/follow/geometry.rs
#import following/follow/grid.wgsl
#import following/follow/likelihood.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/state.rs
#import physics/kalman/surface.rs

struct SearchWindow { cells: Window, edge_margin: f32 }

fn density_across_track(surface: Surface) -> f32 {
    let along = Surface_along(surface, length(state.position.xy), state.position.z);
    return density_at(surface, along) / max(State_exposure(&state, surface), MIN_EXPOSURE);
}

fn search_window(surface: Surface) -> SearchWindow {
    let var_offset = state.transverse[0].x + surface.sigma_u * surface.sigma_u;
    let hit_z_error = z_error_on(surface, state.cot);
    let area2 = var_offset * (state.var_z + hit_z_error * hit_z_error);
    let best_odds = hit_odds(0.0, area2, density_across_track(surface) * given.settings.hole_chance);
    let sigmas = sqrt(min(chi2_at_even_odds(best_odds), given.settings.max_chi2));
    let half_offset = sigmas * sqrt(var_offset);
    let half_z = sigmas * sqrt(state.var_z);
    let hit_margin = sigmas * surface.sigma_v;

    let r = length(state.position.xy);
    let slope = abs(state.cot);
    let cos_sin = max(abs(State_local(&state, state.position.xy) / r), vec2(MIN_EXPOSURE, 0.0));
    var half_arc = (half_offset * cos_sin.y + surface.depth + abs(r - surface.position)) / cos_sin.x;
    var half_length = half_z + slope * half_arc;
    if (surface.is_cylinder == 0u) {
        half_arc = (half_z + surface.depth + abs(state.position.z - surface.position)) / slope;
        half_length = half_offset * cos_sin.y + half_arc * cos_sin.x;
    }
    let half_width = (half_offset * cos_sin.x + half_arc * cos_sin.y + SKEW_SIGMAS * surface.skew_error) / r;
    let along = Surface_along(surface, r, state.position.z);
    let low = along - half_length - hit_margin;
    let high = along + half_length + hit_margin;
    let cells = Window_new(surface, azimuth(state.position.x, state.position.y), half_width, low, high);
    return SearchWindow(cells, 0.5 * half_length + EDGE_MARGIN_MM);
}
