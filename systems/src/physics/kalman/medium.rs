//! The detector as the filter sees it: surfaces with their material, and the field on a grid.

use glam::{Vec2, Vec3A};
use helixa_core::GEV_PER_TESLA_MM;
use helixa_core::detector::{Layer, Matter};
use helixa_core::gpu::Launch;
use helixa_shaders::physics::constants::MIN_FIELD;
use helixa_shaders::physics::kalman::constants::LAST_CELL_MARGIN;
use helixa_shaders::physics::kalman::medium::{Environment, Physics};
use helixa_shaders::physics::kalman::state::qopt_through;

use super::Surface;
use super::surfaces::surfaces;
use crate::prelude::*;

/// Nodes of the field's grid in r^2, in which a solenoid's field is linear, and in z.
const FIELD_NODES: [usize; 2] = [24, 192];

settings! {
    pub struct KalmanSettings("kalman") {
        /// The mass in GeV that the Kalman filter assumes for every particle. The default is that of a charged pion.
        /// Raising it allows for more scattering and energy loss at low momentum.
        mass: f64 = 0.13957, non_negative;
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
pub(crate) struct Medium {
    pub physics: Physics,
    pub surfaces: Vec<Surface>,
    nodes: Vec<Vec2>,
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
        let reach = |end: fn(&Layer) -> f64| detector.layers.iter().map(end).fold(1.0, f64::max);
        // A TPC has no layers, and a uniform field.
        let (max_r, max_z) = (reach(|layer| layer.r[1]), reach(|layer| layer.z[1].max(-layer.z[0])));
        let steps = [max_r * max_r / (FIELD_NODES[0] - 1) as f64, 2.0 * max_z / (FIELD_NODES[1] - 1) as f64];
        let node = |index: usize| {
            let r = ((index % FIELD_NODES[0]) as f64 * steps[0]).sqrt().max(1.0);
            let [radial, along_z] = field.at(r, (index / FIELD_NODES[0]) as f64 * steps[1] - max_z);
            (glam::DVec2::new(radial / r, along_z) * GEV_PER_TESLA_MM).as_vec2()
        };
        let physics = Physics {
            beam_x: beam.x as f32,
            beam_y: beam.y as f32,
            bending: detector.bending() as f32,
            mass2: settings.mass.powi(2) as f32,
            field_error: settings.field_error as f32,
            is_uniform: field.is_uniform().into(),
            nodes_r2: FIELD_NODES[0] as u32,
            nodes_z: FIELD_NODES[1] as u32,
            nodes_per_mm2: steps[0].recip() as f32,
            nodes_per_mm: steps[1].recip() as f32,
            field_low_z: -max_z as f32,
            cylinders: surfaces.iter().map(|surface| surface.is_cylinder).sum(),
            surfaces: surfaces.len() as u32,
        };
        Ok(Self { physics, surfaces, nodes: (0..FIELD_NODES[0] * FIELD_NODES[1]).map(node).collect() })
    }

    pub fn field_grid(&self) -> FieldGrid {
        self.nodes.iter().map(|node| FieldNode { radial_over_r: node.x, along_z: node.y }).collect()
    }

    /// Hands a kernel the medium's constants.
    pub fn give<'a>(&self, launch: Launch<'a>) -> Launch<'a> {
        launch.constant("physics", &self.physics).list("surfaces", &self.surfaces)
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

    /// Interpolates [`FieldGrid`] bilinearly. Beyond the grid, its edge counts.
    #[inline(always)]
    fn field(&self, r2: f32, z: f32) -> Vec2 {
        let physics = &self.physics;
        let unbounded = Vec2::new(r2 * physics.nodes_per_mm2, (z - physics.field_low_z) * physics.nodes_per_mm);
        let last = Vec2::new(physics.nodes_r2 as f32, physics.nodes_z as f32) - LAST_CELL_MARGIN;
        let place = unbounded.max(Vec2::ZERO).min(last);
        let cell = place.as_ivec2();
        let share = place - cell.as_vec2();
        let first = cell.y as usize * FIELD_NODES[0] + cell.x as usize;
        let nodes = &self.nodes[first..first + FIELD_NODES[0] + 2];
        let near = nodes[0] + (nodes[1] - nodes[0]) * share.x;
        let far = nodes[FIELD_NODES[0]] + (nodes[FIELD_NODES[0] + 1] - nodes[FIELD_NODES[0]]) * share.x;
        near + (far - near) * share.y
    }
}

/// Bethe's mean energy loss at its minimum, in GeV per radiation length.
pub(crate) fn loss_per_radiation_length(matter: &Matter) -> f64 {
    const BETHE_GEV_CM2_PER_G: f64 = 0.307e-3;
    /// 2 m_e (beta gamma)^2 at that minimum, lowered to allow for the density effect.
    const LARGEST_TRANSFER_EV: f64 = 9e6;
    let logarithm = (LARGEST_TRANSFER_EV / matter.excitation_ev).ln();
    BETHE_GEV_CM2_PER_G * matter.z_over_a * matter.mass_per_radiation_length() * logarithm
}
