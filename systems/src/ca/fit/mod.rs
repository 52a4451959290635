//! Fits a helix with multiple scattering to every candidate.

mod broken_line;
mod cpu;
mod filter;
mod helix;
mod material;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod twin_tests;

use helixa_core::detector::Modules;
use helixa_core::hits::Hits;
use helixa_shaders::ca::fit as kernels;
use serde::{Deserialize, Serialize};

use crate::ca::early_duplicates::EarlyDuplicates;
use crate::ca::hit_index::Points;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;
pub(crate) use helixa_shaders::physics::constants::MIN_FIELD;
pub(crate) use helixa_shaders::physics::material::HIGHLAND_GEV;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Material {
    Uniform,
    Detector,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    BrokenLine,
    Riemann,
}

settings! {
    pub struct FitSettings("fit") {
        /// The fit of the circle: "broken_line" or "riemann".
        method: Method = Method::BrokenLine;
        /// Only so many hits are fitted, from the inside.
        max_hits: u32 = 4, between(3.0, 1000.0);
        /// "uniform" spreads `radiation_lengths_per_mm` along the track. "detector" scatters in
        /// the modules and passive parts that the track crosses.
        material: Material = Material::Uniform;
        radiation_lengths_per_mm: f64 = 3.75e-4, non_negative;
        /// The share of a stretch's scattering variance that "uniform" gives to each of its ends.
        uniform_share: f64 = 0.7, non_negative;
        /// The mass in GeV that "detector" assumes. "uniform" takes the speed of light.
        mass: f64 = 0.13957, non_negative;
        /// Tracks above this pT in GeV scatter as if they had it.
        max_scattering_pt: f64 = 20.0, positive;
    }
}

table! {
    /// One row for each of the [`Candidates`], at the closest approach to the beam.
    pub struct Fits("fits") of Fit {
        /// 0 if the candidate was not fitted. The other columns then mean nothing.
        ndof: u32,
        chi2: f32,
        phi: f32,
        d0: f32,
        qopt: f32,
        cot: f32,
        z0: f32,
        var_phi: f32,
        cov_phi_d0: f32,
        cov_phi_qopt: f32,
        var_d0: f32,
        cov_d0_qopt: f32,
        var_qopt: f32,
        var_cot: f32,
        cov_cot_z0: f32,
        var_z0: f32,
    }
}

constants! {
    struct Fitting {
        max_hits: u32,
        is_riemann: u32,
        modules: u32,
        /// 0 for uniform material.
        uses_detector: u32,
        passives: u32,
        /// Curvature times pT for a positive charge.
        bending: f32,
        radiation_lengths_per_mm: f32,
        uniform_share: f32,
        mass2: f32,
        min_inverse_pt: f32,
    }
}

constants! {
    struct LayerMaterial { is_barrel: u32, material: f32 }
}

constants! {
    /// A cylinder or a disk: `position` is its r or z, and `low` to `high` its extent in the other.
    struct PassivePart { is_cylinder: u32, position: f32, low: f32, high: f32, material: f32 }
}

#[derive(Clone)]
struct Rules {
    fitting: Fitting,
    layers: Vec<LayerMaterial>,
    passives: Vec<PassivePart>,
}

impl Rules {
    fn new(settings: &FitSettings, detector: &Detector) -> Result<Self> {
        if detector.description.field.central().abs() < MIN_FIELD {
            return Err(Error::input(format!(
                "setting `field.uniform`: the fit needs at least {MIN_FIELD} T to measure momenta"
            )));
        }
        let uses_detector = settings.material == Material::Detector;
        let passives: Vec<_> = (detector.description.passive.iter().filter(|_| uses_detector))
            .map(|part| {
                let (position, [low, high]) = if part.is_tube() { (part.r[0], part.z) } else { (part.z[0], part.r) };
                let [position, low, high, material] = [position, low, high, part.material].map(|value| value as f32);
                PassivePart { is_cylinder: part.is_tube().into(), position, low, high, material }
            })
            .collect();
        let layers = (detector.layers.iter())
            .map(|layer| LayerMaterial { is_barrel: layer.is_barrel.into(), material: layer.sensor.material as f32 });
        let fitting = Fitting {
            max_hits: settings.max_hits,
            is_riemann: (settings.method == Method::Riemann).into(),
            modules: detector.modules.rows() as u32,
            uses_detector: uses_detector.into(),
            passives: passives.len() as u32,
            bending: detector.bending() as f32,
            radiation_lengths_per_mm: settings.radiation_lengths_per_mm as f32,
            uniform_share: settings.uniform_share as f32,
            mass2: if uses_detector { settings.mass.powi(2) as f32 } else { 0.0 },
            min_inverse_pt: settings.max_scattering_pt.recip() as f32,
        };
        Ok(Self { fitting, layers: layers.collect(), passives })
    }
}

/// The stage `fit`.
pub(crate) struct HelixFit {
    rules: Rules,
}

impl Stage for HelixFit {
    const NAME: &'static str = "fit";
    const ROLE: Role = Role::Tracking;
    type Reads = (Modules, Hits, Points, Candidates, CandidateHits, EarlyDuplicates);
    type Writes = (Fits,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let rules = Rules::new(&setup.settings()?, setup.detector)?;
        setup.constant_table(setup.detector.modules.clone())?;
        Ok(Self { rules })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (modules, hits, points, candidates, candidate_hits, early_duplicates) = reads;
        let (fits,) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(fits, candidates);
        gpu.for_rows(&kernels::FIT, candidates)
            .read(modules)
            .read(hits)
            .read(points)
            .read(candidates)
            .read(candidate_hits)
            .read(early_duplicates)
            .write(fits)
            .constant("fitting", &self.rules.fitting)
            .list("layers", &self.rules.layers)
            .list("passives", &self.rules.passives);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (modules, hits, points, candidates, candidate_hits, early_duplicates) = reads;
        let (fits,) = writes;
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        fits.reshape_like(candidates);
        fits.ndof.fill(0);
        let wanted = (0..candidates.rows()).filter(|&row| early_duplicates.is_duplicate[row] == 0);
        let source = cpu::Source { rules: &self.rules, modules, hits, points };
        source.fit_all(wanted, |row| candidate_hits.points(candidates, row), scratch, fits);
    }
}
