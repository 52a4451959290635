//! A time projection chamber: a cylinder of gas, split at z = 0 and read out on both end plates.
//!
//! Each plate has sectors with straight pad rows. In a sector's frame x points outwards through
//! its middle, y lies along the rows, and z is the global z.

use std::f64::consts::{PI, TAU};

use helixa_shaders::tpc::chamber::{CLUSTER_MAX_SIN_PHI, CLUSTER_MAX_SLOPE};
use serde::{Deserialize, Serialize};

use super::Matter;
use crate::settings::check;
use crate::settings::rules::{between, non_negative, positive};
use crate::{Error, Result};

const MAX_ROWS: f64 = 1000.0;
const MAX_SIZE_MM: f64 = 10_000.0;
/// Smearing puts a cluster at most so many of its errors beyond its sector.
const SIGMAS_OF_TOLERANCE: f64 = 6.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tpc {
    /// On each end plate. Those that read z > 0 are numbered first, anticlockwise from the x axis.
    pub sectors_per_side: u32,
    /// From the central electrode to an end plate.
    pub drift_length: f64,
    /// A row has as many pairs of pads as fit this far from the sector's edges.
    pub edge_gap: f64,
    /// From the inside out.
    pub pad_rows: Vec<PadRows>,
    pub errors: ClusterErrors,
    /// Two clusters of a row are one if they are closer than so many pads in y ...
    pub merge_pads: f64,
    /// ... and so many mm in z.
    pub merge_z: f64,
    pub gas: Matter,
}

/// Adjacent rows with the same pads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PadRows {
    /// The middle of the first row.
    pub x: f64,
    pub rows: u32,
    /// Along x, and so the distance from row to row.
    pub pad_length: f64,
    pub pad_width: f64,
}

/// One row, which is the same in every sector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PadRow {
    pub x: f64,
    /// The pads cover |y| up to this.
    pub half_width: f64,
    /// The |y| of the sector's edge.
    pub edge: f64,
    pub pad_length: f64,
    pub pad_width: f64,
}

/// The three parts of a cluster's error in mm, which add in quadrature.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterErrors {
    /// What every cluster has, in y and in z.
    pub base: f64,
    /// From a track that crosses a pad of the reference length at 45 degrees.
    pub angular: f64,
    /// From diffusion over the whole drift length, for a pad of the reference length.
    pub diffusion_y: f64,
    pub diffusion_z: f64,
}

impl ClusterErrors {
    pub const REFERENCE_PAD_LENGTH_MM: f64 = 10.0;
    /// Errors stop growing at this sine of the angle to the x axis, ...
    pub const MAX_SIN_PHI: f64 = CLUSTER_MAX_SIN_PHI;
    /// ... and at this dz per transverse length, where a cluster would fall apart.
    pub const MAX_SLOPE: f64 = CLUSTER_MAX_SLOPE;

    /// The variances in y and z. `drift` is a share of the drift length, `sin_phi` belongs to the
    /// track's angle to the x axis, and `slope` is its dz per transverse length.
    pub fn variances(&self, pad_length: f64, drift: f64, sin_phi: f64, slope: f64) -> [f64; 2] {
        let length = pad_length / Self::REFERENCE_PAD_LENGTH_MM;
        let sin2 = sin_phi.abs().min(Self::MAX_SIN_PHI).powi(2);
        let angular = self.angular.powi(2) * length / (1.0 - sin2);
        let slope2 = slope.abs().min(Self::MAX_SLOPE).powi(2);
        [(sin2, self.diffusion_y), (slope2, self.diffusion_z)]
            .map(|(tilt, diffusion)| self.base.powi(2) + angular * tilt + diffusion.powi(2) * drift / length)
    }
}

impl Tpc {
    /// The keys under `tpc` that `--set` sends to the detector. The others go to the chain.
    pub const KEYS: [&str; 8] =
        ["sectors_per_side", "drift_length", "edge_gap", "pad_rows", "errors", "merge_pads", "merge_z", "gas"];

    /// On both sides together.
    pub fn sectors(&self) -> u32 {
        2 * self.sectors_per_side
    }

    /// The sign of the z that a sector reads.
    pub fn side(&self, sector: u32) -> f64 {
        if sector < self.sectors_per_side { 1.0 } else { -1.0 }
    }

    /// The angle that a sector spans.
    pub fn sector_width(&self) -> f64 {
        TAU / f64::from(self.sectors_per_side)
    }

    /// The azimuth of a sector's x axis, from 0 to 2 pi.
    pub fn sector_angle(&self, sector: u32) -> f64 {
        (f64::from(sector % self.sectors_per_side) + 0.5) * self.sector_width()
    }

    /// The share of the drift length that charge from `z` drifts.
    pub fn drift(&self, z: f64) -> f64 {
        (1.0 - z.abs() / self.drift_length).abs()
    }

