//! Which hardware a job runs on, and how much of it the job may use.

use std::sync::Arc;

use helixa_core::context::Messages;
use helixa_core::engine::{MAX_BATCH, Resources};
use helixa_core::gpu::{Gpu, GpuOptions, INSTALL_HINT, VISIBLE_DEVICES, adapters, usable_adapters};
use helixa_core::schedule::{Chain, Placement};
use helixa_core::{Error, Result};
use helixa_io::store::{Fingerprint, Guard};

use super::environment::Environment;
use super::limits::check_count;

/// The most MiB that are within 4 GB.
pub const DEFAULT_GPU_MEBIBYTES: usize = 4_000_000_000 >> 20;
const MAX_GPU_MEBIBYTES: usize = 1 << 24;
const MAX_IN_FLIGHT: usize = 64;

/// Where the reconstruction stages run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// On a hardware GPU if there is one, and otherwise on the CPU.
    #[default]
    Auto,
    /// On the best GPU, even if it is a software driver.
    Gpu,
    /// On the CPU.
    Cpu,
}

/// What is `None` adapts to the machine and the events.
#[derive(Clone, Debug)]
pub struct Compute {
    pub backend: Backend,
    /// A position in the list of adapters.
    pub device: Option<usize>,
    /// The stages that stay on the CPU while the others run on a GPU.
    pub on_cpu: Vec<String>,
    pub threads: Option<usize>,
    /// The number of events in a batch.
    pub batch: Option<usize>,
    /// The number of batches that a GPU works on at once.
    pub in_flight: Option<usize>,
    /// The GPU memory for all batches in flight.
    pub gpu_mebibytes: usize,
    /// Keeps wgpu's loop and division guards in the kernels.
    pub shader_checks: bool,
}

impl Default for Compute {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            device: None,
            on_cpu: Vec::new(),
            threads: None,
            batch: None,
            in_flight: None,
            gpu_mebibytes: DEFAULT_GPU_MEBIBYTES,
            shader_checks: false,
        }
    }
}

impl Compute {
    /// Checks the numbers, and gives the environment the threads that are asked for. A job starts with this.
    pub(super) fn enter(&self, environment: &Environment) -> Result<Environment> {
        check_count("--batch", self.batch, MAX_BATCH)?;
        check_count("--in-flight", self.in_flight, MAX_IN_FLIGHT)?;
        check_count("--gpu-memory", self.gpu_mebibytes, MAX_GPU_MEBIBYTES)?;
        environment.with_threads(self.threads)
    }

    /// Opens the backend, and says which it is.
    pub(super) fn open(&self, chain: &Chain, options: GpuOptions, environment: &Environment) -> Result<Resources> {
        let on_cpu = self.stages_on_cpu(chain)?;
        let gpu = self.open_gpu(options, environment)?;
        let threads = environment.threads().count();
        environment.messages().status(match (&gpu, self.backend) {
            (Some(gpu), _) if on_cpu.is_empty() => format!("backend: gpu, {}", gpu.adapter()),
            (Some(gpu), _) => format!("backend: gpu, {}, with {} on the CPU", gpu.adapter(), on_cpu.join(", ")),
            (None, Backend::Auto) => format!("backend: cpu, threads: {threads} ({})", why_no_gpu()),
            (None, _) => format!("backend: cpu, threads: {threads}"),
        });
        if gpu.is_none() {
            self.tell_of_gpu_options(environment);
        }
        Ok(Resources { placement: Placement { gpu, on_cpu }, ..self.without_gpu(environment) })
    }

    /// These change no result, and one command may serve machines with and without a GPU, so a note is enough.
    fn tell_of_gpu_options(&self, environment: &Environment) {
        let options = [
            ("--on-cpu", !self.on_cpu.is_empty()),
            ("--in-flight", self.in_flight.is_some()),
            ("--gpu-memory", self.gpu_mebibytes != DEFAULT_GPU_MEBIBYTES),
            ("--shader-checks", self.shader_checks),
        ];
        for (option, _) in options.into_iter().filter(|&(_, is_given)| is_given) {
            environment.messages().note(format!("`{option}` has no effect, because no GPU is in use."));
        }
    }

