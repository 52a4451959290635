//! Telling a [`Witness`] what each cut does to each candidate, as rows of the hits.
//!
//! Each stage's `audit` module runs on the CPU, on a batch of one event, and changes no table. It
//! gets every verdict from the function that the stage itself cuts with. Most run after their stage.
//! A search whose state cannot be replayed takes a [`Watch`], whose [`Off`] compiles to nothing.

mod pixel;

use std::sync::Arc;

pub(crate) use self::pixel::{Looser, needed};
use crate::prelude::*;

/// The cuts on one kind of candidate, in the order in which they apply.
pub struct Step {
    pub stage: &'static str,
    pub candidates: &'static str,
    /// What it removes is a part of a longer candidate, which may go on without it.
    pub costs_hits: bool,
    pub cuts: &'static [&'static Cut],
}

pub struct Cut {
    pub step: &'static Step,
    /// The key of its setting, or else some words.
    pub name: &'static str,
    /// What is held against the limit.
    pub quantity: &'static str,
    /// A candidate can fail it merely for the hits that an earlier step has cost it.
    pub needs_hits: bool,
    /// It mostly chooses among rivals, or clears up after other cuts, so those are blamed first.
    pub is_minor: bool,
}

/// Declares a stage's [`Step`]s and [`Cut`]s as statics, and `STEPS`, which lists the former.
macro_rules! steps {
    ($stage:literal: $($step:ident $candidates:literal $($costs:ident)? {
        $($cut:ident $name:literal $quantity:literal $($flag:ident)*;)+
    })+) => {
        pub(super) static STEPS: &[&$crate::audit::Step] = &[$(&$step),+];
        $(
            pub(super) static $step: $crate::audit::Step = $crate::audit::Step {
                stage: $stage,
                candidates: $candidates,
                costs_hits: $crate::audit::steps!(@costs $($costs)?),
                cuts: &[$(&$cut),+],
            };
            $(pub(super) static $cut: $crate::audit::Cut = $crate::audit::Cut {
                step: &$step,
                name: $name,
                quantity: $quantity,
                needs_hits: $crate::audit::steps!(@needs $($flag)*),
                is_minor: $crate::audit::steps!(@minor $($flag)*),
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
pub(crate) use steps;

#[derive(Clone)]
pub struct Failure {
    pub cut: &'static Cut,
    /// NaN where the cut has no number.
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

/// The cuts that one candidate fails.
#[derive(Clone, Default)]
pub(crate) struct Verdict(pub Vec<Failure>);

impl Verdict {
    #[must_use]
    pub fn test(mut self, cut: &'static Cut, passes: bool, value: f32, limit: f32) -> Self {
        if !passes && self.0.iter().all(|known| !std::ptr::eq(known.cut, cut)) {
            self.0.push(Failure { cut, value, limit, key: None });
        }
        self
    }

    /// For a value that is dear to work out.
    #[must_use]
    pub fn test_with(self, cut: &'static Cut, passes: bool, value: impl FnOnce() -> f32, limit: f32) -> Self {
        if passes { self } else { self.test(cut, false, value(), limit) }
    }

    /// For a cut without a number.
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
    #[must_use]
    pub fn keyed(mut self, key_of: impl Fn(&'static Cut) -> Option<Arc<str>>) -> Self {
        self.0.iter_mut().for_each(|failure| failure.key = key_of(failure.cut));
        self
    }

    pub fn passes(&self) -> bool {
        self.0.is_empty()
    }
}

/// Groups of hits whose candidates are to be judged even if no search comes upon them.
#[derive(Default)]
pub struct Questions {
    pub(crate) groups: Vec<Vec<u32>>,
    group_of_hit: Vec<u32>,
}

impl Questions {
    pub fn new(groups: Vec<Vec<u32>>, hits: usize) -> Self {
        let mut group_of_hit = vec![NONE; hits];
        for (group, index) in groups.iter().zip(0..) {
            group.iter().for_each(|&hit| group_of_hit[hit as usize] = index);
        }
        Self { groups, group_of_hit }
    }

    /// The group that holds all of `hits`, or none.
    pub(crate) fn around(&self, hits: &[u32]) -> &[u32] {
        let mut groups = hits.iter().filter_map(|&hit| self.groups.get(self.group_of_hit[hit as usize] as usize));
        groups.find(|group| hits.iter().all(|hit| group.contains(hit))).map_or(&[], Vec::as_slice)
    }
}

pub trait Witness: Send + Sync {
    /// Called as the chain is built, so in the order of its stages.
    fn declare(&self, steps: &'static [&'static Step]);

    fn questions(&self) -> Arc<Questions>;

    /// One candidate. If it fails a cut of an earlier step, it never came to this one.
    fn judge(&self, step: &'static Step, hits: &[u32], failures: &[Failure]);

    /// One candidate whose failure is no loss, because others do its job.
    fn count(&self, step: &'static Step, hits: &[u32], failures: &[Failure]);

    /// Up to 32 candidates that a search tried, each of the `shared` hits and one of `last`. For each
    /// of the step's cuts, `failed` has the bits of those that fail it. Any that a question covers
    /// also comes to [`judge`](Self::judge).
    fn tally(&self, step: &'static Step, shared: &[u32], last: &[u32], failed: &[u32]);
}

/// The stages that are built after this resource was added report to its witness.
#[derive(Clone, Resource)]
pub struct Audit(pub Arc<dyn Witness>);

impl Audit {
    pub(crate) fn of(setup: &Setup, steps: &'static [&'static Step]) -> Option<Self> {
        setup.get::<Self>().inspect(|audit| audit.0.declare(steps)).cloned()
    }

    pub(crate) fn questions(&self) -> Arc<Questions> {
        self.0.questions()
    }

    pub(crate) fn judge(&self, step: &'static Step, hits: &[u32], verdict: &Verdict) {
        self.0.judge(step, hits, &verdict.0);
    }

    pub(crate) fn count(&self, step: &'static Step, hits: &[u32], verdict: &Verdict) {
        self.0.count(step, hits, &verdict.0);
    }

    pub(crate) fn tally_block(&self, step: &'static Step, shared: &[u32], last: &[u32], failed: &[u32]) {
        self.0.tally(step, shared, last, failed);
    }

    /// A block of one.
    pub(crate) fn tally(&self, step: &'static Step, shared: &[u32], last: u32, verdict: &Verdict) {
        const MOST_CUTS: usize = 16;
        let mut failed = [0; MOST_CUTS];
        for (bits, &cut) in failed.iter_mut().zip(step.cuts) {
            *bits = verdict.0.iter().any(|failure| std::ptr::eq(failure.cut, cut)).into();
        }
        self.0.tally(step, shared, &[last], &failed[..step.cuts.len()]);
    }
}

/// An auditor of type `A`, or [`Off`].
pub(crate) trait Watch<A>: Copy {
    fn report(self, tell: impl FnOnce(&A));
}

#[derive(Clone, Copy)]
pub(crate) struct Off;

impl<A> Watch<A> for Off {
    #[inline(always)]
    fn report(self, _: impl FnOnce(&A)) {}
}

impl<A> Watch<A> for &A {
    fn report(self, tell: impl FnOnce(&A)) {
        tell(self);
    }
}

/// All choices of two, in the order of the list.
pub(crate) fn pairs<T: Copy>(list: &[T]) -> impl Iterator<Item = [T; 2]> + Clone {
    (0..list.len()).flat_map(move |second| list[..second].iter().map(move |&first| [first, list[second]]))
}

/// The same of three.
pub(crate) fn triples<T: Copy>(list: &[T]) -> impl Iterator<Item = [T; 3]> + Clone {
    (0..list.len())
        .flat_map(move |third| pairs(&list[..third]).map(move |[first, second]| [first, second, list[third]]))
}