    /// Every row of a sector, from the inside out.
    pub fn rows(&self) -> Vec<PadRow> {
        let opening = (0.5 * self.sector_width()).tan();
        let row = |&PadRows { x, pad_length, pad_width, .. }: &PadRows, index: u32| {
            let x = x + f64::from(index) * pad_length;
            let half_width = ((x * opening - self.edge_gap) / pad_width).floor() * pad_width;
            PadRow { x, half_width, edge: x * opening, pad_length, pad_width }
        };
        self.pad_rows.iter().flat_map(|group| (0..group.rows).map(move |index| row(group, index))).collect()
    }

    /// The gas fills the space between these radii, which just hold the rows.
    pub fn gas_radii(&self) -> [f64; 2] {
        let (first, last) = (&self.pad_rows[0], &self.pad_rows[self.pad_rows.len() - 1]);
        [first.span()[0], last.span()[1] / (PI / f64::from(self.sectors_per_side)).cos()]
    }

    /// Says why a cluster cannot be one of this chamber's. `rows` are those of [`Self::rows`].
    pub fn check_cluster(&self, rows: &[PadRow], sector: u64, row: u64, y: f64, z: f64) -> Result<(), String> {
        if sector >= self.sectors().into() {
            return Err(format!("the TPC has no sector {sector}, only 0 to {}", self.sectors() - 1));
        }
        let pads = rows.get(row as usize);
        let pads = pads.ok_or_else(|| format!("the TPC has no row {row}, only 0 to {}", rows.len() - 1))?;
        let [slack_y, slack_z] = (self.errors.variances(pads.pad_length, 1.0, 1.0, ClusterErrors::MAX_SLOPE))
            .map(|variance| SIGMAS_OF_TOLERANCE * variance.sqrt());
        let hint = "lengths must be in the sector's frame, and the detector the right one";
        if y.is_nan() || y.abs() > pads.edge + slack_y {
            return Err(format!("`y` = {y:.1} is far outside row {row}, which ends at ±{:.1}; {hint}", pads.edge));
        }
        let side = self.side(sector as u32);
        if !(-slack_z..=self.drift_length + slack_z).contains(&(side * z)) {
            let end = side * self.drift_length;
            return Err(format!("`z` = {z:.1} is far outside sector {sector}, which reads 0 to {end}; {hint}"));
        }
        Ok(())
    }

    pub(super) fn check(&self) -> Result<()> {
        let size = between(0.1, MAX_SIZE_MM);
        check("tpc.sectors_per_side", self.sectors_per_side, between(3.0, 360.0))?;
        check("tpc.drift_length", self.drift_length, &size)?;
        check("tpc.edge_gap", self.edge_gap, non_negative)?;
        check("tpc.merge_pads", self.merge_pads, between(0.0, 10.0))?;
        check("tpc.merge_z", self.merge_z, between(0.0, 100.0))?;
        check("tpc.errors.base", self.errors.base, positive)?;
        check("tpc.errors.angular", self.errors.angular, non_negative)?;
        check("tpc.errors.diffusion_y", self.errors.diffusion_y, non_negative)?;
        check("tpc.errors.diffusion_z", self.errors.diffusion_z, non_negative)?;
        self.gas.check("tpc.gas")?;
        let mut free_from = 0.0;
        for (index, group) in self.pad_rows.iter().enumerate() {
            let key = |name: &str| format!("tpc.pad_rows.{index}.{name}");
            check(&key("rows"), group.rows, between(1.0, MAX_ROWS))?;
            check(&key("x"), group.x, &size)?;
            check(&key("pad_length"), group.pad_length, &size)?;
            check(&key("pad_width"), group.pad_width, &size)?;
            let [start, end] = group.span();
            // Groups that touch differ by rounding.
            if start + 1e-6 < free_from {
                return Err(Error::input(format!(
                    "setting `{}`: these pads start at x = {start:.2}, inside what reaches {free_from:.2}; \
                     rows must be listed from the inside out and not overlap",
                    key("x")
                )));
            }
            free_from = end;
        }
        let rows: f64 = self.pad_rows.iter().map(|group| f64::from(group.rows)).sum();
        check("tpc.pad_rows (the number of rows)", rows, between(1.0, MAX_ROWS))?;
        match self.rows().iter().position(|row| row.half_width <= 0.0) {
            Some(row) => Err(Error::input(format!("setting `tpc.edge_gap`: it leaves no room for pads in row {row}"))),
            None => Ok(()),
        }
    }
}

impl PadRows {
    /// The x at which the pads start and end.
    fn span(&self) -> [f64; 2] {
        let start = self.x - 0.5 * self.pad_length;
        [start, start + f64::from(self.rows) * self.pad_length]
    }
}
