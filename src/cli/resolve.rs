//! From arguments to ready objects.

use std::path::PathBuf;
use std::sync::Arc;

use helixa_core::detector::{Description, Detector, Tpc};
use helixa_core::gpu::{Gpu, GpuOptions, adapters};
use helixa_core::hits::{Hits, TpcHits};
use helixa_core::schedule::Placement;
use helixa_core::{Error, Result};

use super::arguments::{Backend, Changes, Common, DEFAULT_DETECTOR, Source};
use super::console;
use super::evaluate::parts_of_run;
use crate::config::Config;
use crate::presets::Kind;
use helixa_core::engine::{Engine, Resources};
use helixa_core::imported::Given;
use helixa_core::schedule::Chain;
use helixa_io::events::input::{self, HitOptions, Input, Supply, read_tpc_hits};
use helixa_io::events::modules::{self, ModuleIds};
use helixa_io::folder::folder_of;
use helixa_io::format::memory::{MemoryTable, Place};
use helixa_io::layout::Layout;
use helixa_io::run_json::{self, RunInfo};
use helixa_io::stream::Reader;

impl Changes {
    pub fn resolve(&self, kinds: &[Kind]) -> Result<Config> {
        let config = Config::new(self.config.as_deref(), &self.set)?;
        config.allow_only(kinds).map(|()| config)
    }
}

impl Common {
    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(helixa_core::context::Threads::all_cores)
    }

    /// Holds files, simulation, compilation and the copies for the GPU to `--threads`. It must come before them all.
    pub fn limit_threads(&self) {
        console::THREADS.get_or_init(|| helixa_core::context::Threads::new(self.threads()));
    }

    /// Opens the backend, and says which it is.
    pub fn engine(
        &self,
        chain: &Chain,
        detector: &Arc<Detector>,
        outputs: &[&str],
        time_kernels: bool,
    ) -> Result<Engine> {
        self.resources(chain, GpuOptions { time_kernels, ..GpuOptions::default() })?.engine(chain, detector, outputs)
    }

    fn stages_on_cpu(&self, chain: &Chain) -> Result<Vec<&'static str>> {
        let stages: Vec<_> = chain.plugins.iter().map(|plugin| plugin.name).collect();
        let find = |name: &String| {
            let unknown = || Error::input(format!("`--on-cpu {name}`: this chain's stages are {}", stages.join(", ")));
            stages.iter().copied().find(|stage| stage == name).ok_or_else(unknown)
        };
        self.on_cpu.iter().map(find).collect()
    }

    /// Opens the backend, and says which it is.
    pub fn resources(&self, chain: &Chain, options: GpuOptions) -> Result<Resources> {
        self.limit_threads();
        let (on_cpu, options) = (
            self.stages_on_cpu(chain)?,
            GpuOptions {
                all_checks: self.shader_checks,
                threads: crate::cli::console::context().threads.clone(),
                ..options
            },
        );
        let gpu = match (self.backend, self.device) {
            (Backend::Cpu, None) => None,
            (Backend::Cpu, Some(_)) => {
                return Err(Error::input("`--device` chooses a GPU, and `--backend cpu` takes none"));
            }
            (_, Some(number)) => {
                let unknown = || Error::input(format!("`--device {number}`: `helixa devices` lists no such GPU"));
                Some(Gpu::open(adapters().into_iter().nth(number).ok_or_else(unknown)?, options)?)
            }
            (Backend::Gpu, None) => Some(Gpu::open_best(options)?),
            (Backend::Auto, None) => adapters()
                .into_iter()
                .find(|adapter| !adapter.is_software())
                .map(|adapter| Gpu::open(adapter, options))
                .transpose()?,
        };
        let threads = self.threads();
        console::message(match (&gpu, self.backend) {
            (Some(gpu), _) if on_cpu.is_empty() => format!("backend: gpu, {}", gpu.adapter()),
            (Some(gpu), _) => format!("backend: gpu, {}, with {} on the CPU", gpu.adapter(), on_cpu.join(", ")),
            (None, Backend::Auto) => format!("backend: cpu, threads: {threads} (no hardware GPU found)"),
            (None, _) => format!("backend: cpu, threads: {threads}"),
        });
        let (placement, gpu_budget) = (Placement { gpu, on_cpu }, (self.gpu_memory as u64) << 20);
        Ok(Resources { placement, threads, gpu_budget, batch: self.batch, in_flight: self.in_flight })
    }
}

/// The names of the backend and of its device.
pub fn device_of(engine: &Engine) -> (&'static str, String) {
    engine.gpu().map_or(("cpu", "CPU".to_owned()), |gpu| ("gpu", gpu.adapter().to_string()))
}

pub fn warn_if_over_budget(engine: &Engine) {
    if engine.peak_device_bytes() > engine.gpu_budget() {
        let needed = engine.peak_device_bytes().div_ceil(1 << 20);
        console::message(format!("warning: single events took {needed} MiB on the GPU, more than `--gpu-memory`"));
    }
    if let events @ 1.. = engine.events_left_to_cpu() {
        console::message(format!(
            "warning: the CPU took the events that were too large or too dense for this GPU: {events}"
        ));
    }
}

/// What a chain reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Hits,
    TpcHits,
    Tracks,
}

/// A chain with the detector that its input needs.
pub struct Job {
    pub detector: Arc<Detector>,
    pub chain: Chain,
    pub starts_from: Start,
    /// Whether it makes tracks of hits.
    pub finds_tracks: bool,
    pub settings_files: Vec<PathBuf>,
    module_ids: Option<ModuleIds>,
    layout: Layout,
}

