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

/// One step of a chain.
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

    /// Makes the stage from its settings. This happens several times, and once for each batch in flight.
    fn new(setup: &mut Setup) -> Result<Self>;

    /// Records the kernels, which are then replayed for every batch. The tables hold no rows here.
    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<'_, Self::Reads>, writes: Muts<'_, Self::Writes>);

    /// Does for one batch what the kernels do. `writes` come empty, and must get every event of the batch.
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
