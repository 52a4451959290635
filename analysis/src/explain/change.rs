//! Which particles were lost to the user's `--set` or `--config`. That decides the cause where two cuts share a loss.

use std::sync::Arc;

use helixa_core::Result;
use helixa_core::audit::{Failure, Step};
use helixa_core::detector::Detector;
use helixa_core::schedule::{Chain, Placement, Schedule, Slot};
use helixa_core::settings::Resolved;

use super::labelled::{Labelled, Product};
use crate::evaluate::Criteria;
use crate::settings_text::flattened;

pub struct Change {
    /// This slot runs the chain without the changes.
    slot: Slot,
    /// The keys of the settings that have other values now.
    pub keys: Vec<String>,
}

fn settings_of(schedule: &Schedule) -> Vec<(String, String)> {
    flattened(&schedule.settings().iter().map(Resolved::entry).collect())
}

impl Change {
    /// Returns `None` if no setting has changed, or if the two chains have different stages.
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

    /// The cut whose setting has changed, if no other has. It is then to blame for every new loss.
    pub fn only_changed_cut(&self, steps: &[&Step]) -> Option<Failure> {
        let [key] = &self.keys[..] else { return None };
        let cut = steps.iter().flat_map(|step| step.cuts).find(|cut| cut.name == key)?;
        Some(Failure { cut, value: f32::NAN, limit: f32::NAN, key: None })
    }

    /// Tells for each particle whether the unchanged chain misses it.
    pub fn missed_before(&mut self, event: &Labelled, product: Product, criteria: &Criteria) -> Result<Vec<bool>> {
        self.slot.run(&[&*event.hits])?;
        let tracks = product.hit_lists(&self.slot, 0);
        let verdicts = event.truth_view().judge(criteria, tracks.iter().map(Vec::as_slice));
        Ok(verdicts.particles.iter().map(|verdict| verdict.is_missed()).collect())
    }
}
