//! A layer's modules in order of azimuth, to find the few that a step may cross.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DVec2, DVec3, Vec4};

use super::region::{overlapping, places};
use super::{Plane, Region};
use crate::path::MAX_SAGITTA_MM;

/// The index has so many entries for each turn about the beam.
const SECTORS: usize = 512;
/// A module is listed in each of these turns, so that no range of azimuth needs to wrap around.
const TURNS: [f32; 3] = [-1.0, 0.0, 1.0];

pub struct Grid {
    /// Holds the chord of any step where that step crosses a module.
    pub region: Region,
    is_barrel: bool,
    /// Each module's range in azimuth and in z or r, laid out for [`overlapping`].
    bounds: Vec<Vec4>,
    modules: Vec<u32>,
    /// For each sector of two turns, the first and the last row that can overlap it, plus one.
    rows: Vec<[u32; 2]>,
}

/// Grows with the azimuth from 0 to 1, and is much faster than an arc tangent.
fn turn_of(point: DVec2) -> f32 {
    let [x, y] = point.as_vec2().to_array();
    let rise = 0.25 * y / (x.abs() + y.abs());
    if x < 0.0 { 0.75 - rise } else { 0.25 + rise }
}

/// Anticlockwise from one direction to another.
fn turns_between(from: DVec2, to: DVec2) -> [f32; 2] {
    let (low, high) = (turn_of(from), turn_of(to));
    [low, if high < low { high + 1.0 } else { high }]
}

fn turns_of(plane: &Plane) -> [f32; 2] {
    let middle = plane.center.truncate();
    let margin = (MAX_SAGITTA_MM / Region::around(plane).r[0]).min(1.0).asin();
    let angles = plane.corners().map(|corner| middle.perp_dot(corner.truncate()).atan2(middle.dot(corner.truncate())));
    let [low, high] = angles.iter().fold([PI, -PI], |[low, high], &angle| [low.min(angle), high.max(angle)]);
    if (high - low) / 2.0 + margin >= FRAC_PI_2 {
        return [0.0, 1.0];
    }
    let [from, to] = [low - margin, high + margin].map(|angle| DVec2::from_angle(angle).rotate(middle));
    turns_between(from, to)
}

impl Grid {
    /// `members` are rows of `planes`.
    pub fn new(is_barrel: bool, planes: &[Plane], members: &[u32]) -> Self {
        let (mut region, mut entries) = (Region::EMPTY, Vec::new());
        for &module in members {
            let plane = &planes[module as usize];
            let (own, [first, last]) = (Region::around(plane).widened(MAX_SAGITTA_MM), turns_of(plane));
            let [low, high] = if is_barrel { own.z } else { own.r }.map(|value| value as f32);
            entries.extend(TURNS.map(|turn| (Vec4::new(first + turn, low, -(last + turn), -high), module)));
            region = region.joined(own);
        }
        entries.sort_by(|(a, _), (b, _)| a.x.total_cmp(&b.x));
        let (bounds, modules): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        let mut first = 0;
        let rows_of = |sector: usize| {
            let [start, end] = [sector, sector + 1].map(|edge| edge as f32 / SECTORS as f32);
            first += bounds[first..].iter().take_while(|bounds| -bounds.z < start).count();
            [first, bounds.partition_point(|bounds| bounds.x <= end)].map(|row| row as u32)
        };
        let rows = (0..=2 * SECTORS).map(rows_of).collect();
        Self { region, is_barrel, bounds, modules, rows }
    }

    /// Visits the modules near a straight line along which the radius only grows or only shrinks.
    #[inline]
    pub fn visit(&self, from: DVec3, to: DVec3, mut visit: impl FnMut(u32)) {
        let [a, b] =
            [from, to].map(|point| if self.is_barrel { point.z as f32 } else { point.truncate().as_vec2().length() });
        let (from, to) = (from.truncate(), to.truncate());
        // A line spans less than half a turn. So the ends' order follows from their difference.
        let (own, other) = (turn_of(from), turn_of(to));
        let (less, more) = if own < other { (own, other) } else { (other, own) };
        let (first, last) = if more - less > 0.5 { (more, less + 1.0) } else { (less, more) };
        let reach = Vec4::new(last, if a > b { a } else { b }, -first, if a > b { -b } else { -a });
        let sector = |turn: f32| (turn * SECTORS as f32) as u16 as usize;
        let (mut row, end) = (self.rows[sector(first)][0] as usize, self.rows[sector(last)][1] as usize);
        while row < end {
            let some = &self.bounds[row..end.min(row + u64::BITS as usize)];
            places(overlapping(some, reach)).for_each(|place| visit(self.modules[row + place]));
            row += some.len();
        }
    }
}
