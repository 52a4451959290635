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
/// Smearing can put a cluster outside its sector, but not by more than this number of its largest errors.
const SIGMAS_OF_TOLERANCE: f64 = 6.0;
/// Groups of pad rows that touch may overlap by this length in mm, through rounding.
const ROUNDING_MM: f64 = 1e-6;

/// The section `[tpc]` of a detector. Lengths are in mm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tpc {
    /// The number of sectors on each end plate. Those that read z > 0 are numbered first, anticlockwise from the
    /// x axis.
    pub sectors_per_side: u32,
    /// The distance from the central electrode to an end plate.
    pub drift_length: f64,
    /// The least distance from a pad to the sector's edge. A row has as many pairs of pads as that leaves room for.
    pub edge_gap: f64,
    /// The groups of pad rows, from the inside out.
    pub pad_rows: Vec<PadRows>,
    pub errors: ClusterErrors,
    /// Two simulated clusters of a row merge if they are closer than this number of pads in y, and than `merge_z` in z.
    pub merge_pads: f64,
    /// Two simulated clusters of a row merge if they are closer than this length in z, and than `merge_pads` in y.
    pub merge_z: f64,
    pub gas: Matter,
}

/// A group of adjacent rows with the same pads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PadRows {
    /// The x of the middle of the first row.
    pub x: f64,
    /// The number of rows.
    pub rows: u32,
    /// A pad's size along x, which is also the distance from row to row.
    pub pad_length: f64,
    /// A pad's size along y.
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
    /// The error that every cluster has, in y and in z.
    pub base: f64,
    /// The error from a track that crosses a pad of the reference length at 45 degrees.
    pub angular: f64,
    /// The errors in y and in z from diffusion over the whole drift length, for a pad of the reference length.
    pub diffusion_y: f64,
    pub diffusion_z: f64,
}

impl ClusterErrors {
    /// The errors are stated for a pad of this length.
    pub const REFERENCE_PAD_LENGTH_MM: f64 = 10.0;
    /// Errors stop growing at this sine of the track's angle to the x axis.
    pub const MAX_SIN_PHI: f64 = CLUSTER_MAX_SIN_PHI;
    /// Errors stop growing at this dz per transverse length, beyond which a cluster would fall apart.
    pub const MAX_SLOPE: f64 = CLUSTER_MAX_SLOPE;

    /// Returns a cluster's variances in y and z, in mm^2. `drift` is a fraction of the drift length, `sin_phi` is the
    /// sine of the track's angle to the x axis, and `slope` is its dz per transverse length.
    ///
    /// This is ALICE's model. A longer pad spreads an inclined track's charge more, and averages diffusion over more
    /// electrons.
    pub fn variances(&self, pad_length: f64, drift: f64, sin_phi: f64, slope: f64) -> [f64; 2] {
        let relative_length = pad_length / Self::REFERENCE_PAD_LENGTH_MM;
        let sin2 = sin_phi.abs().min(Self::MAX_SIN_PHI).powi(2);
        let slope2 = slope.abs().min(Self::MAX_SLOPE).powi(2);
        let angular = self.angular.powi(2) * relative_length / (1.0 - sin2);
        let variance = |tilt2: f64, diffusion: f64| {
            self.base.powi(2) + angular * tilt2 + diffusion.powi(2) * drift / relative_length
        };
        [variance(sin2, self.diffusion_y), variance(slope2, self.diffusion_z)]
    }
}

impl Tpc {
    /// The keys under `tpc` that `--set` sends to the detector. The others go to the chain.
    pub const KEYS: [&str; 8] =
        ["sectors_per_side", "drift_length", "edge_gap", "pad_rows", "errors", "merge_pads", "merge_z", "gas"];

    /// The number of sectors on both end plates together.
    pub fn sectors(&self) -> u32 {
        2 * self.sectors_per_side
    }

    /// The sign of the z that a sector reads.
    pub fn side(&self, sector: u32) -> f64 {
        if sector < self.sectors_per_side { 1.0 } else { -1.0 }
    }

    /// The angle that a sector spans, in rad.
    pub fn sector_width(&self) -> f64 {
        TAU / f64::from(self.sectors_per_side)
    }

