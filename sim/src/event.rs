//! The tables of a simulated event.

use helixa_core::hits::{HitIds, Hits, TpcHits};
use helixa_core::table::Table;
use helixa_core::{Error, Result};

use crate::truth::{Ancestors, Collisions, HitExtras, Particles, Truth};

/// One event in each table. A TPC fills `tpc_hits`, and any other detector `hits` and `extras`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SimulatedEvent {
    pub hits: Hits,
    pub tpc_hits: TpcHits,
    pub ids: HitIds,
    pub extras: HitExtras,
    pub truth: Truth,
    pub particles: Particles,
    pub ancestors: Ancestors,
    pub collisions: Collisions,
}

impl SimulatedEvent {
    pub(crate) fn tables(&mut self) -> [&mut dyn Table; 8] {
        let Self { hits, tpc_hits, ids, extras, truth, particles, ancestors, collisions } = self;
        [hits, tpc_hits, ids, extras, truth, particles, ancestors, collisions]
    }

    /// Refuses an event that the readers would refuse, so that nobody writes a sample which cannot be used.
    pub(crate) fn check_size(&self, number: u64, max_rows: usize) -> Result<()> {
        let sizes = [("hits", self.ids.rows()), ("truth", self.truth.rows()), ("particles", self.particles.rows())];
        let Some((table, rows)) = sizes.into_iter().find(|&(_, rows)| rows > max_rows) else { return Ok(()) };
        Err(Error::input(format!(
            "event {number} has {rows} rows of `{table}`, and helixa reads at most {max_rows} in one event. Simulate \
             fewer particles, for example with a lower `collisions.pileup`, `gun.count` or `physics.noise`."
        )))
    }
}
