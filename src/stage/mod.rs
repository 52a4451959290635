//! A reconstruction stage of your own, for [`Program::stage`](crate::Program::stage).
//!
//! A [`Stage`] names the tables that it reads and writes, and those alone decide when it runs. It does its work twice:
//! as WGSL kernels for the GPU, and as their twin in Rust for the CPU. This one counts each event's hits:
//!
//! ```
//! use helixa::stage::{Batch, Gpu, Hits, Kernel, Setup, Stage, Table, table};
//!
//! table! {
//!     /// One row for each event.
//!     pub struct Sizes("sizes") of Size { hits: u32 }
//! }
//!
//! static COUNT: Kernel = Kernel::new(
//!     "count",
//!     "count.wgsl",
//!     "fn count(event: u32) { set_sizes_hits(event, hits_end(event) - hits_begin(event)); }",
//! );
//!
//! struct CountHits;
//!
//! impl Stage for CountHits {
//!     const NAME: &'static str = "count_hits";
//!     type Reads = (Hits,);
//!     type Writes = (Sizes,);
//!
//!     fn new(_: &mut Setup) -> helixa::Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn on_gpu(&self, gpu: &mut Gpu, (hits,): (&Hits,), (sizes,): (&mut Sizes,)) {
//!         gpu.shape_per_event(sizes, 1);
//!         gpu.for_rows(&COUNT, sizes).read(hits).write(sizes);
//!     }
//!
//!     fn on_cpu(&self, batch: &Batch, (hits,): (&Hits,), (sizes,): (&mut Sizes,)) {
//!         for event in 0..batch.events() {
//!             sizes.push(Size { hits: hits.event(event).len() as u32 });
//!             sizes.end_event();
//!         }
//!     }
//! }
//!
//! let program = helixa::Program::new().stage::<CountHits>().chain("counted", "extends = 'ca'\nmore_stages = ['count_hits']");
//! assert_eq!(program.main_with(["counter", "config", "counted"]), std::process::ExitCode::SUCCESS);
//! ```
//!
//! Units are mm, GeV, T and rad. Our tables may gain columns, so the types of their rows have no public name: add a
//! row with [`Table::add_row`] and then set its columns.

mod gpu;
mod macros;
pub(crate) mod plugin;
mod table_set;
mod wgsl;

pub use helixa_core::gpu::Constants;
pub use helixa_core::hits::Hits;
pub use helixa_core::results::Seeds;
pub use helixa_core::results::{TrackHits, Tracks};
pub use helixa_core::results::{TrackVertices, Vertices};
use helixa_core::schedule::{self, Notes};
pub use helixa_core::settings::Settings;
pub use helixa_core::table::Table;

pub use self::gpu::{Gpu, Kernel, Launch};
pub use self::table_set::{Muts, Refs, TableSet};
use crate::Result;
#[doc(inline)]
pub use crate::{__constants as constants, __settings as settings, __table as table};

/// What the macros expand to. Any release may change it.
#[doc(hidden)]
pub mod __inner {
    pub use helixa_core::{constants, serde, settings, table};
}

/// One step of a chain.
pub trait Stage: Sized + Send + Sync + 'static {
    /// Its name in a chain's `stages`, in `--on-cpu` and in profiles. If one of our stages has that name, this one
    /// takes its place in every chain.
    const NAME: &'static str;
    /// The tables that it reads: [`Hits`], and any that another stage of the chain writes.
    type Reads: TableSet;
    /// The tables that it alone writes.
    type Writes: TableSet;

    /// Makes the stage from its settings. This happens several times, and once for each batch in flight.
    fn new(setup: &mut Setup) -> Result<Self>;

    /// Records the kernels, which are then replayed for every batch. The tables hold no rows here.
    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<'_, Self::Reads>, writes: Muts<'_, Self::Writes>);

    /// Does for one batch what the kernels do. `writes` come empty, and must get every event of the batch.
    fn on_cpu(&self, batch: &Batch, reads: Refs<'_, Self::Reads>, writes: Muts<'_, Self::Writes>);
}

/// What a [`Stage`] is made from.
pub struct Setup<'a, 'b>(&'a mut schedule::Setup<'b>);

impl Setup<'_, '_> {
    /// Reads and checks a section of the settings, as the chain, `--config` and `--set` leave it.
    pub fn settings<T: Settings>(&mut self) -> Result<T> {
        self.0.settings()
    }

    /// The magnetic field along z at the origin.
    pub fn field(&self) -> f64 {
        self.0.detector.description.field.central()
    }

    /// The centre of the beam spot.
    pub fn beam(&self) -> [f64; 3] {
        let beam = &self.0.detector.description.beam;
        [beam.x, beam.y, beam.z]
    }

    /// The number that the column `layer` of [`Hits`] has for the layer of this name.
    pub fn layer(&self, name: &str) -> Result<u16> {
        self.0.detector.layer_named(name).map(|layer| layer as u16)
    }
}

/// The events that a CPU twin works on, numbered from 0.
pub struct Batch<'a>(&'a Notes);

impl Batch<'_> {
    /// How many there are.
    pub fn events(&self) -> usize {
        self.0.events()
    }

    /// Whether an earlier stage has given up on an event at a work limit. [`Gpu::scan`] gives such an event no rows, and
    /// so should its twin.
    pub fn is_stopped(&self, event: usize) -> bool {
        self.0.is_stopped(event)
    }
}
