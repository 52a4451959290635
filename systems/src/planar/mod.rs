//! Tracks with the state (x, y, tx, ty, q/p): through planes across the beam, in any field or none, and straight
//! through barrels. Its smoother also gives the unbiased residuals of every chain's tracks.
//!
//! All the mathematics is in `helixa_shaders::planar`, which both backends run.

mod field;
mod fit;
mod geometry;
pub mod linearised;
pub mod residuals;
mod search;
mod stations;
mod view;

use helixa_core::schedule::Plugin;

pub use self::geometry::{Geometry, ScatteringSettings};
use crate::prelude::*;

/// The stage by which a chain is known to be of this family.
pub const FIT_STAGE: &str = fit::LineFitter::NAME;

/// Whether the chain that is being set up is of this family.
pub(crate) fn is_in_chain(setup: &Setup) -> bool {
    setup.has_stage(FIT_STAGE)
}

pub(crate) fn plugins() -> Vec<Plugin> {
    vec![
        Plugin::built_in::<search::LineFinder>(),
        Plugin::built_in::<fit::LineFitter>(),
        Plugin::built_in::<residuals::ResidualFinder>(),
    ]
}

/// Refuses a detector whose tracks a chain for helices would miss, or find with wrong parameters.
pub(crate) fn require_helices(detector: &Detector) -> Result<()> {
    crate::require_layers(detector)?;
    let description = &detector.description;
    let cause = match () {
        () if description.beam.is_parallel() => "has a parallel beam",
        () if !description.field.is_symmetric() => "has a field that is not symmetric about the beam",
        () if description.layers.iter().all(|layer| layer.plane.is_some()) => "has only planes",
        () => return Ok(()),
    };
    Err(Error::input(format!(
        "this chain looks for helices about the beam, and detector `{}` {cause}; give `--chain auto`",
        description.name
    )))
}
