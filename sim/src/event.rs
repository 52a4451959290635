//! The tables of simulated events.

use helixa_core::hits::{HitIds, HitTimes, Hits, TpcHits};
use helixa_core::reading::MAX_ROWS_PER_EVENT;
use helixa_core::table::Table;
use helixa_core::{Error, Result};

use crate::truth::{Ancestors, ArrivalTimes, Collisions, HitExtras, Particles, Truth};

/// One event, or a batch of them. A TPC fills `tpc_hits`, and any other detector `hits` and `extras`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SimulatedEvent {
    pub hits: Hits,
    /// It has rows only if a sensor measures time.
    pub hit_times: HitTimes,
    pub tpc_hits: TpcHits,
    pub ids: HitIds,
    pub extras: HitExtras,
    pub truth: Truth,
    pub times: ArrivalTimes,
    pub particles: Particles,
    pub ancestors: Ancestors,
    pub collisions: Collisions,
}

impl SimulatedEvent {
    pub(crate) fn tables(&mut self) -> [&mut dyn Table; 10] {
        let Self { hits, hit_times, tpc_hits, ids, extras, truth, times, particles, ancestors, collisions } = self;
        [hits, hit_times, tpc_hits, ids, extras, truth, times, particles, ancestors, collisions]
    }

    /// Calls [`check_size`] on the last event, which has this number.
    pub(crate) fn check_last(&self, number: u64) -> Result<()> {
        let tables: [&dyn Table; 3] = [&self.ids, &self.truth, &self.particles];
        let named = |name: &str| tables.into_iter().find(|table| table.schema().name == name);
        check_size(number, |name| named(name).map(|table| table.event(table.events() - 1).len()))
    }
}

/// Refuses an event that the readers would refuse, so that nobody writes a sample which cannot be used.
///
/// `rows_of` gives the event's rows in the table of a name.
pub fn check_size(number: u64, rows_of: impl Fn(&str) -> Option<usize>) -> Result<()> {
    for (table, file) in [("hit_ids", "hits"), ("truth", "truth"), ("particles", "particles")] {
        if let Some(rows) = rows_of(table).filter(|&rows| rows > MAX_ROWS_PER_EVENT) {
            return Err(Error::input(format!(
                "event {number} has {rows} rows of `{file}`, and helixa reads at most {MAX_ROWS_PER_EVENT} in one event. \
                 Simulate fewer particles, for example with a lower `collisions.pileup`, `gun.count` or `physics.noise`."
            )));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_that_cannot_be_read_again_is_refused() {
        let with_hits = |rows| check_size(7, |table| Some(if table == "hit_ids" { rows } else { 0 }));
        assert!(with_hits(MAX_ROWS_PER_EVENT).is_ok());
        let message = with_hits(MAX_ROWS_PER_EVENT + 1).unwrap_err().to_string();
        assert!(message.starts_with(&format!("event 7 has {} rows of `hits`", MAX_ROWS_PER_EVENT + 1)), "{message}");
    }
}
