//! Where a step crosses a plane or a tube.
//!
//! Within a step, the path is taken to be the cubic that has its positions and directions at both ends. That is true to a
//! few µm, which is enough to tell which surface comes first. A point of the step is given as a fraction of its length.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use super::maths::{ENDLESS, NOTHING, quotient};
use super::path::{Heading, Stride};

/// A particle is on a surface if it is closer than this, plus [`RELATIVE_TOLERANCE`] of its distance from the origin.
const ON_SURFACE_MM: f32 = 1e-4;
/// This is about ten times the rounding error of a position.
const RELATIVE_TOLERANCE: f32 = 1e-6;
/// A parabola's estimate of a crossing is off by at most this fraction of the step, unless the path grazes the surface.
const GUESS_MARGIN: f32 = 0.1;
/// A crossing that Newton's method has not brought this close to its surface was a near miss.
const CONVERGED_MM: f32 = 0.02;

/// The surfaces that a particle has just crossed, and must not cross again before it has left them.
///
/// Several surfaces may pass through one point, as overlapping modules of one stave do. The particle arrives on any of
/// them, and then takes the others in the order of their numbers without moving.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Behind {
    /// The surface on which the last step ended.
    pub arrived: u32,
    /// The surface on which that step began, if it was very short.
    pub before: u32,
    /// All surfaces through this point with a lower number are done.
    pub next_here: u32,
}

/// The search for the first surface of a step.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Search {
    pub start: Vec3,
    /// At the fraction t, the displacement is t linear + t² quadratic + t³ cubic.
    pub linear: Vec3,
    pub quadratic: Vec3,
    pub cubic: Vec3,
    pub tolerance: f32,
    pub behind: Behind,
    /// The nearest surface so far, or `NOTHING`.
    pub surface: u32,
    /// Its fraction of the step. That is 0 if the particle is on it already, and 1 if there is none.
    pub fraction: f32,
    /// The plane that touches it there, as its normal and the start's height above it.
    pub normal: Vec3,
    pub height: f32,
}

#[inline(always)]
pub fn begin_search(heading: &Heading, stride: &Stride, behind: Behind) -> Search {
    let linear = heading.direction * stride.length;
    let turned = stride.turn * stride.length;
    let off_line = stride.displacement - linear;
    let size = heading.position.abs();
    Search {
        start: heading.position,
        linear,
        quadratic: off_line * 3.0 - turned,
        cubic: turned - off_line * 2.0,
        tolerance: ON_SURFACE_MM + RELATIVE_TOLERANCE * (size.x + size.y + size.z),
        behind,
        surface: NOTHING,
        fraction: 1.0,
        normal: Vec3::ZERO,
        height: 0.0,
    }
}

#[inline(always)]
pub fn displacement_at(search: &Search, fraction: f32) -> Vec3 {
    (search.linear + (search.quadratic + search.cubic * fraction) * fraction) * fraction
}

/// The positive roots of `constant + linear t + quadratic t²` in ascending order. A missing one is `ENDLESS`.
#[inline(always)]
pub fn roots_ahead(constant: f32, linear: f32, quadratic: f32) -> Vec2 {
    let discriminant = linear * linear - 4.0 * quadratic * constant;
    if discriminant < 0.0 {
        return Vec2::splat(ENDLESS);
    }
    // This form loses no digits when the equation is nearly linear, and its first root is the one nearer to zero.
    let root = discriminant.sqrt();
    let sum = -0.5 * (linear + if linear < 0.0 { -root } else { root });
    let near = quotient(constant, sum);
    let far = quotient(sum, quadratic);
    let far_ahead = if far > 0.0 { far } else { ENDLESS };
    if near > 0.0 { Vec2::new(near, far_ahead) } else { Vec2::new(far_ahead, ENDLESS) }
}

/// Whether the step starts on a surface that the start is `height` above.
#[inline(always)]
pub fn starts_on(search: &Search, surface: u32, height: f32) -> bool {
    height.abs() < search.tolerance || surface == search.behind.arrived
}

/// Whether a surface through the start is still to be crossed, and before any other that has been found.
#[inline(always)]
pub fn is_due_here(search: &Search, surface: u32) -> bool {
    let is_done =
        surface == search.behind.arrived || surface == search.behind.before || surface < search.behind.next_here;
    !is_done && (search.fraction > 0.0 || surface < search.surface)
}

#[inline(always)]
pub fn take_nearest(search: &mut Search, surface: u32, fraction: f32, normal: Vec3, height: f32) {
    search.surface = surface;
    search.fraction = fraction;
    search.normal = normal;
    search.height = height;
}

