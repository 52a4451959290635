//! How finely a detector's field must be sampled: the nodes of its grid, and the longest step through it.

use glam::DVec2;
use helixa_core::detector::{Detector, Field, Layer};

/// The fewest and the most cells of the grid in r^2, in which a solenoid's field is linear, and in z.
const LEAST_CELLS: [usize; 2] = [23, 191];
const MOST_CELLS: [usize; 2] = [23 * 32, 191 * 4];
/// The grid is refined until its mean error along a line is below this share of the mean field.
const GRID_TOLERANCE: f64 = 5e-4;
/// Steps are shortened until they are wrong by less than this share of a track's whole bending.
const STEP_TOLERANCE: f64 = 1e-3;
/// No step is shortened below this, in mm.
const LEAST_STEP_MM: f64 = 10.0;
/// The number of lines on which either is tried.
const LINES: usize = 9;
/// The number of points with which the field is integrated along a line. Its halves are the steps that are tried.
const POINTS: usize = 256;

/// A path from one layer to the next, in r plus z, is typically this multiple of the gap between them.
const PATH_PER_GAP: f64 = 2.0;

/// The typical path in mm, in r plus z, across the widest gap between two barrels or two disks.
pub(super) fn longest_step(detector: &Detector) -> f64 {
    let widest_gap = |of_barrels: bool| {
        let layers = detector.layers.iter().filter(|layer| layer.is_barrel == of_barrels);
        let mut positions: Vec<_> = layers.map(|layer| layer.position.abs()).collect();
        positions.sort_by(f64::total_cmp);
        positions.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max)
    };
    PATH_PER_GAP * widest_gap(true).max(widest_gap(false))
}

/// The field within the reach of a detector's layers. Lengths are in mm.
pub(super) struct Sampling<'a> {
    field: &'a Field,
    pub max_r: f64,
    pub max_z: f64,
}

impl<'a> Sampling<'a> {
    pub fn of(detector: &'a Detector) -> Self {
        // A TPC has no layers, and a uniform field.
        let reach = |end: fn(&Layer) -> f64| detector.layers.iter().map(end).fold(1.0, f64::max);
        let (max_r, max_z) = (reach(|layer| layer.r[1]), reach(|layer| layer.z[1].max(-layer.z[0])));
        Self { field: &detector.description.field, max_r, max_z }
    }

    /// The number of nodes in r^2 and in z.
    pub fn nodes(&self) -> [usize; 2] {
        if self.field.is_uniform() {
            return [2, 2];
        }
        [0, 1].map(|axis| {
            let mut cells = LEAST_CELLS[axis];
            while cells < MOST_CELLS[axis] && !self.is_resolved(axis, cells) {
                cells *= 2;
            }
            cells + 1
        })
    }

    /// B_z at shares of the grid's extent in r^2 and in z.
    fn on_grid(&self, shares: [f64; 2]) -> f64 {
        self.field.at(self.max_r * shares[0].sqrt(), self.max_z * (2.0 * shares[1] - 1.0))[1]
    }

    /// Whether interpolation gives the field in the middle of this number of cells along an axis.
    fn is_resolved(&self, axis: usize, cells: usize) -> bool {
        let (mut error, mut size) = (0.0, 0.0);
        for line in 0..LINES {
            let at = |place: f64| {
                let mut shares = [line as f64 / (LINES - 1) as f64; 2];
                shares[axis] = place / cells as f64;
                self.on_grid(shares)
            };
            for cell in (0..cells).map(|cell| cell as f64) {
                let middle = at(cell + 0.5);
                error += (0.5 * (at(cell) + at(cell + 1.0)) - middle).abs();
                size += middle.abs();
            }
        }
        error <= GRID_TOLERANCE * size
    }

    /// The inverse of the longest path, in r plus z, that one step may take. It is 0 if there is no limit.
    pub fn steps_per_mm(&self) -> f64 {
        if self.field.is_uniform() {
            return 0.0;
        }
        let end_of = |line: usize| DVec2::new(self.max_r, self.max_z * (2.0 * line as f64 / (LINES - 1) as f64 - 1.0));
        (0..LINES).map(|line| self.steps_per_mm_towards(end_of(line))).fold(0.0, f64::max)
    }

    /// The same for the straight line from the origin to a point (r, z).
    fn steps_per_mm_towards(&self, end: DVec2) -> f64 {
        let at = |share: f64| self.field.at(share * end.x, share * end.y)[1];
        let fine: Vec<f64> = (0..POINTS).map(|point| at((point as f64 + 0.5) / POINTS as f64)).collect();
        let size = fine.iter().map(|field| field.abs()).sum::<f64>();
        // A step samples the field at the two points of Gauss's quadrature.
        let spread = 0.5 / 3f64.sqrt();
        let error_with = |steps: usize| -> f64 {
            let of_step = |(step, points): (usize, &[f64])| {
                let sample = |offset: f64| at((step as f64 + 0.5 + offset) / steps as f64);
                (0.5 * (sample(-spread) + sample(spread)) * points.len() as f64 - points.iter().sum::<f64>()).abs()
            };
            fine.chunks(POINTS / steps).enumerate().map(of_step).sum()
        };
        let length = end.x + end.y.abs();
        let mut steps = 1;
        while steps < POINTS && length / steps as f64 > 2.0 * LEAST_STEP_MM && error_with(steps) > STEP_TOLERANCE * size
        {
            steps *= 2;
        }
        if steps == 1 { 0.0 } else { steps as f64 / length }
    }
}
