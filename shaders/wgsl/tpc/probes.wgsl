// Single functions, for systems/src/tpc/ray.rs.

#import physics/probe.wgsl
#import physics/probes.wgsl
#import tpc/ray.rs
#import tpc/ray.wgsl

fn put_ray() {
    put3(vec3(ray.x, ray.y, ray.z));
    put3(vec3(ray.sin, ray.cos, ray.cot));
    put3(vec3(ray.qopt, ray.var_y, ray.cov_y_sin));
    put3(vec3(ray.cov_y_qopt, ray.var_sin, ray.cov_sin_qopt));
    put3(vec3(ray.var_qopt, ray.var_z, ray.cov_z_cot));
    put2(vec2(ray.var_cot, ray.chi2));
    put2(vec2(f32(ray.sector), f32(ray.n_fitted)));
}

#probe PROBE_FILTER
fn probe_filter(row: u32) {
    if (!begin_case(row)) { return; }
    ray = Ray_new(u32(draw()), draw3(), draw(), draw(), draw(), draw(), draw());
    gas = Ray_gas(&ray, draw());
    put2(vec2(gas.var_phi, gas.var_cot));
    put2(vec2(gas.var_qopt, gas.qopt_gain));
    put(f32(Ray_step(&ray, gas, draw())));
    put2(Ray_cluster_variances(&ray, given.pad_rows[0]));
    Ray_update(&ray, draw2(), draw2());
    put(f32(Ray_rotate(&ray, draw())));
    put_ray();
    put_state(Ray_state(ray, draw2()));
}
