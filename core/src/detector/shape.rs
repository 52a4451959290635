//! The outline of a module within its plane. Points are given by u and v from the module's centre, in mm.

use std::f32::consts::PI;

use glam::Vec2;

use super::Module;

/// An arc is followed in this many steps. For a sensor of 0.2 rad at 1 m, that is good to 1 µm.
const ARC_STEPS: u32 = 128;
/// A sector whose half angle in rad is below this reaches furthest at its corners or in its middle, as a trapezoid does.
const NARROW_SECTOR_RAD: f32 = 0.05;
/// An axis v points at the beam if the cosine of its angle to the radius is below this.
const INWARD_COSINE: f32 = -0.5;

/// The part of a module's rectangle that is sensitive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Rectangle,
    /// The rectangle's `half_u` is that of the wide end. [`Module::towards_wide_end`] tells which end that is.
    Trapezoid {
        half_u_narrow: f32,
    },
    Annulus(Annulus),
}

/// The area between two circles and two straight edges.
///
/// The edges, like any strips, point at the focus. In the end caps of ATLAS's ITk the circles are around another point,
/// which gives the strips a stereo angle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Annulus {
    pub focus: Vec2,
    /// The angle in rad between v and either edge.
    pub half_angle: f32,
    /// The centre of the circles.
    pub arc_center: Vec2,
    pub radii: [f32; 2],
}

impl Annulus {
    /// A sector of a ring, whose middle is the module's centre.
    pub fn sector(radii: [f32; 2], half_angle: f32) -> Self {
        let focus = Vec2::new(0.0, -0.5 * (radii[0] + radii[1]));
        Self { focus, half_angle: half_angle.min(PI), arc_center: focus, radii }
    }

    /// Points along both arcs, from edge to edge.
    pub fn arcs(self) -> impl Iterator<Item = Vec2> {
        let angles = (0..=ARC_STEPS).map(move |step| self.half_angle * (2.0 * step as f32 / ARC_STEPS as f32 - 1.0));
        angles.flat_map(move |angle| self.radii.map(|radius| self.on_circle(angle, radius)))
    }

    /// Half the size of the smallest rectangle about the module's centre that holds the annulus.
    pub fn half_sizes(self) -> Vec2 {
        self.arcs().fold(Vec2::ZERO, |half, point| half.max(point.abs()))
    }

    /// Where the ray from the focus at `angle` from v leaves a circle. Its length t solves |t d - c| = radius.
    fn on_circle(&self, angle: f32, radius: f32) -> Vec2 {
        let direction = Vec2::new(angle.sin(), angle.cos());
        let center = self.arc_center - self.focus;
        let across = direction.perp_dot(center);
        let length = direction.dot(center) + (radius * radius - across * across).max(0.0).sqrt();
        self.focus + length * direction
    }
}

/// The two straight sides of a shape, which mirror each other.
#[derive(Clone, Copy, Debug)]
pub struct Sides {
    /// The u of the line in which they are mirrored.
    pub middle: f32,
    /// The outward unit normal of the side at higher u.
    pub normal: Vec2,
    /// That side's distance from the point (`middle`, 0).
    pub distance: f32,
}

impl Module {
    /// The sign of v at the wide end of a trapezoid. That end is at +v, unless v points at the beam.
    pub fn towards_wide_end(&self) -> f32 {
        let outward = self.center().truncate().normalize_or_zero();
        if self.v().truncate().dot(outward) < INWARD_COSINE { -1.0 } else { 1.0 }
    }
}

impl Shape {
    /// A trapezoid whose ends are equally wide is a rectangle.
    pub fn tapering(half_u: f32, half_u_narrow: f32) -> Self {
        if half_u_narrow < half_u { Self::Trapezoid { half_u_narrow } } else { Self::Rectangle }
    }

    pub fn sides(&self, module: &Module) -> Sides {
        match *self {
            Self::Rectangle => Sides { middle: 0.0, normal: Vec2::X, distance: module.half_u },
            Self::Trapezoid { half_u_narrow } => {
                let widening = module.towards_wide_end() * (module.half_u - half_u_narrow);
                let normal = Vec2::new(2.0 * module.half_v, -widening).normalize();
                Sides { middle: 0.0, normal, distance: normal.x * 0.5 * (module.half_u + half_u_narrow) }
            }
            Self::Annulus(Annulus { focus, half_angle, .. }) => {
                let normal = Vec2::new(half_angle.cos(), -half_angle.sin());
                Sides { middle: focus.x, normal, distance: normal.y * focus.y }
            }
        }
    }

