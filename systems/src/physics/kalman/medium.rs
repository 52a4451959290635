//! The detector as the filter sees it: surfaces with their material, and the field on a grid.

use glam::{Vec2, Vec3A};
use helixa_core::GEV_PER_TESLA_MM;
use helixa_core::detector::Matter;
use helixa_core::gpu::Launch;
use helixa_shaders::physics::constants::MIN_FIELD;
use helixa_shaders::physics::kalman::constants::{LAST_CELL_MARGIN, LONG_STRIP_SIGMA_MM};
use helixa_shaders::physics::kalman::medium::{Environment, Physics};
use helixa_shaders::physics::kalman::state::qopt_through;
use helixa_shaders::physics::material::{GUESSED_LOSS_ERROR, KNOWN_LOSS_ERROR};

use super::Surface;
use super::particle::{Hypothesis, Particle, is_guessed};
use super::sampling::{Sampling, longest_step};
use super::surfaces::surfaces;
use crate::prelude::*;

/// The variance of the share of its energy that an electron keeps, per radiation length: log2(4 / 3), by Bethe and
/// Heitler.
const RADIATION_VARIANCE: f32 = 0.415;

settings! {
    pub struct KalmanSettings("kalman") {
        /// The particle that the Kalman filter takes every track for, in place of `mass` and `charge`: "electron",
        /// "muon", "pion", "kaon", "proton", "deuteron", "triton", "helium3" or "helium4". Electrons are followed and
        /// fitted with allowance for radiation, which makes the fit far slower.
        particle: Option<Particle> = None;
        /// The mass in GeV that the Kalman filter assumes for every particle. The default is that of a charged pion.
        /// Raising it allows for more scattering and energy loss at low momentum. The electron's mass has the effect
        /// of `particle = "electron"`.
        mass: f64 = 0.13957, non_negative;
        /// The size of the charge that the Kalman filter assumes for every particle, for its speed, scattering and
        /// energy loss. The fitted `pt` remains the transverse momentum divided by the size of the charge.
        charge: f64 = 1.0, between(0.01, 120.0);
        /// A factor on the thickness of all material as the Kalman filter sees it. Raising it widens the tracks' errors
        /// and search windows, and increases the correction for energy loss. The simulation is not affected.
        material_scale: f64 = 1.0, positive;
        /// A further factor on the mean ionisation loss that the Kalman filter corrects for. Raising it raises the
        /// fitted momentum of slow tracks, and 0 turns the correction off.
        energy_loss: f64 = 1.0, non_negative;
        /// The uncertainty of the magnetic field, as a fraction of its difference from the field at the origin. Raising
        /// it widens a track's errors where the field is not uniform. Set it to 0 if the detector's field is exact.
        field_error: f64 = 0.2, non_negative;
    }
}

table! {
    /// The field times the speed of light, in GeV per mm.
    pub struct FieldGrid("field_grid") of FieldNode { radial_over_r: f32, along_z: f32 }
}

/// Everything that a track meets. x and y are measured from the beam.
#[derive(Clone)]
pub(crate) struct Medium {
    pub physics: Physics,
    pub surfaces: Vec<Surface>,
    nodes: Vec<Vec2>,
    divides_steps: bool,
    has_long_strips: bool,
}

impl Medium {
    /// Also gives the batch the tables that the kernels read.
    pub fn new(setup: &mut Setup) -> Result<Self> {
        let medium = Self::of(setup.detector, &setup.settings()?)?;
        setup.constant_table(medium.field_grid())?;
        setup.constant_table(setup.detector.modules.clone())?;
        Ok(medium)
    }

