//! What a run will do, checked before any of it is done.

use std::path::PathBuf;

use helixa_analysis::evaluate::{self, Criteria, TrackKind};
use helixa_analysis::report::CutFlow;
use helixa_core::context::{Context, Interrupt};
use helixa_core::schedule::Chain;
use helixa_core::{Error, Result};

use super::checks::{check_simulation, warn_of_chain_settings};
use super::environment::Environment;
use super::reconstructed::Outline;
use super::run::RunJob;
use super::sample::Simulation;
use crate::config::{Definition, Kind};
use crate::export::Exports;

pub(super) struct RunPlan {
    pub simulation: Simulation,
    pub chain_name: Definition,
    pub criteria: Criteria,
    /// The simulator, the reconstruction and the evaluation as one chain.
    pub whole: Chain,
    pub exports: Exports,
    pub outline: Outline,
    /// The stages' wording for each of their notes.
    pub explanations: Vec<(&'static str, String)>,
    /// The files that the settings came from.
    pub files: Vec<PathBuf>,
    chain: Chain,
}

impl RunPlan {
    pub fn new(job: &RunJob, environment: &Environment) -> Result<Self> {
        let mut config = environment.config(&job.changes, &Kind::ALL)?.keeping(&job.keep);
        let simulation = job.sample.prepare(&mut config, environment)?;
        if simulation.simulator.writes_cells() {
            return Err(Error::input(
                "setting `cells.enabled`: `run` hands hits to its chain; use `simulate --cells`, and then `reconstruct`",
            ));
        }
        let detector = &simulation.detector;
        let chain_name = job.chain_of(&simulation);
        let chain = config.chain(&chain_name, detector)?;
        let kind = TrackKind::of(&detector.description, &chain);
        let criteria = job.criteria.resolve(kind)?;

        let mut whole = chain.clone();
        whole.plugins.insert(0, simulation.stage.clone());
        whole.plugins.push(evaluate::plugin_with(criteria.clone()));
        let no_tracks =
            format!("`run` needs a chain that finds tracks, and `{chain_name}` finds none, so use `reconstruct`");
        let schedule = whole.schedule(detector).map_err(|error| error.at(no_tracks))?;
        if let Some(table) = schedule.inputs().iter().find(|table| ["hits", "tpc_hits"].contains(table)) {
            let detector = &detector.description.name;
            let cause = format!("chain `{chain_name}` reads `{table}`, which detector `{detector}` does not give");
            return Err(Error::input(cause));
        }

        let exports = Exports::new(&chain.schedule(detector)?, &job.keep, false)?;
        let mut outline = Outline::new(&chain, detector, &exports)?;
        outline.info.descend_from(&simulation.info);
        warn_of_chain_settings(&config.changed_keys(), &outline.info, detector, environment.messages());
        let (explanations, files) = (schedule.note_explanations(), config.files());
        Ok(Self { simulation, chain_name, criteria, whole, exports, outline, explanations, files, chain })
    }

    /// Returns the warnings about events that contradict the detector's description.
    pub fn contradictions(&self, interrupt: &Interrupt) -> Result<Vec<String>> {
        check_simulation(&self.simulation, &self.chain, interrupt)
    }

    /// Simulates the first events again, and follows their candidates through the chain's cuts on the CPU.
    pub fn cut_flow(&self, context: &Context) -> Result<CutFlow> {
        let simulation = &self.simulation;
        let event_at = |index| context.interrupt.check().and_then(|()| simulation.labelled(index));
        CutFlow::of(
            (&self.chain, &simulation.detector),
            (simulation.count(), event_at),
            &self.criteria,
            &context.threads,
        )
    }
}
