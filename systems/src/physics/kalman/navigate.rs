//! Which surface a track meets next.

use glam::{Vec2, Vec3Swizzles};
use helixa_core::NONE;
use helixa_shaders::physics::helix::{arc_from_tangent, turn_series};
use helixa_shaders::physics::kalman::constants::{
    LAYER_EDGE_MM, LEAST_VARIANCE_SHARE, MAX_STEP_TURN_RAD, MAX_TURN_TO_DISK_RAD, UNREACHED_MM,
};
use helixa_shaders::physics::kalman::update::Residual;

use super::{INWARDS, Measurement, Medium, State, Surface};

/// The next cylinder and the next disk in one direction along a track.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub direction: f32,
    cylinder: i32,
    disk: i32,
    disk_step: i32,
    /// The surface that the state is on.
    pub surface: u32,
}

/// A surface, or [`NONE`], and the arc to it.
struct Ahead {
    surface: u32,
    arc: f32,
}

impl Cursor {
    pub fn new(medium: &Medium, state: &State, surface: u32, direction: f32) -> Self {
        let (cylinders, disks) = medium.surfaces.split_at(medium.physics.cylinders as usize);
        let descends = state.cot * direction < 0.0;
        Self {
            direction,
            cylinder: first_not_below(cylinders, state.position.xy().length()) - i32::from(direction < 0.0),
            disk: cylinders.len() as i32 + first_not_below(disks, state.position.z) - i32::from(descends),
            disk_step: if descends { -1 } else { 1 },
            surface,
        }
    }

    /// The next surface and the arc to it, or [`NONE`]. It stays the next until the cursor is on it.
    #[inline(always)]
    pub fn next(&mut self, medium: &Medium, state: &State) -> (u32, f32) {
        let point = state.local(state.position.xy());
        let curvature = state.curvature();
        let cylinder = self.next_cylinder(medium, state, point, curvature);
        let disk = self.next_disk(medium, state, point, curvature, cylinder.arc);
        if disk.surface == NONE && cylinder.surface != NONE && (cylinder.arc * curvature).abs() < MAX_STEP_TURN_RAD {
            return (cylinder.surface, cylinder.arc);
        }
        (disk.surface, disk.arc)
    }

    /// `point` is the state's position, along its flight and to the left.
    ///
    /// With h = tan(curvature arc / 2) / curvature, the track's circle meets a cylinder where
    /// `quadratic` h^2 + 4 `point.x` h + `gap` = 0. The nearer root is taken in the form that subtracts nothing.
    #[inline(always)]
    fn next_cylinder(&mut self, medium: &Medium, state: &State, point: Vec2, curvature: f32) -> Ahead {
        while self.cylinder >= 0 && self.cylinder < medium.physics.cylinders as i32 {
            if self.cylinder as u32 != self.surface {
                let cylinder = &medium.surfaces[self.cylinder as usize];
                let gap = point.length_squared() - cylinder.position * cylinder.position;
                let quadratic = 4.0 * (1.0 + curvature * point.y) + gap * curvature * curvature;
                let discriminant = 4.0 * point.x * point.x - quadratic * gap;
                if !(discriminant > 0.0 && point.x > 0.0) {
                    break;
                }
                let arc = arc_from_tangent(-gap / (2.0 * point.x + discriminant.sqrt()), curvature);
                if is_within(cylinder, state.position.z + state.cot * arc, state.cot.abs()) {
                    return Ahead { surface: self.cylinder as u32, arc };
                }
            }
            self.cylinder += self.direction as i32;
        }
        Ahead { surface: NONE, arc: UNREACHED_MM * self.direction }
    }

    /// Only a disk that comes before `max_arc` counts.
    #[inline(always)]
    fn next_disk(&mut self, medium: &Medium, state: &State, point: Vec2, curvature: f32, max_arc: f32) -> Ahead {
        while self.disk >= medium.physics.cylinders as i32 && self.disk < medium.physics.surfaces as i32 {
            if self.disk as u32 != self.surface {
                let disk = &medium.surfaces[self.disk as usize];
                let arc = (disk.position - state.position.z) / state.cot;
                let angle = curvature * arc;
                if !(angle.abs() < MAX_TURN_TO_DISK_RAD && arc * self.direction < max_arc * self.direction) {
                    break;
                }
                let series = turn_series(angle * angle);
                let stride = Vec2::new(1.0 - angle * angle * series.y, angle * series.x) * arc;
                let there = point + stride;
                let flight = Vec2::new(1.0 - curvature * stride.y, curvature * stride.x);
                // Going inwards, the track ends where it passes the beam.
                if self.direction < 0.0 && there.dot(flight) < 0.0 {
                    break;
                }
                if is_within(disk, there.length(), 1.0 / state.cot.abs().max(1.0)) {
                    return Ahead { surface: self.disk as u32, arc };
                }
            }
            self.disk += self.disk_step;
        }
        Ahead { surface: NONE, arc: 0.0 }
    }

    /// Moves onto a surface.
    #[inline(always)]
    pub fn visit(&mut self, medium: &Medium, state: &mut State, surface: u32, arc: f32) {
        state.advance(medium, arc);
        self.surface = surface;
    }

    /// Moves through all material that lies before a point on `surface`, and on to that point.
    pub fn travel(&mut self, medium: &Medium, state: &mut State, point: Vec2, surface: u32) {
        loop {
            let wanted = state.arc_to(point);
            let (next, arc) = if surface == self.surface { (NONE, 0.0) } else { self.next(medium, state) };
            let is_between = next != NONE && next != surface && arc * self.direction < wanted * self.direction;
            if !is_between {
                return self.visit(medium, state, surface, wanted);
            }
            self.visit(medium, state, next, arc);
            let crossed = &medium.surfaces[next as usize];
            if state.inside_by(crossed) > 0.0 {
                state.cross(medium, crossed, self.direction);
            }
        }
    }

    /// Filters a hit that is known to be the next, and crosses its module.
    pub fn take(&mut self, medium: &Medium, state: &mut State, hit: &Measurement, surface: u32) -> Residual {
        self.travel(medium, state, hit.position.xy(), surface);
        let mut residual = state.residual(hit, 0.0, 0.0);
        residual.variances *= 1.0 + LEAST_VARIANCE_SHARE;
        state.update(&residual);
        state.cross(medium, &medium.surfaces[surface as usize], self.direction);
        residual
    }

    /// Moves a state that goes inwards to its closest approach to the beam.
    pub fn travel_to_beam(&mut self, medium: &Medium, state: &mut State) {
        debug_assert_eq!(self.direction, INWARDS);
        self.travel(medium, state, Vec2::ZERO, medium.physics.surfaces);
    }
}

/// `slope` is how far the track moves along the surface for each mm of its depth.
#[inline(always)]
fn is_within(surface: &Surface, along: f32, slope: f32) -> bool {
    let margin = if surface.rows == 0 { 0.0 } else { LAYER_EDGE_MM + surface.depth * slope };
    along > surface.low - margin && along < surface.high + margin
}

fn first_not_below(surfaces: &[Surface], position: f32) -> i32 {
    surfaces.partition_point(|surface| surface.position < position) as i32
}
