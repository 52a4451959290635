//! The first surface that a step crosses.
//!
//! The step's chord picks the candidates, a parabola rules out most of them, and Newton's method
//! on the true path settles the rest. Nothing assumes that the particle moves outwards.

use glam::DVec3;
use helixa_core::detector::Field;

use super::region::{Chord, set_bits};
use super::{Geometry, Region};
use crate::propagation::{TrackState, first_root};

/// A surface that was just crossed is ignored until the particle has gone this far.
const LEAVING_MM: f64 = 1e-2;
/// Any other surface counts from slightly behind the particle, so that overlapping modules in one plane are all found.
const BEHIND_MM: f64 = -1e-4;
/// The parabola's error in a crossing point is at most this times the path length times the angle turned.
const GUESS_ERROR: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Surface {
    Module(u32),
    /// A passive part, by its index in the description. The walls of a TPC's gas follow the last part.
    Passive(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Intersection {
    pub surface: Surface,
    pub length: f64,
    pub state: TrackState,
    pub normal: DVec3,
}

struct Search<'a> {
    field: &'a Field,
    state: &'a TrackState,
    half_curvature: DVec3,
    error_per_mm2: f64,
    just_crossed: &'a [Surface],
    /// The path length to the nearest surface found so far, or else that of the whole step.
    max_length: f64,
    nearest: Option<Intersection>,
}

impl Search<'_> {
    fn min_length(&self, surface: Surface) -> f64 {
        if self.just_crossed.contains(&surface) { LEAVING_MM } else { BEHIND_MM }
    }

    /// Makes `surface` the nearest if the path crosses it before any other so far.
    ///
    /// `height` holds the coefficients of a parabola in the path length that is 0 on the surface. `exact` describes the
    /// surface for [`TrackState::intersect`]. `contains` tells whether a point is within a tolerance of its bounds.
    #[inline]
    fn consider(
        &mut self,
        surface: Surface,
        height: [f64; 3],
        exact: impl Fn(DVec3) -> (f64, DVec3),
        contains: impl Fn(DVec3, f64) -> bool,
    ) {
        let min_length = self.min_length(surface);
        let mut guess = min_length;
        // The path may pass the surface outside its bounds, and come back inside them.
        for _ in 0..2 {
            guess = first_root(height[0], height[1], height[2], guess);
            if guess > self.max_length * (1.0 + self.error_per_mm2 * self.max_length) {
                return;
            }
            let estimate = self.state.position + guess * (self.state.direction + guess * self.half_curvature);
            if contains(estimate, LEAVING_MM + self.error_per_mm2 * guess * guess)
                && self.nearest.as_ref().is_none_or(|nearest| nearest.surface != surface)
                && let Some((length, state)) = self.state.intersect(self.field, guess, &exact)
                && length > min_length
                && length < self.max_length
                && contains(state.position, 0.0)
            {
                self.max_length = length;
                self.nearest = Some(Intersection { surface, length, state, normal: exact(state.position).1 });
                return;
            }
        }
    }

    #[inline]
    fn consider_flat(&mut self, surface: Surface, point: DVec3, normal: DVec3, contains: impl Fn(DVec3, f64) -> bool) {
        let height =
            [self.state.position - point, self.state.direction, self.half_curvature].map(|term| term.dot(normal));
        self.consider(surface, height, |position| ((position - point).dot(normal), normal), contains);
    }

    fn consider_passive(&mut self, surface: Surface, &Region { r, z }: &Region) {
        let within =
            |value: f64, [low, high]: [f64; 2], tolerance: f64| value >= low - tolerance && value <= high + tolerance;
        if z[0] == z[1] {
            let contains = |point: DVec3, tolerance| within(point.truncate().length(), r, tolerance);
            return self.consider_flat(surface, DVec3::Z * z[0], DVec3::Z, contains);
        }
        let (point, tangent) = (self.state.position.truncate(), self.state.direction.truncate());
        let bend = tangent.length_squared() + 2.0 * point.dot(self.half_curvature.truncate());
        let exact = |position: DVec3| {
            let radius = position.truncate().length();
            (radius - r[0], (position.truncate() / radius).extend(0.0))
        };
        let height = [point.length_squared() - r[0] * r[0], 2.0 * point.dot(tangent), bend];
        self.consider(surface, height, exact, |point, tolerance| within(point.z, z, tolerance));
    }
}

impl Geometry {
    /// The first surface on a step of `length` from `state` to `end`. The step starts on the surfaces that the
    /// particle has `just_crossed`.
    pub fn first_surface(
        &self,
        field: &Field,
        state: &TrackState,
        end: DVec3,
        length: f64,
        just_crossed: &[Surface],
    ) -> Option<Intersection> {
        let chord = Chord::new(state.position, end);
        let half_curvature = 0.5 * state.curvature();
        let error_per_mm2 = GUESS_ERROR * state.turn_rate();
        let mut search =
            Search { field, state, half_curvature, error_per_mm2, just_crossed, max_length: length, nearest: None };
        let groups = self.bounds.chunks(u64::BITS as usize).zip((0..).step_by(u64::BITS as usize));
        let candidates = groups.flat_map(|(group, first)| set_bits(chord.may_touch(group)).map(move |bit| first + bit));
        for index in candidates {
            if let Some(part) = self.passive.get(index) {
                search.consider_passive(Surface::Passive(index as u32), part);
                continue;
            }
            let grid = &self.grids[index - self.passive.len()];
            for [first, last] in chord.inside(&grid.region) {
                if first <= last && first * length <= search.max_length {
                    grid.visit(chord.at(first), chord.at(last), |module| {
                        let plane = &self.planes[module as usize];
                        let contains = |point, tolerance| plane.contains(point, tolerance);
                        search.consider_flat(Surface::Module(module), plane.center, plane.normal, contains);
                    });
                }
            }
        }
        search.nearest
    }
}
