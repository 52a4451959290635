// The twin of state.rs, which explains the method.

#import physics/kalman/highland.wgsl
#import physics/vectors.wgsl

const MAX_PATH_FACTOR: f32 = 20.0;
const STRAGGLING: f32 = 0.5;
const MAX_LOSS: f32 = 0.3;
const GAUSS_POINTS: vec2<f32> = vec2(0.21132487, 0.7886751);
const OUTWARDS: f32 = 1.0;
const INWARDS: f32 = -1.0;

struct Measurement { position: vec3<f32>, axes: mat2x3<f32> }

struct State {
    position: vec3<f32>,
    tangent: vec2<f32>,
    cot: f32,
    qopt: f32,
    turn: f32,
    transverse: mat3x3<f32>,
    with_z: vec3<f32>,
    with_cot: vec3<f32>,
    var_z: f32,
    cov_z_cot: f32,
    var_cot: f32,
}

struct Residual { arc: f32, values: vec2<f32>, variances: vec2<f32>, coupling: f32, chi2: f32 }

// The track that this invocation works on.
var<private> state: State;

fn field_node(row: u32) -> vec2<f32> {
    return vec2(field_grid_radial_over_r(row), field_grid_along_z(row));
}

fn field(r2: f32, z: f32) -> vec2<f32> {
    let nodes = vec2(given.physics.nodes_r2, given.physics.nodes_z);
    let unbounded = vec2(r2 * given.physics.nodes_per_mm2, (z - given.physics.field_low_z) * given.physics.nodes_per_mm);
    let place = min(max(unbounded, vec2(0.0)), vec2<f32>(nodes) - 1.001);
    let cell = vec2<u32>(place);
    let share = place - vec2<f32>(cell);
    let first = cell.y * nodes.x + cell.x;
    let near = field_node(first) + (field_node(first + 1u) - field_node(first)) * share.x;
    let far = field_node(first + nodes.x) + (field_node(first + nodes.x + 1u) - field_node(first + nodes.x)) * share.x;
    return near + (far - near) * share.y;
}

fn qopt_through(bottom: vec3<f32>, middle: vec3<f32>, top: vec3<f32>) -> f32 {
    let first = (middle - bottom).xy;
    let second = (top - middle).xy;
    let curvature = 2.0 * perp_dot(first, second) / (length(first) * length(second) * length(first + second));
    return -curvature / field(dot(middle.xy, middle.xy), middle.z).y;
}

fn turn_series(angle2: f32) -> vec2<f32> {
    let tail = 1.0 / vec2(40320.0, 362880.0) - angle2 * (1.0 / vec2(3628800.0, 39916800.0));
    return 1.0 / vec2(2.0, 6.0) - angle2 * (1.0 / vec2(24.0, 120.0) - angle2 * (1.0 / vec2(720.0, 5040.0) - angle2 * tail));
}

fn arc_from_half(half_arc: f32, curvature: f32) -> f32 {
    let square = (half_arc * curvature) * (half_arc * curvature);
    return 2.0 * half_arc * (15.0 + 4.0 * square) / (15.0 + 9.0 * square);
}

fn outer(a: vec3<f32>, b: vec3<f32>) -> mat3x3<f32> {
    return mat3x3(a * b.x, a * b.y, a * b.z);
}

fn start_state(hit: Measurement, other: vec3<f32>, direction: f32, qopt: f32, spread: vec3<f32>) {
    let gap = (other - hit.position) * direction;
    let middle = (other + hit.position) * 0.5;
    state.turn = -field(dot(middle.xy, middle.xy), middle.z).y;
    let chord = length(gap.xy);
    let sine = clamp(0.5 * state.turn * qopt * chord, -0.99, 0.99);
    let along_chord = gap.xy / chord;
    state.tangent = along_chord * sqrt(1.0 - sine * sine) - perp(along_chord) * (sine * direction);
    state.cot = gap.z / (chord * arc_over_chord(sine));
    state.qopt = qopt;
    restart_state(hit, variances_of(spread));
}

fn variances_of(spread: vec3<f32>) -> vec3<f32> {
    return spread * spread * vec3(1.0, 1.0, 1.0 + state.cot * state.cot);
}

fn restart_state(hit: Measurement, variances: vec3<f32>) {
    let own = projected(hit);
    state.position = hit.position;
    state.transverse = mat3x3(vec3(own.x, 0.0, 0.0), vec3(0.0, variances.x, 0.0), vec3(0.0, 0.0, variances.y));
    state.with_z = vec3(own.y, 0.0, 0.0);
    state.with_cot = vec3(0.0);
    state.var_z = own.z;
    state.cov_z_cot = 0.0;
    state.var_cot = variances.z;
}

