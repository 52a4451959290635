#import physics/kalman/state.wgsl
#import physics/vectors.wgsl

fn axis_of(sector: u32) -> vec2<f32> {
    return vec2(given.axes[sector].cos, given.axes[sector].sin);
}

// A ray in the global frame, with x and y measured from `beam`.
fn state_of(own: Ray, beam: vec2<f32>) -> State {
    let axis = axis_of(own.sector);
    let scale = vec3(own.cos, 1.0 / own.cos, 1.0);
    let by_y = vec3(own.var_y, own.cov_y_sin, own.cov_y_qopt) * scale;
    let by_sin = vec3(own.cov_y_sin, own.var_sin, own.cov_sin_qopt) * scale;
    let by_qopt = vec3(own.cov_y_qopt, own.cov_sin_qopt, own.var_qopt) * scale;
    let z_by_y = -own.cot * own.sin;
    return State(
        vec3(rotated(axis, vec2(own.x, own.y)) - beam, own.z), rotated(axis, vec2(own.cos, own.sin)), own.cot, own.qopt, given.chamber.turn,
        mat3x3(by_y * scale.x, by_sin * scale.y, by_qopt), by_y * z_by_y, vec3(0.0),
        own.var_z + z_by_y * z_by_y * own.var_y, own.cov_z_cot, own.var_cot,
    );
}
