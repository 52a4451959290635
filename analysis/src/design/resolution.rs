//! The analytic resolution against pT and eta.

use rayon::prelude::*;
use serde::Serialize;

use super::covariance::{Errors, errors_of, layers_with_hits, width_of_mixture};
use super::path::PathPoint;
use super::rays::{azimuth, origin_in};
use super::tracer::Tracer;

/// Each point stands on this number of tracks, of both charges and from all along the beam spot.
const TRACKS_PER_POINT: usize = 8;

/// Where an error changes by more than this factor from one eta to the next, the acceptance ends in between.
const STEEPEST_STEP: f64 = 4.0;

/// What is measured of a track.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measured {
    Pt,
    D0,
    Z0,
}

impl Measured {
    pub const ALL: [Self; 3] = [Self::Pt, Self::D0, Self::Z0];

    pub fn key(self) -> &'static str {
        ["pt", "d0", "z0"][self as usize]
    }

    pub fn symbol(self) -> &'static str {
        ["pT", "d0", "z0"][self as usize]
    }

    /// The label of a plot's axis.
    pub fn label(self) -> &'static str {
        ["σ(pT) / pT [%]", "σ(d0) [µm]", "σ(z0) [µm]"][self as usize]
    }

    /// The factor that takes an error to the unit of that label.
    pub fn scale(self) -> f64 {
        [100.0, 1000.0, 1000.0][self as usize]
    }
}

/// The errors at one pT in GeV and one eta. Those of d0 and z0 are in mm.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Resolution {
    pub pt: f64,
    pub eta: f64,
    pub sigma_pt_rel: Option<f64>,
    pub sigma_d0: f64,
    pub sigma_z0: f64,
}

impl Resolution {
    /// Returns `None` if most such tracks have too few hits to be fitted.
    pub(super) fn at(tracer: &Tracer, pt: f64, eta: f64) -> Option<Self> {
        let description = &tracer.detector.description;
        let of_track = |index: usize| {
            let charge = if index.is_multiple_of(2) { 1.0 } else { -1.0 };
            let origin = origin_in(&description.beam, index, TRACKS_PER_POINT);
            let start = PathPoint::start(origin, azimuth(index), eta, charge / pt);
            let crossings = Some(tracer.follow(start)).filter(|all| layers_with_hits(all) >= tracer.least_layers)?;
            errors_of(&crossings, &start, &description.field)
        };
        let all: Vec<Errors> = (0..TRACKS_PER_POINT).filter_map(of_track).collect();
        let width = |part: usize| width_of_mixture(&Vec::from_iter(all.iter().map(|errors| (1.0, errors[part]))));
        let resolution = Self { pt, eta, sigma_pt_rel: width(0), sigma_d0: width(1)?, sigma_z0: width(2)? };
        (2 * all.len() >= TRACKS_PER_POINT).then_some(resolution)
    }

    pub fn of(&self, measured: Measured) -> Option<f64> {
        [self.sigma_pt_rel, Some(self.sigma_d0), Some(self.sigma_z0)][measured as usize]
    }
}

/// The resolution on a grid, eta by eta for one pT after another.
#[derive(Default)]
pub struct ResolutionGrid {
    pts: Vec<f64>,
    etas: Vec<f64>,
    points: Vec<Option<Resolution>>,
}

impl ResolutionGrid {
    /// Both lists ascend. If no eta is negative, the detector is the same on both sides.
    pub(super) fn new(tracer: &Tracer, pts: &[f64], etas: Vec<f64>) -> Self {
        let at = |index: usize| Resolution::at(tracer, pts[index / etas.len()], etas[index % etas.len()]);
        Self { points: (0..pts.len() * etas.len()).into_par_iter().map(at).collect(), pts: pts.to_vec(), etas }
    }

    pub fn points(&self) -> impl Iterator<Item = &Resolution> {
        self.points.iter().flatten()
    }

    /// Interpolates in log(pT) and in eta, and extends the last interval of pT as a power law.
    fn between(&self, measured: Measured, pt: f64, eta: f64) -> Option<f64> {
        let eta = if *self.etas.first()? >= 0.0 { eta.abs() } else { eta };
        let below = |list: &[f64], value: f64| {
            Some(list.partition_point(|&at| at <= value).saturating_sub(1).min(list.len().checked_sub(2)?))
        };
        let (row, column) = (below(&self.pts, pt)?, below(&self.etas, eta)?);
        let along_eta = (eta - self.etas[column]) / (self.etas[column + 1] - self.etas[column]);
        let along_pt = (pt / self.pts[row]).log(self.pts[row + 1] / self.pts[row]);
        let log_at = |row: usize, column: usize| Some(self.points[row * self.etas.len() + column]?.of(measured)?.ln());
        let in_row = |row: usize| {
            let (low, high) = (log_at(row, column)?, log_at(row, column + 1)?);
            ((high - low).abs() < STEEPEST_STEP.ln()).then_some(low + (high - low) * along_eta)
        };
        let (low, high) = (in_row(row)?, in_row(row + 1)?);
        (along_pt >= 0.0 && (0.0..=1.0).contains(&along_eta)).then(|| (low + (high - low) * along_pt).exp())
    }

    /// The width of the residuals of a sample, whose tracks are given as weights with their pT and eta. There is none
    /// if most of them are at the edge of the acceptance or beyond.
    pub fn of_sample(&self, measured: Measured, tracks: impl Iterator<Item = (f64, [f64; 2])>) -> Option<f64> {
        let parts = tracks.map(|(weight, [pt, eta])| (weight, self.between(measured, pt, eta).unwrap_or(f64::NAN)));
        let parts: Vec<_> = parts.collect();
        let surplus: f64 = parts.iter().map(|&(weight, width)| if width.is_nan() { -weight } else { weight }).sum();
        width_of_mixture(&parts).filter(|_| surplus > 0.0)
    }
}
