//! The loop of `run`: batches of events are simulated, reconstructed and counted in one schedule.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use helixa_analysis::evaluate::{Criteria, Study, Tally};
use helixa_core::Result;
use helixa_core::context::Threads;
use helixa_core::detector::Detector;
use helixa_core::engine::{Engine, Load, Resources};
use helixa_core::hits::HitIds;
use helixa_core::schedule::{Chain, Slot, Times};
use helixa_core::table::Table;
use helixa_io::events::simulated;
use helixa_io::format::batch::NamedBatch;
use helixa_io::pool::bundles;
use helixa_io::run_json::RunInfo;
use helixa_io::store::SummedTime;
use serde::{Deserialize, Serialize};

use super::checkpoints::Stretch;
use super::environment::Meter;
use super::reconstructed::{EventNotes, Reconstructed};
use super::sample::{Simulation, run_events};
use super::totals::Totals;
use crate::export::{Exports, Names};

/// What the events so far have given. A checkpoint holds it.
#[derive(Serialize, Deserialize)]
pub(super) struct Sums {
    pub totals: Totals,
    pub tally: Tally,
    pub study: Study,
}

impl Sums {
    /// `info` is the `run.json` before the first event.
    pub fn new(info: RunInfo) -> Self {
        Self { totals: Totals::new(info), tally: Tally::default(), study: Study::default() }
    }
}

/// Where the time of the loop went. The events of an earlier run that was resumed have no part in it.
#[derive(Clone, Debug, Default)]
pub struct LoopTimes {
    pub events: usize,
    pub wall_seconds: f64,
    /// The number of threads that run batches.
    pub threads: usize,
    /// Summed over those threads.
    pub stages: Times,
    /// The time in which those threads copied columns for the files.
    pub copying_seconds: f64,
}

pub(super) struct EventLoop<'a> {
    pub engine: Engine,
    pub times: LoopTimes,
    batch_size: usize,
    detector: Arc<Detector>,
    /// Without these, no table leaves the GPU.
    exports: Option<&'a Exports>,
    threads: &'a Threads,
}

/// Builds and compiles the engine of a chain that starts with the simulator. Returns it with the size of its batches.
pub(super) fn start_engine(
    resources: Resources,
    whole: &Chain,
    simulation: &Simulation,
    outputs: &[&str],
) -> Result<(Engine, usize)> {
    let fixed_size = resources.batch.or(resources.placement.gpu.is_none().then_some(1));
    let compile = || {
        let mut engine = resources.engine(whole, &simulation.detector, outputs)?;
        engine.compile()?;
        engine.reset_counts();
        Ok(engine)
    };
    if let Some(size) = fixed_size {
        return compile().map(|engine| (engine, size));
    }
    let (engine, hits_per_event) = thread::scope(|scope| {
        let counting = scope.spawn(|| simulation.hits_per_event());
        (compile(), counting.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    let mut engine = engine?;
    // Batches whose tables come back wait in host memory, and so are kept smaller.
    let is_streamed = !outputs.is_empty() || simulation.simulator.reads_files();
    let size = engine.adapt_to(Load { hits_per_event: hits_per_event?, events: Some(simulation.count()), is_streamed });
    Ok((engine, size))
}

/// Takes the sums that the stage `evaluate` has gathered in the engine's slots, and adds them to earlier ones.
pub(super) fn gather_figures(engine: &mut Engine, criteria: &Criteria, tally: &mut Tally, study: &mut Study) {
    engine.slots().filter_map(Slot::take).for_each(|of_slot| tally.merge(of_slot));
    let studies = [std::mem::take(study)].into_iter().chain(engine.slots().filter_map(Slot::take));
    *study = Study::merged(criteria.clone(), false, studies);
}

impl<'a> EventLoop<'a> {
    /// `whole` has the simulator, the reconstruction and the evaluation.
    pub fn new(
        resources: Resources,
        whole: &Chain,
        simulation: &Simulation,
        exports: Option<&'a Exports>,
        threads: &'a Threads,
    ) -> Result<Self> {
        let outputs = exports.map_or(Vec::new(), |exports| [simulation.tables(), exports.tables()].concat());
        let (engine, batch_size) = start_engine(resources, whole, simulation, &outputs)?;
        let times = LoopTimes { threads: engine.in_flight(), ..LoopTimes::default() };
        Ok(Self { engine, times, batch_size, detector: simulation.detector.clone(), exports, threads })
    }

    /// Runs some events. `write` gets each batch's event numbers, with the simulation's and the reconstruction's tables.
    pub fn process(
        &mut self,
        numbers: Stretch<u64>,
        totals: &mut Totals,
        meter: &Meter,
        mut write: impl FnMut(&[u64], [Vec<NamedBatch>; 2]) -> Result<()>,
    ) -> Result<()> {
        let (exports, threads, copying) = (self.exports, self.threads, SummedTime::default());
        let detector = &*self.detector;
        let work = |slot: &mut Slot, numbers: &[u64]| {
            run_events(slot, numbers)?;
            let [simulated, tables] = match exports {
                Some(exports) => copying.measure(|| tables_of(detector, slot, numbers, exports, threads))?,
                None => Default::default(),
            };
            Ok((simulated, Reconstructed { tables, events: notes_of(slot, numbers), probes: Vec::new() }))
        };
        self.engine.process_lists(bundles(numbers, self.batch_size, |_| 1), work, |(simulated, reconstructed)| {
            self.times.events += reconstructed.events.len();
            meter.advance(reconstructed.events.len());
            totals.add(&reconstructed);
            write(&reconstructed.numbers(), [simulated, reconstructed.tables])
        })?;
        let stage_times = self.engine.take_times();
        totals.add_times(&stage_times);
        self.times.stages.merge(&stage_times);
        self.times.copying_seconds += copying.seconds();
        Ok(())
    }
}

fn notes_of(slot: &Slot, numbers: &[u64]) -> Vec<EventNotes> {
    let notes = |(event, &number): (usize, &u64)| {
        let hits = ["hits", "tpc_hits"].into_iter().filter_map(|table| slot.rows_in(table, event)).sum();
        EventNotes::of(slot, event, number, hits)
    };
    numbers.iter().enumerate().map(notes).collect()
}

/// Returns the simulation's tables and the reconstruction's.
fn tables_of(
    detector: &Detector,
    slot: &Slot,
    numbers: &[u64],
    exports: &Exports,
    threads: &Threads,
) -> Result<[Vec<NamedBatch>; 2]> {
    let ids: &HitIds = slot.get().expect("the simulator writes the hit ids");
    let names_of = |event| Names { ids: &ids.hit_id[ids.event(event)], truth: slot.get().map(|truth| (truth, event)) };
    let names: Vec<_> = (0..numbers.len()).map(names_of).collect();
    let simulated = || simulated::batches(detector, slot, numbers);
    let reconstructed = || exports.batches(slot, numbers, &names);
    if numbers.len() == 1 {
        return Ok([simulated(), reconstructed()]);
    }
    // A GPU has too few batches in flight for their own threads to do the copying.
    threads.install(|| rayon::join(simulated, reconstructed).into())
}
