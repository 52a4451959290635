//! The witness of the stages: it labels their candidates, and keeps count.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use helixa_core::audit::{Failure, Questions, Step, Witness};

use super::history::{Attempt, History};
use super::labels::Labels;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// The true candidates whose particle is selected.
    pub selected: u64,
    pub true_ones: u64,
    pub false_ones: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.selected += other.selected;
        self.true_ones += other.true_ones;
        self.false_ones += other.false_ones;
    }
}

/// The candidates of a step by the first cut that they fail, and last those that pass.
#[derive(Clone)]
pub struct Flow {
    pub step: &'static Step,
    pub counts: Vec<Counts>,
}

#[derive(Default)]
pub struct Book {
    /// In the order of the chain.
    pub flows: Vec<Flow>,
    pub labels: Labels,
    pub questions: Arc<Questions>,
    /// The least share of a true candidate's hits that are one particle's.
    pub purity: f64,
    /// For each particle that is selected.
    pub histories: Vec<Option<History>>,
}

impl Book {
    fn place(&self, step: &Step) -> usize {
        self.flows.iter().position(|flow| std::ptr::eq(flow.step, step)).expect("a stage declares its steps")
    }

    /// Counts one candidate at the step in this `place`. `hits` is the number of its hits.
    fn count(&mut self, place: usize, owner: Option<(u32, usize)>, hits: usize, failures: &[Failure]) {
        let owner = owner.filter(|&(_, held)| held as f64 >= self.purity * hits as f64);
        let is_selected =
            owner.is_some_and(|(owner, _)| self.histories.get(owner as usize).is_some_and(Option::is_some));
        let Flow { step, counts } = &mut self.flows[place];
        let is_failed = |cut: &&_| failures.iter().any(|failure| std::ptr::eq(failure.cut, *cut));
        counts[step.cuts.iter().position(is_failed).unwrap_or(step.cuts.len())] += Counts {
            selected: is_selected.into(),
            true_ones: owner.is_some().into(),
            false_ones: owner.is_none().into(),
        };
    }
}

#[derive(Default)]
pub struct Ledger(Mutex<Book>);

impl Ledger {
    pub fn book(&self) -> MutexGuard<'_, Book> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Witness for Ledger {
    fn declare(&self, steps: &'static [&'static Step]) {
        let flows = steps.iter().map(|&step| Flow { step, counts: vec![Counts::default(); step.cuts.len() + 1] });
        self.book().flows.extend(flows);
    }

    fn questions(&self) -> Arc<Questions> {
        self.book().questions.clone()
    }

    fn judge(&self, step: &'static Step, hits: &[u32], failures: &[Failure]) {
        let book = &mut *self.book();
        let (place, owner) = (book.place(step), book.labels.owner(hits));
        let reached = failures.first().map_or(place, |first| book.place(first.cut.step));
        if reached == place {
            book.count(place, owner, hits.len(), failures);
        }
        if let Some((owner, held)) = owner
            && let Some(Some(history)) = book.histories.get_mut(owner as usize)
        {
            history.add(Attempt {
                step: place,
                reached,
                failures: failures.to_vec(),
                held,
                foreign: hits.len() - held,
            });
        }
    }

    fn count(&self, step: &'static Step, hits: &[u32], failures: &[Failure]) {
        let book = &mut *self.book();
        book.count(book.place(step), book.labels.owner(hits), hits.len(), failures);
    }

    fn tally(&self, step: &'static Step, shared: &[u32], last: &[u32], failed: &[u32]) {
        let book = &mut *self.book();
        let (place, mut left) = (book.place(step), ((1u64 << last.len()) - 1) as u32);
        // The true ones are all asked about, and counted then.
        for owner in book.labels.common(shared) {
            left = (0..last.len())
                .filter(|&lane| book.labels.owns(owner, last[lane]))
                .fold(left, |left, lane| left & !(1 << lane));
        }
        for (counts, bits) in book.flows[place].counts.iter_mut().zip(failed.iter().chain([&u32::MAX])) {
            counts.false_ones += u64::from((left & bits).count_ones());
            left &= !bits;
        }
    }
}
