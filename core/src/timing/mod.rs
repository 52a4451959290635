//! Where a batch's time goes: the sums of a run, and the log of one batch.

mod log;
mod times;

pub use log::{BatchLog, Clock, GpuSpan, HostSpan, KernelPlan, StagePlan, Submission, TableUse};
pub use times::{Time, Times};
