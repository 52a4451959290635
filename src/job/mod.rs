//! The work of each command, as typed jobs.
//!
//! The command line, the Rust API and the Python package each build a job and run it in an [`Environment`]. A job
//! checks its own fields, prints nothing, and returns what it has found. Its messages call a field by the name of
//! the command line's option, since the manual does.

mod align;
mod bench;
mod chain_input;
mod checkpoints;
mod checks;
pub mod choices;
mod collected;
mod compare;
mod compute;
mod detector;
mod display;
mod environment;
mod evaluate;
mod event_loop;
mod explain;
mod kept_events;
mod limits;
mod output;
mod profile;
mod reconstruct;
mod reconstructed;
mod reconstructor;
mod run;
mod run_folder;
mod run_plan;
mod sample;
mod scan;
mod setting_list;
mod show;
mod simulate;
mod source;
mod stopwatch;
mod totals;
mod tune;
mod tune_detector;
mod warnings;

pub use self::align::{AlignJob, AlignOutcome};
pub use self::bench::{BenchJob, BenchOutcome, DEFAULT_MEGABYTES};
pub use self::collected::Collected;
pub use self::compare::{CompareJob, CompareOutcome};
pub use self::compute::{Backend, Compute, DEFAULT_GPU_MEBIBYTES};
pub use self::detector::{DetectorJob, DetectorOutcome};
pub use self::display::{DisplayJob, DisplayOutcome};
pub use self::environment::{Activity, Environment, Progress};
pub use self::evaluate::{CriteriaChoice, EvaluateJob, EvaluateOutcome, ReportTarget};
pub use self::event_loop::LoopTimes;
pub use self::explain::ExplainJob;
pub use self::output::OutputFolder;
pub use self::profile::{ProfileJob, ProfileOutcome};
pub use self::reconstruct::{ReconstructJob, ReconstructOutcome};
pub use self::reconstructor::MemoryReconstructor;
pub use self::run::{Keep, RunJob, RunOutcome, RunTimes};
pub use self::sample::Sample;
pub use self::scan::{ScanAxis, ScanJob, ScanOutcome};
pub use self::setting_list::ListedSetting;
pub use self::show::ShowJob;
pub use self::simulate::{SimulateJob, SimulateOutcome};
pub use self::source::Source;
pub use self::stopwatch::{Phase, Stopwatch};
pub use self::tune::{TuneJob, TuneOutcome};
pub use self::tune_detector::DesignGoal;
pub use crate::config::{Changes, Definition, Kind, Registry};
