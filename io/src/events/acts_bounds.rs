//! The shapes of the sensors in ACTS's `detectors.csv`, as helixa's shapes, with the rectangles that hold them.
//!
//! The kinds of bounds and their parameters are those of ACTS's `SurfaceBounds::BoundsType` and `BoundValues`.

use std::f32::consts::PI;

use glam::{Vec2, Vec3};
use helixa_core::detector::{Annulus, Module, Shape};

pub const PARAMETERS: [&str; 7] =
    ["bound_param0", "bound_param1", "bound_param2", "bound_param3", "bound_param4", "bound_param5", "bound_param6"];

const DIAMOND: i64 = 2;
const DISC_SECTOR: i64 = 3;
const RECTANGLE: i64 = 6;
const TRAPEZOID: i64 = 7;
const ANNULUS: i64 = 11;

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
    /// The part of it that the sensor fills.
    pub shape: Shape,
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
    let centred = |half_u, half_v| Rectangle { plane, half_u, half_v, shape: Shape::Rectangle };
    Ok(match kind {
        RECTANGLE => centred(sizes[0].max(sizes[2]), sizes[1].max(sizes[3])),
        TRAPEZOID => {
            let rectangle = centred(sizes[0].max(sizes[1]), sizes[2]);
            // The first parameter is of the end at -v. A trapezoid that is wider towards the beam keeps its rectangle.
            let towards_wide_end = Module::new(0, plane.origin, [plane.u, plane.v], [0.0; 2]).towards_wide_end();
            let half_u_narrow = if towards_wide_end > 0.0 { sizes[0] } else { sizes[1] };
            Rectangle { shape: Shape::tapering(rectangle.half_u, half_u_narrow), ..rectangle }
        }
        DIAMOND => centred(sizes[0].max(sizes[1]).max(sizes[2]), sizes[3].max(sizes[4])),
        DISC_SECTOR => {
            let [_, _, half_angle, turn, ..] = parameters;
            PolarBounds { radii: [sizes[0], sizes[1]], angles: [-half_angle, half_angle], turn, centre: Vec2::ZERO }
                .rectangle(plane)
        }
        ANNULUS => {
            let [_, _, min_angle, max_angle, turn, x, y] = parameters;
            let centre = mm_per_unit * Vec2::new(x, y);
            PolarBounds { radii: [sizes[0], sizes[1]], angles: [min_angle, max_angle], turn, centre }.rectangle(plane)
        }
        _ => {
            return Err(format!(
                "helixa cannot read a sensor with `bounds_type` {kind}; it knows rectangles (6), trapezoids (7), \
                 diamonds (2), sectors of a disc (3) and annuli (11)"
            ));
        }
    })
}

/// An annulus as ACTS states it, with its focus at the plane's origin.
struct PolarBounds {
    radii: [f32; 2],
    /// The directions of the two edges.
    angles: [f32; 2],
    /// The centre of the circles.
    centre: Vec2,
    /// The whole shape is turned about the origin by this angle.
    turn: f32,
}

impl PolarBounds {
    /// Its v runs outwards along the middle strip, and its u across the strips.
    fn rectangle(&self, plane: Plane) -> Rectangle {
        let middle = 0.5 * (self.angles[0] + self.angles[1]);
        let half_angle = (0.5 * (self.angles[1] - self.angles[0])).abs().min(PI);
        let unturned_v = Vec2::from_angle(middle);
        let arc_center = Vec2::new(self.centre.dot(unturned_v.perp()), self.centre.dot(unturned_v));
        let about_focus = Annulus { focus: Vec2::ZERO, half_angle, arc_center, radii: self.radii };
        let lowest = about_focus.arcs().fold(Vec2::INFINITY, Vec2::min);
        let highest = about_focus.arcs().fold(Vec2::NEG_INFINITY, Vec2::max);
        let (centre, half) = (0.5 * (lowest + highest), 0.5 * (highest - lowest));

        let outwards = Vec2::from_angle(middle + self.turn);
        let (u, v) = (plane.direction(outwards.perp()), plane.direction(outwards));
        let plane = Plane { origin: plane.origin + centre.x * u + centre.y * v, u, v };
        let shape = Shape::Annulus(Annulus { focus: -centre, arc_center: arc_center - centre, ..about_focus });
        Rectangle { plane, half_u: half.x, half_v: half.y, shape }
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
            let Rectangle { plane, half_u, half_v, shape } = rectangle_around(PLANE, ANNULUS, parameters, 1.0).unwrap();
            let module = Module::new(0, plane.origin, [plane.u, plane.v], [half_u, half_v]);
            // The points of a polar grid are sorted into the shape by its definition.
            let mut lowest = Vec2::INFINITY;
            let mut highest = Vec2::NEG_INFINITY;
            for (ring, spoke) in (0..=800).flat_map(|ring| (0..=40).map(move |spoke| (ring, spoke))) {
                let radius = 335.0 + 0.25 * ring as f32;
                let angle = angles[0] + (angles[1] - angles[0]) * spoke as f32 / 40.0;
                let offset = PLANE.point(radius, angle + turn) - plane.origin;
                let local = Vec2::new(offset.dot(plane.u), offset.dot(plane.v));
                let outside = shape.distance_outside(&module, local, Vec2::ZERO);
                if (380.0..=490.0).contains(&(radius * Vec2::from_angle(angle)).distance(centre)) {
                    lowest = lowest.min(local);
                    highest = highest.max(local);
                    assert!(outside < 0.01, "case {case} lacks a point by {outside}");
                } else {
                    assert!(outside > -0.01, "case {case} has a point too many by {outside}");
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
