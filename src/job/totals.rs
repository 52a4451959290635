//! What the events of a reconstruction add up to.

use helixa_core::schedule::Times;
use helixa_io::run_json::{RunInfo, StoppedEvent};
use serde::{Deserialize, Serialize};

use super::reconstructed::{EventNotes, Reconstructed};

/// A checkpoint holds them, so that a run can go on.
#[derive(Serialize, Deserialize)]
pub struct Totals {
    #[serde(with = "helixa_io::run_json::unabridged")]
    pub info: RunInfo,
    /// The events that have no hit.
    pub empty_events: usize,
}

impl Totals {
    /// `info` is the `run.json` before the first event.
    pub fn new(info: RunInfo) -> Self {
        Self { info, empty_events: 0 }
    }

    pub fn add(&mut self, batch: &Reconstructed) {
        batch.events.iter().for_each(|event| self.add_event(event));
    }

    fn add_event(&mut self, event: &EventNotes) {
        self.info.events += 1;
        self.empty_events += usize::from(event.is_empty);
        self.info.hit_usage.add(event.hit_usage);
        for &(name, count) in &event.notes {
            *self.info.counts.entry(name.to_owned()).or_default() += u64::from(count);
        }
        if event.is_stopped {
            let notes = event.notes.iter().map(|(name, _)| (*name).to_owned()).collect();
            self.info.stopped_events.push(StoppedEvent { event: event.event, notes });
        }
    }

    pub fn add_times(&mut self, times: &Times) {
        let mut all = Times::default();
        all.parts = std::mem::take(&mut self.info.times);
        all.merge(times);
        self.info.times = all.parts;
    }
}