    /// The distance in mm by which a point is outside the module, or a negative number if it is inside. The point may
    /// be anywhere within `slack` of where it is said to be.
    pub fn distance_outside(&self, module: &Module, point: Vec2, slack: Vec2) -> f32 {
        let Sides { middle, normal, distance } = self.sides(module);
        let mirrored = Vec2::new((point.x - middle).abs(), point.y);
        let beyond_sides = mirrored.dot(normal) - distance - slack.dot(normal.abs());
        let beyond_rectangle = (point.abs() - Vec2::new(module.half_u, module.half_v) - slack).max_element();
        let beyond_straight_edges = beyond_sides.max(beyond_rectangle);
        let Self::Annulus(Annulus { arc_center, radii: [inner, outer], .. }) = *self else {
            return beyond_straight_edges;
        };
        let radius = point.distance(arc_center);
        beyond_straight_edges.max((inner - radius).max(radius - outer) - slack.max_element())
    }

    /// Points of the module, among which are those that reach furthest towards the beam and away from it.
    ///
    /// The corners are not enough: the middle of a flat module, or of an edge, is closest to the beam.
    pub(super) fn extreme_points(&self, module: &Module) -> Vec<Vec2> {
        let half_u_narrow = match *self {
            Self::Rectangle => module.half_u,
            Self::Trapezoid { half_u_narrow } => half_u_narrow,
            Self::Annulus(annulus) if annulus.half_angle < NARROW_SECTOR_RAD && annulus.focus == annulus.arc_center => {
                let angles = [-annulus.half_angle, 0.0, annulus.half_angle];
                return angles
                    .into_iter()
                    .flat_map(|angle| annulus.radii.map(|r| annulus.on_circle(angle, r)))
                    .collect();
            }
            Self::Annulus(annulus) => return annulus.arcs().collect(),
        };
        let to_wide_end = module.towards_wide_end() * module.half_v;
        let half_u_middle = 0.5 * (half_u_narrow + module.half_u);
        let lines = [(half_u_narrow, -to_wide_end), (half_u_middle, 0.0), (module.half_u, to_wide_end)];
        lines.into_iter().flat_map(|(half_u, v)| [-half_u, 0.0, half_u].map(|u| Vec2::new(u, v))).collect()
    }

    /// The two ends of the line through the module's middle along v.
    pub fn ends(&self, module: &Module) -> [Vec2; 2] {
        match self {
            Self::Annulus(annulus) => annulus.radii.map(|radius| annulus.on_circle(0.0, radius)),
            _ => [-module.half_v, module.half_v].map(|v| Vec2::new(0.0, v)),
        }
    }

    /// The straight edges, each as its two ends.
    pub(super) fn straight_edges(&self, module: &Module) -> Vec<[Vec2; 2]> {
        if let Self::Annulus(annulus) = self {
            let side = |angle: f32| annulus.radii.map(|radius| annulus.on_circle(angle, radius));
            return vec![side(-annulus.half_angle), side(annulus.half_angle)];
        }
        let Sides { normal, distance, .. } = self.sides(module);
        let corner = |side: f32, v: f32| Vec2::new(side * (distance - normal.y * v) / normal.x, v);
        let (low, high) = (-module.half_v, module.half_v);
        let corners = [corner(-1.0, low), corner(1.0, low), corner(1.0, high), corner(-1.0, high)];
        (0..4).map(|index| [corners[index], corners[(index + 1) % 4]]).collect()
    }

    /// The area in mm².
    pub fn area(&self, module: &Module) -> f64 {
        let (half_u, half_v) = (f64::from(module.half_u), f64::from(module.half_v));
        match *self {
            Self::Rectangle => 4.0 * (half_u * half_v),
            Self::Trapezoid { half_u_narrow } => 2.0 * (half_u + f64::from(half_u_narrow)) * half_v,
            Self::Annulus(annulus) => {
                let [inner, outer] = self.ends(module).map(|end| f64::from(end.distance_squared(annulus.focus)));
                f64::from(annulus.half_angle) * (outer - inner)
            }
        }
    }
}
