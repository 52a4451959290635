// Runs single functions of the filter for the test in systems/src/tpc/sector_state.rs.

#import physics/probe.wgsl
#import physics/probes.wgsl
#import tpc/sector_state.rs
#import tpc/sector_state.wgsl

fn put_track_state() {
    put3(vec3(track_state.x, track_state.y, track_state.z));
    put3(vec3(track_state.sin, track_state.cos, track_state.cot));
    put3(vec3(track_state.qopt, track_state.var_y, track_state.cov_y_sin));
    put3(vec3(track_state.cov_y_qopt, track_state.var_sin, track_state.cov_sin_qopt));
    put3(vec3(track_state.var_qopt, track_state.var_z, track_state.cov_z_cot));
    put2(vec2(track_state.var_cot, track_state.chi2));
    put2(vec2(f32(track_state.sector), f32(track_state.n_fitted)));
}

#probe PROBE_FILTER
fn probe_filter(row: u32) {
    if (!begin_case(row)) { return; }
    track_state = SectorState_new(u32(draw()), draw3(), draw(), draw(), draw(), draw(), draw());
    gas = SectorState_gas_effects(&track_state, draw());
    put2(vec2(gas.var_phi, gas.var_cot));
    put2(vec2(gas.var_qopt, gas.qopt_gain));
    put(f32(SectorState_step(&track_state, gas, draw())));
    put2(SectorState_cluster_variances(&track_state, given.pad_rows[0]));
    SectorState_update(&track_state, draw2(), draw2());
    put(f32(SectorState_rotate(&track_state, draw())));
    put_track_state();
    put_state(SectorState_to_global(track_state, draw2()));
}
