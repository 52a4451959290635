//! A layer's modules in order of azimuth, to find the few that a step may cross.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DVec2, DVec3, Vec4};

use super::region::{overlapping, set_bits};
use super::{Plane, Region};
use crate::propagation::MAX_SAGITTA_MM;

/// The number of azimuthal bins in one turn about the beam.
const SECTORS: usize = 512;
/// A module is listed in each of these turns, so that no range of azimuth needs to wrap around.
const TURNS: [f32; 3] = [-1.0, 0.0, 1.0];

pub struct Grid {
    /// The space around the modules, widened by the largest sagitta. If a step crosses a module, its chord enters this.
    pub region: Region,
    is_barrel: bool,
    /// Each module's range in azimuth and in z or r, laid out for [`overlapping`].
    bounds: Vec<Vec4>,
    modules: Vec<u32>,
    /// For each azimuthal bin of two turns, the range of rows of `bounds` that can overlap it.
    rows: Vec<[u32; 2]>,
}

/// A measure of azimuth that grows from 0 to 1 over one turn, and is much faster than an arc tangent.
fn pseudo_azimuth(point: DVec2) -> f32 {
    let [x, y] = point.as_vec2().to_array();
    let rise = 0.25 * y / (x.abs() + y.abs());
    if x < 0.0 { 0.75 - rise } else { 0.25 + rise }
}

/// The range of [`pseudo_azimuth`] anticlockwise from one direction to another.
fn azimuth_range(from: DVec2, to: DVec2) -> [f32; 2] {
    let (low, high) = (pseudo_azimuth(from), pseudo_azimuth(to));
    [low, if high < low { high + 1.0 } else { high }]
}

/// The range of [`pseudo_azimuth`] that a module covers, widened by the largest sagitta.
fn azimuth_range_of(plane: &Plane) -> [f32; 2] {
    let middle = plane.center.truncate();
    let margin = (MAX_SAGITTA_MM / Region::around(plane).r[0]).min(1.0).asin();
    let angles = plane.corners().map(|corner| middle.perp_dot(corner.truncate()).atan2(middle.dot(corner.truncate())));
    let [low, high] = angles.iter().fold([PI, -PI], |[low, high], &angle| [low.min(angle), high.max(angle)]);
    if (high - low) / 2.0 + margin >= FRAC_PI_2 {
        return [0.0, 1.0];
    }
    let [from, to] = [low - margin, high + margin].map(|angle| DVec2::from_angle(angle).rotate(middle));
    azimuth_range(from, to)
}

impl Grid {
    /// `members` are rows of `planes`.
    pub fn new(is_barrel: bool, planes: &[Plane], members: &[u32]) -> Self {
        let (mut region, mut entries) = (Region::EMPTY, Vec::new());
        for &module in members {
            let plane = &planes[module as usize];
            let around = Region::around(plane).widened(MAX_SAGITTA_MM);
            let [first, last] = azimuth_range_of(plane);
            let [low, high] = if is_barrel { around.z } else { around.r }.map(|value| value as f32);
            entries.extend(TURNS.map(|turn| (Vec4::new(first + turn, low, -(last + turn), -high), module)));
            region = region.joined(around);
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
        // The second coordinate of the index is z in a barrel and r on a disk.
        let [a, b] =
            [from, to].map(|point| if self.is_barrel { point.z as f32 } else { point.truncate().as_vec2().length() });
        let (from, to) = (from.truncate(), to.truncate());
        // A straight line spans less than half a turn, so a larger difference means that the range wraps around.
        let (at_start, at_end) = (pseudo_azimuth(from), pseudo_azimuth(to));
        let (less, more) = if at_start < at_end { (at_start, at_end) } else { (at_end, at_start) };
        let (first, last) = if more - less > 0.5 { (more, less + 1.0) } else { (less, more) };
        let (low, high) = if a > b { (b, a) } else { (a, b) };
        let query = Vec4::new(last, high, -first, -low);
        let sector = |turn: f32| (turn * SECTORS as f32) as u16 as usize;
        let (mut row, end) = (self.rows[sector(first)][0] as usize, self.rows[sector(last)][1] as usize);
        while row < end {
            let chunk = &self.bounds[row..end.min(row + u64::BITS as usize)];
            set_bits(overlapping(chunk, query)).for_each(|index| visit(self.modules[row + index]));
            row += chunk.len();
        }
    }
}
