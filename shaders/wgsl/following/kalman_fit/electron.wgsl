// The twin of `ElectronFilter` in electron.rs. Each component takes its turn in `state`.

#import physics/kalman/constants.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/mixture.rs
#import physics/kalman/navigate.wgsl
#import physics/kalman/state.rs

var<private> mixture: Mixture;

fn ElectronFilter_cross() {
    let surface = given.surfaces[cursor.surface];
    state = mixture.components[0];
    let material = State_material(&state, surface);
    for (var index = 0u; index < mixture.count; index++) {
        state = mixture.components[index];
        State_scatter_and_ionise(&state, material, surface.energy_loss, INWARDS);
        mixture.components[index] = state;
    }
    Mixture_radiate(&mixture, material);
}

fn ElectronFilter_move_to(point: vec2<f32>) {
    for (var index = 0u; index < mixture.count; index++) {
        state = mixture.components[index];
        State_advance(&state, State_arc_to(&state, point));
        mixture.components[index] = state;
    }
}

// Crosses the surface that the cursor is on, and all material from there to a point on `surface`.
fn ElectronFilter_cross_and_travel(point: vec2<f32>, surface: u32) {
    var is_in_material = true;
    var is_between = true;
    while (is_between) {
        if (is_in_material) { ElectronFilter_cross(); }
        state = mixture.components[0];
        var ahead = Ahead(NONE, 0.0);
        if (surface != cursor.surface) { ahead = Cursor_next(); }
        is_between = ahead.surface != NONE && ahead.surface != surface && ahead.arc > State_arc_to(&state, point);
        var goal = point;
        if (is_between) {
            Cursor_visit(ahead);
            is_in_material = State_inside_by(&state, given.surfaces[ahead.surface]) > 0.0;
            goal = state.position.xy;
        }
        ElectronFilter_move_to(goal);
    }
    cursor.surface = surface;
}

// Returns the hit's chi2.
fn ElectronFilter_add_hit(hit: Measurement) -> f32 {
    for (var index = 0u; index < mixture.count; index++) {
        state = mixture.components[index];
        let variances = State_residual(&state, hit, 0.0, 0.0).variances;
        Mixture_note_hit(&mixture, index, State_add_hit(&state, hit), variances);
        mixture.components[index] = state;
    }
    return Mixture_reweigh(&mixture);
}

// Leaves the summary of a mixture that has reached the beam in `state`.
fn ElectronFilter_finish() {
    state = Mixture_summary(&mixture);
    State_advance(&state, State_arc_to(&state, vec2(0.0)));
}
