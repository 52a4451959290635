//! `helixa reconstruct`, set up once and used for many inputs.

use crate::job::reconstructed::Tallied;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::gpu::GpuOptions;
use helixa_core::schedule::Slot;
use helixa_core::table::Table;
use helixa_core::{Error, ErrorKind, Result};

use super::tables::Collector;
use super::{Input, Options, Tables};
use crate::cli::arguments::Reconstruct;
use crate::cli::console;
use crate::cli::reconstruct::{conclude, warn_of_empty_events};
use crate::cli::resolve::{Job, Start};
use crate::export::Extras;
use crate::job::reconstructed::{EventTables, Outline, Reconstructed};
use helixa_core::engine::{Engine, Load, Resources};
use helixa_io::events::given::GivenTable;
use helixa_io::events::input::{Event, Supply, tpc_hits, track_list};
use helixa_io::events::labels::{self, Labelled};
use helixa_io::events::truth::has_truth;
use helixa_io::folder::folder_of;
use helixa_io::format::memory::Place;
use helixa_io::pool::bundles;
use helixa_io::run_json::RunInfo;
use helixa_io::stream::{Reader, Stream};

/// What messages call tables that have no path.
const IN_MEMORY: &str = "the input";

/// Finds tracks and vertices. It keeps its device, its compiled kernels and its buffers from call to call.
///
/// Each call gives what `helixa reconstruct` gives for that input. So the detector and the modules that the options
/// leave open come from the input, and an input that brings others makes it set up anew.
pub struct Reconstructor {
    options: Options,
    arguments: Reconstruct,
    /// For tables in memory, with a hash of all that it has from them.
    job: Option<(u64, Arc<Job>)>,
    resources: Option<Resources>,
    ready: Option<Ready>,
}

struct Ready {
    engine: Engine,
    detector: Arc<Detector>,
    has_truth: bool,
    outline: Outline,
}

impl Reconstructor {
    /// The options are those of `helixa reconstruct`. With a `detector` among them, the settings are checked and
    /// the kernels compiled now, and otherwise at the first call. In place of a file, `from` may name a table of each
    /// [`Input`], as in `seeds=mine`.
    pub fn new(options: &Options) -> Result<Self> {
        let arguments: Reconstruct = options.parse(&[IN_MEMORY, "--output=output"])?;
        arguments.common.limit_threads();
        let mut own = Self { options: options.clone(), arguments, job: None, resources: None, ready: None };
        if own.arguments.source.detector.is_some() {
            console::collect(|| {
                let job = own.job_for(&Input::new(), None)?;
                own.prepare(&job, own.arguments.extras(&job, || Ok(false))?)
            })?;
        }
        Ok(own)
    }

