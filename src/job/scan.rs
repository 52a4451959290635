//! `run --scan`: one run for each value of a setting.

use std::path::PathBuf;

use helixa_analysis::evaluate::TrackKind;
use helixa_analysis::evaluate::{self, Criteria, Report, Study, Tally};
use helixa_analysis::explain::Product;
use helixa_analysis::page::Page;
use helixa_analysis::tune::{Figures, Step, Sweep, seed_counter, split_list};
use helixa_core::engine::{Engine, Resources};
use helixa_core::gpu::GpuOptions;
use helixa_core::schedule::{Chain, Slot};
use helixa_core::settings::value_of;
use helixa_core::{Error, Result};
use helixa_io::pool::bundles;
use helixa_io::store::{Checkpoint, Guard, lock_for_documents};
use toml::Value;

use super::checkpoints::resumed;
use super::environment::{Environment, Meter};
use super::event_loop::{gather_figures, start_engine};
use super::kept_events::{KeptEvents, MAX_KEPT_BYTES};
use super::output::{OutputFolder, write_documents};
use super::run::RunJob;
use super::sample::{Simulation, run_events};
use crate::config::{Kind, owner_of};

const PAGE_FILE: &str = "scan.html";
const CHECKPOINT: &str = "scan.partial";

/// It writes a page and its numbers into the folder of `run`, and no events.
#[derive(Clone, Debug)]
pub struct ScanJob {
    pub run: RunJob,
    pub output: OutputFolder,
    pub key: String,
    /// There is at least one.
    pub values: Vec<Value>,
}

pub struct ScanOutcome {
    pub sweep: Sweep,
    pub page: PathBuf,
}

/// The run for one value.
struct Point {
    simulation: Simulation,
    chain: Chain,
    product: Product,
    files: Vec<PathBuf>,
}

impl ScanJob {
    /// Reads a key with its values from `key=a,b,c`.
    pub fn parse(run: RunJob, output: OutputFolder, text: &str) -> Result<Self> {
        let malformed = || Error::input(format!("`--scan {text}`: expected key=a,b,c"));
        let (key, list) = text.split_once('=').ok_or_else(malformed)?;
        let words = split_list(list);
        if key.trim().is_empty() || words.contains(&"") {
            return Err(malformed());
        }
        Ok(Self { run, output, key: key.trim().to_owned(), values: words.into_iter().map(value_of).collect() })
    }

    pub fn run(&self, environment: &Environment) -> Result<ScanOutcome> {
        let (RunJob { sample, compute, .. }, output) = (&self.run, &self.output);
        let environment = &compute.enter(environment)?;
        // A bad value is refused before any is run.
        let points: Vec<_> = self.values.iter().map(|value| self.point(value, environment)).collect::<Result<_>>()?;
        let first = points.first().ok_or_else(|| Error::input("a scan needs at least one value"))?;
        let mut sweep = self.empty_sweep(first)?;

        let (folder, page) = (&output.path, output.path.join(PAGE_FILE));
        let guard =
            Guard::new(output.force).reading(points.iter().flat_map(|point| &point.files)).reading(&sample.modules);
        let _lock = lock_for_documents(folder, "scan")?;
        guard.check(Page::targets(&page)?.iter().chain([&sweep.table().document(folder).0]))?;
        guard.spare_inputs([folder.join(CHECKPOINT)])?;
        let resources = compute.open(&first.whole_chain(&sweep.criteria), GpuOptions::default(), environment)?;

        let settings: Vec<_> = points.iter().map(Point::settings).collect();
        let fingerprint = (compute.fingerprint(&guard, resources.placement.gpu.as_deref()))
            .with("settings", (&self.key, &self.values, settings, &sweep.criteria))
            .with("events", (sample.events, sample.first_event, sample.seed));
        let checkpoint = Checkpoint { path: folder.join(CHECKPOINT), fingerprint };
        let done = |steps: &Vec<Step>| format!("{} of {} values", steps.len(), points.len());
        sweep.steps = resumed(checkpoint.read(), folder, environment.messages(), done).unwrap_or_default();

        let points_left = points.get(sweep.steps.len()..).unwrap_or_default();
        let kept = self.simulate_once(points_left, &sweep.criteria, &resources, environment)?;
        let meter = environment.counting("events", Some(points_left.len() * sample.events as usize));
        for (point, value) in points.iter().zip(&self.values).skip(sweep.steps.len()) {
            let (figures, evaluation) = point.measure(kept.as_ref(), &resources, &sweep.criteria, &meter)?;
            sweep.steps.push(Step { value: value.clone(), figures, evaluation });
            checkpoint.write(&sweep.steps)?;
        }
        drop(meter);

        for step in sweep.steps.iter().filter(|step| step.figures.stopped > 0) {
            environment.messages().warn(format!(
                "with {}={}, {} of {} events reached a work limit, so all their particles count as missed. A plain `run` \
                 with this value names the setting that raises the limit.",
                self.key, step.value, step.figures.stopped, sample.events
            ));
        }
        let documents = [sweep.page().documents(&page)?, vec![sweep.table().document(folder)]].concat();
        write_documents(&guard, documents, environment)?;
        checkpoint.remove()?;
        Ok(ScanOutcome { sweep, page })
    }

