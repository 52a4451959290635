//! `helixa simulate`, into memory.

use helixa_core::Result;
use helixa_core::schedule::Slot;

use super::tables::Collector;
use super::{Options, Tables};
use crate::cli::arguments::{Common, Events};
use crate::cli::simulation::Simulation;
use crate::presets::Kind;
use helixa_core::engine::{Engine, batches};
use helixa_io::events::simulated;

#[derive(clap::Args)]
struct Arguments {
    #[command(flatten)]
    events: Events,
    #[command(flatten)]
    common: Common,
}

/// Simulates hits and their truth. The options are those of `helixa simulate`.
pub fn simulate(options: &Options) -> Result<Tables> {
    let Arguments { events, common } = options.parse(&[])?;
    let mut config = common.changes.resolve(&[Kind::Detector, Kind::Scenario])?;
    let simulation = Simulation::new(&events, &mut config, &common)?;
    let mut tables = Collector::new(&simulation.first_sheets()?);
    let mut engine = Engine::new(&simulation.chain, &simulation.detector, None, common.threads(), &[])?;
    let work = |slot: &mut Slot, range| {
        options.check_interrupt()?;
        simulation.run(slot, range).map(|numbers| simulated::batches(slot, &numbers))
    };
    engine.process(batches(simulation.count(), common.batch.unwrap_or(1)), work, |sheets| {
        tables.add(sheets);
        Ok(())
    })?;
    tables.finish(simulation.info)
}
