//! Where a batch's time goes: the sums of a run, and the log of one batch.

mod log;
mod parts;
mod times;

pub use log::{BatchLog, Clock, GpuSpan, HostSpan, KernelPlan, StagePlan, Submission, TableUse};
pub use parts::Part;
pub(crate) use parts::with_parts;
pub use times::{Time, Times};
