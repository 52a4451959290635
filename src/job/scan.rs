//! `run --scan`: one run for each value of a setting.

use std::path::PathBuf;

use helixa_analysis::evaluate::{self, Criteria, Report, Tally, TruthView};
use helixa_analysis::explain::Product;
use helixa_analysis::page::Page;
use helixa_analysis::tune::{Figures, Step, Sweep, split_list};
use helixa_core::engine::Resources;
use helixa_core::gpu::GpuOptions;
use helixa_core::hits::HitIds;
use helixa_core::schedule::{Chain, Slot};
use helixa_core::settings::value_of;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::pool::bundles;
use helixa_io::store::{Checkpoint, Guard, lock_for_documents};
use toml::Value;

use super::checkpoints::resumed;
use super::environment::{Environment, Meter};
use super::output::write_documents;
use super::run::RunJob;
use super::sample::{Simulation, run_events};
use crate::config::Kind;

const PAGE_FILE: &str = "scan.html";
const CHECKPOINT: &str = "scan.partial";
const SIMULATED: &str = "the simulator writes this table";

/// It writes a page and its numbers into the folder of `run`, and no events.
#[derive(Clone, Debug)]
pub struct ScanJob {
    pub run: RunJob,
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
    pub fn parse(run: RunJob, text: &str) -> Result<Self> {
        let malformed = || Error::input(format!("`--scan {text}`: expected key=a,b,c"));
        let (key, list) = text.split_once('=').ok_or_else(malformed)?;
        let words = split_list(list);
        if key.trim().is_empty() || words.contains(&"") {
            return Err(malformed());
        }
        Ok(Self { run, key: key.trim().to_owned(), values: words.into_iter().map(value_of).collect() })
    }

    pub fn run(&self, environment: &Environment) -> Result<ScanOutcome> {
        let RunJob { sample, compute, output, .. } = &self.run;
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
        let resources = compute.open(&first.chain, GpuOptions::default(), environment)?;

        let settings: Vec<_> = points.iter().map(Point::settings).collect();
        let fingerprint = (compute.fingerprint(&guard, resources.placement.gpu.as_deref()))
            .with("settings", (&self.key, &self.values, settings, &sweep.criteria))
            .with("events", (sample.events, sample.first_event, sample.seed));
        let checkpoint = Checkpoint { path: folder.join(CHECKPOINT), fingerprint };
        let done = |steps: &Vec<Step>| format!("{} of {} values", steps.len(), points.len());
        sweep.steps = resumed(checkpoint.read(), folder, environment.messages(), done).unwrap_or_default();

        let points_left = points.len().saturating_sub(sweep.steps.len());
        let meter = environment.counting("events", Some(points_left * sample.events as usize));
        for (point, value) in points.iter().zip(&self.values).skip(sweep.steps.len()) {
            let (figures, evaluation) = point.measure(&resources, &sweep.criteria, &meter)?;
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

    fn empty_sweep(&self, first: &Point) -> Result<Sweep> {
        let (sample, detector) = (&self.run.sample, &first.simulation.detector.description);
        let criteria = first.product.criteria(&self.run.criteria.resolve(detector.tpc.is_some())?);
        let chain = self.run.chain_of(&first.simulation);
        let subject = format!("{} events of {} in {}, chain {chain}", sample.events, sample.scenario, detector.name);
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

    /// Returns the figures by the criteria, and those of `evaluate`.
    fn measure(
        &self,
        resources: &Resources,
        criteria: &Criteria,
        meter: &Meter,
    ) -> Result<(Figures, serde_json::Value)> {
        let mut whole = self.chain.clone();
        whole.plugins.insert(0, self.simulation.stage.clone());
        if self.product == Product::Tracks {
            whole.plugins.push(evaluate::plugin_with(criteria.clone()));
        }
        let mut engine = resources.clone().engine(&whole, &self.simulation.detector, self.product.tables())?;
        let batch_size = self.simulation.batch_size(&engine, resources.batch)?;
        let batches = bundles(self.simulation.numbers().map(Ok), batch_size, |_| 1);
        let mut total = Figures::default();
        let work = |slot: &mut Slot, numbers: &[u64]| self.judge(slot, numbers, criteria);
        engine.process_lists(batches, work, |events| {
            events.iter().for_each(|event| total.add(event));
            meter.advance(events.len());
            Ok(())
        })?;

        let stages = whole.plugins.iter().map(|stage| stage.name);
        let untimed: Vec<_> = stages.filter(|name| !self.chain.has_stage(name)).collect();
        total.set_time(&engine.take_times(), &untimed);
        let mut tally = Tally::default();
        engine.slots().filter_map(Slot::take).for_each(|of_slot| tally.merge(of_slot));
        Ok((total, Report(tally).json()))
    }

    /// Runs some events, and returns the figures of each.
    fn judge(&self, slot: &mut Slot, numbers: &[u64], criteria: &Criteria) -> Result<Vec<Figures>> {
        run_events(slot, numbers)?;
        let ids: &HitIds = slot.get().expect(SIMULATED);
        let figures_of = |event| {
            let known = TruthView {
                event,
                beam: evaluate::beam_line(&self.simulation.detector.description),
                hit_ids: &ids.hit_id[ids.event(event)],
                truth: slot.get().expect(SIMULATED),
                particles: slot.get().expect(SIMULATED),
            };
            Figures::judge(slot, event, &known, self.product, criteria)
        };
        Ok((0..numbers.len()).map(figures_of).collect())
    }
}
