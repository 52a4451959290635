//! The faults of modules, and how they are drawn.

use glam::DVec3;
use helixa_shaders::simulation::random::{Random, branch, draw_gaussians, draw_uniform, stream};
use serde::{Deserialize, Serialize};

use super::description::is_default;
use crate::settings::check;
use crate::settings::rules::{between, fraction};
use crate::{Error, Result};

const MAX_SHIFT_MM: f64 = 5.0;
const MAX_ROTATION_RAD: f64 = 0.1;

/// Faults of the modules. Reconstruction is told only of those dead modules that are said to be known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Defects {
    /// The modules that give no hits, by their `module_id` in a simulation's files.
    pub dead_modules: Vec<u32>,
    /// The probability, from 0 to 1, that any other module is dead.
    pub dead_fraction: f64,
    /// Whether reconstruction is told which modules `dead_modules` and `dead_fraction` have killed.
    #[serde(skip_serializing_if = "is_default")]
    pub known: bool,
    /// Further modules that give no hits, and of which reconstruction is always told.
    #[serde(skip_serializing_if = "is_default")]
    pub known_dead_modules: Vec<u32>,
    /// The Gaussian width in mm of each module's random displacement along each axis.
    pub shift: f64,
    /// The Gaussian width in rad of each module's random rotation about each axis through its centre.
    pub rotation: f64,
    /// The random seed that decides which modules are dead and how each is moved, in all events alike.
    pub seed: u32,
}

/// What chance does to one module.
pub struct Fault {
    /// The displacement in mm.
    pub shift: DVec3,
    /// The axis of the rotation, as long as its angle in rad.
    pub rotation: DVec3,
    pub is_dead: bool,
}

fn gaussian_vector(random: &mut Random) -> DVec3 {
    let transverse = draw_gaussians(random);
    transverse.extend(draw_gaussians(random).x).as_dvec3()
}

impl Defects {
    pub(super) fn validate(&self) -> Result<()> {
        check("defects.dead_fraction", self.dead_fraction, fraction)?;
        check("defects.shift", self.shift, between(0.0, MAX_SHIFT_MM))?;
        check("defects.rotation", self.rotation, between(0.0, MAX_ROTATION_RAD))
    }

    pub fn fault_of(&self, module: u32) -> Fault {
        let random = &mut branch(stream(self.seed, 0), module);
        let shift = self.shift * gaussian_vector(random);
        let rotation = self.rotation * gaussian_vector(random);
        Fault { shift, rotation, is_dead: f64::from(draw_uniform(random)) < self.dead_fraction }
    }

    /// Whether the settings name any module that reconstruction is told of.
    pub fn names_known_modules(&self) -> bool {
        !self.known_dead_modules.is_empty() || (self.known && !self.dead_modules.is_empty())
    }

    /// The dead modules that reconstruction is told of, in a detector with `count` modules.
    pub(super) fn known_among(&self, count: u32) -> Vec<u32> {
        let mut known = self.known_dead_modules.clone();
        if self.known {
            known.extend(&self.dead_modules);
            known.extend((0..count).filter(|&module| self.fault_of(module).is_dead));
        }
        // A table of modules may yet replace these, so a module that does not exist is refused only after that.
        known.retain(|&module| module < count);
        known
    }

    /// Fails if a module that is named as dead is not among a detector's `count` modules.
    pub fn check_dead_modules(&self, count: u32) -> Result<()> {
        check_exist("known_dead_modules", &self.known_dead_modules, count)?;
        check_exist("dead_modules", &self.dead_modules, count)
    }
}

fn check_exist(key: &str, modules: &[u32], count: u32) -> Result<()> {
    let Some(id) = modules.iter().find(|&&id| id >= count) else { return Ok(()) };
    let last = count.saturating_sub(1);
    Err(Error::input(format!("setting `defects.{key}`: the detector has no module {id}, only 0 to {last}")))
}
