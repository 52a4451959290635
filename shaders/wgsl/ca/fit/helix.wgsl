// The reference circle through three hits. systems/src/ca/fit/helix.rs explains the geometry.

#import ca/fit/constants.rs
#import physics/constants.rs
#import physics/lanes.wgsl
#import physics/vectors.wgsl

struct Circle { origin: vec2<f32>, tangent: vec2<f32>, curvature: f32 }
struct Place { arc: f32, offset: f32, local: vec2<f32>, off_plane: f32, tangent: vec2<f32> }
struct Station { place: Place, xy: vec2<f32>, rz: vec2<f32>, field: vec2<f32> }

// The azimuth of a unit vector, from tan(a / 2) = sin a / (1 + cos a), where a is its angle to the x axis.
fn azimuth_of(direction: vec2<f32>) -> f32 {
    let from_axis = 2.0 * lanes_atan(abs(direction.y) / (1.0 + abs(direction.x)));
    let upper = select(from_axis, PI - from_axis, direction.x < 0.0);
    return select(upper, -upper, direction.y < 0.0);
}

fn Circle_through(first: vec2<f32>, middle: vec2<f32>, last: vec2<f32>) -> Circle {
    let a = first - middle;
    let c = last - middle;
    let chord = last - first;
    let sine = dot(perp(a), c) / sqrt(dot(a, a) * dot(c, c));
    let cosine = sqrt(max(1.0 - sine * sine, 0.0));
    let inverse = 1.0 / length(chord);
    return Circle(first, (chord * cosine + perp(chord) * sine) * inverse, 2.0 * sine * inverse);
}

fn Circle_place(circle: Circle, point: vec2<f32>) -> Place {
    let along = dot(point - circle.origin, circle.tangent);
    let left = dot(point - circle.origin, perp(circle.tangent));
    let power = 2.0 * left + circle.curvature * (along * along + left * left);
    let sine = circle.curvature * along;
    let cosine = 1.0 + circle.curvature * left;
    let scale = sqrt(sine * sine + cosine * cosine);
    let half_arc = along / (scale + cosine);
    let half_tangent = max(abs(circle.curvature * half_arc), SMALL_TANGENT);
    let tangent = (cosine * circle.tangent - sine * perp(circle.tangent)) / scale;
    let arc = 2.0 * half_arc * lanes_atan(half_tangent) / half_tangent;
    return Place(arc, power / (1.0 + scale), vec2(along, left), 0.5 * power, tangent);
}
