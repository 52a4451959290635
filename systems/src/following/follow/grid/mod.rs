//! One event's free hits, sorted for searching.
//!
//! Each layer is divided into *sectors* of azimuth, and into *rows* along z (in a barrel) or r (on a disk). A *cell* is
//! one row of one sector. The cells are ordered by layer, sector and row, so that a search reads one contiguous run of
//! hits for each sector.

pub mod blocks;

use std::f32::consts::TAU;
use std::ops::Range;

use glam::{Vec3A, Vec3Swizzles};
use helixa_core::NONE;
use helixa_core::detector::Modules;
use helixa_core::hits::{HitTimes, Hits};
use helixa_shaders::following::follow::constants::{
    MAX_HALF_WIDTH_RAD, ORDINARY, PRIOR_HITS_PER_ROW, SECTOR_SHIFT, SECTORS, UNITS_PER_RADIAN, WINDOW_MARGIN_UNITS,
};
use helixa_shaders::following::follow::crowd::HitWeight;
use helixa_shaders::physics::time_of_flight::{TimedHit, time_variance};

use crate::ca::hit_index::azimuth::azimuth;
use crate::physics::kalman::{Measurement, Medium, Surface};
use crate::physics::sensors::error_axes;

/// All that a search reads of a hit, in one cache line. x, y, r and phi are measured from the beam.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct GridHit {
    pub measurement: Measurement,
    pub r: f32,
    /// The azimuth in integer units.
    pub phi: u16,
    pub surface: u16,
    pub module: u32,
    /// The row of [`Hits`].
    pub source: u32,
}

impl GridHit {
    #[inline(always)]
    pub fn position(&self) -> Vec3A {
        self.measurement.position
    }

    /// Its coordinate along its surface.
    #[inline(always)]
    pub fn along(&self, surface: &Surface) -> f32 {
        surface.along(self.r, self.measurement.position.z)
    }
}

/// The weight of a hit outside the cores of jets.
pub(super) const NO_WEIGHT: HitWeight = HitWeight { role: ORDINARY, factor: 1.0, share_odds: 1.0 };

/// A rectangle of cells on one surface.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    /// The cell of the window's first row in sector 0.
    first_cell: u32,
    /// The number of cells from one sector to the next.
    stride: u32,
    rows: u32,
    /// Sectors wrap around, so these may be below 0 or beyond the last.
    first_sector: i32,
    last_sector: i32,
}

impl Window {
    pub const EMPTY: Self = Self { first_cell: 0, stride: 0, rows: 0, first_sector: 0, last_sector: -1 };

    /// The cells within `half_width` rad of the integer azimuth `phi`, and from `low` to `high` mm along the surface.
    #[inline(always)]
    pub fn new(surface: &Surface, phi: i32, half_width: f32, low: f32, high: f32) -> Self {
        let units = in_units(half_width.min(MAX_HALF_WIDTH_RAD)) + WINDOW_MARGIN_UNITS;
        let first_row = surface.row_at(low);
        Self {
            first_cell: surface.first_row * SECTORS + first_row,
            stride: surface.rows,
            rows: surface.row_at(high).max(first_row) + 1 - first_row,
            first_sector: (phi - units) >> SECTOR_SHIFT,
            last_sector: (phi + units) >> SECTOR_SHIFT,
        }
    }
}

/// An angle in the integer units of [`GridHit::phi`].
#[inline(always)]
fn in_units(radians: f32) -> i32 {
    (radians * UNITS_PER_RADIAN) as i32
}

#[derive(Default)]
pub(super) struct Grid {
    /// Ordered by cell, and then by row of [`Hits`]. Within the follower, a hit's number is its index here.
    pub hits: Vec<GridHit>,
    /// One for each of `hits`, or none if no hit is in the core of a jet.
    pub weights: Vec<HitWeight>,
    /// The event's rows of [`Hits`].
    pub event_rows: Range<usize>,
    /// For each of those rows its time and the variance of that, or none if hits have no times.
    times: Vec<[f32; 2]>,
    /// The first hit of each cell, followed by the number of hits.
    first_in_cell: Vec<u32>,
    /// The cell of each hit that is being sorted.
    cells: Vec<u32>,
    /// Hits per mm^2 in each row of each surface.
    densities: Vec<f32>,
}

