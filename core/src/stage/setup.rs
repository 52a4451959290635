//! What a stage can ask for while it is made.

use std::ops::{Deref, DerefMut};

use bevy_ecs::component::{Component, Mutable};

use crate::Result;
use crate::audit::Audit;
use crate::schedule::{self, Note};
use crate::settings::Settings;
use crate::table::Table;

/// What a [`Stage`](super::Stage) is made from.
pub struct Setup<'a, 'b>(pub(super) &'a mut schedule::Setup<'b>);

impl Setup<'_, '_> {
    /// Reads and checks a section of the settings, as the chain, `--config` and `--set` leave it.
    pub fn settings<T: Settings>(&mut self) -> Result<T> {
        self.0.settings()
    }

    /// Returns the magnetic field along z at the origin, in T.
    pub fn field(&self) -> f64 {
        self.0.detector.description.field.central()
    }

    /// Returns x, y and z of the centre of the beam spot, in mm.
    pub fn beam(&self) -> [f64; 3] {
        let beam = &self.0.detector.description.beam;
        [beam.x, beam.y, beam.z]
    }

    /// Returns the index of the layer of this name, as it appears in the column `layer` of the hits.
    pub fn layer(&self, name: &str) -> Result<u16> {
        self.0.detector.layer_named(name).map(|layer| layer as u16)
    }

    /// Tells whether some stage of the chain writes the table `T`, wherever the chain lists that stage.
    pub fn chain_writes<T: Table + Default>(&self) -> bool {
        self.0.is_written(T::default().schema().name)
    }

    /// Declares a count that is kept for each event, and that a run reports under `key` unless it stays zero.
    ///
    /// `explanation` becomes the warning. In whole sentences, it says what happened, what that costs, and which
    /// setting cures it.
    pub fn note(&mut self, key: &'static str, explanation: impl Into<String>) -> Note {
        self.0.note(key, explanation)
    }

    /// Returns where to report what the stage's cuts do to each candidate. It is `None` outside `explain`.
    pub fn audit(&self) -> Option<Audit> {
        self.0.audit()
    }

    /// Gives every batch the same table, such as the detector's modules.
    #[doc(hidden)]
    pub fn constant_table<T: Table + Component<Mutability = Mutable>>(&mut self, table: T) -> Result<()> {
        self.0.constant_table(table).map(drop)
    }
}

// Built-in stages also need the whole detector, constant tables and work limits, which are not public API.
#[doc(hidden)]
impl<'b> Deref for Setup<'_, 'b> {
    type Target = schedule::Setup<'b>;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

#[doc(hidden)]
impl DerefMut for Setup<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.0
    }
}
