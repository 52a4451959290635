//! A reconstruction stage of your own, for [`Chain::stage`](crate::Chain::stage) or
//! [`Program::stage`](crate::Program::stage).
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
//! A stage can also read a table that may be missing ([`Stage::Reads`]), choose its files ([`Stage::exports`]), declare
//! its cuts for `explain` ([`steps!`]), warn about an event ([`Setup::note`]), and give way to `--from` ([`Role`]).
//!
//! Units are mm, GeV, T and rad. Our tables may gain columns, so the types of their rows have no public name: add a
//! row with [`Table::add_row`] and then set its columns.

mod macros;

pub use helixa_core::audit::{Audit, Cut, Step, Verdict};
pub use helixa_core::export::Export;
pub use helixa_core::gpu::Constants;
pub use helixa_core::hits::Hits;
pub use helixa_core::results::{Seeds, TrackHits, TrackVertices, Tracks, Vertices};
pub use helixa_core::schedule::{Note, Role};
pub use helixa_core::settings::Settings;
pub use helixa_core::stage::{Batch, Gpu, Kernel, Launch, Muts, Refs, Setup, Stage, TableSet};
pub use helixa_core::table::Table;

#[doc(inline)]
pub use crate::{__constants as constants, __settings as settings, __steps as steps, __table as table};

/// What the macros expand to. Any release may change it.
#[doc(hidden)]
pub mod __inner {
    pub use helixa_core::{constants, serde, settings, steps, table};
}
