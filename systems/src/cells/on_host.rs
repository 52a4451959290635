//! Clustering apart from its chain, for the studies that need each event's hits beside their truth.

use std::sync::{Arc, Mutex, PoisonError};

use helixa_core::cells::{Cells, Clusters};
use helixa_core::hits::{HitTimes, Hits};
use helixa_core::schedule::{Chain, Placement, Slot};
use helixa_core::settings::Settings;
use helixa_core::table::Companion;

use super::{ClusterSettings, STAGES};
use crate::prelude::*;

/// The chain that is left once the hits are made.
pub fn without_clustering(mut chain: Chain) -> Chain {
    chain.plugins.retain(|stage| !STAGES.contains(&stage.name));
    chain.settings.remove(ClusterSettings::SECTION);
    chain
}

/// Runs the CPU twins of the clustering stages on one event at a time.
pub struct HostClusterer {
    slot: Mutex<Slot>,
    pub needs_times: bool,
}

impl HostClusterer {
    /// Takes its settings from those of a whole chain.
    pub fn new(of_chain: &toml::Table, detector: &Arc<Detector>) -> Result<Self> {
        let mut plugins = super::plugins();
        plugins.truncate(STAGES.len() - usize::from(!detector.has_times));
        let mut settings = of_chain.clone();
        settings.retain(|section, _| section == ClusterSettings::SECTION);
        let schedule = Chain { plugins, settings }.schedule(detector)?;
        let needs_times = schedule.inputs().contains(&"cell_times");
        Ok(Self { slot: Mutex::new(Slot::new(schedule, &Placement::default(), &[])?), needs_times })
    }

    /// Returns the hits with their ids.
    pub fn hits_of(&self, cells: &Cells) -> Result<(Hits, Vec<u64>)> {
        const WRITTEN: &str = "clustering writes this table";
        let mut slot = self.slot.lock().unwrap_or_else(PoisonError::into_inner);
        slot.run(&[cells])?;
        let mut hits = slot.get::<Hits>().expect(WRITTEN).clone();
        if let Some(times) = slot.get::<HitTimes>() {
            *hits.companion_mut() = Companion::of(times.clone());
        }
        Ok((hits, slot.get::<Clusters>().expect(WRITTEN).hit_ids(0, 0)))
    }
}
