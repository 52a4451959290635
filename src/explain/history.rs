//! From what befell a particle's candidates to the one cut that lost it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use helixa_systems::audit::{Failure, Step};

/// The failures of one cut.
struct Vote {
    count: usize,
    /// The one that came nearest to passing, and the particle's hits on that candidate.
    nearest: Failure,
    held: usize,
}

/// A particle's candidates of one kind.
#[derive(Default)]
struct Record {
    has_survivor: bool,
    /// Of the best that failed: the step that they reached, and how many of its cuts they failed.
    best: Option<(usize, Reverse<usize>)>,
    votes: Vec<Vote>,
}

/// By the steps' places in the chain.
#[derive(Default)]
pub struct History(BTreeMap<usize, Record>);

pub enum Blame<'a> {
    Cut(&'a Failure),
    /// Its candidates passed this step, and those of the next were not its own.
    Astray(usize),
    /// No step saw a candidate.
    Unseen,
}

/// The share by which a value misses its limit. One without a number misses most.
fn margin(Failure { value, limit, .. }: &Failure) -> f32 {
    let share = (value - limit).abs() / value.abs().max(limit.abs()).max(f32::MIN_POSITIVE);
    if share.is_nan() { f32::MAX } else { share }
}

impl Record {
    /// The cut that most of the best candidates fail, and the first among equals.
    fn winner(&self) -> Option<&Vote> {
        let rank = |Failure { cut, .. }: &Failure| cut.step.cuts.iter().position(|own| std::ptr::eq(*own, *cut));
        self.votes.iter().min_by_key(|vote| (Reverse(vote.count), rank(&vote.nearest)))
    }
}

impl History {
    /// A candidate of `step` with `held` of the particle's hits. `failures` are those of the step that it `reached`.
    pub fn add(&mut self, step: usize, reached: usize, failures: &[Failure], held: usize) {
        let (record, rank) = (self.0.entry(step).or_default(), Some((reached, Reverse(failures.len()))));
        record.has_survivor |= failures.is_empty();
        if failures.is_empty() || rank < record.best {
            return;
        } else if rank > record.best {
            record.best = rank;
            record.votes.clear();
        }
        for failure in failures {
            match record.votes.iter_mut().find(|vote| std::ptr::eq(vote.nearest.cut, failure.cut)) {
                Some(vote) if margin(failure) > margin(&vote.nearest) => vote.count += 1,
                Some(vote) => *vote = Vote { count: vote.count + 1, nearest: failure.clone(), held },
                None => record.votes.push(Vote { count: 1, nearest: failure.clone(), held }),
            }
        }
    }

    /// The particle has so many `hits`.
    pub fn blame(&self, steps: &[&Step], hits: usize) -> Blame<'_> {
        let Some((&last, record)) = self.0.last_key_value() else { return Blame::Unseen };
        let mut costly = self.0.iter().rev().filter(|(step, _)| steps[**step].costs_hits);
        let cost_hits = costly.find_map(|(_, record)| record.winner());
        let vote = match record.winner().filter(|_| !record.has_survivor) {
            Some(own) if own.nearest.cut.needs_hits && 2 * own.held <= hits => cost_hits.or(Some(own)),
            own => own.or(cost_hits),
        };
        vote.map_or(Blame::Astray(last), |vote| Blame::Cut(&vote.nearest))
    }
}
