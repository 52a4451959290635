//! What a reconstruction yields, batch by batch, for files or for memory.

use std::sync::Arc;

use helixa_analysis::layers::LayerStudy;
use helixa_core::Result;
use helixa_core::cells::Clusters;
use helixa_core::detector::Detector;
use helixa_core::schedule::{Chain, Placement, Slot};
use helixa_io::format::batch::NamedBatch;
use helixa_io::hit_usage::HitUsage;
use helixa_io::run_json::{Contents, RunInfo};
use helixa_io::stream::Event;
use helixa_systems::planar::residuals::Probe;

use super::chain_input::ChainInput;
use super::checks::{Survey, Surveyor};
use crate::export::{Exports, Names};

/// A reconstruction before its first event.
pub struct Outline {
    pub info: RunInfo,
    /// The tables that must come back from the GPU.
    pub tables: Vec<&'static str>,
    /// Every output table, without rows.
    pub examples: Vec<NamedBatch>,
}

impl Outline {
    pub fn new(chain: &Chain, detector: &Arc<Detector>, exports: &Exports) -> Result<Self> {
        let schedule = chain.schedule(detector)?;
        let mut info = RunInfo::new(Contents::Reconstruction, &detector.description, schedule.settings());
        info.settings.insert("stages".to_owned(), schedule.stages().map(|(name, _)| name).collect::<Vec<_>>().into());
        let tables = exports.tables();
        // A slot that has not run has empty tables, which give the columns.
        let examples = exports.batches(&Slot::new(schedule, &Placement::default(), &tables)?, &[], &[]);
        Ok(Self { info, tables, examples })
    }
}

/// What one batch adds to a reconstruction.
pub struct Reconstructed {
    pub tables: Vec<NamedBatch>,
    pub events: Vec<EventNotes>,
    /// It is empty unless the residuals are kept.
    pub probes: Vec<Probe>,
}

/// What `run.json` counts of one event.
pub struct EventNotes {
    pub event: u64,
    /// It has no hit.
    pub is_empty: bool,
    /// It reached a work limit.
    pub is_stopped: bool,
    pub notes: Vec<(&'static str, u32)>,
    pub hit_usage: HitUsage,
}

impl EventNotes {
    /// The notes of the event at position `event` in a slot's latest batch. No table need have left the GPU for them.
    pub fn of(slot: &Slot, event: usize, number: u64, hits: usize) -> Self {
        Self {
            event: number,
            is_empty: hits == 0,
            is_stopped: slot.notes().is_stopped(event),
            notes: slot.notes().of(event).collect(),
            hit_usage: HitUsage::of(slot, event, hits),
        }
    }
}

impl Reconstructed {
    pub fn numbers(&self) -> Vec<u64> {
        self.events.iter().map(|notes| notes.event).collect()
    }

    /// Collects what a slot holds after it has run.
    pub fn from_slot(slot: &Slot, numbers: &[u64], names: &[Names], exports: &Exports) -> Self {
        let events = numbers
            .iter()
            .enumerate()
            .map(|(event, &number)| EventNotes::of(slot, event, number, names[event].ids.len()));
        Self {
            tables: exports.batches(slot, numbers, names),
            events: events.collect(),
            probes: LayerStudy::rows_of(slot),
        }
    }

    /// Runs the slot on events of the input, and surveys them for the checks.
    pub fn compute(
        slot: &mut Slot,
        events: &[Event<ChainInput>],
        exports: &Exports,
        surveyor: &Surveyor,
    ) -> Result<(Self, Survey)> {
        events.iter().try_for_each(|event| exports.check_ids(&event.ids))?;
        slot.run(&events.iter().flat_map(|event| event.table.tables()).collect::<Vec<_>>())?;
        let numbers: Vec<_> = events.iter().map(|event| event.number).collect();
        let of_clusters = slot.get::<Clusters>().map(|clusters| ids_of_clusters(clusters, events));
        let ids_of = |index: usize| of_clusters.as_ref().map_or(&events[index].ids, |ids| &ids[index]);
        let name =
            |index: usize| Names { ids: ids_of(index), truth: events[index].table.truth().map(|truth| (truth, 0)) };
        let names: Vec<_> = (0..events.len()).map(name).collect();
        let survey = surveyor.of_batch(slot, events.iter().map(|event| event.table.hits()));
        Ok((slot.with_helpers(|| Self::from_slot(slot, &numbers, &names, exports))?, survey))
    }
}

/// The ids of each event's hits, if the events are of cells.
fn ids_of_clusters(clusters: &Clusters, events: &[Event<ChainInput>]) -> Vec<Vec<u64>> {
    let mut cells = 0;
    let ids = events.iter().enumerate().map(|(index, event)| {
        cells += event.ids.len();
        clusters.hit_ids(index, cells - event.ids.len())
    });
    ids.collect()
}
