//! The causes of loss, from as many events as it takes to tell the leading one.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use helixa_core::Result;
use helixa_core::detector::Detector;
use helixa_core::schedule::{Chain, run_in_order};

use super::event::{Explainer, Missed};
use super::{Explanation, Labelled};

/// The leading cause is known once it is ahead by this number of standard deviations.
const SURE_SIGMAS: f64 = 3.0;
/// The other causes need this number of losses in all to be told apart, and no more than the second is ever taken.
const LEAST_LOSSES: usize = 60;
const MOST_LOSSES: usize = 1000;
/// All events together may cost about as much as this number of hits in small events.
pub const MOST_HITS: usize = 2_000_000;
/// In an event with more hits than this, each costs more, in proportion.
const HITS_OF_SMALL_EVENT: usize = 20_000;
const HITS_PER_EMPTY_EVENT: usize = 200;

#[derive(Default)]
pub struct LossRanking {
    pub events: usize,
    /// The number of particles that each stage and cut has lost.
    counts: BTreeMap<(&'static str, String), usize>,
    cost_in_hits: usize,
}

impl LossRanking {
    /// Goes on from the explanation of the `first` events with those that `event_at` gives, up to the index `end`.
    ///
    /// Where it stops depends only on the events, and not on the threads.
    pub fn new<E: Borrow<Labelled>>(
        (chain, detector): (&Chain, &Arc<Detector>),
        (explanation, first): (&Explanation, &[E]),
        (end, event_at): (usize, impl Fn(usize) -> Result<E> + Sync),
        threads: usize,
    ) -> Result<Self> {
        let mut ranking = Self::default();
        first.iter().for_each(|event| ranking.add_event(event.borrow().hits.rows()));
        ranking.add_losses(&explanation.missed);
        let left = first.len()..end;
        if ranking.has_enough() || left.is_empty() {
            return Ok(ranking);
        }
        let affordable = (MOST_HITS * ranking.events).div_ceil(ranking.cost_in_hits);
        let new_explainer = |_| Explainer::new(chain, None, detector, &explanation.criteria);
        let mut explainers =
            (0..threads.clamp(1, left.len().min(affordable))).map(new_explainer).collect::<Result<Vec<_>>>()?;
        let is_done = AtomicBool::new(false);
        let work = |explainer: &mut Explainer, index: usize| {
            if is_done.load(Ordering::Relaxed) {
                return Ok(Default::default());
            }
            let event = event_at(index)?;
            Ok((event.borrow().hits.rows(), explainer.explain_losses(event.borrow())?))
        };
        run_in_order(
            &mut explainers,
            left.take_while(|_| !is_done.load(Ordering::Relaxed)),
            work,
            |(hits, missed)| {
                if !ranking.has_enough() {
                    ranking.add_event(hits);
                    ranking.add_losses(&missed);
                }
                is_done.store(ranking.has_enough(), Ordering::Relaxed);
                Ok(())
            },
        )?;
        Ok(ranking)
    }

    fn add_event(&mut self, hits: usize) {
        self.events += 1;
        self.cost_in_hits += HITS_PER_EMPTY_EVENT + hits * hits.max(HITS_OF_SMALL_EVENT) / HITS_OF_SMALL_EVENT;
    }

    fn add_losses(&mut self, missed: &[Missed]) {
        missed.iter().for_each(|missed| *self.counts.entry((missed.stage, missed.cut.clone())).or_default() += 1);
    }

    fn has_enough(&self) -> bool {
        let losses = self.losses();
        let cost_with_next = self.cost_in_hits + self.cost_in_hits / self.events.max(1);
        (losses >= LEAST_LOSSES && self.is_leader_sure()) || losses >= MOST_LOSSES || cost_with_next > MOST_HITS
    }

    pub fn losses(&self) -> usize {
        self.counts.values().sum()
    }

    pub fn is_leader_sure(&self) -> bool {
        let ranked = self.ranked();
        let [first, second] = [0, 1].map(|place| ranked.get(place).map_or(0.0, |&(_, _, count)| count as f64));
        first - second > SURE_SIGMAS * (first + second).sqrt()
    }

    /// Each stage and cut with its losses, from the most to the fewest.
    pub fn ranked(&self) -> Vec<(&'static str, &str, usize)> {
        let mut ranked: Vec<_> =
            self.counts.iter().map(|((stage, cut), &count)| (*stage, cut.as_str(), count)).collect();
        ranked.sort_by_key(|&(_, _, count)| Reverse(count));
        ranked
    }
}
