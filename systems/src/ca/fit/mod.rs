//! Fits a helix with multiple scattering to every candidate.

mod broken_line;
mod course;
mod cpu;
mod filter;
mod helix;
mod material;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod twin_tests;

use helixa_core::detector::{Modules, Substance};
use helixa_core::hits::Hits;
use helixa_shaders::ca::fit as kernels;
pub(crate) use helixa_shaders::physics::constants::MIN_FIELD;
use serde::{Deserialize, Serialize};

use crate::ca::early_duplicates::EarlyDuplicates;
use crate::ca::hit_index::Points;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::physics::kalman::{FieldGrid, KalmanSettings, Medium, loss_per_radiation_length};
use crate::prelude::*;
use crate::survey::Survey;

/// A plain helix is good enough while a track of this pT in GeV turns by less than a radian in the fitted layers, and
/// while a central track crosses less than this number of radiation lengths. Energy loss is then below a fifth of the
/// resolution at 0.5 GeV.
const PLAIN_TURNING_PT: f64 = 0.2;
const PLAIN_MATERIAL: f64 = 0.07;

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
        /// pion. Raising it expects more scattering and energy loss of slow tracks. With "uniform", particles move at the speed of
        /// light.
        mass: f64 = 0.13957, non_negative;
        /// Tracks above this transverse momentum in GeV are taken to scatter as much as a track of this pT. Lowering it
        /// enlarges the uncertainties of hard tracks.
        max_scattering_pt: f64 = 20.0, positive;
        /// Whether the fit follows the curvature as it changes along the track, with the field and by energy loss.
        /// Otherwise it fits a helix in the field at the origin, which is faster. If it is not set, it is true if
        /// `material` is "detector", unless the field is uniform and the layers are too few and too small to need it.
        detailed: Option<bool> = None;
        /// A factor on the energy loss that a detailed fit corrects for, if `material` is "detector". Raising it raises
        /// the fitted momentum of slow tracks, and 0 turns the correction off.
        energy_loss: f64 = 1.0, non_negative;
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
        /// The factor on the energy loss, and the xi of the substance for which its rise with speed is computed.
        energy_loss: f32,
        typical_xi: f32,
    }
}

constants! {
    /// `energy_loss` is Landau's xi in GeV per radiation length.
    struct LayerMaterial { is_barrel: u32, material: f32, energy_loss: f32 }
}

constants! {
    /// Material without sensors. A cylinder is at the radius `position` and spans `low` to `high` in z. A disk is at
    /// that z and spans those radii. `material` is its thickness in radiation lengths.
    struct PassivePart { is_cylinder: u32, position: f32, low: f32, high: f32, material: f32, energy_loss: f32 }
}

/// All that the fit knows of the field and the material.
#[derive(Clone)]
struct FitModel {
    fitting: Fitting,
    layers: Vec<LayerMaterial>,
    passives: Vec<PassivePart>,
    is_detailed: bool,
    /// Only its field is used.
    medium: Medium,
}

fn xi_of(substance: Substance) -> f32 {
    loss_per_radiation_length(&substance.matter()) as f32
}

/// Whether a plain helix would misjudge the tracks in the layers that the automaton uses.
fn needs_detail(detector: &Detector) -> bool {
    let max_error = Survey::of(detector).max_layer_error();
    let used = || detector.layers.iter().filter(|layer| layer.sensor.sigma_v <= max_error);
    let radius = used().map(|layer| layer.r[1]).fold(0.0, f64::max);
    let in_barrels: f64 = used().filter(|layer| layer.is_barrel).map(|layer| layer.sensor.material).sum();
    let tubes = detector.description.passive.iter().filter(|part| part.is_tube() && part.r[0] < radius);
    let material = in_barrels + tubes.map(|tube| tube.material).sum::<f64>();
    let turns_far = detector.bending().abs() * radius > PLAIN_TURNING_PT;
    !detector.description.field.is_uniform() || turns_far || material > PLAIN_MATERIAL
}

impl FitModel {
    fn new(settings: &FitSettings, detector: &Detector) -> Result<Self> {
        if detector.description.field.central().abs() < MIN_FIELD {
            return Err(Error::input(format!(
                "setting `field.uniform`: the track fit measures momenta from the bending, so the detector needs a \
                 field of at least {MIN_FIELD} T at its centre. For straight tracks, give `--chain auto`"
            )));
        }
        let uses_detector = settings.material == Material::Detector;
        let passives: Vec<_> = (detector.description.tubes_and_plates().iter().filter(|_| uses_detector))
            .map(|part| {
                let (position, [low, high]) = if part.is_tube() { (part.r[0], part.z) } else { (part.z[0], part.r) };
                let [position, low, high, material] = [position, low, high, part.material].map(|value| value as f32);
                PassivePart {
                    is_cylinder: part.is_tube().into(),
                    position,
                    low,
                    high,
                    material,
                    energy_loss: xi_of(part.substance),
                }
            })
            .collect();
        let layers = (detector.layers.iter()).map(|layer| LayerMaterial {
            is_barrel: layer.is_barrel.into(),
            material: layer.sensor.material as f32,
            energy_loss: xi_of(layer.sensor.substance),
        });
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
            energy_loss: settings.energy_loss as f32,
            typical_xi: xi_of(Substance::Silicon),
        };
        let is_detailed = settings.detailed.unwrap_or_else(|| uses_detector && needs_detail(detector));
        let medium = Medium::of(detector, &KalmanSettings::default())?;
        Ok(Self { fitting, layers: layers.collect(), passives, is_detailed, medium })
    }
}

/// The stage `fit`.
pub(crate) struct HelixFit {
    model: FitModel,
}

impl Stage for HelixFit {
    const NAME: &'static str = "fit";
    const ROLE: Role = Role::Tracking;
    type Reads = (Modules, Hits, Points, Candidates, CandidateHits, EarlyDuplicates, FieldGrid);
    type Writes = (Fits,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let model = FitModel::new(&setup.settings()?, setup.detector)?;
        setup.constant_table(setup.detector.modules.clone())?;
        setup.constant_table(model.medium.field_grid())?;
        Ok(Self { model })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (modules, hits, points, candidates, candidate_hits, early_duplicates, field) = reads;
        let (fits,) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(fits, candidates);
        let launch = if self.model.is_detailed {
            gpu.for_rows(&kernels::MARK, candidates).read(early_duplicates).write(fits);
            gpu.for_rows(&kernels::FIT_DETAILED, candidates).read(field).constant("physics", &self.model.medium.physics)
        } else {
            gpu.for_rows(&kernels::FIT, candidates).read(early_duplicates)
        };
        launch
            .read(modules)
            .read(hits)
            .read(points)
            .read(candidates)
            .read(candidate_hits)
            .write(fits)
            .constant("fitting", &self.model.fitting)
            .list("layers", &self.model.layers)
            .list("passives", &self.model.passives);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (modules, hits, points, candidates, candidate_hits, early_duplicates, _) = reads;
        let (fits,) = writes;
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        fits.reshape_like(candidates);
        fits.ndof.fill(0);
        let wanted = (0..candidates.rows()).filter(|&row| early_duplicates.is_duplicate[row] == 0);
        let source = cpu::Source { model: &self.model, modules, hits, points };
        source.fit_all(wanted, |row| candidate_hits.points(candidates, row), scratch, fits);
    }
}
