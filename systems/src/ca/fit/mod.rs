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
pub(crate) use helixa_shaders::physics::constants::MIN_FIELD;
use serde::{Deserialize, Serialize};

use crate::ca::early_duplicates::EarlyDuplicates;
use crate::ca::hit_index::Points;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;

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
        /// Method of the fit in the transverse plane. "broken_line" fits a circle with a kink at each scatterer, and
        /// "riemann" fits a plane to the hits mapped onto a paraboloid. Both allow for the same multiple scattering.
        method: Method = Method::BrokenLine;
        /// Most hits of a track that are fitted, counted from the innermost. The others stay on the track but do not
        /// affect its parameters. Raising it improves the resolution of long tracks.
        max_hits: u32 = 4, between(3.0, 1000.0);
        /// Model of the material for multiple scattering. "uniform" spreads `radiation_lengths_per_mm` evenly along the
        /// track, as Patatrack does. "detector" uses the modules and passive parts of the detector that the track
        /// crosses.
        material: Material = Material::Uniform;
        /// Material along the track in radiation lengths per mm, if `material` is "uniform". Raising it gives larger
        /// uncertainties and a smaller chi2.
        radiation_lengths_per_mm: f64 = 3.75e-4, non_negative;
        /// Factor on the scattering variance between two hits, which is then applied as a kink at each of them, if
        /// `material` is "uniform". Raising it gives larger uncertainties and a smaller chi2.
        uniform_share: f64 = 0.7, non_negative;
        /// Mass in GeV that is assumed for every particle, if `material` is "detector". The default is that of the
        /// pion. Raising it expects more scattering of slow tracks. With "uniform", particles move at the speed of
        /// light.
        mass: f64 = 0.13957, non_negative;
        /// Tracks above this transverse momentum in GeV are taken to scatter as much as a track of this pT. This keeps
        /// an overestimated momentum from making the uncertainties too small. Lowering it enlarges those of hard
        /// tracks.
        max_scattering_pt: f64 = 20.0, positive;
    }
}

table! {
    /// The helix of each of the [`Candidates`] at its closest approach to the beam, in mm, rad and GeV.
    ///
    /// `qopt` is the charge over pT, and `cot` is the cotangent of the polar angle.
    pub struct Fits("fits") of Fit {
        /// The degrees of freedom. It is 0 if the candidate was not fitted, and the other columns then mean nothing.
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
        /// It is 1 for the detector's material, and 0 for uniform material.
        uses_detector: u32,
        passives: u32,
        /// The signed curvature in 1/mm of a positive track, times its pT in GeV.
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
    /// Material without sensors. A cylinder is at the radius `position` and spans `low` to `high` in z. A disk is at
    /// that z and spans those radii. `material` is its thickness in radiation lengths.
    struct PassivePart { is_cylinder: u32, position: f32, low: f32, high: f32, material: f32 }
}

/// All that the fit knows of the field and the material.
#[derive(Clone)]
struct FitModel {
    fitting: Fitting,
    layers: Vec<LayerMaterial>,
    passives: Vec<PassivePart>,
}

impl FitModel {
    fn new(settings: &FitSettings, detector: &Detector) -> Result<Self> {
        if detector.description.field.central().abs() < MIN_FIELD {
            return Err(Error::input(format!(
                "setting `field.uniform`: the track fit measures momenta from the bending, so the detector needs a \
                 field of at least {MIN_FIELD} T at its centre"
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
    model: FitModel,
}

impl Stage for HelixFit {
    const NAME: &'static str = "fit";
    const ROLE: Role = Role::Tracking;
    type Reads = (Modules, Hits, Points, Candidates, CandidateHits, EarlyDuplicates);
    type Writes = (Fits,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let model = FitModel::new(&setup.settings()?, setup.detector)?;
        setup.constant_table(setup.detector.modules.clone())?;
        Ok(Self { model })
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
            .constant("fitting", &self.model.fitting)
            .list("layers", &self.model.layers)
            .list("passives", &self.model.passives);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (modules, hits, points, candidates, candidate_hits, early_duplicates) = reads;
        let (fits,) = writes;
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        fits.reshape_like(candidates);
        fits.ndof.fill(0);
        let wanted = (0..candidates.rows()).filter(|&row| early_duplicates.is_duplicate[row] == 0);
        let source = cpu::Source { model: &self.model, modules, hits, points };
        source.fit_all(wanted, |row| candidate_hits.points(candidates, row), scratch, fits);
    }
}
