//! A collision of a HepMC file, with its primaries and the decays that the generator has decided.

use std::ops::Range;

use glam::DVec3;

use crate::species::Species;

#[derive(Clone, Debug)]
pub struct Generated {
    pub species: Species,
    pub momentum: DVec3,
    /// A primary's production point, relative to its collision.
    pub offset: DVec3,
    pub decay: Option<PlannedDecay>,
}

/// A decay that the generator has decided. It takes place if the particle gets that far.
#[derive(Clone, Debug)]
pub struct PlannedDecay {
    /// The path length from the production to the decay, in mm.
    pub flight: f64,
    /// Rows of the collision's `products`.
    pub products: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct GeneratedCollision {
    /// The position of the collision before the beam spot is applied, and its time in ns.
    pub position: DVec3,
    pub time: f64,
    pub primaries: Vec<Generated>,
    pub products: Vec<Generated>,
}
