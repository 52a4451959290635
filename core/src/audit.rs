//! How stages report what each cut does to each candidate, for `explain`. A candidate is given as rows of the hits.

use std::sync::Arc;

use crate::NONE;

/// The cuts on one kind of candidate, in the order in which they apply.
pub struct Step {
    #[doc(hidden)]
    pub stage: &'static str,
    #[doc(hidden)]
    pub candidates: &'static str,
    /// The step's candidates are parts of a track, such as doublets. A track may survive the loss of one, with fewer
    /// hits.
    #[doc(hidden)]
    pub costs_hits: bool,
    #[doc(hidden)]
    pub cuts: &'static [&'static Cut],
}

/// One condition that the candidates of a [`Step`] must meet.
pub struct Cut {
    #[doc(hidden)]
    pub step: &'static Step,
    /// The key of the cut's setting, or a few words if it has none.
    #[doc(hidden)]
    pub name: &'static str,
    /// The quantity that is compared with the limit, with its unit.
    #[doc(hidden)]
    pub quantity: &'static str,
    /// A candidate can fail this cut merely because an earlier step has cost it hits.
    #[doc(hidden)]
    pub needs_hits: bool,
    /// The cut mostly chooses among rival candidates, or removes what other cuts have left. Those others are blamed
    /// first.
    #[doc(hidden)]
    pub is_minor: bool,
}

/// Declares a stage's [`Step`]s and [`Cut`]s as statics, and `STEPS`, which lists the steps.
///
/// Three marks help `explain` to blame the right cut:
///
/// - `costs_hits` marks a step whose candidates are parts of a track, so that failing one only shortens the track.
/// - `needs_hits` marks a cut that a candidate can fail merely because it is short.
/// - `minor` marks a cut that mostly chooses among rival candidates, so that other cuts are blamed first.
#[macro_export]
macro_rules! steps {
    ($stage:literal: $($step:ident $candidates:literal $($costs:ident)? {
        $($cut:ident $name:literal $quantity:literal $($flag:ident)*;)+
    })+) => {
        pub(crate) static STEPS: &[&$crate::audit::Step] = &[$(&$step),+];
        $(
            pub(crate) static $step: $crate::audit::Step = $crate::audit::Step {
                stage: $stage,
                candidates: $candidates,
                costs_hits: $crate::steps!(@costs $($costs)?),
                cuts: &[$(&$cut),+],
            };
            $(pub(crate) static $cut: $crate::audit::Cut = $crate::audit::Cut {
                step: &$step,
                name: $name,
                quantity: $quantity,
                needs_hits: $crate::steps!(@needs $($flag)*),
                is_minor: $crate::steps!(@minor $($flag)*),
            };)+
        )+
    };
    (@costs costs_hits) => { true };
    (@needs needs_hits $(minor)?) => { true };
    (@needs minor) => { false };
    (@minor $(needs_hits)? minor) => { true };
    (@minor needs_hits) => { false };
    (@$flag:ident) => { false };
}

/// A cut that a candidate has failed, with the value that was compared with the limit.
#[derive(Clone)]
pub struct Failure {
    pub cut: &'static Cut,
    /// The value and the limit are NaN for a cut without a number.
    pub value: f32,
    pub limit: f32,
    /// The key of the setting that was in force, if that is not the cut's name.
    pub key: Option<Arc<str>>,
}

impl Failure {
    pub fn name(&self) -> &str {
        self.key.as_deref().unwrap_or(self.cut.name)
    }
}