fn to_local(vector: vec2<f32>) -> vec2<f32> {
    return vec2(dot(state.tangent, vector), perp_dot(state.tangent, vector));
}

fn to_global(local: vec2<f32>) -> vec2<f32> {
    return state.tangent * local.x + perp(state.tangent) * local.y;
}

fn arc_to(point: vec2<f32>) -> f32 {
    let gap = to_local(point - state.position.xy);
    let curvature = state.turn * state.qopt;
    let from_centre = vec2(curvature * gap.x, 1.0 - curvature * gap.y);
    return arc_from_half(gap.x / (length(from_centre) + from_centre.y), curvature);
}

fn rates(arc: f32) -> vec2<f32> {
    let angle = state.turn * state.qopt * arc;
    let point = to_local(state.position.xy) + vec2(arc, 0.5 * angle * arc);
    let there = field(dot(point, point), state.position.z + state.cot * arc);
    let radial = there.x * vec2(point.x + angle * point.y, point.y - angle * point.x);
    return vec2(state.cot * radial.x - there.y, radial.y);
}

fn advance(arc: f32) {
    var early = vec2(state.turn, 0.0);
    var late = early;
    if (given.physics.is_uniform == 0u) {
        early = rates(GAUSS_POINTS.x * arc);
        late = rates(GAUSS_POINTS.y * arc);
    }
    let mean = (early + late) * 0.5;
    state.turn = mean.x;
    follow_helix(arc);
    if (given.physics.is_uniform != 0u) { return; }
    let change = (late - early) / (GAUSS_POINTS.y - GAUSS_POINTS.x);
    let kick = state.qopt * arc;
    let secant2 = 1.0 + state.cot * state.cot;
    let lift = kick * arc * secant2 * (0.5 * mean.y - change.y / 12.0);
    state.position += vec3(perp(state.tangent) * (-kick * arc * change.x / 12.0), lift);
    state.qopt *= 1.0 + kick * state.cot * mean.y;
    state.cot += kick * secant2 * mean.y;
    state.turn = late.x;
    let doubt = vec3(0.5 * arc, 1.0, 0.0) * (given.physics.field_error * kick * (mean.x + given.physics.bending));
    state.transverse += outer(doubt, doubt);
}

fn follow_helix(arc: f32) {
    let curvature = state.turn * state.qopt;
    let angle = curvature * arc;
    let series = turn_series(angle * angle);
    let forward = arc * (1.0 - angle * angle * series.y);
    let sideways = arc * angle * series.x;
    let sine = curvature * forward;
    let cosine = 1.0 - curvature * sideways;
    state.position += vec3(to_global(vec2(forward, sideways)), state.cot * arc);
    state.tangent = to_global(vec2(cosine, sine));

    let lag = vec3(sine, sideways, state.turn * arc * arc * angle * series.y) * -state.cot;
    let drifted = state.with_z + state.with_cot * arc;
    let spread = state.transverse * lag;
    state.var_z += arc * (2.0 * state.cov_z_cot + arc * state.var_cot) + dot(lag, drifted * 2.0 + spread);
    state.cov_z_cot += arc * state.var_cot + dot(lag, state.with_cot);
    let jacobian = mat3x3(
        vec3(cosine, -curvature * sine, 0.0),
        vec3(forward, cosine, 0.0),
        vec3(state.turn * arc * arc * series.x, state.turn * forward, 1.0),
    );
    state.with_z = jacobian * (drifted + spread);
    state.with_cot = jacobian * state.with_cot;
    state.transverse = jacobian * transpose(jacobian * state.transverse);
}

fn exposure(surface: Surface) -> f32 {
    return abs(select(state.cot, dot(state.tangent, state.position.xy) / length(state.position.xy), surface.is_tube != 0u));
}

fn material_of(surface: Surface) -> f32 {
    return surface.material * min(sqrt(1.0 + state.cot * state.cot) / max(exposure(surface), 1e-9), MAX_PATH_FACTOR);
}

fn scattering(material: f32) -> f32 {
    let inverse_p2 = state.qopt * state.qopt / (1.0 + state.cot * state.cot);
    return highland2(material) * inverse_p2 * (1.0 + given.physics.mass2 * inverse_p2);
}

