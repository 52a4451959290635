//! From arguments to ready objects.

use std::path::Path;
use std::sync::Arc;

use helixa_core::detector::{Description, Detector};
use helixa_core::gpu::{Gpu, GpuOptions, adapters};
use helixa_core::hits::{Hits, TpcHits};
use helixa_core::{Error, Result};

use super::arguments::{Backend, Changes, Common, DEFAULT_DETECTOR, Source};
use super::console;
use crate::config::{Chain, Config};
use crate::engine::Engine;
use crate::io::input::{HitOptions, Input, read_hits, read_tpc_hits};
use crate::io::modules::{self, ModuleIds};
use crate::io::run_json::{self, RunInfo};
use crate::io::{self, folder_of};
use crate::presets::Kind;

/// While one batch computes, others are filled and unpacked, each by its own thread.
const DEFAULT_IN_FLIGHT: usize = 4;

impl Changes {
    pub fn resolve(&self, kinds: &[Kind]) -> Result<Config> {
        let config = Config::new(self.config.as_deref(), &self.set)?;
        config.allow_only(kinds).map(|()| config)
    }
}

impl Common {
    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    /// Opens the backend, and says which it is.
    pub fn engine(
        &self,
        chain: &Chain,
        detector: &Arc<Detector>,
        outputs: &[&str],
        time_kernels: bool,
    ) -> Result<Engine> {
        let options = GpuOptions { all_checks: self.shader_checks, time_kernels, ..GpuOptions::default() };
        let gpu = match self.backend {
            Backend::Cpu => None,
            Backend::Gpu => Some(Gpu::open_best(options)?),
            Backend::Auto => adapters()
                .into_iter()
                .find(|adapter| !adapter.is_software())
                .map(|adapter| Gpu::open(adapter, options))
                .transpose()?,
        };
        let threads = self.threads();
        console::message(match (&gpu, self.backend) {
            (Some(gpu), _) => format!("backend: gpu, {}", gpu.adapter()),
            (None, Backend::Auto) => format!("backend: cpu, threads: {threads} (no hardware GPU found)"),
            (None, _) => format!("backend: cpu, threads: {threads}"),
        });
        let in_flight = if gpu.is_some() { self.in_flight.unwrap_or(DEFAULT_IN_FLIGHT.min(threads)) } else { threads };
        Ok(Engine::new(chain, detector, gpu, in_flight, outputs)?.with_gpu_budget((self.gpu_memory as u64) << 20))
    }
}

/// The names of the backend and of its device.
pub fn device_of(engine: &Engine) -> (&'static str, String) {
    engine.gpu().map_or(("cpu", "CPU".to_owned()), |gpu| ("gpu", gpu.adapter().to_string()))
}

/// A detector with the modules of a file, or else with its own.
pub fn detector_with(description: Description, modules: Option<&Path>) -> Result<(Arc<Detector>, Option<ModuleIds>)> {
    match modules {
        Some(path) => modules::read(path, description).map(|(detector, ids)| (Arc::new(detector), Some(ids))),
        None => Ok((Arc::new(Detector::new(description)?), None)),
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
    module_ids: Option<ModuleIds>,
}

impl Source {
    pub fn resolve(&self, changes: &Changes) -> Result<Job> {
        let mut config = changes.resolve(&[Kind::Detector, Kind::Chain])?;
        if !self.input.exists() {
            return Err(Error::input("no such file or folder").at(self.input.display()));
        }
        let folder = folder_of(&self.input);
        let stated = match &self.detector {
            Some(name) => Some(config.detector(name)?),
            None => RunInfo::read(folder)?.map(|info| config.detector_from(info.detector)).transpose()?,
        };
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
            return Ok(Job { detector: nominal, chain, starts_from, finds_tracks, module_ids: None });
        }
        if !is_stated {
            return Err(Error::input(format!(
                "give `--detector`: {} has no {} that names one",
                folder.display(),
                run_json::FILE_NAME
            )));
        }
        let modules = self.modules.clone().map_or_else(|| io::modules::find(&self.input), |path| Ok(Some(path)))?;
        if let (Some(path), None) = (&modules, &self.modules) {
            console::message(format!("modules: {}", path.display()));
        }
        let (detector, module_ids) = detector_with(description, modules.as_deref())?;
        Ok(Job { detector, chain, starts_from: Start::Hits, finds_tracks, module_ids })
    }

    pub fn read_tpc_hits(&self, job: &Job) -> Result<Input<TpcHits>> {
        let tpc = job.detector.description.tpc.as_ref().expect("the chain was checked against the detector");
        console::while_busy("reading hits", || read_tpc_hits(&self.input, tpc, &self.ignore_column))
    }

    pub fn read_hits(&self, job: &Job) -> Result<Input<Hits>> {
        let options = HitOptions {
            modules: job.module_ids.as_ref(),
            ignored_columns: &self.ignore_column,
            space_points_suffice: !job.finds_tracks,
        };
        console::while_busy("reading hits", || read_hits(&self.input, &job.detector, &options))
    }
}
