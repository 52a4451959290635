//! A collision's particles before transport, whether a generator or a file gave them.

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
    /// The position of the collision before the beam spot is applied.
    pub position: DVec3,
    pub is_from_file: bool,
    pub primaries: Vec<Generated>,
    pub products: Vec<Generated>,
}

impl Generated {
    pub fn new(species: Species, momentum: DVec3) -> Self {
        Self { species, momentum, offset: DVec3::ZERO, decay: None }
    }
}