    /// Reconstructs all events of a path, of [`Tables`] or of an [`Input`].
    pub fn reconstruct<'a>(&mut self, input: impl Into<Input<'a>>) -> Result<Tables> {
        let outcome = console::collect(|| self.work_on(&input.into()));
        // The device may be lost, so the next call opens it again.
        if outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::Input)
            && self.options.check_interrupt().is_ok()
        {
            (self.ready, self.resources) = (None, None);
        }
        outcome.map(|(tables, messages)| tables.with_messages(messages))
    }

    /// The `run.json` that an input on disk would get, before its first event.
    #[doc(hidden)]
    pub fn outline(&mut self, input: &Path) -> Result<String> {
        let (job, _) = console::collect(|| self.job_for(&input.into(), None))?;
        let outline = Outline::of(&job.chain, &job.detector, self.arguments.extras(&job, || has_truth(input))?)?;
        serde_json::to_string(&outline.info).map_err(Error::failure)
    }

    fn work_on(&mut self, input: &Input) -> Result<Tables> {
        let described = input.path.map_or_else(|| input.info(), |path| RunInfo::read(folder_of(path)))?;
        let job = self.job_for(input, described.as_ref())?;
        let extras =
            self.arguments.extras(&job, || input.path.map_or(Ok(input.table("truth").is_some()), has_truth))?;
        self.prepare(&job, extras)?;
        let (source, ready) = (&self.arguments.source, self.ready.as_mut().expect("it was just prepared"));
        let supply = |table| match input.path {
            Some(path) => Ok(Supply::from(path)),
            None => input.require(table).map(|table| Supply::lent(table, described.as_ref())),
        };
        let mut info = ready.outline.info.clone();
        self.arguments.describe(&mut info, described.as_ref());
        let mut call = Call { ready, input, info, extras, options: &self.options };
        if let Some(file) = &self.arguments.from {
            let lent = file.path.to_str().and_then(|name| input.table(name));
            let table = lent.map_or_else(
                || file.table(&crate::cli::console::context().threads),
                |own| GivenTable {
                    given: file.given,
                    place: Place::Memory(own),
                    threads: crate::cli::console::context().threads.clone(),
                },
            );
            return table.join(
                &source.hits_of(supply("hits")?, &job)?,
                &job.detector,
                |stream| call.process(stream),
                |_| (),
            );
        }
        match job.starts_from {
            Start::Hits => call.run(&source.hits_of(supply("hits")?, &job)?),
            Start::TpcHits => call.run(&tpc_hits(supply("hits")?, job.tpc(), source.options(&job))?),
            Start::Tracks => call.run(&track_list(supply("tracks")?, source.unit, crate::cli::console::context())?),
        }
    }

    fn job_for(&mut self, input: &Input, described: Option<&RunInfo>) -> Result<Arc<Job>> {
        let given = self.arguments.given();
        let Reconstruct { source, common, .. } = &mut self.arguments;
        source.input = input.path.unwrap_or(Path::new(IN_MEMORY)).to_owned();
        if input.path.is_some() {
            return source.resolve_from(&common.changes, given).map(Arc::new);
        }
        let (detector, modules) = (described.map(|info| &info.detector), input.table("modules"));
        let mut hasher = DefaultHasher::new();
        detector.filter(|_| source.detector.is_none()).map(ToString::to_string).hash(&mut hasher);
        for batch in modules.iter().flat_map(|table| &table.batches) {
            batch.columns().iter().for_each(|array| {
                array.to_data().buffers().iter().for_each(|buffer| buffer.as_slice().hash(&mut hasher))
            });
        }
        if let Some((_, job)) = self.job.as_ref().filter(|(key, _)| *key == hasher.finish()) {
            return Ok(job.clone());
        }
        let job = Arc::new(source.resolve_lent(&common.changes, given, detector, modules)?);
        self.job = Some((hasher.finish(), job.clone()));
        Ok(job)
    }

    fn prepare(&mut self, job: &Job, extras: Extras) -> Result<()> {
        let Job { chain, detector, .. } = job;
        let is_same = |own: &Arc<Detector>| {
            let [old, new] = [own, detector].map(|detector| || toml::Table::try_from(&detector.description));
            Arc::ptr_eq(own, detector) || (own.modules == detector.modules && old() == new())
        };
        if let Some(ready) = self.ready.as_mut().filter(|ready| is_same(&ready.detector)) {
            if ready.has_truth != extras.has_truth {
                (ready.outline, ready.has_truth) = (Outline::of(chain, detector, extras)?, extras.has_truth);
            }
            ready.detector = detector.clone();
            return Ok(());
        }
        // The old buffers go before the new ones come.
        self.ready = None;
        let resources = match &self.resources {
            Some(resources) => resources,
            None => self.resources.insert(self.arguments.common.resources(chain, GpuOptions::default())?),
        };
        let outline = Outline::of(chain, detector, extras)?;
        let mut engine = resources.clone().engine(chain, detector, &outline.tables)?;
        engine.compile()?;
        self.ready = Some(Ready { engine, detector: detector.clone(), has_truth: extras.has_truth, outline });
        Ok(())
    }
}

/// The work on one input.
struct Call<'a> {
    ready: &'a mut Ready,
    input: &'a Input<'a>,
    /// Before the first event.
    info: RunInfo,
    extras: Extras,
    options: &'a Options,
}

impl Call<'_> {
    fn run<T: Table>(&mut self, reader: &Reader<T>) -> Result<Tables> {
        let (input, has_truth) = (self.input, self.extras.has_truth);
        let mut consume = |stream: Stream<Labelled<T>>| self.process(stream);
        match input.path {
            _ if !has_truth => reader.stream(|stream| consume(stream.map(|_, table| (table, None))), || ()),
            Some(path) => labels::stream(reader, path, crate::cli::console::context(), consume, || ()),
            None => labels::stream_lent(reader, input.require("truth")?, crate::cli::console::context(), consume),
        }
    }

    fn process<E: EventTables>(&mut self, mut stream: Stream<E>) -> Result<Tables> {
        let Ready { engine, outline, .. } = &mut *self.ready;
        let (mut info, mut tables) = (self.info.clone(), Collector::new(&outline.examples));
        let (hits_per_event, events) = stream.foresee()?;
        let batch = engine.batch_for(Load { hits_per_event, events, is_streamed: true });
        // An earlier call may have ended with an error.
        engine.take_times();
        let mut empty_events = 0;
        let work = |slot: &mut Slot, events: &[Event<E>]| {
            self.options.check_interrupt().and_then(|()| Reconstructed::run(slot, events, self.extras))
        };
        engine.process_lists(bundles(stream.events, batch, |_| 1), work, |Reconstructed { sheets, events }| {
            events.iter().for_each(|event| info.add(event));
            empty_events += events.iter().filter(|event| event.is_empty).count();
            tables.add(sheets);
            Ok(())
        })?;
        info.times = engine.take_times().parts;
        warn_of_empty_events(empty_events, info.events);
        conclude(&mut info, engine);
        tables.finish(info)
    }
}
