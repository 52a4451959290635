// Single functions, for systems/src/physics/twin_tests.rs.

#import physics/helix.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/navigate.wgsl
#import physics/kalman/state.rs
#import physics/kalman/surface.rs
#import physics/lanes.wgsl
#import physics/material.rs
#import physics/probe.wgsl
#import physics/vectors.wgsl
#import seeding/seeds/estimate.rs

fn draw_state() -> State {
    return State(
        draw3(), draw2(), draw(), draw(), draw(),
        mat3x3(draw3(), draw3(), draw3()), draw3(), draw3(), draw(), draw(), draw(),
    );
}

fn put_state(result: State) {
    put3(result.position);
    put2(result.tangent);
    put3(vec3(result.cot, result.qopt, result.turn));
    put3(result.transverse[0]);
    put3(result.transverse[1]);
    put3(result.transverse[2]);
    put3(result.with_z);
    put3(result.with_cot);
    put3(vec3(result.var_z, result.cov_z_cot, result.var_cot));
}

fn draw_hit() -> Measurement {
    return Measurement(draw3(), array(draw3(), draw3()));
}

#probe PROBE_GEOMETRY
fn probe_geometry(row: u32) {
    if (!begin_case(row)) { return; }
    put2(turn_series(draw()));
    put(arc_over_chord(draw()));
    put(arc_from_tangent(draw(), draw()));
    put(half_curvature(draw2(), draw2(), draw2()));
    put2(rotate(draw2(), draw2()));
    put(to_angle(draw2()));
    put(lanes_atan(draw()));
    let helix = SeedHelix_through(draw3(), draw3(), draw3(), draw());
    put3(vec3(helix.phi, helix.cot, helix.qopt));
    put(helix.z_vertex);
}

#probe PROBE_MEDIUM
fn probe_medium(row: u32) {
    if (!begin_case(row)) { return; }
    let particle = Kinematics_new(draw(), draw(), draw());
    put(Kinematics_scattering_variance(particle, draw()));
    put(Kinematics_momentum_loss(particle, draw(), draw()));
    put2(Environment_field(draw(), draw()));
    put(qopt_through(draw3(), draw3(), draw3()));
    put(f32(Surface_row_at(given.surfaces[1], draw())));
}

#probe PROBE_START
fn probe_start(row: u32) {
    if (!begin_case(row)) { return; }
    State_start(&state, draw_hit(), draw3(), draw(), draw(), draw3());
    State_inflate(&state, draw());
    put_state(state);
}

#probe PROBE_ADVANCE
fn probe_advance(row: u32) {
    if (!begin_case(row)) { return; }
    state = draw_state();
    put(State_arc_to(&state, draw2()));
    State_advance(&state, draw());
    put_state(state);
}

#probe PROBE_CROSS
fn probe_cross(row: u32) {
    if (!begin_case(row)) { return; }
    state = draw_state();
    let surface = given.surfaces[u32(draw())];
    put(State_inside_by(&state, surface));
    put(State_material(&state, surface));
    State_cross(&state, surface, draw());
    put_state(state);
}

#probe PROBE_UPDATE
fn probe_update(row: u32) {
    if (!begin_case(row)) { return; }
    state = draw_state();
    let residual = State_residual(&state, draw_hit(), draw(), draw());
    put2(residual.values);
    put2(residual.variances);
    put3(vec3(residual.arc, residual.coupling, residual.chi2));
    State_update(&state, residual);
    put_state(state);
}

#probe PROBE_NEXT_SURFACE
fn probe_next_surface(row: u32) {
    if (!begin_case(row)) { return; }
    state = draw_state();
    cursor = Cursor_new(NONE, draw());
    let ahead = Cursor_next();
    put(f32(bitcast<i32>(ahead.surface)));
    put(ahead.arc);
}

#probe PROBE_TRAVEL
fn probe_travel(row: u32) {
    if (!begin_case(row)) { return; }
    state = draw_state();
    cursor = Cursor_new(NONE, draw());
    Cursor_travel_to_beam();
    put_state(state);
}
