//! The shapes of the sensors in ACTS's `detectors.csv`, as the rectangles that helixa has for modules.
//!
//! The kinds of bounds and their parameters are those of ACTS's `SurfaceBounds::BoundsType` and `BoundValues`.

use std::f32::consts::PI;

use glam::{Vec2, Vec3};

pub const PARAMETERS: [&str; 7] =
    ["bound_param0", "bound_param1", "bound_param2", "bound_param3", "bound_param4", "bound_param5", "bound_param6"];

const DIAMOND: i64 = 2;
const DISC_SECTOR: i64 = 3;
const RECTANGLE: i64 = 6;
const TRAPEZOID: i64 = 7;
const ANNULUS: i64 = 11;
/// An arc is followed in this many steps. For a sensor of 0.2 rad at 1 m, that is good to 1 µm.
const ARC_STEPS: u32 = 128;

/// A sensor's plane, in mm: a point on it, and two perpendicular unit vectors.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    pub origin: Vec3,
    pub u: Vec3,
    pub v: Vec3,
}

impl Plane {
    fn direction(&self, local: Vec2) -> Vec3 {
        local.x * self.u + local.y * self.v
    }

    /// The point with these polar coordinates. The angle runs from u towards v.
    pub fn point(&self, radius: f32, angle: f32) -> Vec3 {
        self.origin + self.direction(radius * Vec2::from_angle(angle))
    }

    pub fn radius_of(&self, point: Vec3) -> f32 {
        point.distance(self.origin)
    }

    pub fn angle_of(&self, point: Vec3) -> f32 {
        let offset = point - self.origin;
        offset.dot(self.v).atan2(offset.dot(self.u))
    }
}

/// A rectangle that holds a sensor.
#[derive(Debug)]
pub struct Rectangle {
    /// Its origin is the rectangle's centre.
    pub plane: Plane,
    pub half_u: f32,
    pub half_v: f32,
}

/// Whether measurements on a sensor of this kind are a radius and an angle.
pub fn is_polar(kind: i64) -> bool {
    kind == DISC_SECTOR || kind == ANNULUS
}

/// How many of the [`PARAMETERS`] describe a sensor of this kind.
pub fn parameter_count(kind: i64) -> usize {
    match kind {
        ANNULUS => 7,
        DIAMOND => 5,
        _ => 4,
    }
}

/// The rectangle around a sensor. The lengths among its `parameters` are in units of `mm_per_unit`.
pub fn rectangle_around(plane: Plane, kind: i64, parameters: [f32; 7], mm_per_unit: f32) -> Result<Rectangle, String> {
    let sizes = parameters.map(|parameter| mm_per_unit * parameter.abs());
    let centred = |half_u, half_v| Rectangle { plane, half_u, half_v };
    Ok(match kind {
        RECTANGLE => centred(sizes[0].max(sizes[2]), sizes[1].max(sizes[3])),
        TRAPEZOID => centred(sizes[0].max(sizes[1]), sizes[2]),
        DIAMOND => centred(sizes[0].max(sizes[1]).max(sizes[2]), sizes[3].max(sizes[4])),
        DISC_SECTOR => {
            let [_, _, half_angle, turn, ..] = parameters;
            Annulus { radii: [sizes[0], sizes[1]], angles: [-half_angle, half_angle], turn, centre: Vec2::ZERO }
                .rectangle(plane)
        }
        ANNULUS => {
            let [_, _, min_angle, max_angle, turn, x, y] = parameters;
            let centre = mm_per_unit * Vec2::new(x, y);
            Annulus { radii: [sizes[0], sizes[1]], angles: [min_angle, max_angle], turn, centre }.rectangle(plane)
        }
        _ => {
            return Err(format!(
                "helixa cannot read a sensor with `bounds_type` {kind}; it knows rectangles (6), trapezoids (7), \
                 diamonds (2), sectors of a disc (3) and annuli (11)"
            ));
        }
    })
}

/// The area between two circles and two straight edges, as in the end caps of ATLAS's ITk.
///
/// The edges, like the strips, point at the plane's origin. The circles may be around another point, which gives the
/// strips a stereo angle.
struct Annulus {
    radii: [f32; 2],
    /// The directions of the two edges.
    angles: [f32; 2],
    /// The centre of the circles.
    centre: Vec2,
    /// The whole shape is turned about the origin by this angle.
    turn: f32,
}

