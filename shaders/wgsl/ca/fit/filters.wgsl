// The twin of `Filters` in systems/src/ca/fit/broken_line.rs: the circle's and the line's filter of one track.

#import ca/fit/filter.wgsl
#import ca/fit/helix.wgsl
#import ca/fit/material.wgsl

var<private> circle_filter: Filter;
var<private> line_filter: Filter;
var<private> scattering: Scattering;

fn Filters_scatter(variance: f32) {
    let in_azimuth = variance * scattering.particle.secant2;
    circle_filter = Filter_scatter(circle_filter, in_azimuth);
    line_filter = Filter_scatter(line_filter, in_azimuth * scattering.particle.secant2);
}

fn Filters_step_back(distances: vec2<f32>) {
    circle_filter = Filter_step_back(circle_filter, distances.x);
    line_filter = Filter_step_back(line_filter, distances.y);
}

fn Filters_lever(start: Place, end: Place) -> f32 {
    if (given.fitting.is_riemann == 0u) { return start.arc - end.arc; }
    circle_filter.b -= 0.5 * (start.local.y * start.local.y - end.local.y * end.local.y);
    return start.local.x - end.local.x;
}

fn Filters_cross(start: Place, end: Place, outer: vec2<f32>, inner: vec2<f32>) {
    let distances = vec2(Filters_lever(start, end), start.arc - end.arc);
    var done = 0.0;
    for (var part = 0u; part < given.fitting.passives; part++) {
        let crossing = Scattering_in_passive(scattering, given.passives[part], outer, inner);
        if (crossing.y > 0.0) {
            Filters_step_back((crossing.x - done) * distances);
            Filters_scatter(crossing.y);
            done = crossing.x;
        }
    }
    Filters_step_back((1.0 - done) * distances);
}