#[inline(always)]
fn cell_of(medium: &Medium, hit: &GridHit) -> u32 {
    let surface = &medium.surfaces[usize::from(hit.surface)];
    let sector = u32::from(hit.phi) >> SECTOR_SHIFT;
    surface.first_row * SECTORS + sector * surface.rows + surface.row_at(hit.along(surface))
}

impl Grid {
    /// Takes in the hits of an event. Returns false if it has left out those of a cell with more than `max_per_cell`.
    pub fn fill(
        &mut self,
        medium: &Medium,
        hits: &Hits,
        modules: &Modules,
        rows: Range<usize>,
        max_per_cell: u32,
    ) -> bool {
        self.event_rows = rows.clone();
        let without_errors = |row: usize| {
            let position =
                Vec3A::new(hits.x[row] - medium.physics.beam_x, hits.y[row] - medium.physics.beam_y, hits.z[row]);
            GridHit {
                measurement: Measurement { position, ..Measurement::default() },
                r: position.xy().length(),
                phi: azimuth(position.x, position.y) as u16,
                surface: medium.surface_of(hits.layer[row]) as u16,
                module: hits.module[row],
                source: row as u32,
            }
        };
        self.weights.clear();
        self.cells.clear();
        self.cells.extend(rows.clone().map(|row| cell_of(medium, &without_errors(row))));
        let is_complete = self.count(medium) <= max_per_cell;
        if !is_complete {
            self.leave_out_full_cells(medium, max_per_cell);
        }
        self.hits.resize(self.first_in_cell[self.first_in_cell.len() - 1] as usize, GridHit::default());
        // Filling from the back moves each cell's entry from its end to its start.
        for (row, &cell) in rows.zip(&self.cells).rev().filter(|(_, cell)| **cell != NONE) {
            let mut hit = without_errors(row);
            let is_barrel = medium.surfaces[usize::from(hit.surface)].is_cylinder != 0;
            hit.measurement.axes = error_axes(hits, modules, row, is_barrel);
            self.first_in_cell[cell as usize] -= 1;
            self.hits[self.first_in_cell[cell as usize] as usize] = hit;
        }
        is_complete
    }

    /// Takes in the times of the event that [`fill`](Self::fill) has taken in.
    pub fn take_times(&mut self, hits: &Hits, times: Option<&HitTimes>) {
        self.times.clear();
        if let Some(times) = times {
            let time = |row: usize| [times.t[row], time_variance(times.sigma_t[row], hits.sigma_v[row])];
            self.times.extend(self.event_rows.clone().map(time));
        }
    }

    #[inline(always)]
    pub fn has_times(&self) -> bool {
        !self.times.is_empty()
    }

    #[inline(always)]
    pub fn timed(&self, hit: &GridHit) -> TimedHit {
        let [t, variance] = self.times[hit.source as usize - self.event_rows.start];
        TimedHit { position: hit.position().into(), t, variance }
    }

    /// Takes the cell from the hits of those that are too full, and counts again.
    fn leave_out_full_cells(&mut self, medium: &Medium, max_per_cell: u32) {
        let ends = &self.first_in_cell;
        let size = |cell: usize| ends[cell] - cell.checked_sub(1).map_or(0, |before| ends[before]);
        self.cells.iter_mut().filter(|cell| size(**cell as usize) > max_per_cell).for_each(|cell| *cell = NONE);
        self.count(medium);
    }

    /// The numbers of the hits on a surface.
    pub fn hits_on(&self, surface: &Surface) -> Range<usize> {
        let first_hit = |row: u32| self.first_in_cell[(row * SECTORS) as usize] as usize;
        first_hit(surface.first_row)..first_hit(surface.first_row + surface.rows)
    }