/// The cuts that one candidate fails. The default verdict has failed none.
#[derive(Clone, Default)]
pub struct Verdict(#[doc(hidden)] pub Vec<Failure>);

impl Verdict {
    /// Records that the candidate fails `cut` unless it `passes`. `value` and `limit` are in the unit of the setting.
    #[must_use]
    pub fn test(mut self, cut: &'static Cut, passes: bool, value: f32, limit: f32) -> Self {
        if !passes && self.0.iter().all(|known| !std::ptr::eq(known.cut, cut)) {
            self.0.push(Failure { cut, value, limit, key: None });
        }
        self
    }

    /// Does what [`test`](Self::test) does, and computes the value only for a candidate that fails.
    #[must_use]
    pub fn test_with(self, cut: &'static Cut, passes: bool, value: impl FnOnce() -> f32, limit: f32) -> Self {
        if passes { self } else { self.test(cut, false, value(), limit) }
    }

    /// Does what [`test`](Self::test) does, for a cut without a number.
    #[must_use]
    pub fn demand(self, cut: &'static Cut, passes: bool) -> Self {
        self.test(cut, passes, f32::NAN, f32::NAN)
    }

    /// Goes on only with a candidate that has failed nothing.
    #[must_use]
    pub fn then(self, more: impl FnOnce(Self) -> Self) -> Self {
        if self.passes() { more(self) } else { self }
    }

    /// Gives each failure the key that `key_of` has for its cut.
    #[doc(hidden)]
    #[must_use]
    pub fn keyed(mut self, key_of: impl Fn(&'static Cut) -> Option<Arc<str>>) -> Self {
        self.0.iter_mut().for_each(|failure| failure.key = key_of(failure.cut));
        self
    }

    /// Tells whether the candidate has failed no cut.
    pub fn passes(&self) -> bool {
        self.0.is_empty()
    }
}

/// The groups of hits that `explain` asks about, one for each particle.
///
/// A stage reports the candidates that a group can form, even those outside its search windows.
#[derive(Default)]
pub struct Questions {
    pub groups: Vec<Vec<u32>>,
    /// Whether only those matter, so that a stage need not count what its cuts do to all other candidates.
    pub skips_counts: bool,
    group_of_hit: Vec<u32>,
}

impl Questions {
    pub fn new(groups: Vec<Vec<u32>>, hits: usize) -> Self {
        let mut group_of_hit = vec![NONE; hits];
        for (group, index) in groups.iter().zip(0..) {
            group.iter().for_each(|&hit| group_of_hit[hit as usize] = index);
        }
        Self { groups, skips_counts: false, group_of_hit }
    }

    /// Returns the group that holds all of `hits`, or an empty slice.
    pub fn around(&self, hits: &[u32]) -> &[u32] {
        let mut groups = hits.iter().filter_map(|&hit| self.groups.get(self.group_of_hit[hit as usize] as usize));
        groups.find(|group| hits.iter().all(|hit| group.contains(hit))).map_or(&[], Vec::as_slice)
    }
}

/// Receives the stages' reports. It knows the truth, which the stages do not.
pub trait Observer: Send + Sync {
    /// Announces a stage's steps. This is called as the chain is built, so in the order in which it lists its stages.
    fn declare(&self, steps: &'static [&'static Step]);

    /// Returns the groups of hits that are asked about in the current event.
    fn questions(&self) -> Arc<Questions>;

    /// Reports one candidate. If it fails a cut of an earlier step, it never reached this one.
    fn judge(&self, step: &'static Step, hits: &[u32], failures: &[Failure]);

    /// Counts one candidate whose failure loses no particle, because other candidates stand in for it.
    fn count(&self, step: &'static Step, hits: &[u32], failures: &[Failure]);

    /// Counts up to 32 candidates that a search tried. Candidate `i` consists of the `shared` hits and `last[i]`.
    ///
    /// For each of the step's cuts, `failed` has bit `i` set if candidate `i` fails it. A candidate that lies within a
    /// group of the [`Questions`] must also be reported to [`judge`](Self::judge).
    fn tally(&self, step: &'static Step, shared: &[u32], last: &[u32], failed: &[u32]);
}

/// Where a stage reports what its cuts do to each candidate. `explain` runs on the CPU, one event in each batch.
#[derive(Clone)]
pub struct Audit(Arc<dyn Observer>);

impl Audit {
    #[doc(hidden)]
    pub fn new(observer: Arc<dyn Observer>) -> Self {
        Self(observer)
    }

    pub(crate) fn declare(&self, steps: &'static [&'static Step]) {
        self.0.declare(steps);
    }

    #[doc(hidden)]
    pub fn questions(&self) -> Arc<Questions> {
        self.0.questions()
    }

    #[doc(hidden)]
    pub fn is_counting(&self) -> bool {
        !self.questions().skips_counts
    }

    /// Reports one candidate of `step`, whether it passes or not. `hits` are its rows of the hits.
    pub fn judge(&self, step: &'static Step, hits: &[u32], verdict: &Verdict) {
        self.0.judge(step, hits, &verdict.0);
    }

    #[doc(hidden)]
    pub fn count(&self, step: &'static Step, hits: &[u32], verdict: &Verdict) {
        self.0.count(step, hits, &verdict.0);
    }

    #[doc(hidden)]
    pub fn tally_block(&self, step: &'static Step, shared: &[u32], last: &[u32], failed: &[u32]) {
        self.0.tally(step, shared, last, failed);
    }

    /// Reports a block of one candidate.
    #[doc(hidden)]
    pub fn tally(&self, step: &'static Step, shared: &[u32], last: u32, verdict: &Verdict) {
        const MAX_CUTS: usize = 16;
        let mut failed = [0; MAX_CUTS];
        for (bits, &cut) in failed.iter_mut().zip(step.cuts) {
            *bits = verdict.0.iter().any(|failure| std::ptr::eq(failure.cut, cut)).into();
        }
        self.0.tally(step, shared, &[last], &failed[..step.cuts.len()]);
    }
}
