//! The GPU runtime. Stages record plain commands once; a runner replays them for every batch.

mod adapters;
mod batch_tables;
mod buffers;
mod cards;
mod device;
mod forecast;
mod launches;
mod layout;
mod logging;
mod memory;
mod record;
mod records;
mod runner;
mod timestamps;
mod transfers;
mod wgsl;

pub use adapters::{Adapter, INSTALL_HINT, VISIBLE_DEVICES, adapters, allotted, usable_adapters};
pub use device::{Gpu, GpuOptions};
pub(crate) use forecast::Forecast;
pub use helixa_shaders::{Constants, Kernel};
pub(crate) use layout::{SCAN_TILES, Shape};
pub(crate) use record::{Access, Form, Grid};
pub use record::{Dispatch, Launch, Recorder};
pub use records::{Pool, RecordType, Store};
pub(crate) use runner::{Outcome, Runner};
#[doc(hidden)]
pub use wgsl::wgsl_type;
