//! The first surface that a step crosses.
//!
//! The step's chord picks the candidates, a parabola rules out most of them, and Newton's method
//! on the true path settles the rest. Nothing assumes that the particle moves outwards.

use glam::DVec3;
use helixa_core::detector::Field;

use super::region::{Chord, places};
use super::{Geometry, Region};
use crate::path::{Path, first_root};

/// A surface that was just crossed counts again after this length. Any other counts from a little
/// behind, so that modules in one plane are all found.
const LEAVING_MM: f64 = 1e-2;
const BEHIND_MM: f64 = -1e-4;
/// How wrong the parabola may be about a crossing, as a share of its distance times the turn up to it.
const GUESS_ERROR: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Surface {
    Module(u32),
    /// A passive part by its place in the description. Higher numbers are walls of a TPC's gas.
    Sheet(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Meeting {
    pub surface: Surface,
    pub length: f64,
    pub path: Path,
    pub normal: DVec3,
}

struct Search<'a> {
    field: &'a Field,
    path: &'a Path,
    half_curvature: DVec3,
    error_per_mm2: f64,
    just_crossed: &'a [Surface],
    /// The length of the step, or else that to the nearest surface so far.
    reach: f64,
    nearest: Option<Meeting>,
}

impl Search<'_> {
    fn least_length(&self, surface: Surface) -> f64 {
        if self.just_crossed.contains(&surface) { LEAVING_MM } else { BEHIND_MM }
    }

    /// `height` is a parabola in the length that is 0 on the surface, and `exact` is as for
    /// [`Path::meet`]. `holds` tells if a point is within some slack of the surface's bounds.
    #[inline]
    fn consider(
        &mut self,
        surface: Surface,
        height: [f64; 3],
        exact: impl Fn(DVec3) -> (f64, DVec3),
        holds: impl Fn(DVec3, f64) -> bool,
    ) {
        let least = self.least_length(surface);
        let mut guess = least;
        // The path may pass the surface outside its bounds, and come back inside them.
        for _ in 0..2 {
            guess = first_root(height[0], height[1], height[2], guess);
            if guess > self.reach * (1.0 + self.error_per_mm2 * self.reach) {
                return;
            }
            let roughly = self.path.position + guess * (self.path.direction + guess * self.half_curvature);
            if holds(roughly, LEAVING_MM + self.error_per_mm2 * guess * guess)
                && self.nearest.as_ref().is_none_or(|nearest| nearest.surface != surface)
                && let Some((length, path)) = self.path.meet(self.field, guess, &exact)
                && length > least
                && length < self.reach
                && holds(path.position, 0.0)
            {
                self.reach = length;
                self.nearest = Some(Meeting { surface, length, path, normal: exact(path.position).1 });
                return;
            }
        }
    }

    #[inline]
    fn consider_flat(&mut self, surface: Surface, point: DVec3, normal: DVec3, holds: impl Fn(DVec3, f64) -> bool) {
        let height =
            [self.path.position - point, self.path.direction, self.half_curvature].map(|term| term.dot(normal));
        self.consider(surface, height, |position| ((position - point).dot(normal), normal), holds);
    }

    fn consider_sheet(&mut self, surface: Surface, &Region { r, z }: &Region) {
        let within = |value: f64, [low, high]: [f64; 2], slack: f64| value >= low - slack && value <= high + slack;
        if z[0] == z[1] {
            let holds = |point: DVec3, slack| within(point.truncate().length(), r, slack);
            return self.consider_flat(surface, DVec3::Z * z[0], DVec3::Z, holds);
        }
        let (point, tangent) = (self.path.position.truncate(), self.path.direction.truncate());
        let bend = tangent.length_squared() + 2.0 * point.dot(self.half_curvature.truncate());
        let exact = |position: DVec3| {
            let radius = position.truncate().length();
            (radius - r[0], (position.truncate() / radius).extend(0.0))
        };
        let height = [point.length_squared() - r[0] * r[0], 2.0 * point.dot(tangent), bend];
        self.consider(surface, height, exact, |point, slack| within(point.z, z, slack));
    }
}

impl Geometry {
    /// The first surface on a step of `length` from `path` to `end`. The path lies on those that it has
    /// `just_crossed`.
    pub fn first_surface(
        &self,
        field: &Field,
        path: &Path,
        end: DVec3,
        length: f64,
        just_crossed: &[Surface],
    ) -> Option<Meeting> {
        let chord = Chord::new(path.position, end);
        let (half_curvature, error_per_mm2) = (0.5 * path.curvature(), GUESS_ERROR * path.winding());
        let mut search =
            Search { field, path, half_curvature, error_per_mm2, just_crossed, reach: length, nearest: None };
        let groups = self.bounds.chunks(u64::BITS as usize).zip((0..).step_by(u64::BITS as usize));
        for index in groups.flat_map(|(group, first)| places(chord.may_touch(group)).map(move |place| first + place)) {
            if let Some(sheet) = self.sheets.get(index) {
                search.consider_sheet(Surface::Sheet(index as u32), sheet);
                continue;
            }
            let grid = &self.grids[index - self.sheets.len()];
            for [first, last] in chord.inside(&grid.region) {
                if first <= last && first * length <= search.reach {
                    grid.visit(chord.at(first), chord.at(last), |module| {
                        let plane = &self.planes[module as usize];
                        let holds = |point, slack| plane.holds(point, slack);
                        search.consider_flat(Surface::Module(module), plane.center, plane.normal, holds);
                    });
                }
            }
        }
        search.nearest
    }
}
