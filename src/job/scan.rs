//! `run --scan`: one run for each value of a setting, or for each point of a grid.

use std::path::PathBuf;

use helixa_analysis::evaluate::TrackKind;
use helixa_analysis::evaluate::{self, Criteria, Report, Study, Tally};
use helixa_analysis::explain::Product;
use helixa_analysis::page::Page;
use helixa_analysis::tune::{Figures, Step, Sweep, has_curves, seed_counter, split_list};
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
use crate::config::{Changes, Definition, Kind, owner_of};

const PAGE_FILE: &str = "scan.html";
const CHECKPOINT: &str = "scan.partial";

/// It writes a page and its numbers into the folder of `run`, and no events.
#[derive(Clone, Debug)]
pub struct ScanJob {
    pub run: RunJob,
    pub output: OutputFolder,
    /// There is one, or two for a grid.
    pub axes: Vec<ScanAxis>,
}

#[derive(Clone, Debug)]
pub struct ScanAxis {
    /// A setting, or the name of a kind of document, whose values are then presets or files.
    pub key: String,
    /// There is at least one.
    pub values: Vec<Value>,
}

impl ScanAxis {
    /// Reads `key=a,b,c`. A list of TOML files without a key is one of detectors.
    fn parse(text: &str) -> Result<Self> {
        let malformed = || {
            Error::input(format!(
                "`--scan {text}`: expected key=a,b,c, such as field.uniform=1,2 or detector=a.toml,b.toml"
            ))
        };
        let of_files = || text.contains(".toml").then_some((Kind::Detector.name(), text));
        let (key, list) = text.split_once('=').or_else(of_files).ok_or_else(malformed)?;
        let (key, words) = (key.trim().to_owned(), split_list(list));
        if key.is_empty() || words.contains(&"") {
            return Err(malformed());
        }
        let is_document = document_named(&key).is_some();
        let values = words.into_iter().map(|word| if is_document { word.into() } else { value_of(word) }).collect();
        Ok(Self { key, values })
    }

    fn owner(&self) -> Kind {
        document_named(&self.key).unwrap_or_else(|| owner_of(&self.key))
    }
}