/// Refines a root of the cubic `height + t terms.x + t² terms.y + t³ terms.z`. Returns `ENDLESS` if there is none nearby.
#[inline(always)]
fn refined_root(height: f32, terms: Vec3, guess: f32) -> f32 {
    let missed = height + guess * (terms.x + guess * (terms.y + guess * terms.z));
    let better = guess - quotient(missed, terms.x + guess * (2.0 * terms.y + 3.0 * guess * terms.z));
    let left = height + better * (terms.x + better * (terms.y + better * terms.z));
    let best = better - quotient(left, terms.x + better * (2.0 * terms.y + 3.0 * better * terms.z));
    if left.abs() < CONVERGED_MM && best > 0.0 { best } else { ENDLESS }
}

/// The fractions, in ascending order, at which the path crosses a plane before the nearest surface so far.
///
/// `height` is that of the start above the plane, and is exactly 0 if the start is on it. A path can pass a plane outside
/// a module and come back inside it, so there may be two.
#[inline(always)]
pub fn plane_crossings(search: &Search, normal: Vec3, height: f32) -> Vec2 {
    let terms = Vec3::new(search.linear.dot(normal), search.quadratic.dot(normal), search.cubic.dot(normal));
    let mut crossings = Vec2::splat(ENDLESS);
    // The path can come no closer to the plane than this, and cannot come back to it before it has bent enough.
    let bend = (terms.y.abs() + terms.z.abs()) * search.fraction;
    let approach = if height > 0.0 { -terms.x } else { terms.x };
    let is_out_of_reach = height.abs() > (approach + bend) * search.fraction;
    let is_leaving = height == 0.0 && (terms.x.abs() > bend || terms.x.abs() < search.tolerance);
    if is_out_of_reach || is_leaving {
        return crossings;
    }
    let guesses = roots_ahead(height, terms.x, terms.y + 0.5 * terms.z);
    if guesses.x < search.fraction + GUESS_MARGIN {
        crossings.x = refined_root(height, terms, guesses.x);
    }
    if guesses.y < search.fraction + GUESS_MARGIN {
        crossings.y = refined_root(height, terms, guesses.y);
    }
    crossings
}

/// A tube or a cone about the z axis, as seen from the start of a step.
#[derive(Clone, Copy, Debug)]
pub struct Wall {
    /// Its radius at the start's z.
    pub radius: f32,
    /// The growth of that radius with z.
    pub slope: f32,
    /// Its largest radius. A point at r has the height (r² - radius²) / 2 `size`, which is about its distance.
    pub size: f32,
}

/// Half of the change of r² - radius² along `shift`, if that is taken at the point `from_start`.
#[inline(always)]
fn rise_along(search: &Search, wall: &Wall, shift: Vec3, from_start: Vec3) -> f32 {
    let of_point = shift.truncate().dot(search.start.truncate() + from_start.truncate());
    of_point - wall.slope * shift.z * (wall.radius + wall.slope * from_start.z)
}

/// Refines a crossing of a wall above which the start has this height.
#[inline(always)]
fn refined_on_tube(search: &Search, wall: &Wall, height: f32, guess: f32) -> f32 {
    let mut fraction = guess;
    let mut missed = 0.0;
    for _ in 0..2 {
        let shift = displacement_at(search, fraction);
        let tangent = search.linear + (search.quadratic * 2.0 + search.cubic * (3.0 * fraction)) * fraction;
        missed = height * wall.size + rise_along(search, wall, shift, shift * 0.5);
        fraction -= quotient(missed, rise_along(search, wall, tangent, shift));
    }
    if missed.abs() < CONVERGED_MM * wall.size && fraction > 0.0 { fraction } else { ENDLESS }
}

/// Does for a tube or a cone what [`plane_crossings`] does for a plane.
#[inline(always)]
pub fn tube_crossings(search: &Search, wall: &Wall, height: f32) -> Vec2 {
    let slope = rise_along(search, wall, search.linear, Vec3::ZERO);
    let chord = search.linear + search.quadratic + search.cubic;
    // This parabola has the true height at both ends of the step.
    let bend = rise_along(search, wall, chord, chord * 0.5) - slope;
    let mut crossings = Vec2::splat(ENDLESS);
    if height == 0.0 && slope.abs() < search.tolerance * wall.size {
        return crossings;
    }
    let guesses = roots_ahead(height * wall.size, slope, bend);
    if guesses.x < search.fraction + GUESS_MARGIN {
        crossings.x = refined_on_tube(search, wall, height, guesses.x);
    }
    if guesses.y < search.fraction + GUESS_MARGIN {
        crossings.y = refined_on_tube(search, wall, height, guesses.y);
    }
    crossings
}
