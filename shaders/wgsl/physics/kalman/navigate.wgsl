// The twin of navigate.rs.

#import physics/kalman/state.wgsl
#import physics/kalman/surface.wgsl

const NEVER: f32 = 1e30;
const MAX_TURN: f32 = 2.0;
const MAX_TURN_TO_PLATE: f32 = 1.0;
const EDGE_MM: f32 = 6.0;

struct Cursor { direction: f32, tube: i32, plate: i32, plate_step: i32, surface: u32 }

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

fn start_cursor(surface: u32, direction: f32) {
    let descends = state.cot * direction < 0.0;
    let tube = first_not_below(0u, given.physics.tubes, length(state.position.xy)) - i32(direction < 0.0);
    let plate = first_not_below(given.physics.tubes, given.physics.surfaces, state.position.z) - i32(descends);
    cursor = Cursor(direction, tube, plate, select(1, -1, descends), surface);
}

fn is_within(index: i32, along: f32, slope: f32) -> bool {
    let margin = select(EDGE_MM + given.surfaces[index].depth * slope, 0.0, given.surfaces[index].rows == 0u);
    return along > given.surfaces[index].low - margin && along < given.surfaces[index].high + margin;
}

fn inside_by(surface: Surface) -> f32 {
    let along = along_surface(surface, length(state.position.xy), state.position.z);
    return min(along - surface.low, surface.high - along);
}

fn next_surface() -> Ahead {
    let point = to_local(state.position.xy);
    let curvature = state.turn * state.qopt;
    let tubes = i32(given.physics.tubes);
    var found = Ahead(NONE, NEVER * cursor.direction);
    for (; cursor.tube >= 0 && cursor.tube < tubes; cursor.tube += i32(cursor.direction)) {
        if (u32(cursor.tube) == cursor.surface) { continue; }
        let radius = given.surfaces[cursor.tube].position;
        let gap = dot(point, point) - radius * radius;
        let quadratic = 4.0 * (1.0 + curvature * point.y) + gap * curvature * curvature;
        let discriminant = 4.0 * point.x * point.x - quadratic * gap;
        if (!(discriminant > 0.0 && point.x > 0.0)) { break; }
        let arc = arc_from_half(-gap / (2.0 * point.x + sqrt(discriminant)), curvature);
        if (is_within(cursor.tube, state.position.z + state.cot * arc, abs(state.cot))) {
            found = Ahead(u32(cursor.tube), arc);
            break;
        }
    }
    for (; cursor.plate >= tubes && cursor.plate < i32(given.physics.surfaces); cursor.plate += cursor.plate_step) {
        if (u32(cursor.plate) == cursor.surface) { continue; }
        let arc = (given.surfaces[cursor.plate].position - state.position.z) / state.cot;
        let angle = curvature * arc;
        if (!(is_finite(angle) && abs(angle) < MAX_TURN_TO_PLATE && arc * cursor.direction < found.arc * cursor.direction)) { break; }
        let series = turn_series(angle * angle);
        let stride = vec2(1.0 - angle * angle * series.y, angle * series.x) * arc;
        let there = point + stride;
        if (cursor.direction < 0.0 && dot(there, vec2(1.0 - curvature * stride.y, curvature * stride.x)) < 0.0) { break; }
        if (is_within(cursor.plate, length(there), 1.0 / max(abs(state.cot), 1.0))) { return Ahead(u32(cursor.plate), arc); }
    }
    if (found.surface == NONE || abs(found.arc * curvature) >= MAX_TURN) { return Ahead(NONE, 0.0); }
    return found;
}

fn visit(ahead: Ahead) {
    advance(ahead.arc);
    cursor.surface = ahead.surface;
}

// The loop ends at its head: lavapipe loses what is computed between there and a later exit.
fn travel(point: vec2<f32>, surface: u32) {
    var is_between = true;
    while (is_between) {
        var ahead = Ahead(NONE, 0.0);
        if (surface != cursor.surface) { ahead = next_surface(); }
        let wanted = arc_to(point);
        is_between = ahead.surface != NONE && ahead.surface != surface && ahead.arc * cursor.direction < wanted * cursor.direction;
        if (!is_between) { ahead = Ahead(surface, wanted); }
        visit(ahead);
        if (is_between && inside_by(given.surfaces[ahead.surface]) > 0.0) {
            cross_surface(given.surfaces[ahead.surface], cursor.direction);
        }
    }
}

// Returns the hit's chi2.
fn take_known(hit: Measurement, surface: u32) -> f32 {
    travel(hit.position.xy, surface);
    let residual = residual_of(hit, 0.0, 0.0);
    update(residual);
    cross_surface(given.surfaces[surface], cursor.direction);
    return residual.chi2;
}

fn travel_to_beam() {
    travel(vec2(0.0), given.physics.surfaces);
}
