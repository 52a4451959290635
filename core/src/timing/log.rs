//! What happened to one batch, in the detail that a profiler needs.

use std::time::Instant;

use super::Part;
use crate::table::Schema;

/// What kind of work a time is of, and so which clock measured it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// A stage on a CPU thread.
    Cpu,
    /// A stage or a transfer, by the GPU's timestamps.
    Gpu,
    /// A CPU thread that feeds the GPU or waits for it.
    Host,
}

/// A stage on the CPU, or a phase of the thread that feeds the GPU.
#[derive(Clone, Debug)]
pub struct HostSpan {
    pub name: &'static str,
    pub clock: Clock,
    pub start: Instant,
    pub end: Instant,
}

/// A transfer, a stage or a kernel, in seconds on the GPU's clock, whose origin is unknown.
#[derive(Clone, Debug)]
pub struct GpuSpan {
    pub name: String,
    pub start: f64,
    pub end: f64,
}

/// One submission to the GPU. A batch has one for each run of GPU stages, and one for each rerun.
#[derive(Clone, Debug)]
pub struct Submission {
    /// The GPU began its work no earlier than this.
    pub not_before: Instant,
    /// The GPU ended its work no later than this.
    pub not_after: Instant,
    /// There are no spans without timestamps.
    pub spans: Vec<GpuSpan>,
    pub uploaded_bytes: u64,
    pub read_back_bytes: u64,
}

/// The size of a table in one batch.
#[derive(Clone, Debug)]
pub struct TableUse {
    pub schema: &'static Schema,
    pub rows: u64,
    /// The size of its buffers on the GPU in bytes, including their spare capacity.
    pub device_bytes: u64,
}

/// What [`Slot::run_logged`](crate::schedule::Slot::run_logged) tells of one batch.
#[derive(Clone, Debug, Default)]
pub struct BatchLog {
    pub spans: Vec<HostSpan>,
    /// The seconds of the parts of stages on the CPU, each with its stage's name.
    pub parts: Vec<(&'static str, Part, f64)>,
    pub submissions: Vec<Submission>,
    pub tables: Vec<TableUse>,
    pub reruns: u64,
}

impl BatchLog {
    /// A table that several runs of GPU stages use has a buffer in each.
    pub(crate) fn add_table(&mut self, table: TableUse) {
        match self.tables.iter_mut().find(|known| known.schema.name == table.schema.name) {
            Some(known) => known.device_bytes += table.device_bytes,
            None => self.tables.push(table),
        }
    }

    /// Adds the submission that the latest two spans made and waited for.
    pub(crate) fn add_submission(&mut self, spans: Vec<GpuSpan>, uploaded_bytes: u64, read_back_bytes: u64) {
        if let [.., submit, wait] = &self.spans[..] {
            let (not_before, not_after) = (submit.start, wait.end);
            self.submissions.push(Submission { not_before, not_after, spans, uploaded_bytes, read_back_bytes });
        }
    }
}

/// A kernel's launch, with the tables that it binds.
#[derive(Clone, Debug)]
pub struct KernelPlan {
    /// The name under which it is timed.
    pub name: String,
    pub part: Option<Part>,
    pub reads: Vec<&'static str>,
    pub writes: Vec<&'static str>,
}

/// A stage as a slot runs it.
#[derive(Clone, Debug)]
pub struct StagePlan {
    pub name: &'static str,
    pub on_gpu: bool,
    pub reads: Vec<&'static str>,
    pub writes: Vec<&'static str>,
    /// A stage on the CPU has no kernels.
    pub kernels: Vec<KernelPlan>,
}
