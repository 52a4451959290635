//! `helixa run --scan`.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::gpu::GpuOptions;
use helixa_core::hits::{EventNumber, EventNumbers, HitIds};
use helixa_core::schedule::Slot;
use helixa_core::settings::Resolved;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_sim::Simulator;

use super::arguments::Run;
use super::console;
use super::writing::{fingerprint_of, resumed, write_documents};
use crate::config::Config;
use helixa_analysis::evaluate::{self, Criteria, Report, Tally, TruthView};
use helixa_analysis::explain::Product;
use helixa_analysis::page::Page;
use helixa_analysis::tune::{Figures, Step, Sweep, split_list};
use helixa_core::engine::{Resources, batches};
use helixa_core::schedule::Chain;
use helixa_core::settings::value_of;
use helixa_io::events::modules::detector_with;
use helixa_io::store::{Checkpoint, Lock};

const PAGE_FILE: &str = "scan.html";
const CHECKPOINT: &str = "scan.partial";

#[derive(clap::Args)]
pub struct Scan {
    /// Run once for each value of a setting, and write scan.html and scan.csv in place of the events
    #[arg(long, value_name = "KEY=A,B,C", conflicts_with = "events_per_file")]
    scan: Option<String>,
}

impl Scan {
    pub fn is_asked(&self) -> bool {
        self.scan.is_some()
    }
}

/// The run for one value.
struct Setting {
    detector: Arc<Detector>,
    simulator: Simulator,
    chain_name: String,
    chain: Chain,
    product: Product,
    files: Vec<PathBuf>,
    /// All settings, as text.
    described: String,
}

pub fn scan(arguments: &Run) -> Result<()> {
    let (text, common) = (arguments.scan.scan.as_deref().unwrap_or_default(), &arguments.common);
    let (key, words) = (text.split_once('=').map(|(key, list)| (key.trim(), split_list(list))))
        .filter(|(key, words)| !key.is_empty() && !words.contains(&""))
        .ok_or_else(|| Error::input(format!("`--scan {text}`: expected key=a,b,c")))?;
    // A bad value is refused before any is run.
    let settings =
        words.iter().map(|word| Setting::new(arguments, format!("{key}={word}"))).collect::<Result<Vec<_>>>()?;
    let first = &settings[0];
    let criteria =
        first.product.criteria(&arguments.criteria.resolve(Criteria::usual(first.detector.description.tpc.is_some()))?);
    let (events, folder) = (&arguments.events, &arguments.output);
    let (detector, chain) = (&first.detector.description.name, &first.chain_name);
    let subject = format!("{} events of {} in {detector}, chain {chain}", events.events, events.scenario);
    let (mut sweep, page) =
        (Sweep { key: key.to_owned(), subject, criteria, steps: Vec::new() }, folder.join(PAGE_FILE));
    let files = settings.iter().flat_map(|setting| &setting.files).chain(&events.modules);
    let (guard, _lock) = (arguments.writing.overwrite.guard().reading(files), Lock::for_documents(folder, "scan")?);
    guard.check(Page::targets(&page)?.iter().chain([&sweep.table().document(folder).0]))?;
    guard.spare_inputs([folder.join(CHECKPOINT)])?;
    let resources = common.resources(&first.chain, GpuOptions::default())?;

    let described: Vec<_> = settings.iter().map(|setting| &setting.described).collect();
    let fingerprint = fingerprint_of(&guard, resources.placement.gpu.as_deref(), common)
        .with("settings", (text, described, &sweep.criteria))
        .with("events", (events.events, events.first_event, events.seed));
    let checkpoint = Checkpoint { path: folder.join(CHECKPOINT), fingerprint };
    let done = |steps: &Vec<Step>| format!("{} of {} values", steps.len(), words.len());
    sweep.steps = resumed(checkpoint.read(), folder, done).unwrap_or_default();
    let progress = console::progress(settings.len().saturating_sub(sweep.steps.len()) * events.events as usize);
    for (index, (setting, word)) in settings.iter().zip(&words).enumerate() {
        if index == sweep.steps.len() {
            let (figures, evaluation) = setting.run(arguments, &resources, &sweep.criteria, || progress.inc(1))?;
            sweep.steps.push(Step { value: value_of(word), figures, evaluation });
            checkpoint.write(&sweep.steps)?;
        }
        if let stopped @ 1.. = sweep.steps[index].figures.stopped {
            let warning = format!("warning: with {key}={word}, events stopped at a work limit: {stopped}");
            progress.suspend(|| console::message(warning));
        }
    }
    drop(progress);
    console::print(sweep.text())?;
    write_documents(&guard, [sweep.page().documents(&page)?, vec![sweep.table().document(folder)]].concat())?;
    checkpoint.remove()?;
    console::print(format!("\nWrote {}, with scan.json and scan.csv.\n", page.display()))
}

