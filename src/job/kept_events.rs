//! Simulated events that stay in memory, so that a scan can give them to one chain after another.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use helixa_core::Result;
use helixa_core::engine::{Engine, Load, Resources, batches};
use helixa_core::schedule::{Chain, Placement, Slot};
use helixa_core::table::Table;
use helixa_io::pool::bundles;

use super::environment::Environment;
use super::event_loop::start_engine;
use super::sample::{Simulation, run_events};

/// A larger sample is simulated again for each chain. This holds about 2,500 events of `ttbar-pu50` in `cms-pixel`.
pub(super) const MAX_KEPT_BYTES: usize = 4_000_000_000;

struct KeptEvent {
    tables: Vec<Box<dyn Table>>,
    /// The simulator has reached a work limit.
    is_stopped: bool,
}

pub(super) struct KeptEvents {
    events: Vec<KeptEvent>,
    /// The names of each event's tables.
    names: Vec<&'static str>,
}

impl KeptEvents {
    /// Simulates the tables that any of `chains` reads, each of which starts with the simulator.
    ///
    /// Returns `None` as soon as it shows that they would take more than `max_bytes`.
    pub fn simulate(
        simulation: &Simulation,
        chains: &[Chain],
        resources: &Resources,
        max_bytes: usize,
        environment: &Environment,
    ) -> Result<Option<Self>> {
        let mut names = Vec::new();
        for chain in chains {
            names.extend(simulated_tables_read_by(chain, simulation)?);
        }
        names.sort_unstable();
        names.dedup();
        let (mut engine, batch_size) = start_engine(resources.clone(), &simulation.chain(), simulation, &names)?;
        let work = |slot: &mut Slot, numbers: &[u64]| {
            run_events(slot, numbers)?;
            (0..numbers.len()).map(|event| KeptEvent::copy(slot, event, &names)).collect::<Result<Vec<_>>>()
        };

        let meter = environment.counting("simulated events", Some(simulation.count()));
        let (mut events, mut bytes) = (Vec::new(), 0);
        let is_too_large = AtomicBool::new(false);
        let numbers = simulation.numbers().take_while(|_| !is_too_large.load(Ordering::Relaxed));
        engine.process_lists(bundles(numbers.map(Ok), batch_size, |_| 1), work, |batch| {
            meter.advance(batch.len());
            bytes += batch.iter().map(KeptEvent::bytes).sum::<usize>();
            events.extend(batch);
            // Events differ in size, so a forecast from a few of them gets some leeway.
            let forecast = (bytes / events.len()).saturating_mul(simulation.count());
            is_too_large.fetch_or(bytes > max_bytes || forecast / 2 > max_bytes, Ordering::Relaxed);
            Ok(())
        })?;
        Ok((!is_too_large.into_inner()).then_some(Self { events, names }))
    }

    /// Runs the chain `whole` with these events in place of its simulator, and returns the engine with its sums.
    ///
    /// For each batch, `consume` gets the number of its events, and of those that reached a work limit.
    pub fn run(
        &self,
        whole: &Chain,
        simulation: &Simulation,
        resources: Resources,
        consume: impl FnMut([usize; 2]) -> Result<()>,
    ) -> Result<Engine> {
        let mut chain = whole.clone();
        chain.plugins[0] = simulation.stage.clone().replaced_by_inputs(self.names.clone());
        let mut engine = resources.engine(&chain, &simulation.detector, &[])?;
        let count = self.events.len();
        let hits_per_event = self.events.iter().map(KeptEvent::hits).sum::<usize>() / count.max(1);
        let batch_size = engine.adapt_to(Load { hits_per_event, events: Some(count), is_streamed: true });
        let work = |slot: &mut Slot, range: Range<usize>| {
            let events = &self.events[range];
            slot.run(&Vec::from_iter(events.iter().flat_map(|event| &event.tables).map(Box::as_ref)))?;
            let is_stopped = |&index: &usize| events[index].is_stopped || slot.notes().is_stopped(index);
            Ok([events.len(), (0..events.len()).filter(is_stopped).count()])
        };
        engine.process(batches(count, batch_size), work, consume)?;
        Ok(engine)
    }
}

impl KeptEvent {
    fn copy(slot: &Slot, event: usize, names: &[&str]) -> Result<Self> {
        let tables = names.iter().map(|name| Ok(slot.table(name)?.copy_of_event(event))).collect::<Result<_>>()?;
        Ok(Self { tables, is_stopped: slot.notes().is_stopped(event) })
    }

    fn bytes(&self) -> usize {
        self.tables.iter().map(|table| size_of_val(table.as_ref()) + table.rows() * table.schema().row_bytes()).sum()
    }

    fn hits(&self) -> usize {
        let of_hits = self.tables.iter().filter(|table| ["hits", "tpc_hits"].contains(&table.schema().name));
        of_hits.map(|table| table.rows()).sum()
    }
}

fn simulated_tables_read_by(whole: &Chain, simulation: &Simulation) -> Result<Vec<&'static str>> {
    let simulator = simulation.chain().schedule(&simulation.detector)?;
    let mut stages = Slot::new(whole.schedule(&simulation.detector)?, &Placement::default(), &[])?.plan()?;
    stages.retain(|stage| simulator.stages().all(|(name, _)| name != stage.name));
    Ok(stages.into_iter().flat_map(|stage| stage.reads).filter(|table| simulator.writes(table)).collect())
}

#[cfg(test)]
mod tests {
    use helixa_analysis::evaluate::{Criteria, plugin_with};

    use super::*;
    use crate::config::{Changes, Kind};
    use crate::job::{Compute, Sample};

    #[test]
    fn a_sample_that_fits_takes_the_place_of_the_simulator() {
        let environment = Environment::default();
        let mut config = environment.config(&Changes::default(), &Kind::ALL).unwrap();
        let sample = Sample { scenario: "muons".into(), events: 6, ..Sample::default() };
        let simulation = sample.prepare(&mut config, &environment).unwrap();
        let mut whole = config.chain("ca", &simulation.detector).unwrap();
        whole.plugins.insert(0, simulation.stage.clone());
        whole.plugins.push(plugin_with(Criteria::cms()));
        let resources = Compute::default().without_gpu(&environment);
        let keep = |max_bytes| {
            KeptEvents::simulate(&simulation, std::slice::from_ref(&whole), &resources, max_bytes, &environment)
                .unwrap()
        };

        let kept = keep(MAX_KEPT_BYTES).unwrap();
        assert!(kept.events.len() == 6 && kept.names.contains(&"truth") && !kept.names.contains(&"ancestors"));
        let bytes: usize = kept.events.iter().map(KeptEvent::bytes).sum();
        assert!(keep(bytes).is_some() && keep(bytes - 1).is_none() && keep(1).is_none());

        let mut engine = kept.run(&whole, &simulation, resources.clone(), |_| Ok(())).unwrap();
        let stages: Vec<_> = engine.take_times().parts.into_iter().map(|part| part.name).collect();
        assert!(
            stages.iter().any(|name| name == "doublets") && stages.iter().all(|name| name != simulation.stage.name)
        );
    }
}
