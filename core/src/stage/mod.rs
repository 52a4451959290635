//! The trait that every stage implements, whether it is built in or a user's.
//!
//! `helixa::stage` re-exports this module, so whatever is not hidden here is public API.

mod batch;
mod checks;
mod declaration;
mod gpu;
mod plugin;
mod setup;
mod table_set;
mod wgsl;

pub use self::batch::Batch;
pub use self::gpu::{Gpu, Kernel, Launch};
pub use self::setup::Setup;
pub use self::table_set::{Muts, Refs, TableSet};
use crate::Result;
use crate::audit::Step;
use crate::export::Export;
use crate::schedule::Role;

/// One step of a chain, which reads some tables and writes others.
///
/// A stage does its work twice: as kernels in [`on_gpu`](Self::on_gpu), and as their CPU twin in
/// [`on_cpu`](Self::on_cpu). Both work on a batch of events, and must give the same tables.
pub trait Stage: Sized + Send + Sync + 'static {
    /// The stage's name in a chain's `stages`, in `--on-cpu` and in profiles. If a built-in stage has that name, this
    /// one takes its place in every chain.
    const NAME: &'static str;
    /// What becomes of the stage when a chain starts from a user's seeds or candidates.
    const ROLE: Role = Role::Other;
    /// The tables that the stage reads: the hits, and any that another stage of the chain writes.
    ///
    /// `Option<T>` reads a table that may be missing. It is `None` unless a stage of the chain writes the table or the
    /// input brings it, and then it costs neither memory nor a binding on the GPU.
    type Reads: TableSet;
    /// The tables that this stage alone writes.
    type Writes: TableSet;

    /// Makes the stage from its settings. This is called for checks and once for each batch in flight, so keep it
    /// cheap.
    fn new(setup: &mut Setup) -> Result<Self>;

    /// Records the kernels, which are then replayed for every batch. The tables hold no rows here.
    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<'_, Self::Reads>, writes: Muts<'_, Self::Writes>);

    /// Does for one batch on the CPU what the kernels do on the GPU.
    ///
    /// The tables in `writes` come empty. Each must get all events of the batch, by pushing rows and calling
    /// `end_event` once per event, or from `shape_like` or `shape_per_event`.
    fn on_cpu(&self, batch: &Batch, reads: Refs<'_, Self::Reads>, writes: Muts<'_, Self::Writes>);

    /// Says which of the stage's tables become which files.
    ///
    /// Seeds, tracks and vertices have their files already. Any other table of a user's stage that is not named here
    /// is written as [`Export::table`] describes.
    fn exports() -> Vec<Export> {
        Vec::new()
    }

    /// Lists the stage's cuts, so that `explain` can name them. Return the `STEPS` that the macro `steps!` declares,
    /// and report each candidate to [`Setup::audit`].
    fn cuts() -> &'static [&'static Step] {
        &[]
    }
}
