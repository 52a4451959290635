//! Looking up a block of places in the grid at once.

use fearless_simd::prelude::*;
use helixa_shaders::following::follow::constants::{SECTOR_SHIFT, SECTORS, WINDOW_MARGIN_UNITS};

use super::Grid;
use crate::physics::kalman::Surface;
use crate::physics::lanes::{self, Floats, Integers, LANES, Words};

/// A block of windows on one surface.
pub struct Windows<S: Simd> {
    first_cell: Integers<S>,
    stride: u32,
    rows: Integers<S>,
    first_sector: Integers<S>,
    last_sector: Integers<S>,
}

impl<S: Simd> Windows<S> {
    /// [`Window::new`](super::Window::new) for half widths in the integer units of azimuth.
    #[inline(always)]
    pub fn new(surface: &Surface, phi: Integers<S>, half_units: Integers<S>, low: Floats<S>, high: Floats<S>) -> Self {
        let units = half_units + WINDOW_MARGIN_UNITS;
        let first_row = rows_at(surface, low);
        Self {
            first_cell: first_row + (surface.first_row * SECTORS) as i32,
            stride: surface.rows,
            rows: rows_at(surface, high).max(first_row) + 1 - first_row,
            first_sector: (phi - units) >> SECTOR_SHIFT,
            last_sector: (phi + units) >> SECTOR_SHIFT,
        }
    }
}

/// [`Surface::row_at`] for a block.
#[inline(always)]
fn rows_at<S: Simd>(surface: &Surface, along: Floats<S>) -> Integers<S> {
    let rows = (along - surface.low) * surface.rows_per_mm;
    rows.max_precise(0.0).min((surface.rows - 1) as f32).to_int()
}

/// The hits in one sector of one lane's window.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub start: u32,
    pub end: u32,
    pub lane: u32,
}

/// A window covers each sector at most once, and is written in whole blocks.
const MOST_RUNS: usize = LANES * (SECTORS as usize + 1);

pub struct RunList {
    /// The first cell of each sector of each window, and that window's lane.
    cells: Vec<i32>,
    lanes: Vec<i32>,
    runs: Vec<Run>,
}

impl Default for RunList {
    fn default() -> Self {
        Self { cells: vec![0; MOST_RUNS], lanes: vec![0; MOST_RUNS], runs: vec![Run::default(); MOST_RUNS] }
    }
}

impl Grid {
    #[inline(always)]
    pub fn densities_at<S: Simd>(&self, surface: &Surface, along: Floats<S>) -> Floats<S> {
        lanes::gather(&self.densities[surface.first_row as usize..], rows_at(surface, along).bitcast())
    }

    /// The factor that a seed pays for each of these hits.
    #[inline(always)]
    pub fn odds_of_borrowing<S: Simd>(&self, numbers: Words<S>) -> Floats<S> {
        if self.weights.is_empty() {
            return Floats::splat(numbers.simd, 1.0);
        }
        Floats::from_fn(numbers.simd, |lane| self.weight(numbers[lane]).of_borrowing())
    }

    /// The runs with hits in the windows whose bits are set in `chosen`, and each window's hits plus its sectors.
    ///
    /// Windows differ in their number of sectors, so a loop over each one's would mispredict its end nearly every time.
    #[inline(always)]
    pub fn list_runs<'a, S: Simd>(
        &self,
        windows: &Windows<S>,
        chosen: u32,
        list: &'a mut RunList,
    ) -> (&'a [Run], [u32; LANES]) {
        let simd = windows.rows.simd;
        let steps = Integers::from_fn(simd, |lane| lane as i32);
        let mut count = 0;
        for lane in lanes::set_bits(chosen) {
            let (mut sector, end) = (windows.first_sector[lane], windows.last_sector[lane] + 1);
            while sector < end {
                let sectors = (steps + sector) & (SECTORS as i32 - 1);
                let cells = sectors * windows.stride as i32 + windows.first_cell[lane];
                cells.store_slice(&mut list.cells[count..count + LANES]);
                Integers::splat(simd, lane as i32).store_slice(&mut list.lanes[count..count + LANES]);
                count += LANES.min((end - sector) as usize);
                sector += LANES as i32;
            }
        }
        let (first_in_cell, runs) = (&self.first_in_cell[..], &mut list.runs[..count]);
        let mut tries = [0; LANES];
        let mut filled = 0;
        for (&cell, &lane) in list.cells[..count].iter().zip(&list.lanes) {
            let (cell, lane) = (cell as usize, lane as usize % LANES);
            let (start, end) = (first_in_cell[cell], first_in_cell[cell + windows.rows[lane] as usize]);
            tries[lane] += end - start + 1;
            runs[filled] = Run { start, end, lane: lane as u32 };
            filled += usize::from(start < end);
        }
        (&runs[..filled], tries)
    }
}