    /// The number of hits in the cell of this one.
    #[inline(always)]
    pub fn cell_size(&self, medium: &Medium, hit: &GridHit) -> u32 {
        let cell = cell_of(medium, hit) as usize;
        self.first_in_cell[cell + 1] - self.first_in_cell[cell]
    }

    /// Removes the hits that are on a track. The others keep their order.
    pub fn remove_used(&mut self, medium: &Medium, is_used: &[u32]) {
        let mut kept = 0;
        // Which hits are used is random, so a branch on it would often be mispredicted.
        for number in 0..self.hits.len() {
            let hit = self.hits[number];
            self.hits[kept] = hit;
            self.cells[kept] = cell_of(medium, &hit);
            kept += usize::from(is_used[hit.source as usize] == 0);
        }
        self.hits.truncate(kept);
        self.cells.truncate(kept);
        self.count(medium);
        self.cells.iter().for_each(|&cell| self.first_in_cell[cell as usize] -= 1);
    }

    /// Sets the densities, and each cell's entry to its end. Returns the largest number of hits in any cell.
    fn count(&mut self, medium: &Medium) -> u32 {
        self.first_in_cell.clear();
        self.first_in_cell.resize(medium.rows() * SECTORS as usize + 1, 0);
        self.cells.iter().filter(|&&cell| cell != NONE).for_each(|&cell| self.first_in_cell[cell as usize] += 1);
        self.densities.clear();
        for surface in medium.surfaces.iter().filter(|surface| surface.rows != 0) {
            self.measure_density(surface);
        }
        let mut total = 0;
        let mut largest = 0;
        for entry in &mut self.first_in_cell {
            largest = largest.max(*entry);
            total += *entry;
            *entry = total;
        }
        largest
    }

    /// Appends the density in each row of a surface: its hits over the area of that ring. `first_in_cell` holds counts.
    fn measure_density(&mut self, surface: &Surface) {
        let first = surface.first_row as usize;
        let rows = surface.rows as usize;
        self.densities.resize(first + rows, PRIOR_HITS_PER_ROW);
        for sector in self.first_in_cell[first * SECTORS as usize..].chunks(rows).take(SECTORS as usize) {
            // A signed integer converts to a float in one vector instruction.
            self.densities[first..].iter_mut().zip(sector).for_each(|(sum, &count)| *sum += count as i32 as f32);
        }
        for (row, density) in self.densities[first..].iter_mut().enumerate() {
            let middle_of_row = surface.low + (row as f32 + 0.5) / surface.rows_per_mm;
            let radius = if surface.is_cylinder != 0 { surface.position } else { middle_of_row };
            *density *= surface.rows_per_mm / (TAU * radius);
        }
    }

    #[inline(always)]
    pub fn weight(&self, number: u32) -> HitWeight {
        self.weights.get(number as usize).copied().unwrap_or(NO_WEIGHT)
    }

    /// Free hits per mm^2 of the surface.
    #[inline(always)]
    pub fn density_at(&self, surface: &Surface, along: f32) -> f32 {
        self.densities[(surface.first_row + surface.row_at(along)) as usize]
    }

    /// The hits in a window, as one run for each sector.
    #[inline(always)]
    pub fn runs(&self, window: Window) -> impl Iterator<Item = Range<usize>> {
        (window.first_sector..window.last_sector + 1).map(move |sector| {
            let cell = (window.first_cell + (sector as u32 % SECTORS) * window.stride) as usize;
            self.first_in_cell[cell] as usize..self.first_in_cell[cell + window.rows as usize] as usize
        })
    }

    /// The hits of a run, each with its number.
    #[inline(always)]
    pub fn numbered(&self, run: Range<usize>) -> impl Iterator<Item = (&GridHit, u32)> {
        self.hits[run.clone()].iter().zip(run.start as u32..)
    }
}
