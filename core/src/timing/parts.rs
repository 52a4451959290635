//! The passes and steps within a stage, which a profile shows apart.

use std::cell::RefCell;
use std::time::Instant;

/// One step of one pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Part {
    /// Passes count from 0, in the order in which they run.
    pub pass: usize,
    pub step: &'static str,
}

thread_local! {
    /// The seconds of the parts that this thread has run, while it logs a batch.
    static TIMED: RefCell<Option<Vec<(Part, f64)>>> = const { RefCell::new(None) };
}

impl Part {
    /// Does this part's `work` on the CPU. Only a batch that is logged reads the clock.
    #[inline]
    pub fn time<R>(self, work: impl FnOnce() -> R) -> R {
        let start = TIMED.with_borrow(Option::is_some).then(Instant::now);
        let result = work();
        if let Some(start) = start {
            TIMED.with_borrow_mut(|timed| timed.get_or_insert_default().push((self, start.elapsed().as_secs_f64())));
        }
        result
    }
}

/// Runs a stage on this thread, and returns the seconds of each part that it has timed, if that is `wanted`.
pub(crate) fn with_parts<R>(wanted: bool, stage: impl FnOnce() -> R) -> (R, Vec<(Part, f64)>) {
    let of_outer_stage = TIMED.replace(wanted.then(Vec::new));
    let result = stage();
    (result, TIMED.replace(of_outer_stage).unwrap_or_default())
}
