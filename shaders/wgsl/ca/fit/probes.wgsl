// Single functions, for systems/src/ca/fit/twin_tests.rs.

#import ca/fit/filter.wgsl
#import ca/fit/helix.wgsl
#import ca/fit/material.wgsl
#import physics/material.rs
#import physics/probe.wgsl

#probe PROBE_CIRCLE
fn probe_circle(row: u32) {
    if (!begin_case(row)) { return; }
    let circle = Circle_through(draw2(), draw2(), draw2());
    let place = Circle_place(circle, draw2());
    put(circle.curvature);
    put3(vec3(place.arc, place.offset, place.off_plane));
    put2(place.local);
    put2(place.tangent);
}

#probe PROBE_SCATTERING
fn probe_scattering(row: u32) {
    if (!begin_case(row)) { return; }
    let track = Scattering_new(draw(), draw());
    put(Kinematics_scattering_variance(track.particle, draw()));
    put(Scattering_in_surface(track, draw(), draw()));
    put(Scattering_in_uniform(track, draw()));
    let part = given.passives[u32(draw())];
    let crossing = Scattering_in_passive(track, part, draw2(), draw2());
    put2(crossing);
}

#probe PROBE_FILTER
fn probe_filter(row: u32) {
    if (!begin_case(row)) { return; }
    var sums = Filter_new(draw());
    for (var hits = u32(draw()); hits > 0u; hits--) {
        sums = Filter_measure(sums, draw(), draw());
        sums = Filter_scatter(sums, draw());
        sums = Filter_step_back(sums, draw());
        if (sums.bends != 0.0 && hits <= 2u) {
            sums = Filter_straggle(sums, draw());
            sums = Filter_deflect(sums, draw(), draw());
            sums = Filter_step_along(sums, draw(), draw(), draw(), draw2());
        }
    }
    let solution = Filter_solve(sums);
    put(sums.chi2);
    put3(vec3(solution.u, solution.m, solution.k));
    put3(vec3(solution.uu, solution.um, solution.uk));
    put3(vec3(solution.mm, solution.mk, solution.kk));
}