fn cross_surface(surface: Surface, direction: f32) {
    pass_through(material_of(surface), surface.energy_loss, direction);
}

fn pass_through(material: f32, energy_loss: f32, direction: f32) {
    let angle2 = scattering(material);
    let secant2 = 1.0 + state.cot * state.cot;
    let inverse_p2 = state.qopt * state.qopt / secant2;
    let inverse_beta2 = 1.0 + given.physics.mass2 * inverse_p2;
    let loss = energy_loss * material * inverse_beta2 * sqrt(inverse_beta2 * inverse_p2);
    let change = state.qopt * min(loss, MAX_LOSS);
    let tilt = state.qopt * state.cot;
    state.transverse[1].y += angle2 * secant2;
    state.transverse[2].z += angle2 * tilt * tilt + STRAGGLING * STRAGGLING * change * change;
    state.with_cot.z += angle2 * secant2 * tilt;
    state.var_cot += angle2 * secant2 * secant2;
    state.qopt += direction * change;
}

fn projected_axis(axis: vec3<f32>) -> vec2<f32> {
    let local = to_local(axis.xy);
    return vec2(local.y, axis.z - state.cot * local.x);
}

fn projected(hit: Measurement) -> vec3<f32> {
    let u = projected_axis(hit.axes[0]);
    let v = projected_axis(hit.axes[1]);
    return u.xxy * u.xyy + v.xxy * v.xyy;
}

fn residual_of(hit: Measurement, kink: f32, kink_at: f32) -> Residual {
    let gap = hit.position - state.position;
    let local = to_local(gap.xy);
    let curvature = state.turn * state.qopt;
    let arc = local.x * (1.0 + curvature * local.y);
    let offset = local.y - 0.5 * curvature * arc * arc;
    let rise = gap.z - state.cot * arc;
    let own = projected(hit);
    let secant2 = 1.0 + state.cot * state.cot;
    let blur = kink * secant2 * (arc - kink_at) * (arc - kink_at);
    let var_offset = own.x + blur + state.transverse[0].x + arc * (2.0 * state.transverse[0].y + arc * state.transverse[1].y);
    let both = own.y + state.with_z.x + arc * (state.with_z.y + state.with_cot.x + arc * state.with_cot.y);
    let var_rise = own.z + blur * secant2 + state.var_z + arc * (2.0 * state.cov_z_cot + arc * state.var_cot);
    let coupling = both / var_offset;
    let values = vec2(offset, rise - coupling * offset);
    let variances = vec2(var_offset, var_rise - coupling * both);
    return Residual(arc, values, variances, coupling, dot(values, values / variances));
}

fn update(residual: Residual) {
    let arc = residual.arc;
    let first = state.transverse[0] + state.transverse[1] * arc;
    let first_z = vec2(state.with_z.x + arc * state.with_z.y, state.with_cot.x + arc * state.with_cot.y);
    let second = state.with_z + state.with_cot * arc - first * residual.coupling;
    let second_z = vec2(state.var_z + arc * state.cov_z_cot, state.cov_z_cot + arc * state.var_cot) - first_z * residual.coupling;
    let weights = 1.0 / residual.variances;
    let gain = mat2x3(first * weights.x, second * weights.y);
    let gain_z = mat2x2(first_z * weights.x, second_z * weights.y);
    let shift = gain[0] * residual.values.x + gain[1] * residual.values.y;
    let shift_z = gain_z[0] * residual.values.x + gain_z[1] * residual.values.y;

    state.transverse -= outer(gain[0], first) + outer(gain[1], second);
    state.with_z -= gain[0] * first_z.x + gain[1] * second_z.x;
    state.with_cot -= gain[0] * first_z.y + gain[1] * second_z.y;
    state.var_z -= gain_z[0].x * first_z.x + gain_z[1].x * second_z.x;
    state.cov_z_cot -= gain_z[0].x * first_z.y + gain_z[1].x * second_z.y;
    state.var_cot -= gain_z[0].y * first_z.y + gain_z[1].y * second_z.y;
    state.position += vec3(perp(state.tangent) * shift.x, shift_z.x);
    let turned = to_global(vec2(1.0, shift.y));
    state.tangent = turned / length(turned);
    state.qopt += shift.z;
    state.cot += shift_z.y;
}

fn inflate(factor: f32) {
    state.transverse *= factor;
    state.with_z *= factor;
    state.with_cot *= factor;
    state.var_z *= factor;
    state.cov_z_cot *= factor;
    state.var_cot *= factor;
}
