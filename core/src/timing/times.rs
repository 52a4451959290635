//! Where the time went.

use std::collections::BTreeMap;
use std::time::Instant;

use super::{BatchLog, Clock, HostSpan};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Time {
    pub name: String,
    pub clock: Clock,
    pub seconds: f64,
}

/// Times summed over batches, in the order of their first appearance.
#[derive(Clone, Debug, Default)]
pub struct Times {
    pub parts: Vec<Time>,
    /// Batches that ran again because a GPU buffer had to grow.
    pub reruns: u64,
    /// This counts, for each table, how often it was the one that had to grow.
    pub overflows: BTreeMap<&'static str, u64>,
    /// This is set only while a batch is being logged.
    pub(crate) log: Option<BatchLog>,
}

impl Times {
    pub fn add(&mut self, name: &str, clock: Clock, seconds: f64) {
        match self.parts.iter_mut().find(|part| part.clock == clock && part.name == name) {
            Some(part) => part.seconds += seconds,
            None => self.parts.push(Time { name: name.to_owned(), clock, seconds }),
        }
    }

    /// Records a phase of the host thread that began at `phase_start` and ends now, and starts the next phase.
    pub(crate) fn end_phase(&mut self, name: &'static str, phase_start: &mut Instant) {
        *phase_start = self.record_since(name, Clock::Host, *phase_start);
    }

    /// Records the time from `start` until now, which it returns.
    pub(crate) fn record_since(&mut self, name: &'static str, clock: Clock, start: Instant) -> Instant {
        let end = Instant::now();
        self.add(name, clock, (end - start).as_secs_f64());
        if let Some(log) = &mut self.log {
            log.spans.push(HostSpan { name, clock, start, end });
        }
        end
    }

    pub fn merge(&mut self, other: &Self) {
        other.parts.iter().for_each(|part| self.add(&part.name, part.clock, part.seconds));
        self.reruns += other.reruns;
        other.overflows.iter().for_each(|(table, count)| *self.overflows.entry(table).or_default() += count);
    }
}
