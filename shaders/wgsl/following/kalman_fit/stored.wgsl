// Keeps the state at the beam from the fit until the tracks have their rows, which saves a second fit.

#import physics/kalman/medium.wgsl
#import physics/kalman/state.rs

fn store_state(row: u32, chi2: f32) {
    let transverse = state.transverse;
    set_fitted_states(row, FittedState(
        chi2, state.position.x, state.position.y, state.position.z, state.tangent.x, state.tangent.y, state.cot, state.qopt,
        transverse[0].x, transverse[0].y, transverse[0].z, transverse[1].y, transverse[1].z, transverse[2].z,
        state.with_z.x, state.with_z.y, state.with_z.z, state.with_cot.x, state.with_cot.y, state.with_cot.z,
        state.var_z, state.cov_z_cot, state.var_cot,
    ));
}

// Returns the chi2.
fn load_state(row: u32) -> f32 {
    let stored = fitted_states_row(row);
    state.position = vec3(stored.x, stored.y, stored.z);
    state.tangent = vec2(stored.tangent_x, stored.tangent_y);
    state.cot = stored.cot;
    state.qopt = stored.qopt;
    state.transverse[0] = vec3(stored.var_offset, stored.offset_phi, stored.offset_qopt);
    state.transverse[1] = vec3(stored.offset_phi, stored.var_phi, stored.phi_qopt);
    state.transverse[2] = vec3(stored.offset_qopt, stored.phi_qopt, stored.var_qopt);
    state.with_z = vec3(stored.offset_z, stored.phi_z, stored.qopt_z);
    state.with_cot = vec3(stored.offset_cot, stored.phi_cot, stored.qopt_cot);
    state.var_z = stored.var_z;
    state.cov_z_cot = stored.z_cot;
    state.var_cot = stored.var_cot;
    return stored.chi2;
}
