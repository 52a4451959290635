// The twin of navigate.rs, which explains the method. These functions work on `cursor` and `state`.

#import physics/helix.rs
#import physics/kalman/constants.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/state.rs
#import physics/kalman/surface.rs

struct Cursor { direction: f32, cylinder: i32, disk: i32, disk_step: i32, surface: u32 }

// A surface, or NONE, and the arc to it.
struct Ahead { surface: u32, arc: f32 }

var<private> cursor: Cursor;

// The first of some surfaces that is not below a position.
fn first_not_below(first: u32, end: u32, position: f32) -> i32 {
    var range = vec2(first, end);
    while (range.x < range.y) {
        let middle = (range.x + range.y) / 2u;
        if (given.surfaces[middle].position < position) { range.x = middle + 1u; } else { range.y = middle; }
    }
    return i32(range.x);
}

fn Cursor_new(surface: u32, direction: f32) -> Cursor {
    let descends = state.cot * direction < 0.0;
    let cylinder = first_not_below(0u, given.physics.cylinders, length(state.position.xy)) - i32(direction < 0.0);
    let disk = first_not_below(given.physics.cylinders, given.physics.surfaces, state.position.z) - i32(descends);
    return Cursor(direction, cylinder, disk, select(1, -1, descends), surface);
}

fn is_within(index: i32, along: f32, slope: f32) -> bool {
    let margin = select(LAYER_EDGE_MM + given.surfaces[index].depth * slope, 0.0, given.surfaces[index].rows == 0u);
    return along > given.surfaces[index].low - margin && along < given.surfaces[index].high + margin;
}

fn Cursor_next_cylinder(point: vec2<f32>, curvature: f32) -> Ahead {
    var found = Ahead(NONE, UNREACHED_MM * cursor.direction);
    let end = i32(given.physics.cylinders);
    for (; cursor.cylinder >= 0 && cursor.cylinder < end; cursor.cylinder += i32(cursor.direction)) {
        if (u32(cursor.cylinder) == cursor.surface) { continue; }
        let radius = given.surfaces[cursor.cylinder].position;
        let gap = dot(point, point) - radius * radius;
        let quadratic = 4.0 * (1.0 + curvature * point.y) + gap * curvature * curvature;
        let discriminant = 4.0 * point.x * point.x - quadratic * gap;
        if (!(is_finite(discriminant) && discriminant > 0.0 && point.x > 0.0)) { break; }
        let arc = arc_from_tangent(-gap / (2.0 * point.x + sqrt(discriminant)), curvature);
        if (is_within(cursor.cylinder, state.position.z + state.cot * arc, abs(state.cot))) {
            found = Ahead(u32(cursor.cylinder), arc);
            break;
        }
    }
    return found;
}

fn Cursor_next_disk(point: vec2<f32>, curvature: f32, max_arc: f32) -> Ahead {
    let first = i32(given.physics.cylinders);
    let end = i32(given.physics.surfaces);
    for (; cursor.disk >= first && cursor.disk < end; cursor.disk += cursor.disk_step) {
        if (u32(cursor.disk) == cursor.surface) { continue; }
        let arc = (given.surfaces[cursor.disk].position - state.position.z) / state.cot;
        let angle = curvature * arc;
        let comes_first = arc * cursor.direction < max_arc * cursor.direction;
        if (!(is_finite(angle) && abs(angle) < MAX_TURN_TO_DISK_RAD && comes_first)) { break; }
        let series = turn_series(angle * angle);
        let stride = vec2(1.0 - angle * angle * series.y, angle * series.x) * arc;
        let there = point + stride;
        let flight = vec2(1.0 - curvature * stride.y, curvature * stride.x);
        if (cursor.direction < 0.0 && dot(there, flight) < 0.0) { break; }
        let slope = 1.0 / max(abs(state.cot), 1.0);
        if (is_within(cursor.disk, length(there), slope)) { return Ahead(u32(cursor.disk), arc); }
    }
    return Ahead(NONE, 0.0);
}

fn Cursor_next() -> Ahead {
    let point = State_local(&state, state.position.xy);
    let curvature = State_curvature(&state);
    let cylinder = Cursor_next_cylinder(point, curvature);
    let disk = Cursor_next_disk(point, curvature, cylinder.arc);
    let angle = cylinder.arc * curvature;
    let is_in_reach = is_finite(angle) && abs(angle) < MAX_STEP_TURN_RAD;
    if (disk.surface == NONE && cylinder.surface != NONE && is_in_reach) { return cylinder; }
    return disk;
}

fn Cursor_visit(ahead: Ahead) {
    State_advance(&state, ahead.arc);
    cursor.surface = ahead.surface;
}

// The loop ends at its head: lavapipe loses what is computed between there and a later exit.
fn Cursor_travel(point: vec2<f32>, surface: u32) {
    var is_between = true;
    while (is_between) {
        var ahead = Ahead(NONE, 0.0);
        if (surface != cursor.surface) { ahead = Cursor_next(); }
        let wanted = State_arc_to(&state, point);
        is_between = ahead.surface != NONE && ahead.surface != surface
            && ahead.arc * cursor.direction < wanted * cursor.direction;
        if (!is_between) { ahead = Ahead(surface, wanted); }
        Cursor_visit(ahead);
        if (is_between && State_inside_by(&state, given.surfaces[ahead.surface]) > 0.0) {
            State_cross(&state, given.surfaces[ahead.surface], cursor.direction);
        }
    }
}

// Returns the hit's chi2.
fn Cursor_take(hit: Measurement, surface: u32) -> f32 {
    Cursor_travel(hit.position.xy, surface);
    var residual = State_residual(&state, hit, 0.0, 0.0);
    residual.variances *= 1.0 + LEAST_VARIANCE_SHARE;
    State_update(&state, residual);
    State_cross(&state, given.surfaces[surface], cursor.direction);
    return residual.chi2;
}

fn Cursor_travel_to_beam() {
    Cursor_travel(vec2(0.0), given.physics.surfaces);
}