    fn point(&self, value: &Value, environment: &Environment) -> Result<Point> {
        let mut config = environment.config(&self.run.changes.with(&self.key, value.clone()), &Kind::ALL)?;
        let simulation = self.run.sample.prepare(&mut config, environment)?;
        let chain = config.chain(self.run.chain_of(&simulation), &simulation.detector)?;
        let product = Product::of(&chain.schedule(&simulation.detector)?)?;
        Ok(Point { simulation, chain, product, files: config.files() })
    }

    /// Returns the events that all `points` share, if only their chains differ and the events fit into memory.
    fn simulate_once(
        &self,
        points: &[Point],
        criteria: &Criteria,
        resources: &Resources,
        environment: &Environment,
    ) -> Result<Option<KeptEvents>> {
        if points.len() < 2 || owner_of(&self.key) != Kind::Chain {
            return Ok(None);
        }
        let chains: Vec<_> = points.iter().map(|point| point.whole_chain(criteria)).collect();
        let kept = KeptEvents::simulate(&points[0].simulation, &chains, resources, MAX_KEPT_BYTES, environment)?;
        if kept.is_none() {
            let gigabytes = MAX_KEPT_BYTES / 1_000_000_000;
            environment.messages().note(format!(
                "the events would take more than {gigabytes} GB of memory, so they are simulated again for each value"
            ));
        }
        Ok(kept)
    }

    fn empty_sweep(&self, first: &Point) -> Result<Sweep> {
        let (sample, detector) = (&self.run.sample, &first.simulation.detector.description);
        let criteria = first.product.criteria(&self.run.criteria.resolve(TrackKind::of(detector, &first.chain))?);
        let chain = self.run.chain_of(&first.simulation);
        let subject = format!(
            "{} events of {} in {}, chain {chain}",
            sample.events, first.simulation.scenario_name, detector.name
        );
        Ok(Sweep { key: self.key.clone(), subject, criteria, steps: Vec::new() })
    }
}

impl Point {
    /// All its settings, as text.
    fn settings(&self) -> String {
        let stages: Vec<_> = self.chain.plugins.iter().map(|stage| stage.name).collect();
        let simulation = &self.simulation.info;
        format!("{:?}", (&simulation.detector, &simulation.settings, stages, &self.chain.settings))
    }

    /// The chain between the simulator and the stage that counts what it has found.
    fn whole_chain(&self, criteria: &Criteria) -> Chain {
        let mut whole = self.chain.clone();
        whole.plugins.insert(0, self.simulation.stage.clone());
        whole.plugins.push(match self.product {
            Product::Tracks => evaluate::plugin_with(criteria.clone()),
            Product::Seeds => seed_counter(criteria.clone()),
        });
        whole
    }

    /// Returns the figures by the criteria, and those of `evaluate`.
    fn measure(
        &self,
        kept: Option<&KeptEvents>,
        resources: &Resources,
        criteria: &Criteria,
        meter: &Meter,
    ) -> Result<(Figures, serde_json::Value)> {
        let whole = self.whole_chain(criteria);
        let mut figures = Figures::default();
        let count_batch = |[events, stopped]: [usize; 2]| {
            meter.advance(events);
            figures.stopped += stopped as u64;
            Ok(())
        };
        let mut engine = match kept {
            Some(kept) => kept.run(&whole, &self.simulation, resources.clone(), count_batch)?,
            None => self.simulate_and_run(&whole, resources.clone(), count_batch)?,
        };

        let (mut tally, mut study) = (Tally::default(), Study::default());
        match self.product {
            Product::Tracks => {
                gather_figures(&mut engine, criteria, &mut tally, &mut study);
                figures.add(&Figures::of_study(&study));
            }
            Product::Seeds => engine.slots().filter_map(Slot::take).for_each(|of_slot| figures.add(&of_slot)),
        }
        figures.set_time(&engine.take_times(), |name| self.chain.has_stage(name));
        Ok((figures, Report(tally).json()))
    }

    /// Does what [`KeptEvents::run`] does, with events that are made on the way.
    fn simulate_and_run(
        &self,
        whole: &Chain,
        resources: Resources,
        consume: impl FnMut([usize; 2]) -> Result<()>,
    ) -> Result<Engine> {
        let (mut engine, batch_size) = start_engine(resources, whole, &self.simulation, &[])?;
        let work = |slot: &mut Slot, numbers: &[u64]| {
            run_events(slot, numbers)?;
            let stopped = (0..numbers.len()).filter(|&event| slot.notes().is_stopped(event));
            Ok([numbers.len(), stopped.count()])
        };
        engine.process_lists(bundles(self.simulation.numbers().map(Ok), batch_size, |_| 1), work, consume)?;
        Ok(engine)
    }
}
