//! What the user's changes to a chain have lost. It settles the blame where two cuts share it.

use std::sync::Arc;

use helixa_core::Result;
use helixa_core::detector::Detector;
use helixa_core::schedule::{Placement, Schedule, Slot};
use helixa_core::settings::Resolved;

use super::labelled::{Labelled, Product};
use crate::evaluate::Criteria;
use crate::settings_text::flattened;
use helixa_core::schedule::Chain;

pub struct Change {
    /// Runs the chain as it was before.
    slot: Slot,
    /// The keys of the settings that have other values now.
    pub keys: Vec<String>,
}

fn settings_of(schedule: &Schedule) -> Vec<(String, String)> {
    flattened(&schedule.settings().iter().map(Resolved::entry).collect())
}

impl Change {
    /// `None` if the settings are the same, or the stages are not.
    pub fn between(before: &Chain, now: &Schedule, detector: &Arc<Detector>) -> Result<Option<Self>> {
        let before = before.schedule(detector)?;
        let old = settings_of(&before);
        let keys: Vec<_> =
            settings_of(now).into_iter().filter(|setting| !old.contains(setting)).map(|(key, _)| key).collect();
        if keys.is_empty() || !before.stages().eq(now.stages()) {
            return Ok(None);
        }
        Ok(Some(Self { slot: Slot::new(before, &Placement::default(), Product::of(now)?.tables())?, keys }))
    }

    /// For each particle, whether it was missed before the change too.
    pub fn missed_before(&mut self, event: &Labelled, product: Product, criteria: &Criteria) -> Result<Vec<bool>> {
        self.slot.run(&[&*event.hits])?;
        let verdicts = event.known().judge(criteria, product.lists(&self.slot, 0).iter().map(Vec::as_slice));
        Ok(verdicts.particles.iter().map(|verdict| verdict.is_missed()).collect())
    }
}