impl Setting {
    fn new(Run { events, chain, common, .. }: &Run, assignment: String) -> Result<Self> {
        let mut config =
            Config::new(common.changes.config.as_deref(), &[&common.changes.set[..], &[assignment]].concat())?;
        let (detector, _) = detector_with(
            config.detector(&events.detector)?,
            events.modules.as_deref(),
            crate::cli::console::context(),
        )?;
        let scenario = config.scenario(&events.scenario)?;
        let simulated: toml::Table = scenario.settings().iter().map(Resolved::entry).collect();
        let simulator = Simulator::new(detector.clone(), scenario, events.seed);
        simulator.check(events.first_event..events.first_event + u64::from(events.events))?;
        let chain_name = chain.clone().unwrap_or_else(|| detector.description.chain.clone());
        let chain = config.chain(&chain_name, &detector)?;
        let stages: Vec<_> = chain.plugins.iter().map(|plugin| plugin.name).collect();
        let described = format!("{:?}", (&detector.description, simulated, stages, &chain.settings));
        let product = Product::of(&chain.schedule(&detector)?)?;
        Ok(Self { detector, simulator, chain_name, chain, product, files: config.files(), described })
    }

    /// The figures by the criteria, and those of `evaluate`.
    fn run(
        &self,
        Run { events, .. }: &Run,
        resources: &Resources,
        criteria: &Criteria,
        progress: impl Fn(),
    ) -> Result<(Figures, serde_json::Value)> {
        const SIMULATED: &str = "the simulator writes this table";
        let around: Vec<_> = [self.simulator.clone().plugin(crate::cli::console::context().threads.clone())]
            .into_iter()
            .chain((self.product == Product::Tracks).then(|| evaluate::plugin_with(criteria.clone())))
            .collect();
        let whole = Chain { plugins: [&around[..1], &self.chain.plugins, &around[1..]].concat(), ..self.chain.clone() };
        let mut engine = resources.clone().engine(&whole, &self.detector, self.product.tables())?;
        let batch = match resources.batch {
            Some(batch) => batch,
            None => engine.default_batch(self.simulator.try_event(events.first_event)?.ids.rows()),
        };
        let beam = evaluate::beam_line(&self.detector.description);
        let work = |slot: &mut Slot, range: Range<usize>| {
            let one = |index| EventNumbers::from_iter([EventNumber { event: events.first_event + index as u64 }]);
            let numbers: Vec<_> = range.map(one).collect();
            slot.run(&numbers.iter().map(|own| own as &dyn Table).collect::<Vec<_>>())?;
            let (ids, truth, particles): (&HitIds, _, _) =
                (slot.get().expect(SIMULATED), slot.get().expect(SIMULATED), slot.get().expect(SIMULATED));
            let judge = |event| {
                let known = TruthView { event, beam, hit_ids: &ids.hit_id[ids.event(event)], truth, particles };
                Figures::judge(slot, event, &known, self.product, criteria)
            };
            Ok((0..numbers.len()).map(judge).collect::<Vec<_>>())
        };
        let (mut total, mut tally) = (Figures::default(), Tally::default());
        engine.process(batches(events.events as usize, batch), work, |own| {
            for own in &own {
                total.add(own);
                progress();
            }
            Ok(())
        })?;
        total.set_time(&engine.take_times(), &around.iter().map(|plugin| plugin.name).collect::<Vec<_>>());
        engine.slots().filter_map(Slot::take).for_each(|own| tally.merge(own));
        Ok((total, Report(tally).json()))
    }
}
