//! One event's free hits, sorted into cells of azimuth and of z or r on every layer.

use std::f32::consts::TAU;
use std::ops::Range;

use glam::{Vec3A, Vec3Swizzles};
use helixa_core::detector::Modules;
use helixa_core::hits::Hits;

use crate::ca::hit_index::azimuth::{TURN, azimuth};
use crate::physics::kalman::{Measurement, Medium, Surface};
use crate::physics::sensors::error_axes;

/// A sector is 2^9 units of azimuth, or 49 mrad.
pub(super) const SECTOR_SHIFT: u32 = 9;
pub(super) const SECTORS: u32 = (TURN >> SECTOR_SHIFT) as u32;
const UNITS_PER_RADIAN: f32 = TURN as f32 / TAU;
/// No window reaches further in azimuth, in radians.
pub(super) const MAX_REACH: f32 = 1.5;
/// Added to the hits of every row, so that chance is never impossible.
const LEAST_HITS: f32 = 2.0;

/// A row of [`Spots`](super::Spots), in one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Spot {
    pub hit: Measurement,
    pub r: f32,
    pub phi: u16,
    pub surface: u16,
    pub module: u32,
    /// The row of [`Hits`].
    pub source: u32,
}

/// The cells of one surface within some reach of a point.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    first_cell: u32,
    stride: u32,
    rows: u32,
    first_sector: i32,
    last_sector: i32,
}

impl Window {
    pub const EMPTY: Self = Self { first_cell: 0, stride: 0, rows: 0, first_sector: 0, last_sector: -1 };

    /// `reach` is in radians.
    #[inline(always)]
    pub fn new(surface: &Surface, phi: i32, reach: f32, low: f32, high: f32) -> Self {
        let (reach, first_row) = ((reach.min(MAX_REACH) * UNITS_PER_RADIAN) as i32 + 2, surface.row_at(low));
        Self {
            first_cell: surface.first_row * SECTORS + first_row,
            stride: surface.rows,
            rows: surface.row_at(high).max(first_row) + 1 - first_row,
            first_sector: (phi - reach) >> SECTOR_SHIFT,
            last_sector: (phi + reach) >> SECTOR_SHIFT,
        }
    }
}

#[inline(always)]
pub(super) fn in_units(radians: f32) -> i32 {
    (radians * UNITS_PER_RADIAN) as i32
}

#[derive(Default)]
pub(super) struct Grid {
    /// By cell, and then by row of the hits.
    pub spots: Vec<Spot>,
    /// The first spot of each cell, and then their number.
    firsts: Vec<u32>,
    cells: Vec<u32>,
    /// Hits per mm^2 in each row of each surface.
    densities: Vec<f32>,
}

fn cell_of(medium: &Medium, spot: &Spot) -> u32 {
    let surface = &medium.surfaces[usize::from(spot.surface)];
    surface.first_row * SECTORS
        + (u32::from(spot.phi) >> SECTOR_SHIFT) * surface.rows
        + surface.row_at(surface.along(spot.r, spot.hit.position.z))
}

impl Grid {
    /// Takes in all hits of an event, and returns the most that any cell has.
    pub fn fill(&mut self, medium: &Medium, hits: &Hits, modules: &Modules, rows: Range<usize>) -> u32 {
        let place = |row: usize| {
            let position =
                Vec3A::new(hits.x[row] - medium.physics.beam_x, hits.y[row] - medium.physics.beam_y, hits.z[row]);
            Spot {
                hit: Measurement { position, ..Measurement::default() },
                r: position.xy().length(),
                phi: azimuth(position.x, position.y) as u16,
                surface: medium.surface_of(hits.layer[row]) as u16,
                module: hits.module[row],
                source: row as u32,
            }
        };
        self.cells.clear();
        self.cells.extend(rows.clone().map(|row| cell_of(medium, &place(row))));
        let largest = self.count(medium);
        self.spots.resize(rows.len(), Spot::default());
        // Filling from the back leaves each cell's first spot where its end was.
        for (row, &cell) in rows.zip(&self.cells).rev() {
            let mut spot = place(row);
            spot.hit.axes = error_axes(hits, modules, row, medium.surfaces[usize::from(spot.surface)].is_cylinder != 0);
            self.firsts[cell as usize] -= 1;
            self.spots[self.firsts[cell as usize] as usize] = spot;
        }
        largest
    }

    /// Leaves out the hits that are on a track. The others keep their order.
    pub fn thin(&mut self, medium: &Medium, is_used: &[u32]) {
        self.spots.retain(|spot| is_used[spot.source as usize] == 0);
        self.cells.clear();
        self.cells.extend(self.spots.iter().map(|spot| cell_of(medium, spot)));
        self.count(medium);
        self.cells.iter().for_each(|&cell| self.firsts[cell as usize] -= 1);
    }

    /// Sets the densities, and each cell's entry to its end. Returns the most hits in a cell.
    fn count(&mut self, medium: &Medium) -> u32 {
        self.firsts.clear();
        self.firsts.resize(medium.rows() * SECTORS as usize + 1, 0);
        self.cells.iter().for_each(|&cell| self.firsts[cell as usize] += 1);
        self.densities.clear();
        for surface in medium.surfaces.iter().filter(|surface| surface.rows != 0) {
            let (first, rows) = (surface.first_row as usize, surface.rows as usize);
            self.densities.resize(first + rows, LEAST_HITS);
            for sector in self.firsts[first * SECTORS as usize..].chunks(rows).take(SECTORS as usize) {
                self.densities[first..].iter_mut().zip(sector).for_each(|(sum, &count)| *sum += count as i32 as f32);
            }
            for (row, density) in self.densities[first..].iter_mut().enumerate() {
                let radius = if surface.is_cylinder != 0 {
                    surface.position
                } else {
                    surface.low + (row as f32 + 0.5) / surface.rows_per_mm
                };
                *density *= surface.rows_per_mm / (TAU * radius);
            }
        }
        let (mut total, mut largest) = (0, 0);
        for entry in &mut self.firsts {
            (total, largest) = (total + *entry, largest.max(*entry));
            *entry = total;
        }
        largest
    }

    #[inline(always)]
    pub fn density(&self, surface: &Surface, along: f32) -> f32 {
        self.densities[(surface.first_row + surface.row_at(along)) as usize]
    }

    /// The spots in a window, sector by sector.
    #[inline(always)]
    pub fn runs(&self, window: Window) -> impl Iterator<Item = Range<usize>> {
        (window.first_sector..window.last_sector + 1).map(move |sector| {
            let cell = (window.first_cell + (sector as u32 % SECTORS) * window.stride) as usize;
            self.firsts[cell] as usize..self.firsts[cell + window.rows as usize] as usize
        })
    }
}

/// The chance of a residual over the chance that an unrelated hit has it. `area2` is the
/// determinant of its covariance. Student's t with six degrees of freedom gives it heavy tails.
#[inline(always)]
pub(super) fn odds(chi2: f32, area2: f32, density: f32) -> f32 {
    let tail = (1.0 + chi2 * (1.0 / 6.0)) * (1.0 + chi2 * (1.0 / 6.0));
    1.0 / (TAU * area2.sqrt() * density * tail * tail)
}

/// The density of z at the beam, with the same tails.
#[inline(always)]
pub(super) fn beam_profile(gap: f32, variance: f32) -> f32 {
    let tail = 1.0 + gap * gap / (6.0 * variance);
    1.0 / ((TAU * variance * tail).sqrt() * tail * tail * tail)
}