    /// For work that has no kernels.
    pub(super) fn without_gpu(&self, environment: &Environment) -> Resources {
        Resources {
            placement: Placement::default(),
            threads: environment.threads().count(),
            gpu_budget: (self.gpu_mebibytes as u64) << 20,
            batch: self.batch,
            in_flight: self.in_flight,
            interrupt: environment.context.interrupt.clone(),
        }
    }

    /// `None` if the CPU is to do the work.
    pub(super) fn open_gpu(&self, options: GpuOptions, environment: &Environment) -> Result<Option<Arc<Gpu>>> {
        let options = GpuOptions { all_checks: self.shader_checks, threads: environment.threads().clone(), ..options };
        let open = |adapter| Gpu::open(adapter, options.clone());
        match (self.backend, self.device) {
            (Backend::Cpu, None) => Ok(None),
            (Backend::Cpu, Some(_)) => Err(Error::input("`--device` chooses a GPU, and `--backend cpu` uses none")),
            (_, Some(number)) => {
                let unknown = || Error::input(format!("`--device {number}`: `helixa devices` lists no such GPU"));
                open(adapters().into_iter().nth(number).ok_or_else(unknown)?).map(Some)
            }
            (Backend::Gpu, None) => match first_that_opens(usable_adapters(true), open, environment.messages()) {
                None => Err(Error::failure(format!("{}: {INSTALL_HINT}", why_no_gpu().replace("hardware ", "")))),
                gpu => Ok(gpu),
            },
            (Backend::Auto, None) => Ok(first_that_opens(usable_adapters(false), open, environment.messages())),
        }
    }

    /// Tells whether a stopped run can go on. Threads and batches leave no trace in the results, so they may change.
    pub(super) fn fingerprint(&self, guard: &Guard, gpu: Option<&Gpu>) -> Fingerprint {
        Fingerprint::new(guard).with("backend", gpu.map(|gpu| (gpu.adapter().to_string(), &self.on_cpu)))
    }

    fn stages_on_cpu(&self, chain: &Chain) -> Result<Vec<&'static str>> {
        let stages: Vec<_> = chain.plugins.iter().map(|plugin| plugin.name).collect();
        let find = |name: &String| {
            let unknown = || Error::input(format!("`--on-cpu {name}`: this chain's stages are {}", stages.join(", ")));
            stages.iter().copied().find(|stage| stage == name).ok_or_else(unknown)
        };
        self.on_cpu.iter().map(find).collect()
    }
}

fn why_no_gpu() -> String {
    let has_hardware = adapters().iter().any(|adapter| !adapter.is_software());
    match std::env::var(VISIBLE_DEVICES) {
        _ if !has_hardware => "no hardware GPU found".to_owned(),
        Ok(visible) if usable_adapters(false).is_empty() => format!("{VISIBLE_DEVICES}={visible:?} names no GPU here"),
        _ => "no hardware GPU could be opened".to_owned(),
    }
}

/// Tries the cards in turn, and warns of each that fails.
fn first_that_opens<C, G>(cards: Vec<C>, open: impl Fn(C) -> Result<G>, messages: &Messages) -> Option<G> {
    cards
        .into_iter()
        .find_map(|card| open(card).map_err(|error| messages.warn(format!("A GPU is left out: {error}."))).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_that_will_not_open_gives_way_to_the_next_and_then_to_the_cpu() {
        let messages = Messages::default();
        let open = |card| if card == "good" { Ok(card) } else { Err(Error::failure(format!("cannot open {card}"))) };
        assert_eq!(first_that_opens(vec!["busy", "good", "unused"], open, &messages), Some("good"));
        assert_eq!(first_that_opens(vec!["broken"], open, &messages), None);
        let said = messages.warnings().concat();
        assert!(said.contains("cannot open busy") && said.contains("cannot open broken") && !said.contains("unused"));
    }
}
