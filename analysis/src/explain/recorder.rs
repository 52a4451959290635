//! Listens to the stages: labels each candidate as true or false, and counts what each cut removes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use helixa_core::audit::{Failure, Observer, Questions, Step};

use super::history::{Candidate, History};
use super::labels::{Labels, Ownership};

/// Numbers of candidates, by whether their hits belong to one particle.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// The true candidates whose particle the criteria select.
    pub selected: u64,
    pub true_candidates: u64,
    pub false_candidates: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.selected += other.selected;
        self.true_candidates += other.true_candidates;
        self.false_candidates += other.false_candidates;
    }
}

/// The cut flow of one step.
#[derive(Clone)]
pub struct StepCounts {
    pub step: &'static Step,
    /// Entry `i` counts the candidates whose first failed cut is cut `i`. The last entry counts those that pass.
    pub counts: Vec<Counts>,
}

/// The counts of all events so far, and what is known of the current event.
#[derive(Default)]
pub struct Records {
    /// The steps are in the order of the chain.
    pub steps: Vec<StepCounts>,
    pub labels: Labels,
    pub questions: Arc<Questions>,
    /// A candidate is true if one particle made at least this fraction of its hits.
    pub purity: f64,
    /// Each particle has an entry, which is `None` unless the particle is selected.
    pub histories: Vec<Option<History>>,
}

impl Records {
    fn index_of(&self, step: &Step) -> usize {
        self.steps.iter().position(|known| std::ptr::eq(known.step, step)).expect("a stage declares its steps")
    }

    /// Returns the history of an owner of hits, if that is a selected particle.
    pub fn history_of(&mut self, owner: u32) -> Option<&mut History> {
        self.histories.get_mut(owner as usize)?.as_mut()
    }

    /// Counts one candidate at the first cut of the step that it fails.
    fn count(&mut self, step_index: usize, ownership: Option<Ownership>, hit_count: usize, failures: &[Failure]) {
        let ownership = ownership.filter(|ownership| ownership.hits as f64 >= self.purity * hit_count as f64);
        let is_true = ownership.is_some();
        let is_selected = ownership.is_some_and(|ownership| self.history_of(ownership.owner).is_some());
        let StepCounts { step, counts } = &mut self.steps[step_index];
        let first_failed =
            step.cuts.iter().position(|&cut| failures.iter().any(|failure| std::ptr::eq(failure.cut, cut)));
        counts[first_failed.unwrap_or(step.cuts.len())] += Counts {
            selected: is_selected.into(),
            true_candidates: is_true.into(),
            false_candidates: (!is_true).into(),
        };
    }
}

/// The [`Records`] behind a lock, since every stage of the chain reports to them.
#[derive(Default)]
pub struct CutRecorder(Mutex<Records>);

impl CutRecorder {
    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for CutRecorder {
    fn declare(&self, steps: &'static [&'static Step]) {
        let empty = steps.iter().map(|&step| StepCounts { step, counts: vec![Counts::default(); step.cuts.len() + 1] });
        self.records().steps.extend(empty);
    }

    fn questions(&self) -> Arc<Questions> {
        self.records().questions.clone()
    }

    fn judge(&self, step: &'static Step, hits: &[u32], failures: &[Failure]) {
        let records = &mut *self.records();
        let step_index = records.index_of(step);
        let ownership = records.labels.ownership(hits);
        let reached = failures.first().map_or(step_index, |first| records.index_of(first.cut.step));
        if reached == step_index {
            records.count(step_index, ownership, hits.len(), failures);
        }
        if let Some(Ownership { owner, hits: true_hits }) = ownership
            && let Some(history) = records.history_of(owner)
        {
            let wrong_hits = hits.len() - true_hits;
            history.add(Candidate { step: step_index, reached, failures: failures.to_vec(), true_hits, wrong_hits });
        }
    }

    fn count(&self, step: &'static Step, hits: &[u32], failures: &[Failure]) {
        let records = &mut *self.records();
        records.count(records.index_of(step), records.labels.ownership(hits), hits.len(), failures);
    }

    fn tally(&self, step: &'static Step, shared: &[u32], last: &[u32], failed: &[u32]) {
        let records = &mut *self.records();
        let step_index = records.index_of(step);
        // Bit `i` stands for the candidate that ends in `last[i]`.
        let mut uncounted = ((1u64 << last.len()) - 1) as u32;
        // The stage also reports every true candidate to `judge`, which counts it.
        for owner in records.labels.common_owners(shared) {
            for (bit, &hit) in last.iter().enumerate() {
                if records.labels.owns(owner, hit) {
                    uncounted &= !(1 << bit);
                }
            }
        }
        // All that fail no cut go into the last entry.
        let masks = failed.iter().chain([&u32::MAX]);
        for (counts, mask) in records.steps[step_index].counts.iter_mut().zip(masks) {
            counts.false_candidates += u64::from((uncounted & mask).count_ones());
            uncounted &= !mask;
        }
    }
}
