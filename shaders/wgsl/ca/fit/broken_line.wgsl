// The broken-line fit, which systems/src/ca/fit/broken_line.rs explains. The kernel that imports this file defines
// how the track gets from hit to hit: on a plain helix, or on the course of a detailed fit.

#import ca/fit/constants.rs
#import ca/fit/filter.wgsl
#import ca/fit/filters.wgsl
#import ca/fit/helix.wgsl
#import ca/fit/material.wgsl
#import physics/constants.rs
#import physics/vectors.wgsl
#expects begin_track
#expects field_at
#expects move_inwards
#expects pass_module
#expects qopt_ratio

struct SensorHit { xy: vec2<f32>, rz: vec2<f32>, u: vec3<f32>, v: vec3<f32>, sigma: vec2<f32>, layer: LayerMaterial }

fn fitted_point(index: u32) -> u32 {
    return candidate_hits_point(index);
}

fn transverse(point: u32) -> vec2<f32> {
    return vec2(points_x(point), points_y(point));
}

fn load_measurement(point: u32) -> SensorHit {
    let hit = points_source(point);
    let layer = given.layers[hits_layer(hit)];
    let sensor = hits_module(hit);
    let xy = transverse(point);
    let outward = vec3(xy / points_r(point), 0.0);
    var u = vec3(-outward.y, outward.x, 0.0);
    var v = select(outward, vec3(0.0, 0.0, 1.0), layer.is_barrel != 0u);
    if (sensor < given.fitting.modules) {
        u = vec3(modules_u_x(sensor), modules_u_y(sensor), modules_u_z(sensor));
        v = vec3(modules_v_x(sensor), modules_v_y(sensor), modules_v_z(sensor));
    }
    var sigma = vec2(hits_sigma_u(hit), hits_sigma_v(hit));
    if (points_spread_u(point) > 0.0) {
        let spread = vec2(points_spread_u(point), points_spread_v(point));
        sigma = sqrt(sigma * sigma + spread * spread);
    }
    return SensorHit(xy, vec2(points_r(point), points_z(point)), u, v, sigma, layer);
}

fn SensorHit_variance_along(hit: SensorHit, direction: vec3<f32>) -> f32 {
    let errors = hit.sigma * vec2(dot(hit.u, direction), dot(hit.v, direction));
    return dot(errors, errors);
}

fn reference_circle(begin: u32, end: u32) -> Circle {
    let first = transverse(fitted_point(begin));
    let last = transverse(fitted_point(end - 1u));
    var middle = transverse(fitted_point(begin + 1u));
    var best = 0.0;
    for (var index = begin + 1u; index + 1u < end; index++) {
        let point = transverse(fitted_point(index));
        let spread = dot(point - first, point - first) * dot(point - last, point - last);
        if (spread > best) {
            middle = point;
            best = spread;
        }
    }
    return Circle_through(first, middle, last);
}

fn fit_about(begin: u32, n_hits: u32, reference: Circle, guess: f32) -> Fit {
    let end = begin + n_hits;
    let first_z = points_z(fitted_point(begin));
    let last = fitted_point(end - 1u);
    let slope = (points_z(last) - first_z) / Circle_place(reference, transverse(last)).arc;
    let is_uniform = given.fitting.uses_detector == 0u;
    var outer = Station();
    scattering = Scattering_new(guess, slope);
    circle_filter = Filter_new(1.0);
    line_filter = Filter_new(0.0);
    begin_track(reference.curvature, guess);

    for (var index = end; index > begin; index--) {
        let hit = load_measurement(fitted_point(index - 1u));
        let place = Circle_place(reference, hit.xy);
        let inner = Station(place, hit.xy, hit.rz, field_at(hit.rz));
        var kink = 0.0;
        if (index < end) {
            if (is_uniform) {
                kink = Scattering_in_uniform(scattering, outer.place.arc - place.arc);
                Filters_scatter(kink);
            }
            move_inwards(outer, inner);
        }
        let sideways = vec3(perp(place.tangent), 0.0);
        let offset = select(place.offset, place.off_plane, given.fitting.is_riemann != 0u);
        circle_filter = Filter_measure(circle_filter, offset, 1.0 / SensorHit_variance_along(hit, sideways));
        let z_residual = hit.rz.y - first_z - slope * place.arc;
        let z_variance = SensorHit_variance_along(hit, vec3(-slope * place.tangent, 1.0));
        line_filter = Filter_measure(line_filter, z_residual, 1.0 / z_variance);
        if (is_uniform) {
            Filters_scatter(kink);
        } else {
            let projection = dot(cross(hit.u, hit.v), vec3(place.tangent, slope));
            pass_module(Scattering_path_through(scattering, hit.layer.material, projection), hit.layer.energy_loss);
        }
        outer = inner;
    }

    let beam = Circle_place(reference, vec2(0.0));
    let z_at_beam = first_z + slope * beam.arc;
    move_inwards(outer, Station(beam, vec2(0.0), vec2(0.0, z_at_beam), vec2(0.0, 1.0)));
    let circle = Filter_solve(circle_filter);
    let line = Filter_solve(line_filter);
    let phi = azimuth_of(beam.tangent) + circle.m;
    let per_curvature = qopt_ratio() / given.fitting.bending;
    return Fit(
        2u * n_hits - HELIX_PARAMETERS,
        circle_filter.chi2 + line_filter.chi2,
        phi - select(0.0, TAU * sign(phi), abs(phi) > PI),
        beam.offset - circle.u,
        (reference.curvature + circle.k) * per_curvature,
        slope + line.m,
        z_at_beam + line.u,
        circle.mm, -circle.um, circle.mk * per_curvature,
        circle.uu, -circle.uk * per_curvature, circle.kk * per_curvature * per_curvature,
        line.mm, line.um, line.uu,
    );
}
