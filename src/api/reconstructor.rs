//! Reconstruction into memory.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use helixa_core::Result;
use helixa_core::context::{Interrupt, Messages};
use helixa_core::imported::Given;
use helixa_io::events::given::GivenFile;
use helixa_io::unit::Unit;

use super::documents::{Chain, Detector};
use super::input::Input;
use super::options::Options;
use super::tables::Tables;
use crate::job::{Backend, Environment, MemoryReconstructor, ReconstructJob};

/// Finds tracks and vertices. It keeps its device, its compiled kernels and its buffers from call to call.
///
/// Each call gives what `helixa reconstruct` gives for that input. A detector or modules that the reconstructor was
/// not given come from the input, and an input that brings others makes it set up anew.
pub struct Reconstructor(MemoryReconstructor);

impl Reconstructor {
    /// The options are those of `helixa reconstruct`. With a `detector` among them, the settings are checked and
    /// the kernels compiled now, and otherwise at the first call. In place of a file, `from` may name a table of each
    /// [`Input`], as in `seeds=mine`.
    pub fn new(options: &Options) -> Result<Self> {
        MemoryReconstructor::new(options.reconstruct_job()?, &options.environment()).map(Self)
    }

    /// Starts from the defaults: the detector of each input, that detector's chain, and a GPU if there is one.
    pub fn builder() -> ReconstructorBuilder {
        ReconstructorBuilder { job: ReconstructJob::default(), environment: Environment::default() }
    }

    /// Reconstructs all events of a path, of [`Tables`] or of an [`Input`].
    pub fn reconstruct<'a>(&mut self, input: impl Into<Input<'a>>) -> Result<Tables> {
        let input = input.into().resolve(self.0.threads())?;
        let messages = Messages::default();
        Tables::new(self.0.run(input.dataset(), &messages)?, &messages)
    }
}

/// The choices for a [`Reconstructor`].
#[derive(Clone)]
#[must_use]
pub struct ReconstructorBuilder {
    job: ReconstructJob,
    environment: Environment,
}

impl ReconstructorBuilder {
    /// Uses this detector, whichever an input names.
    pub fn detector(mut self, detector: &Detector) -> Self {
        self.job.source.detector = Some(detector.definition());
        self
    }

    /// Takes the exact position of every sensor from a file, and not from an input's table `modules`.
    pub fn modules(mut self, file: impl Into<PathBuf>) -> Self {
        self.job.source.modules = Some(file.into());
        self
    }

    /// Runs this chain, and not the one that the detector names.
    pub fn chain(mut self, chain: Chain) -> Self {
        self.job.source.chain = Some(chain.definition);
        self.job.changes = chain.changes;
        self.environment.registry = chain.registry;
        self
    }

    /// Also returns an intermediate table, such as `"seeds"`, or a table of your own stage.
    pub fn keep(mut self, table: &str) -> Self {
        self.job.keep.push(table.to_owned());
        self
    }

    /// Follows your own seeds instead of searching. Each input brings them as the table of this name.
    pub fn seeds_from(self, table: &str) -> Self {
        self.starting_from(Given::Seeds, table)
    }

    /// Fits your own track candidates instead of searching. Each input brings them as the table of this name.
    pub fn candidates_from(self, table: &str) -> Self {
        self.starting_from(Given::TrackHits, table)
    }

    fn starting_from(mut self, given: Given, table: &str) -> Self {
        self.job.from = Some(GivenFile { given, path: table.into() });
        self
    }

    /// Sets the unit of the positions and uncertainties in the input. Results are always in mm.
    pub fn unit(mut self, unit: Unit) -> Self {
        self.job.source.unit = Some(unit);
        self
    }

    /// Does not read this column of the hits.
    pub fn ignore_column(mut self, name: &str) -> Self {
        self.job.source.ignored_columns.push(name.to_owned());
        self
    }

    /// Chooses between the GPU and the CPU.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.job.compute.backend = backend;
        self
    }

    /// Uses this GPU among those that `helixa devices` lists, counted from 0.
    pub fn device(mut self, number: usize) -> Self {
        self.job.compute.device = Some(number);
        self
    }

    /// Runs this stage on the CPU while the others run on the GPU.
    pub fn on_cpu(mut self, stage: &str) -> Self {
        self.job.compute.on_cpu.push(stage.to_owned());
        self
    }

    /// Sets the number of CPU threads.
    pub fn threads(mut self, count: usize) -> Self {
        self.job.compute.threads = Some(count);
        self
    }

    /// Sets the number of events that are processed together. Results do not depend on it.
    pub fn batch(mut self, events: usize) -> Self {
        self.job.compute.batch = Some(events);
        self
    }

    /// Limits the GPU memory, in MiB. Batches shrink to fit.
    pub fn gpu_memory(mut self, mebibytes: usize) -> Self {
        self.job.compute.gpu_mebibytes = mebibytes;
        self
    }

    /// While `flag` is set, a call ends with an error after its current batches.
    pub fn interrupted_by(mut self, flag: Arc<AtomicBool>) -> Self {
        self.environment.context.interrupt = Interrupt(flag);
        self
    }

    /// With a detector, the settings are checked and the kernels compiled now, and otherwise at the first call.
    pub fn build(self) -> Result<Reconstructor> {
        MemoryReconstructor::new(self.job, &self.environment).map(Reconstructor)
    }
}
