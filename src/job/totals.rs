//! What the events of a reconstruction add up to.

use helixa_core::schedule::Times;
use helixa_io::run_json::RunInfo;
use serde::{Deserialize, Serialize};

use super::reconstructed::{Reconstructed, Tallied};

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
        for event in &batch.events {
            self.info.add(event);
            self.empty_events += usize::from(event.is_empty);
        }
    }

    pub fn add_times(&mut self, times: &Times) {
        self.info.add_times(times);
    }
}

impl Reconstructed {
    pub fn numbers(&self) -> Vec<u64> {
        self.events.iter().map(|notes| notes.event).collect()
    }
}
