//! The unit of a file's lengths, and the signs that it is not the one that was assumed.

use std::fmt;

use glam::Vec3;
use helixa_core::detector::Detector;
use serde::{Deserialize, Serialize};

/// A point within this distance of the space that a layer takes up counts as on it.
const ON_LAYER_MM: f64 = 3.0;
/// The number of points, spread over a table, by which its unit is judged.
const SAMPLE_POINTS: usize = 64;
/// A first, smaller sample. If all of it is on layers, the unit is right.
const CONVINCING_POINTS: usize = 4;
/// Other units are tried if less than this share of the points is on layers.
const SUSPECT_SHARE: f64 = 0.5;
/// Another unit fits if it puts at least this share of the points on layers.
const FITTING_SHARE: f64 = 0.8;

/// The unit of the lengths in an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unit {
    #[default]
    Mm,
    Cm,
    M,
}

impl fmt::Display for Unit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["mm", "cm", "m"][*self as usize])
    }
}

impl Unit {
    pub(crate) fn in_mm(self) -> f32 {
        [1.0, 10.0, 1000.0][self as usize]
    }

    /// The other units from the largest, each with its size in this unit.
    pub(crate) fn others(self) -> impl Iterator<Item = (Self, f32)> {
        let others = [Self::M, Self::Cm, Self::Mm].into_iter().filter(move |&other| other != self);
        others.map(move |other| (other, other.in_mm() / self.in_mm()))
    }

    pub(crate) fn advice(self, fitting: Self) -> String {
        format!(
            "the hits do not fit the detector in {self}, but they do in {fitting}: give `--unit {fitting}`, which \
             takes their errors to be in {fitting} too"
        )
    }
}

/// How points lie in a detector of layers.
pub(crate) enum Fit {
    /// They are near enough to the layers as they are.
    Good,
    OtherUnit(Unit),
    /// Some are far from all layers, and no unit mends that.
    OtherDetector,
}

fn r_and_z(point: Vec3) -> (f64, f64) {
    (point.truncate().as_dvec2().length(), point.z.into())
}

/// `point` gives each of `count` points, taken to be in `unit` and converted to mm.
pub(crate) fn fit(detector: &Detector, unit: Unit, count: usize, point: impl Fn(usize) -> Option<Vec3>) -> Fit {
    let is_on_layer = |point: Vec3| {
        let (r, z) = r_and_z(point);
        detector.layers.iter().any(|layer| layer.distance(r, z) <= ON_LAYER_MM)
    };
    let spread = |points: usize| (0..count).step_by(count.div_ceil(points).max(1)).filter_map(&point);
    if spread(CONVINCING_POINTS).all(is_on_layer) {
        return Fit::Good;
    }
    let sample: Vec<_> = spread(SAMPLE_POINTS).collect();
    let share = |factor: f32| {
        sample.iter().filter(|&&point| is_on_layer(factor * point)).count() as f64 / sample.len().max(1) as f64
    };
    let fitting = || unit.others().find(|&(_, factor)| share(factor) >= FITTING_SHARE);
    let is_far = |&point: &Vec3| {
        let (r, z) = r_and_z(point);
        detector.layer_at(None, r, z).is_err()
    };
    match (share(1.0) < SUSPECT_SHARE).then(fitting).flatten() {
        Some((other, _)) => Fit::OtherUnit(other),
        None if sample.iter().any(is_far) => Fit::OtherDetector,
        None => Fit::Good,
    }
}
