// The twin of output.rs.

#import physics/constants.rs
#import physics/kalman/medium.wgsl
#import physics/kalman/state.rs
#import physics/vectors.wgsl

fn is_sound(chi2: f32) -> bool {
    let variances = vec4(state.transverse[0].x, state.transverse[1].y, state.transverse[2].z, state.var_z);
    let sum = chi2 + dot(state.position, vec3(1.0)) + state.tangent.x + state.cot + state.qopt
        + dot(variances, vec4(1.0)) + state.var_cot;
    return is_finite(sum) && all(variances > vec4(0.0)) && state.var_cot > 0.0;
}

fn write_state(row: u32, track_id: u32, n_hits: u32, chi2: f32, n_fitted: u32) {
    let transverse = state.transverse;
    let eta = log(abs(state.cot) + sqrt(1.0 + state.cot * state.cot));
    set_tracks(row, Track(
        track_id, n_hits, given.fitting.quality,
        select(1, -1, state.qopt < 0.0), 1.0 / max(abs(state.qopt), 1.0 / MAX_PT), select(eta, -eta, state.cot < 0.0),
        to_angle(state.tangent), -State_local(&state, state.position.xy).y, state.position.z, chi2, 2u * n_fitted - 5u,
        transverse[1].y, -transverse[0].y, transverse[1].z, transverse[0].x, -transverse[0].z, transverse[2].z,
        state.var_cot, state.cov_z_cot, state.var_z,
    ));
    set_track_couplings(row, TrackCoupling(
        state.with_cot.y, state.with_z.y, -state.with_cot.x, -state.with_z.x, state.with_cot.z, state.with_z.z,
    ));
}