fn document_named(key: &str) -> Option<Kind> {
    Kind::ALL.into_iter().find(|kind| kind.name() == key)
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
    /// Each of `axes` is a value of `--scan`.
    pub fn parse(run: RunJob, output: OutputFolder, axes: &[String]) -> Result<Self> {
        let axes: Vec<_> = axes.iter().map(|text| ScanAxis::parse(text)).collect::<Result<_>>()?;
        match &axes[..] {
            [first, second] if first.key == second.key => {
                Err(Error::input(format!("`--scan {}` is given twice", first.key)))
            }
            [_] | [_, _] => Ok(Self { run, output, axes }),
            _ => Err(Error::input(format!("a scan has one key, or two as a grid, and not {}", axes.len()))),
        }
    }

    /// The value of each key in each run. The last key changes fastest.
    fn grid(&self) -> Vec<Vec<Value>> {
        self.axes.iter().fold(vec![Vec::new()], |runs, axis| {
            runs.iter()
                .flat_map(|run| axis.values.iter().map(|value| [&run[..], std::slice::from_ref(value)].concat()))
                .collect()
        })
    }

    pub fn run(&self, environment: &Environment) -> Result<ScanOutcome> {
        let (RunJob { sample, compute, .. }, output) = (&self.run, &self.output);
        let environment = &compute.enter(environment)?;
        // A bad value is refused before any is run.
        let grid = self.grid();
        let points: Vec<_> = grid.iter().map(|values| self.point(values, environment)).collect::<Result<_>>()?;
        let first = points.first().ok_or_else(|| Error::input("a scan needs at least one value"))?;
        if points.iter().any(|point| point.product != first.product) {
            return Err(Error::input(
                "some chains of this scan find tracks, and others only seeds; scan each kind by itself",
            ));
        }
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
            .with("settings", (&self.axes, settings, &sweep.criteria))
            .with("events", (sample.events, sample.first_event, sample.seed));
        let checkpoint = Checkpoint { path: folder.join(CHECKPOINT), fingerprint };
        let done = |steps: &Vec<Step>| format!("{} of {} values", steps.len(), points.len());
        sweep.steps = resumed(checkpoint.read(), folder, environment.messages(), done).unwrap_or_default();

        let points_left = points.get(sweep.steps.len()..).unwrap_or_default();
        let kept = self.simulate_once(points_left, &sweep.criteria, &resources, environment)?;
        let meter = environment.counting("events", Some(points_left.len() * sample.events as usize));
        sweep.steps.iter_mut().for_each(|step| step.study.criteria = sweep.criteria.clone());
        for (index, (point, values)) in points.iter().zip(&grid).enumerate().skip(sweep.steps.len()) {
            let (figures, evaluation, study) = point.measure(kept.as_ref(), &resources, &sweep.criteria, &meter)?;
            let study = if has_curves(index, points.len()) { study } else { Study::default() };
            sweep.steps.push(Step {
                value: values[0].clone(),
                second_value: values.get(1).cloned(),
                figures,
                evaluation,
                study,
            });
            checkpoint.write(&sweep.steps)?;
        }
        drop(meter);

        for step in sweep.steps.iter().filter(|step| step.figures.stopped > 0) {
            environment.messages().warn(format!(
                "with {}={}, {} of {} events reached a work limit, so all their particles count as missed. A plain `run` \
                 with this value names the setting that raises the limit.",
                sweep.keys.join(", "), step.label(), step.figures.stopped, sample.events
            ));
        }
        let documents = [sweep.page().documents(&page)?, vec![sweep.table().document(folder)]].concat();
        write_documents(&guard, documents, environment)?;
        checkpoint.remove()?;
        Ok(ScanOutcome { sweep, page })
    }

    fn point(&self, values: &[Value], environment: &Environment) -> Result<Point> {
        let mut run = self.run.clone();
        for (axis, value) in self.axes.iter().zip(values) {
            let named = || Definition::from(value.as_str().unwrap_or_default());
            match document_named(&axis.key) {
                Some(Kind::Detector) => run.sample.detector = named(),
                Some(Kind::Scenario) => run.sample.scenario = named(),
                Some(Kind::Chain) => run.chain = Some(named()),
                None => run.changes = run.changes.with(&axis.key, value.clone()),
            }
        }
        let mut config = environment.config(&run.changes, &Kind::ALL)?;
        let simulation = run.sample.prepare(&mut config, environment)?;
        let chain = config.chain(run.chain_of(&simulation), &simulation.detector)?;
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
        if points.len() < 2 || self.axes.iter().any(|axis| axis.owner() != Kind::Chain) {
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
        let is_scanned = |kind: Kind| self.axes.iter().any(|axis| axis.key == kind.name());
        let unless_scanned =
            |kind: Kind, name: String| if is_scanned(kind) { format!("each {}", kind.name()) } else { name };
        let scenario = unless_scanned(Kind::Scenario, first.simulation.scenario_name.to_string());
        let place = unless_scanned(Kind::Detector, detector.name.clone());
        let chain = match self.run.chain {
            None if is_scanned(Kind::Detector) && !is_scanned(Kind::Chain) => "its own chain".to_owned(),
            _ => unless_scanned(Kind::Chain, format!("chain {}", self.run.chain_of(&first.simulation))),
        };
        let Changes { file, assignments } = &self.run.changes;
        let of_file = file.iter().map(|path| format!("--config {}", path.display()));
        Ok(Sweep {
            keys: self.axes.iter().map(|axis| axis.key.clone()).collect(),
            subject: format!("{} events of {scenario} in {place}, {chain}", sample.events),
            seed: sample.seed,
            changes: of_file.chain(assignments.iter().map(|(key, value)| format!("--set {key}={value}"))).collect(),
            criteria,
            steps: Vec::new(),
        })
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

    /// Returns the figures by the criteria, those of `evaluate`, and the numbers of the curves.
    fn measure(
        &self,
        kept: Option<&KeptEvents>,
        resources: &Resources,
        criteria: &Criteria,
        meter: &Meter,
    ) -> Result<(Figures, serde_json::Value, Study)> {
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
        Ok((figures, Report(tally).json(), study))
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
