//! A layer's modules in a grid, to find the few that a step may cross.

use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::RangeInclusive;

use glam::DVec2;
use helixa_shaders::simulation::apparatus::{BARREL, DISK, Shell};
use helixa_shaders::simulation::navigate::{ENTRY_FLAG_BITS, IN_FIRST_COLUMN, IN_FIRST_ROW, bin_of, pseudo_azimuth};
use helixa_shaders::simulation::path::MAX_SAGITTA_MM;

use super::rectangle::{Rectangle, Region};
use super::{Model, single};

/// A module is about this many cells wide and long. Finer cells spare few tests, and take more memory.
const CELLS_PER_MODULE: f64 = 5.0;
/// A layer has about this many cells at most, unless it has more modules.
const MOST_CELLS: f64 = 16_384.0;
/// With fewer columns, a chord that passes the seam of the azimuth could not be told from one that does not.
const FEWEST_COLUMNS: u32 = 8;

/// Where a chord can lie if its step crosses a module.
struct Shadow {
    module: u32,
    /// The range of `pseudo_azimuth`. It goes beyond 1 if the module lies across the seam.
    azimuths: [f64; 2],
    /// The range of z in a barrel, or of r on a disk.
    along: [f64; 2],
}

/// The range of `pseudo_azimuth` that a module covers, widened by the largest sagitta.
fn azimuths_of(module: &Rectangle) -> [f64; 2] {
    let middle = module.center.truncate();
    let margin = (f64::from(MAX_SAGITTA_MM) / module.region().r[0]).min(1.0).asin();
    let angles = module.corners().map(|corner| middle.perp_dot(corner.truncate()).atan2(middle.dot(corner.truncate())));
    let [low, high] = angles.iter().fold([PI, -PI], |[low, high], &angle| [low.min(angle), high.max(angle)]);
    if (high - low) / 2.0 + margin >= FRAC_PI_2 {
        return [0.0, 1.0];
    }
    let azimuth_at = |angle| f64::from(pseudo_azimuth(DVec2::from_angle(angle).rotate(middle).as_vec2()));
    let (first, last) = (azimuth_at(low - margin), azimuth_at(high + margin));
    [first, if last < first { last + 1.0 } else { last }]
}

/// The numbers of columns and of rows, for a grid that is `length` mm long.
fn grid_size(shadows: &[Shadow], length: f64) -> [u32; 2] {
    let mean = |size: &dyn Fn(&Shadow) -> f64| shadows.iter().map(size).sum::<f64>() / shadows.len() as f64;
    let modules_around = 1.0 / mean(&|shadow| shadow.azimuths[1] - shadow.azimuths[0]);
    let modules_along = length / mean(&|shadow| shadow.along[1] - shadow.along[0]);
    let affordable = (MOST_CELLS.max(shadows.len() as f64) / (modules_around * modules_along)).sqrt();
    let [columns, rows] =
        [modules_around, modules_along].map(|count| (count * affordable.min(CELLS_PER_MODULE)) as u32);
    [columns.max(FEWEST_COLUMNS), rows.max(1)]
}

impl Shadow {
    /// The columns may go beyond the last, and then start again.
    fn cells(&self, shell: &Shell) -> [RangeInclusive<u32>; 2] {
        let [first_column, last_column] = self.azimuths.map(|azimuth| (azimuth * f64::from(shell.columns)) as u32);
        let row_of = |value: f64| bin_of((value as f32 - shell.first_row_edge) * shell.rows_per_mm, shell.rows);
        [
            first_column..=last_column.min(first_column + shell.columns - 1),
            row_of(self.along[0])..=row_of(self.along[1]),
        ]
    }
}

impl Model {
    /// Adds the shell of a layer with these modules and their numbers. Returns the region that it takes up.
    pub(super) fn add_grid(&mut self, is_barrel: bool, modules: &[(u32, &Rectangle)]) -> Region {
        let along = |region: Region| if is_barrel { region.z } else { region.r };
        let mut region = Region::EMPTY;
        let mut shadows = Vec::new();
        for &(module, rectangle) in modules {
            let around = rectangle.region().widened(MAX_SAGITTA_MM.into());
            shadows.push(Shadow { module, azimuths: azimuths_of(rectangle), along: along(around) });
            region = region.joined(around);
        }
        let [start, end] = along(region);
        let [columns, rows] = grid_size(&shadows, end - start);
        let shell = Shell {
            r: single(region.r),
            z: single(region.z),
            kind: if is_barrel { BARREL } else { DISK },
            columns,
            rows,
            cells_at: self.words.len() as u32,
            first_row_edge: start as f32,
            rows_per_mm: (f64::from(rows) / (end - start)) as f32,
        };
        self.add_cells(&shell, &shadows);
        self.shells.push(shell);
        region
    }

    fn add_cells(&mut self, shell: &Shell, shadows: &[Shadow]) {
        let mut entries = Vec::new();
        for shadow in shadows {
            let [columns, rows] = shadow.cells(shell);
            for column in columns.clone() {
                let column_flag = if column == *columns.start() { IN_FIRST_COLUMN } else { 0 };
                for row in rows.clone() {
                    let row_flag = if row == *rows.start() { IN_FIRST_ROW } else { 0 };
                    let entry = (shadow.module << ENTRY_FLAG_BITS) | column_flag | row_flag;
                    entries.push((column % shell.columns * shell.rows + row, entry));
                }
            }
        }
        entries.sort_unstable();
        let cells = shell.columns * shell.rows;
        let entries_at = shell.cells_at + cells + 1;
        let mut earlier = 0;
        self.add_words((0..=cells).map(|cell| {
            earlier += entries[earlier..].iter().take_while(|&&(other, _)| other < cell).count();
            entries_at + earlier as u32
        }));
        self.add_words(entries.iter().map(|&(_, entry)| entry));
    }
}
