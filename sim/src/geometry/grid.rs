//! A layer's modules by azimuth and by z or radius, to find the few that a step may cross.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DVec2, DVec3};

use super::{Plane, Region};
use crate::path::MAX_SAGITTA_MM;

/// Finer cells hold fewer modules, but a step passes more of them.
const CELLS_PER_MODULE: f64 = 2.0;
const MAX_CELLS_PER_AXIS: f64 = 512.0;

pub struct Grid {
    /// Holds the chord of any step where that step crosses a module.
    pub region: Region,
    is_barrel: bool,
    sectors: usize,
    bands: usize,
    first: f64,
    bands_per_mm: f64,
    /// Where each cell's modules start, and then their number.
    starts: Vec<u32>,
    modules: Vec<u32>,
}

/// Grows with the azimuth from 0 to 1, and is much faster than an arc tangent.
fn turn_of(point: DVec2) -> f64 {
    let rise = 0.25 * point.y / (point.x.abs() + point.y.abs());
    if point.x < 0.0 { 0.75 - rise } else { 0.25 + rise }
}

impl Grid {
    /// `members` are rows of `planes`.
    pub fn new(is_barrel: bool, planes: &[Plane], members: &[u32]) -> Self {
        let around = |module: u32| Region::around(&planes[module as usize]).widened(MAX_SAGITTA_MM);
        let along = |region: Region| if is_barrel { region.z } else { region.r };
        let region = members.iter().map(|&module| around(module)).fold(Region::EMPTY, Region::joined);
        let ([first, last], [start, end]) = (along(region), along(around(members[0])));
        let in_line = ((last - first) / (end - start)).ceil();
        let cells = |modules: f64| (CELLS_PER_MODULE * modules).clamp(1.0, MAX_CELLS_PER_AXIS) as usize;
        let (bands, sectors) = (cells(in_line), cells(members.len() as f64 / in_line).max(4));
        let bands_per_mm = bands as f64 / (last - first);
        let mut grid =
            Self { region, is_barrel, sectors, bands, first, bands_per_mm, starts: vec![0], modules: vec![] };

        let mut lists = vec![Vec::new(); sectors * bands];
        for &module in members {
            let [low, high] = along(around(module)).map(|value| grid.band(value));
            let (first, count) = grid.sectors_of(&planes[module as usize]);
            for sector in (first..first + count).map(|sector| sector % sectors) {
                (low..=high).for_each(|band| lists[band * sectors + sector].push(module));
            }
        }
        for list in lists {
            grid.modules.extend(list);
            grid.starts.push(grid.modules.len() as u32);
        }
        grid
    }

    fn band(&self, along: f64) -> usize {
        (((along - self.first) * self.bands_per_mm) as usize).min(self.bands - 1)
    }

    fn sector(&self, point: DVec2) -> usize {
        ((turn_of(point) * self.sectors as f64) as usize).min(self.sectors - 1)
    }

    /// The first sector and their number, anticlockwise from one direction to another.
    fn sectors_between(&self, from: DVec2, to: DVec2) -> (usize, usize) {
        let (first, last) = (self.sector(from), self.sector(to));
        (first, if last < first { last + self.sectors - first } else { last - first } + 1)
    }

    fn sectors_of(&self, plane: &Plane) -> (usize, usize) {
        let middle = plane.center.truncate();
        let margin = (MAX_SAGITTA_MM / Region::around(plane).r[0]).min(1.0).asin();
        let angles =
            plane.corners().map(|corner| middle.perp_dot(corner.truncate()).atan2(middle.dot(corner.truncate())));
        let [low, high] = angles.iter().fold([PI, -PI], |[low, high], &angle| [low.min(angle), high.max(angle)]);
        if (high - low) / 2.0 + margin >= FRAC_PI_2 {
            return (0, self.sectors);
        }
        let [from, to] = [low - margin, high + margin].map(|angle| DVec2::from_angle(angle).rotate(middle));
        self.sectors_between(from, to)
    }

    /// Visits the modules near a straight line along which the radius only grows or only shrinks.
    /// One may come more than once.
    #[inline]
    pub fn visit(&self, from: DVec3, to: DVec3, mut visit: impl FnMut(u32)) {
        let [a, b] =
            [from, to].map(|point| self.band(if self.is_barrel { point.z } else { point.truncate().length() }));
        let (from, to) = (from.truncate(), to.truncate());
        let (first, count) =
            if from.perp_dot(to) >= 0.0 { self.sectors_between(from, to) } else { self.sectors_between(to, from) };
        let wrapped = (first + count).saturating_sub(self.sectors);
        for row in (a.min(b)..a.max(b) + 1).map(|band| &self.starts[band * self.sectors..]) {
            for (start, end) in [(row[first], row[first + count - wrapped]), (row[0], row[wrapped])] {
                self.modules[start as usize..end as usize].iter().for_each(|&module| visit(module));
            }
        }
    }
}
