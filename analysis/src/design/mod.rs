//! What a detector would measure, from its description alone: material, hits, coverage, area and resolution.

mod covariance;
mod layout;
pub mod optimise;
mod page;
mod path;
mod profile;
mod rays;
mod resolution;
mod tables;
mod tracer;

use std::sync::Arc;

use helixa_core::detector::Detector;

pub use self::page::Designs;
use self::profile::{AtEta, MAX_ETA, profile};
pub use self::resolution::{Measured, ResolutionGrid};
use self::tracer::Tracer;

const MM2_PER_M2: f64 = 1e6;
/// The values of pT in GeV at which a design has its resolution, and the number of its values of eta to a unit.
const PTS: [f64; 15] = [0.1, 0.14, 0.2, 0.3, 0.5, 0.7, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0];
const ETAS_PER_UNIT: f64 = 10.0;
/// A report interpolates between these.
const COARSE_PTS: [f64; 9] = [0.1, 0.2, 0.4, 1.0, 2.5, 6.0, 15.0, 40.0, 150.0];
const COARSE_ETAS_PER_UNIT: f64 = 5.0;

pub struct Design {
    pub label: String,
    pub detector: Arc<Detector>,
    /// What is doubtful in its description.
    pub warnings: Vec<String>,
    /// These two are empty in a parallel beam, which has no eta.
    profile: Vec<AtEta>,
    resolutions: ResolutionGrid,
}

impl Design {
    /// Works on all the threads of the present pool.
    pub fn of(label: String, detector: Arc<Detector>, warnings: Vec<String>) -> Self {
        let (mut along_eta, mut resolutions) = Default::default();
        if !detector.description.beam.is_parallel() {
            let tracer = Tracer::new(&detector);
            along_eta = profile(&tracer);
            resolutions = ResolutionGrid::new(&tracer, &PTS, etas_of(&detector, ETAS_PER_UNIT));
        }
        Self { label, detector, warnings, profile: along_eta, resolutions }
    }

    /// The lowest and the highest eta at which most tracks have hits on three layers.
    fn covered_etas(&self) -> Option<[f64; 2]> {
        let mut covered = self.profile.iter().filter(|at| at.coverage[0] >= 0.5).map(|at| at.eta);
        let first = covered.next()?;
        Some([first, covered.next_back().unwrap_or(first)])
    }
}

/// The resolution that a report draws over the measured one, for tracks with hits on at least so many layers.
pub fn expected_resolution(detector: &Detector, least_layers: usize) -> ResolutionGrid {
    let mut tracer = Tracer::new(detector);
    tracer.least_layers = tracer.least_layers.max(least_layers);
    ResolutionGrid::new(&tracer, &COARSE_PTS, etas_of(detector, COARSE_ETAS_PER_UNIT))
}

/// Evenly spaced values, as far as a track from the beam spot can meet any sensor.
fn etas_of(detector: &Detector, per_unit: f64) -> Vec<f64> {
    let description = &detector.description;
    let of_tpc = description.tpc.iter().map(|tpc| (tpc.gas_radii(), [-tpc.drift_length, tpc.drift_length]));
    let extents = detector.layers.iter().map(|layer| (layer.r, layer.z)).chain(of_tpc);
    let corners = extents.flat_map(|(r, z)| z.map(|z| ((z - description.beam.z) / r[0].max(1e-3)).asinh()));
    let [low, high] = corners.fold([0.0, 0.0], |[low, high], eta| [eta.min(low), eta.max(high)]);
    let low = if is_symmetric(detector) { 0.0 } else { low };
    let [first, last] = [low, high].map(|eta| (eta.clamp(-MAX_ETA, MAX_ETA) * per_unit).round() as i32);
    (first..=last).map(|step| f64::from(step) / per_unit).collect()
}

/// Whether each layer and each passive part has its like at -z, and the beam spot and the field are centred.
fn is_symmetric(detector: &Detector) -> bool {
    const TOLERANCE_MM: f64 = 1.0;
    let description = &detector.description;
    let of_layers =
        detector.layers.iter().map(|layer| (layer.r, layer.z, [layer.sensor.material, layer.sensor.sigma_u]));
    let of_parts = description
        .passive
        .iter()
        .map(|part| ([part.r[0].min(part.r[1]), part.r[0].max(part.r[1])], part.z, [part.material, 0.0]));
    let all: Vec<_> = of_layers.chain(of_parts).collect();
    let has_twin = |(r, z, numbers): &([f64; 2], [f64; 2], [f64; 2])| {
        all.iter().any(|(other_r, other_z, others)| {
            let gaps = [r[0] - other_r[0], r[1] - other_r[1], z[0] + other_z[1], z[1] + other_z[0]];
            numbers == others && gaps.iter().all(|gap| gap.abs() < TOLERANCE_MM)
        })
    };
    let field = &description.field;
    let is_field_even = field.is_symmetric() && field.at(0.0, 1e3)[1] == field.at(0.0, -1e3)[1];
    description.beam.z.abs() < TOLERANCE_MM && is_field_even && all.iter().all(has_twin)
}

/// The area in m² of some rows of the modules. Each side of a stereo sensor counts.
fn area_of(detector: &Detector, rows: impl IntoIterator<Item = usize>) -> f64 {
    rows.into_iter().fold(0.0, |sum, row| sum + detector.shapes[row].area(&detector.modules.row(row))) / MM2_PER_M2
}

fn silicon_area(detector: &Detector) -> f64 {
    area_of(detector, 0..detector.shapes.len())
}