    /// The azimuth of a sector's x axis, from 0 to 2 pi.
    pub fn sector_angle(&self, sector: u32) -> f64 {
        (f64::from(sector % self.sectors_per_side) + 0.5) * self.sector_width()
    }

    /// The fraction of the drift length that charge from `z` drifts.
    pub fn drift(&self, z: f64) -> f64 {
        (1.0 - z.abs() / self.drift_length).abs()
    }

    /// Every row of a sector, from the inside out.
    pub fn rows(&self) -> Vec<PadRow> {
        let edge_per_x = (0.5 * self.sector_width()).tan();
        let mut rows = Vec::new();
        for &PadRows { x: first_x, rows: count, pad_length, pad_width } in &self.pad_rows {
            for index in 0..count {
                let x = first_x + f64::from(index) * pad_length;
                let edge = x * edge_per_x;
                let pads_to_each_side = ((edge - self.edge_gap) / pad_width).floor();
                rows.push(PadRow { x, half_width: pads_to_each_side * pad_width, edge, pad_length, pad_width });
            }
        }
        rows
    }

    /// The gas fills the space between these radii, which just hold the rows.
    pub fn gas_radii(&self) -> [f64; 2] {
        let [inner_x, _] = self.pad_rows[0].span();
        let [_, outer_x] = self.pad_rows[self.pad_rows.len() - 1].span();
        // The rows are straight, so they are furthest out at the sector's edge.
        [inner_x, outer_x / (PI / f64::from(self.sectors_per_side)).cos()]
    }

    /// Says why a cluster cannot be one of this chamber's. `rows` are those of [`Self::rows`].
    pub fn check_cluster(&self, rows: &[PadRow], sector: u64, row: u64, y: f64, z: f64) -> Result<(), String> {
        if sector >= self.sectors().into() {
            return Err(format!("the TPC has no sector {sector}; its sectors are 0 to {}", self.sectors() - 1));
        }
        let Some(pads) = rows.get(row as usize) else {
            return Err(format!("the TPC has no row {row}; its pad rows are 0 to {}", rows.len() - 1));
        };
        let largest_variances = self.errors.variances(pads.pad_length, 1.0, 1.0, ClusterErrors::MAX_SLOPE);
        let [margin_y, margin_z] = largest_variances.map(|variance| SIGMAS_OF_TOLERANCE * variance.sqrt());
        let hint = "check that `y` and `z` are in the sector's frame, and that `--unit` and `--detector` are right";
        if y.is_nan() || y.abs() > pads.edge + margin_y {
            let edge = pads.edge;
            return Err(format!("`y` = {y:.1} mm is far outside row {row}, which ends at ±{edge:.1} mm; {hint}"));
        }
        let side = self.side(sector as u32);
        if !(-margin_z..=self.drift_length + margin_z).contains(&(side * z)) {
            let end = side * self.drift_length;
            return Err(format!("`z` = {z:.1} mm is far outside sector {sector}, which reads 0 to {end} mm; {hint}"));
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
        self.check_pad_rows()
    }

    fn check_pad_rows(&self) -> Result<()> {
        let size = between(0.1, MAX_SIZE_MM);
        let mut previous_end = 0.0;
        for (index, group) in self.pad_rows.iter().enumerate() {
            let key = |name: &str| format!("tpc.pad_rows.{index}.{name}");
            check(&key("rows"), group.rows, between(1.0, MAX_ROWS))?;
            check(&key("x"), group.x, &size)?;
            check(&key("pad_length"), group.pad_length, &size)?;
            check(&key("pad_width"), group.pad_width, &size)?;
            let [start, end] = group.span();
            if start + ROUNDING_MM < previous_end {
                return Err(Error::input(format!(
                    "setting `{}`: these pads start at x = {start:.2} mm, but the room for them starts at \
                     {previous_end:.2} mm; the groups of rows must be listed from the inside out and not overlap",
                    key("x")
                )));
            }
            previous_end = end;
        }
        let rows: f64 = self.pad_rows.iter().map(|group| f64::from(group.rows)).sum();
        check("tpc.pad_rows (the number of rows)", rows, between(1.0, MAX_ROWS))?;
        match self.rows().iter().position(|row| row.half_width <= 0.0) {
            Some(row) => Err(Error::input(format!(
                "setting `tpc.edge_gap`: it leaves no room for pads in row {row}; lower it, or move the rows outwards"
            ))),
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