    pub(crate) fn of(detector: &Detector, settings: &KalmanSettings) -> Result<Self> {
        let (field, beam) = (&detector.description.field, &detector.description.beam);
        if field.central().abs() < MIN_FIELD {
            let cause = format!(
                "the field at the origin is {} T, but the Kalman filter needs {MIN_FIELD} T or more to measure pT",
                field.central()
            );
            return Err(Error::input(format!("setting `field.uniform`: {cause}")));
        }
        let surfaces = surfaces(detector, settings);
        let particle = Hypothesis::of(settings)?;
        let sampling = Sampling::of(detector);
        let Sampling { max_r, max_z, .. } = sampling;
        let [nodes_r2, nodes_z] = sampling.nodes();
        let steps = [max_r * max_r / (nodes_r2 - 1) as f64, 2.0 * max_z / (nodes_z - 1) as f64];
        let node = |index: usize| {
            let r = ((index % nodes_r2) as f64 * steps[0]).sqrt().max(1.0);
            let [radial, along_z] = field.at(r, (index / nodes_r2) as f64 * steps[1] - max_z);
            (glam::DVec2::new(radial / r, along_z) * GEV_PER_TESLA_MM).as_vec2()
        };
        let physics = Physics {
            beam_x: beam.x as f32,
            beam_y: beam.y as f32,
            bending: detector.bending() as f32,
            mass2: (particle.mass / particle.charge).powi(2) as f32,
            charge2: particle.charge.powi(2) as f32,
            // The loss goes as the squared charge, and the momentum at a given q/p as the charge.
            loss_factor: (settings.energy_loss * particle.charge) as f32,
            slow_loss_error: if is_guessed(settings) {
                GUESSED_LOSS_ERROR
            } else {
                KNOWN_LOSS_ERROR / particle.charge.max(1.0) as f32
            },
            radiation: if particle.is_electron() { RADIATION_VARIANCE } else { 0.0 },
            field_error: settings.field_error as f32,
            is_uniform: field.is_uniform().into(),
            steps_per_mm: sampling.steps_per_mm() as f32,
            nodes_r2: nodes_r2 as u32,
            nodes_z: nodes_z as u32,
            nodes_per_mm2: steps[0].recip() as f32,
            nodes_per_mm: steps[1].recip() as f32,
            field_low_z: -max_z as f32,
            cylinders: surfaces.iter().map(|surface| surface.is_cylinder).sum(),
            surfaces: surfaces.len() as u32,
        };
        let divides_steps = f64::from(physics.steps_per_mm) * longest_step(detector) > 1.0;
        let has_long_strips =
            surfaces.iter().any(|surface| surface.is_cylinder == 0 && surface.sigma_v >= LONG_STRIP_SIGMA_MM);
        Ok(Self {
            physics,
            surfaces,
            divides_steps,
            has_long_strips,
            nodes: (0..nodes_r2 * nodes_z).map(node).collect(),
        })
    }

    pub fn field_grid(&self) -> FieldGrid {
        self.nodes.iter().map(|node| FieldNode { radial_over_r: node.x, along_z: node.y }).collect()
    }

    /// Hands a kernel the medium's constants.
    pub fn give<'a>(&self, launch: Launch<'a>) -> Launch<'a> {
        let launch =
            launch.define("RADIATES", self.radiates().into()).define("DIVIDES_STEPS", self.divides_steps.into());
        let launch = launch.define("HAS_LONG_STRIPS", self.has_long_strips.into());
        launch.constant("physics", &self.physics).list("surfaces", &self.surfaces)
    }

    /// Whether the tracks are taken for electrons.
    #[inline(always)]
    pub fn radiates(&self) -> bool {
        self.physics.radiation > 0.0
    }

    #[inline(always)]
    pub fn surface_of(&self, layer: u16) -> u32 {
        self.surfaces[usize::from(layer)].of_layer
    }

    /// The rows of all surfaces.
    pub fn rows(&self) -> usize {
        self.surfaces.iter().map(|surface| surface.rows as usize).sum()
    }

    /// q/pT of the helix through three points.
    pub fn qopt_through(&self, bottom: Vec3A, middle: Vec3A, top: Vec3A) -> f32 {
        qopt_through(self, bottom, middle, top)
    }
}

impl Environment for Medium {
    #[inline(always)]
    fn physics(&self) -> &Physics {
        &self.physics
    }

    #[inline(always)]
    fn has_long_strips(&self) -> bool {
        self.has_long_strips
    }

    #[inline(always)]
    fn divides_steps(&self) -> bool {
        self.divides_steps
    }

    /// Interpolates [`FieldGrid`] bilinearly. Beyond the grid, its edge counts.
    #[inline(always)]
    fn field(&self, r2: f32, z: f32) -> Vec2 {
        let physics = &self.physics;
        let unbounded = Vec2::new(r2 * physics.nodes_per_mm2, (z - physics.field_low_z) * physics.nodes_per_mm);
        let last = Vec2::new(physics.nodes_r2 as f32, physics.nodes_z as f32) - LAST_CELL_MARGIN;
        let place = unbounded.max(Vec2::ZERO).min(last);
        let cell = place.as_ivec2();
        let share = place - cell.as_vec2();
        let row = physics.nodes_r2 as usize;
        let first = cell.y as usize * row + cell.x as usize;
        let nodes = &self.nodes[first..first + row + 2];
        let near = nodes[0] + (nodes[1] - nodes[0]) * share.x;
        let far = nodes[row] + (nodes[row + 1] - nodes[row]) * share.x;
        near + (far - near) * share.y
    }
}

/// Landau's xi = (K / 2) (Z / A) X0, the scale of Bethe's formula, in GeV per radiation length.
pub(crate) fn loss_per_radiation_length(matter: &Matter) -> f64 {
    const BETHE_K_GEV_CM2_PER_G: f64 = 0.307e-3;
    0.5 * BETHE_K_GEV_CM2_PER_G * matter.z_over_a * matter.mass_per_radiation_length()
}
