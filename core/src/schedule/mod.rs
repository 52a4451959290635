//! Stages as bevy systems, and the slots that run them on batches of events.
//!
//! A [`Plugin`] adds one [`Stage`](crate::stage::Stage). Its system names the tables that it [`Reads`] and [`Writes`], and
//! those alone decide the order. A [`Slot`] holds one batch in flight: an ECS world in which the
//! batch is an entity and its tables are components.

mod chain;
mod commented;
mod parallel;
mod role;
mod setup;
mod slot;

use bevy_ecs::system::{InMut, Single};
pub use chain::Chain;
pub use commented::{commented, commented_chain};
pub use parallel::run_in_order;
pub use role::{Import, Role};
pub use setup::{Plugin, Schedule, Setup};
pub use slot::{Placement, Slot};

use crate::gpu::Recorder;
pub use crate::notes::{Allowance, Note, Notes};
pub use crate::timing::{
    BatchLog, Clock, GpuSpan, HostSpan, KernelPlan, Part, StagePlan, Submission, TableUse, Time, Times,
};

/// A table that a stage reads.
pub type Reads<'w, 's, T> = Single<'w, 's, &'static T>;
/// A table that a stage writes. It is the only stage that does.
pub type Writes<'w, 's, T> = Single<'w, 's, &'static mut T>;
/// The first parameter of every stage.
pub type On<'a> = InMut<'a, Backend>;

/// What a stage is asked to do.
pub enum Backend {
    /// Compute now. The tables hold the batch.
    Cpu(Notes),
    /// Record kernels, which are then replayed for every batch. The tables hold no rows.
    Gpu(Recorder),
}
