//! Which surface a track meets next.

use glam::{Vec2, Vec3Swizzles};
use helixa_core::NONE;

use super::state::{Residual, arc_from_half, turn_series};
use super::{INWARDS, Measurement, Medium, State, Surface};

/// The arc to a surface that is never reached.
const NEVER: f32 = 1e30;
/// No step turns by more than this angle, within which the series hold.
const MAX_TURN: f32 = 2.0;
/// A step to a plate can be long in z too, and the field is sampled only twice along it.
const MAX_TURN_TO_PLATE: f32 = 1.0;
/// A layer is searched if the track passes within so many mm of its edge.
const EDGE_MM: f32 = 6.0;

/// The next tube and the next plate in one direction along a track.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub direction: f32,
    tube: i32,
    plate: i32,
    plate_step: i32,
    /// The surface that the state is on.
    pub surface: u32,
}

impl Cursor {
    pub fn new(medium: &Medium, state: &State, surface: u32, direction: f32) -> Self {
        let (tubes, plates) = medium.surfaces.split_at(medium.physics.tubes as usize);
        let below =
            |surfaces: &[Surface], position: f32| surfaces.partition_point(|own| own.position < position) as i32;
        let descends = state.cot * direction < 0.0;
        Self {
            direction,
            tube: below(tubes, state.position.xy().length()) - i32::from(direction < 0.0),
            plate: tubes.len() as i32 + below(plates, state.position.z) - i32::from(descends),
            plate_step: if descends { -1 } else { 1 },
            surface,
        }
    }

    /// The next surface and the arc to it, or [`NONE`]. It stays the next until the cursor is on it.
    #[inline(always)]
    pub fn next(&mut self, medium: &Medium, state: &State) -> (u32, f32) {
        let (point, curvature) = (state.local(state.position.xy()), state.curvature());
        let (tubes, surfaces) = (medium.physics.tubes as i32, medium.physics.surfaces as i32);
        let mut found = (NONE, NEVER * self.direction);
        while self.tube >= 0 && self.tube < tubes {
            if self.tube as u32 != self.surface {
                let tube = &medium.surfaces[self.tube as usize];
                let gap = point.length_squared() - tube.position * tube.position;
                let quadratic = 4.0 * (1.0 + curvature * point.y) + gap * curvature * curvature;
                let discriminant = 4.0 * point.x * point.x - quadratic * gap;
                if !(discriminant > 0.0 && point.x > 0.0) {
                    break;
                }
                let arc = arc_from_half(-gap / (2.0 * point.x + discriminant.sqrt()), curvature);
                if is_within(tube, state.position.z + state.cot * arc, state.cot.abs()) {
                    found = (self.tube as u32, arc);
                    break;
                }
            }
            self.tube += self.direction as i32;
        }
        while self.plate >= tubes && self.plate < surfaces {
            if self.plate as u32 != self.surface {
                let plate = &medium.surfaces[self.plate as usize];
                let arc = (plate.position - state.position.z) / state.cot;
                let angle = curvature * arc;
                if !(angle.abs() < MAX_TURN_TO_PLATE && arc * self.direction < found.1 * self.direction) {
                    break;
                }
                let series = turn_series(angle * angle);
                let step = Vec2::new(1.0 - angle * angle * series.y, angle * series.x) * arc;
                let there = point + step;
                // Going inwards, the track ends where it passes the beam.
                if self.direction < 0.0 && there.dot(Vec2::new(1.0 - curvature * step.y, curvature * step.x)) < 0.0 {
                    break;
                }
                if is_within(plate, there.length(), 1.0 / state.cot.abs().max(1.0)) {
                    return (self.plate as u32, arc);
                }
            }
            self.plate += self.plate_step;
        }
        if (found.1 * curvature).abs() < MAX_TURN { found } else { (NONE, 0.0) }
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
        let residual = state.residual(hit, 0.0, 0.0);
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
    let margin = if surface.rows == 0 { 0.0 } else { EDGE_MM + surface.depth * slope };
    along > surface.low - margin && along < surface.high + margin
}

impl State {
    /// How many mm inside the edges of a surface the state is.
    #[inline(always)]
    pub fn inside_by(&self, surface: &Surface) -> f32 {
        let along = surface.along(self.position.xy().length(), self.position.z);
        (along - surface.low).min(surface.high - along)
    }
}