impl Job {
    pub fn tpc(&self) -> &Tpc {
        self.detector.description.tpc.as_ref().expect("the chain was checked against the detector")
    }
}

impl Source {
    pub fn resolve(&self, changes: &Changes) -> Result<Job> {
        self.resolve_from(changes, None)
    }

    /// For a chain that starts from a table of the user's own, if one is `given`.
    pub fn resolve_from(&self, changes: &Changes, given: Option<Given>) -> Result<Job> {
        let mut config = changes.resolve(&[Kind::Detector, Kind::Chain])?.starting_from(given);
        if !self.input.exists() {
            return Err(Error::input("no such file or folder").at(self.input.display()));
        }
        let folder = folder_of(&self.input);
        let stated = match &self.detector {
            Some(name) => Some(config.detector(name)?),
            None => RunInfo::read(folder)?.map(|info| config.detector_from(info.detector)).transpose()?,
        };
        if let (None, Some([simulation, _])) = (&stated, parts_of_run(&self.input)) {
            let cause = format!("`run` wrote this folder; its events are in {}", simulation.display());
            return Err(Error::input(cause).at(self.input.display()));
        }
        self.job(config, stated, || {
            let layout = Layout::of(&self.input)?;
            let found = if self.modules.is_none() { modules::find_for(&self.input, &layout)? } else { None };
            found.iter().for_each(|path| console::message(format!("modules: {}", path.display())));
            Ok((layout, found.map(Place::File)))
        })
    }

    /// For tables in memory, which may bring a detector and its modules.
    pub fn resolve_lent(
        &self,
        changes: &Changes,
        given: Option<Given>,
        detector: Option<&toml::Table>,
        modules: Option<&MemoryTable>,
    ) -> Result<Job> {
        let mut config = changes.resolve(&[Kind::Detector, Kind::Chain])?.starting_from(given);
        let stated = match &self.detector {
            Some(name) => Some(config.detector(name)?),
            None => detector.map(|own| config.detector_from(own.clone())).transpose()?,
        };
        self.job(config, stated, || Ok((Layout::Own, modules.map(Place::Memory))))
    }

    /// `survey` gives the layout of the hits, and the modules that come with them.
    fn job<'a>(
        &self,
        mut config: Config,
        stated: Option<Description>,
        survey: impl FnOnce() -> Result<(Layout, Option<Place<'a>>)>,
    ) -> Result<Job> {
        let is_stated = stated.is_some();
        // A chain that reads no hits needs none in particular.
        let description = stated.map_or_else(|| config.detector(DEFAULT_DETECTOR), Ok)?;
        let chain_name = self.chain.clone().unwrap_or_else(|| description.chain.clone());
        let nominal = Arc::new(Detector::new(description.clone())?);
        let chain = config.chain(&chain_name, &nominal)?;
        let schedule = chain.schedule(&nominal)?;
        let finds_tracks = schedule.stages().any(|(_, written)| written.contains(&"track_hits"));
        if !schedule.inputs().contains(&"hits") {
            if self.modules.is_some() && description.tpc.is_some() {
                return Err(Error::input("`--modules` is for layers of sensors, and this detector is a TPC"));
            }
            let starts_from = if schedule.inputs().contains(&"tpc_hits") { Start::TpcHits } else { Start::Tracks };
            return Ok(Job {
                detector: nominal,
                chain,
                starts_from,
                finds_tracks,
                settings_files: config.files(),
                module_ids: None,
                layout: Layout::Own,
            });
        }
        if !is_stated {
            return Err(Error::input(format!(
                "give `--detector`: {} has no {} that names one",
                folder_of(&self.input).display(),
                run_json::FILE_NAME
            )));
        }
        let (layout, own_modules) = survey()?;
        let (detector, module_ids) = match self.modules.clone().map(Place::File).or(own_modules) {
            Some(place) => modules::read(&place, description, crate::cli::console::context())
                .map(|(detector, ids)| (Arc::new(detector), Some(ids)))?,
            None => (nominal, None),
        };
        Ok(Job {
            detector,
            chain,
            starts_from: Start::Hits,
            finds_tracks,
            settings_files: config.files(),
            module_ids,
            layout,
        })
    }

    pub fn read_tpc_hits(&self, job: &Job) -> Result<Input<TpcHits>> {
        console::while_busy("reading hits", || read_tpc_hits(&self.input, job.tpc(), self.options(job)))
    }

    pub fn read_hits(&self, job: &Job) -> Result<Input<Hits>> {
        console::while_busy("reading hits", || self.hits(job)?.read_all())
    }

    pub fn hits<'a>(&'a self, job: &'a Job) -> Result<Reader<'a, Hits>> {
        self.hits_of(Supply::from(&self.input), job)
    }

    pub fn hits_of<'a>(&'a self, supply: Supply<'a>, job: &'a Job) -> Result<Reader<'a, Hits>> {
        input::hits(supply, &job.layout, &job.detector, self.options(job))
    }

    pub fn options<'a>(&'a self, job: &'a Job) -> HitOptions<'a> {
        HitOptions {
            context: crate::cli::console::context(),
            modules: job.module_ids.as_ref(),
            ignored_columns: &self.ignore_column,
            unit: self.unit,
            space_points_suffice: !job.finds_tracks,
        }
    }
}
