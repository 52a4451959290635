// The twin of fit/helix.rs.

const PI: f32 = 3.14159265;
const SMALL_TANGENT: f32 = 1e-4;

// For t >= 0. The built-in may be thousands of ULP off. This is Euler's series after two
// halvings of the angle, good to single precision.
fn arctangent(t: f32) -> f32 {
    let once = t / (1.0 + sqrt(1.0 + t * t));
    let twice = once / (1.0 + sqrt(1.0 + once * once));
    let x = twice * twice / (1.0 + twice * twice);
    var series = 1.0 + x * 12.0 / 13.0 * (1.0 + x * 14.0 / 15.0 * (1.0 + x));
    series = 1.0 + x * 6.0 / 7.0 * (1.0 + x * 8.0 / 9.0 * (1.0 + x * 10.0 / 11.0 * series));
    series = 1.0 + x * 2.0 / 3.0 * (1.0 + x * 4.0 / 5.0 * series);
    return 4.0 * twice / (1.0 + twice * twice) * series;
}

// The azimuth of a unit vector.
fn direction_angle(direction: vec2<f32>) -> f32 {
    let from_axis = 2.0 * arctangent(abs(direction.y) / (1.0 + abs(direction.x)));
    let upper = select(from_axis, PI - from_axis, direction.x < 0.0);
    return select(upper, -upper, direction.y < 0.0);
}

struct Circle { origin: vec2<f32>, tangent: vec2<f32>, curvature: f32 }
struct Place { arc: f32, offset: f32, local: vec2<f32>, off_plane: f32, tangent: vec2<f32> }

fn left_of(direction: vec2<f32>) -> vec2<f32> {
    return vec2(-direction.y, direction.x);
}

fn circle_through(first: vec2<f32>, middle: vec2<f32>, last: vec2<f32>) -> Circle {
    let a = first - middle;
    let c = last - middle;
    let chord = last - first;
    let sine = dot(left_of(a), c) / sqrt(dot(a, a) * dot(c, c));
    let cosine = sqrt(max(1.0 - sine * sine, 0.0));
    let inverse = 1.0 / length(chord);
    return Circle(first, (chord * cosine + left_of(chord) * sine) * inverse, 2.0 * sine * inverse);
}

fn place_on(circle: Circle, point: vec2<f32>) -> Place {
    let along = dot(point - circle.origin, circle.tangent);
    let left = dot(point - circle.origin, left_of(circle.tangent));
    let power = 2.0 * left + circle.curvature * (along * along + left * left);
    let sine = circle.curvature * along;
    let cosine = 1.0 + circle.curvature * left;
    let scale = sqrt(sine * sine + cosine * cosine);
    let half_arc = along / (scale + cosine);
    let half_tangent = max(abs(circle.curvature * half_arc), SMALL_TANGENT);
    let tangent = (cosine * circle.tangent - sine * left_of(circle.tangent)) / scale;
    let arc = 2.0 * half_arc * arctangent(half_tangent) / half_tangent;
    return Place(arc, power / (1.0 + scale), vec2(along, left), 0.5 * power, tangent);
}