impl Annulus {
    /// Its v runs outwards along the middle strip, and its u across the strips.
    fn rectangle(&self, plane: Plane) -> Rectangle {
        let middle = 0.5 * (self.angles[0] + self.angles[1]);
        let half_angle = (0.5 * (self.angles[1] - self.angles[0])).abs().min(PI);
        // These are the extremes of the outline in a frame whose x runs along the middle strip.
        let mut lowest = Vec2::INFINITY;
        let mut highest = Vec2::NEG_INFINITY;
        for step in 0..=ARC_STEPS {
            let from_middle = half_angle * (2.0 * step as f32 / ARC_STEPS as f32 - 1.0);
            for radius in self.radii {
                let point = self.distance_to_circle(middle + from_middle, radius) * Vec2::from_angle(from_middle);
                lowest = lowest.min(point);
                highest = highest.max(point);
            }
        }
        let outwards = Vec2::from_angle(middle + self.turn);
        let centre = plane.origin + plane.direction(outwards.rotate(0.5 * (lowest + highest)));
        let half = 0.5 * (highest - lowest);
        let plane = Plane { origin: centre, u: plane.direction(outwards.perp()), v: plane.direction(outwards) };
        Rectangle { plane, half_u: half.y, half_v: half.x }
    }

    /// The t at which the ray t d from the origin leaves a circle around c, which solves |t d - c| = radius.
    fn distance_to_circle(&self, angle: f32, radius: f32) -> f32 {
        let direction = Vec2::from_angle(angle);
        let across = direction.perp_dot(self.centre);
        direction.dot(self.centre) + (radius * radius - across * across).max(0.0).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLANE: Plane = Plane { origin: Vec3::new(3.0, -4.0, 1500.0), u: Vec3::Y, v: Vec3::X };

    #[test]
    fn an_annulus_just_fits_its_rectangle() {
        for case in 0..40 {
            let shift = case as f32;
            let angles = [-0.05 - 0.01 * shift, 0.12];
            let centre = Vec2::new(0.3 * shift - 5.0, 12.0 - shift);
            let turn = 0.15 * shift - 3.0;
            let parameters = [380.0, 490.0, angles[0], angles[1], turn, centre.x, centre.y];
            let Rectangle { plane, half_u, half_v } = rectangle_around(PLANE, ANNULUS, parameters, 1.0).unwrap();
            // The points of a polar grid are sorted into the shape by its definition.
            let mut lowest = Vec2::INFINITY;
            let mut highest = Vec2::NEG_INFINITY;
            for (ring, spoke) in (0..=800).flat_map(|ring| (0..=40).map(move |spoke| (ring, spoke))) {
                let radius = 335.0 + 0.25 * ring as f32;
                let angle = angles[0] + (angles[1] - angles[0]) * spoke as f32 / 40.0;
                if (380.0..=490.0).contains(&(radius * Vec2::from_angle(angle)).distance(centre)) {
                    let offset = PLANE.point(radius, angle + turn) - plane.origin;
                    let local = Vec2::new(offset.dot(plane.u), offset.dot(plane.v));
                    lowest = lowest.min(local);
                    highest = highest.max(local);
                }
            }
            for margin in [Vec2::new(half_u, half_v) - highest, Vec2::new(half_u, half_v) + lowest] {
                assert!(margin.min_element() > -0.01, "case {case} sticks out by {margin}");
                assert!(margin.max_element() < 0.3, "case {case} leaves {margin} free");
            }
        }
    }

    #[test]
    fn other_shapes_have_their_known_sizes() {
        let halves = |kind, parameters| {
            let rectangle = rectangle_around(PLANE, kind, parameters, 10.0).unwrap();
            [rectangle.half_u, rectangle.half_v].map(|half| (100.0 * half).round() / 100.0)
        };
        assert_eq!(halves(RECTANGLE, [-1.0, -2.0, 1.0, 2.0, -1.0, -1.0, -1.0]), [10.0, 20.0]);
        assert_eq!(halves(TRAPEZOID, [1.0, 2.0, 5.0, 0.0, -1.0, -1.0, -1.0]), [20.0, 50.0]);
        assert_eq!(halves(DIAMOND, [1.0, 3.0, 2.0, 4.0, 5.0, -1.0, -1.0]), [30.0, 50.0]);
        assert_eq!(halves(DISC_SECTOR, [1.0, 4.0, 0.5 * PI, 1.0, -1.0, -1.0, -1.0]), [40.0, 20.0]);
        assert!(rectangle_around(PLANE, 5, [1.0; 7], 1.0).unwrap_err().contains("`bounds_type` 5"));
    }
}
