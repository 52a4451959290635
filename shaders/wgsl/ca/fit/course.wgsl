// The twin of systems/src/ca/fit/course.rs, which explains the method.

#import ca/fit/constants.rs
#import ca/fit/field.rs
#import ca/fit/filter.wgsl
#import ca/fit/filters.wgsl
#import ca/fit/helix.wgsl
#import ca/fit/material.wgsl
#import physics/kalman/medium.wgsl
#import physics/material.rs
#import physics/vectors.wgsl

struct Course { reference: f32, guess: f32, loss_per_xi: f32, qopt_ratio: f32 }
struct Stretch { arc: f32, lever: f32, swing: f32, bending: vec2<f32>, lifting: f32 }

var<private> course: Course;

fn Station_ahead(station: Station) -> f32 {
    return dot(station.place.tangent, station.xy);
}

fn Station_bending(station: Station) -> f32 {
    return station.field.y - scattering.slope * station.field.x * Station_ahead(station);
}

fn Station_lifting(station: Station) -> f32 {
    return station.field.x * perp_dot(station.place.tangent, station.xy);
}

fn Course_new(reference: f32, guess: f32, slope: f32) -> Course {
    let fitting = given.fitting;
    let particle = Kinematics_new(guess / fitting.bending, slope, fitting.mass2);
    let loss_per_xi = Kinematics_momentum_loss(particle, fitting.energy_loss / fitting.typical_xi, fitting.typical_xi);
    return Course(reference, guess, loss_per_xi, 1.0);
}

fn Course_pass(material: f32, xi: f32) {
    let kink_variance = Kinematics_scattering_variance(scattering.particle, material);
    let loss = min(course.loss_per_xi * xi * material, MAX_MOMENTUM_LOSS);
    let slope = scattering.slope;
    let relative_variance = kink_variance * slope * slope + loss * loss * (STRAGGLING * STRAGGLING);
    Filters_scatter(kink_variance);
    circle_filter = Filter_straggle(circle_filter, relative_variance * course.guess * course.guess);
    course.qopt_ratio *= 1.0 - loss;
}

fn Course_step(stretch: Stretch, start: f32, end: f32) {
    let bending = (stretch.bending.x + (stretch.bending.y - stretch.bending.x) * vec2(start, end)) * course.qopt_ratio;
    let arc = (end - start) * stretch.arc;
    let lever = (end - start) * stretch.lever;
    circle_filter = Filter_step_along(circle_filter, lever, course.reference, stretch.swing, bending);
    line_filter = Filter_deflect(line_filter, arc, stretch.lifting * scattering.particle.secant2);
    line_filter = Filter_step_back(line_filter, arc);
    course.qopt_ratio *= 1.0 - stretch.lifting * scattering.slope * arc;
}

fn bending_between(outer: Station, inner: Station, arc: f32) -> vec2<f32> {
    let steps = abs(arc) * (1.0 + abs(scattering.slope)) * given.physics.steps_per_mm;
    if (steps > LINEAR_SHARE) {
        let start = vec3(outer.rz, Station_ahead(outer));
        return sampled_bending(start, vec3(inner.rz, Station_ahead(inner)), scattering.slope, steps);
    }
    return vec2(Station_bending(outer), Station_bending(inner));
}

fn Course_cross(outer: Station, inner: Station) {
    let arc = outer.place.arc - inner.place.arc;
    let stretch = Stretch(
        arc,
        Filters_lever(outer.place, inner.place),
        select(course.reference * course.reference, 0.0, given.fitting.is_riemann != 0u),
        bending_between(outer, inner, arc),
        (Station_lifting(outer) + Station_lifting(inner)) * 0.5 * course.guess,
    );
    var done = 0.0;
    for (var index = 0u; index < given.fitting.passives; index++) {
        let part = given.passives[index];
        let crossing = passage(part, outer.rz, inner.rz);
        if (crossing.crosses) {
            Course_step(stretch, done, crossing.share);
            let sine = course.reference * (0.5 * part.position);
            let at_tube = sqrt(max(1.0 - sine * sine, LEAST_SQUARED_COSINE));
            let projection = select(scattering.slope, at_tube, part.is_cylinder != 0u);
            Course_pass(Scattering_path_through(scattering, part.material, projection), part.energy_loss);
            done = crossing.share;
        }
    }
    Course_step(stretch, done, 1.0);
}
