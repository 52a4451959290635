//! What a reconstruction yields, batch by batch, for files or for memory.

use crate::export::{Exports, Extras, Names};
use std::sync::Arc;

use helixa_core::Result;
use helixa_core::detector::Detector;
use helixa_core::schedule::{Placement, Slot, Times};
use helixa_core::table::Table;
use helixa_sim::truth::Truth;

use helixa_core::schedule::Chain;
use helixa_io::events::input::Event;
use helixa_io::events::labels::Labelled;
use helixa_io::format::batch::NamedBatch;
use helixa_io::harvest::Harvest;
use helixa_io::run_json::{Contents, RunInfo, StoppedEvent};

/// What the input gives a chain for one event.
pub trait EventTables: Send + Sync + 'static {
    fn tables(&self) -> impl Iterator<Item = &dyn Table>;

    /// Only for the labels of `doublets`.
    fn truth(&self) -> Option<&Truth> {
        None
    }
}

impl<T: Table> EventTables for Labelled<T> {
    fn tables(&self) -> impl Iterator<Item = &dyn Table> {
        std::iter::once(&self.0 as &dyn Table)
    }

    fn truth(&self) -> Option<&Truth> {
        self.1.as_ref()
    }
}

impl EventTables for helixa_io::events::given::Joined {
    fn tables(&self) -> impl Iterator<Item = &dyn Table> {
        [&self.hits as &dyn Table].into_iter().chain(self.own.iter().map(|table| &**table))
    }
}

/// A reconstruction before its first event.
pub struct Outline {
    pub info: RunInfo,
    /// The tables that must come back from the GPU.
    pub tables: Vec<&'static str>,
    /// Every sheet, without rows.
    pub examples: Vec<NamedBatch>,
}

impl Outline {
    pub fn of(chain: &Chain, detector: &Arc<Detector>, extras: Extras) -> Result<Self> {
        Self::new(chain, detector, &extras.exports(&chain.schedule(detector)?)?)
    }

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
    pub sheets: Vec<NamedBatch>,
    pub events: Vec<EventNotes>,
}

pub struct EventNotes {
    pub event: u64,
    /// It has no hit.
    pub is_empty: bool,
    is_stopped: bool,
    notes: Vec<(&'static str, u32)>,
    harvest: Harvest,
}

impl Reconstructed {
    pub fn of(slot: &Slot, numbers: &[u64], names: &[Names], extras: Extras) -> Self {
        Self::from_slot(slot, numbers, names, &extras.exports(slot.schedule()).expect("the outline has checked them"))
    }

    pub fn run(slot: &mut Slot, events: &[Event<impl EventTables>], extras: Extras) -> Result<Self> {
        let exports = extras.exports(slot.schedule())?;
        Self::compute(slot, events, &exports)
    }

    /// Collects what a slot holds after it has run.
    pub fn from_slot(slot: &Slot, numbers: &[u64], names: &[Names], exports: &Exports) -> Self {
        let notes = slot.notes();
        let events = numbers.iter().enumerate().map(|(event, &number)| EventNotes {
            event: number,
            is_empty: names[event].ids.is_empty(),
            is_stopped: notes.is_stopped(event),
            notes: notes.of(event).collect(),
            harvest: Harvest::of(slot, event, names[event].ids.len()),
        });
        Self { sheets: exports.batches(slot, numbers, names), events: events.collect() }
    }

    /// Runs the slot on events of the input.
    pub fn compute(slot: &mut Slot, events: &[Event<impl EventTables>], exports: &Exports) -> Result<Self> {
        events.iter().try_for_each(|event| exports.check_ids(&event.ids))?;
        slot.run(&events.iter().flat_map(|event| event.table.tables()).collect::<Vec<_>>())?;
        let numbers: Vec<_> = events.iter().map(|event| event.number).collect();
        let names: Vec<_> = events
            .iter()
            .map(|event| Names { ids: &event.ids, truth: event.table.truth().map(|truth| (truth, 0)) })
            .collect();
        Ok(Self::from_slot(slot, &numbers, &names, exports))
    }
}

pub trait Tallied {
    fn add_times(&mut self, times: &Times);
    fn add(&mut self, notes: &EventNotes);
}

impl Tallied for RunInfo {
    fn add_times(&mut self, times: &Times) {
        let mut all = Times::default();
        all.parts = std::mem::take(&mut self.times);
        all.merge(times);
        self.times = all.parts;
    }

    /// Counts an event, with what was limited or failed in it.
    fn add(&mut self, EventNotes { event, is_stopped, notes, harvest, .. }: &EventNotes) {
        self.events += 1;
        self.harvest.add(*harvest);
        notes.iter().for_each(|&(name, count)| *self.counts.entry(name.to_owned()).or_default() += u64::from(count));
        if *is_stopped {
            let notes = notes.iter().map(|(name, _)| (*name).to_owned()).collect();
            self.stopped_events.push(StoppedEvent { event: *event, notes });
        }
    }
}
