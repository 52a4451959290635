// The twin of `Medium` in medium.rs, for a kernel that was handed its constants and the field's grid.

#import physics/kalman/constants.rs
#import physics/kalman/medium.rs
#import physics/kalman/state.rs

// The track that this invocation works on.
var<private> state: State;

fn Environment_physics() -> Physics {
    return given.physics;
}

fn Environment_has_long_strips() -> bool {
    return HAS_LONG_STRIPS != 0u;
}

fn Environment_divides_steps() -> bool {
    return DIVIDES_STEPS != 0u;
}

fn field_node(row: u32) -> vec2<f32> {
    return vec2(field_grid_radial_over_r(row), field_grid_along_z(row));
}

fn Environment_field(r2: f32, z: f32) -> vec2<f32> {
    let nodes = vec2(given.physics.nodes_r2, given.physics.nodes_z);
    let from_low_z = z - given.physics.field_low_z;
    let unbounded = vec2(r2 * given.physics.nodes_per_mm2, from_low_z * given.physics.nodes_per_mm);
    let place = min(max(unbounded, vec2(0.0)), vec2<f32>(nodes) - LAST_CELL_MARGIN);
    let cell = vec2<u32>(place);
    let share = place - vec2<f32>(cell);
    let first = cell.y * nodes.x + cell.x;
    let near = field_node(first) + (field_node(first + 1u) - field_node(first)) * share.x;
    let far = field_node(first + nodes.x) + (field_node(first + nodes.x + 1u) - field_node(first + nodes.x)) * share.x;
    return near + (far - near) * share.y;
}
