//! Chooses the cut that lost a particle, from what happened to its candidates. `docs/explain.md` gives the rules.

use std::cmp::Reverse;

use helixa_core::audit::{Cut, Failure, Step};

/// A candidate counts as short if it lacks at least one in five of its particle's hits.
const SHORT_BY_ONE_IN: usize = 5;
/// A candidate with fewer hits is not a track.
pub const MIN_TRACK_HITS: usize = 3;

/// One candidate of a particle, as one step reported it. Steps are numbered in the order of the chain.
pub struct Candidate {
    pub step: usize,
    /// The step whose cuts it failed. That is an earlier one than `step` if the candidate was never built.
    pub reached: usize,
    pub failures: Vec<Failure>,
    /// The number of its hits that the particle made.
    pub true_hits: usize,
    /// The number of its hits that are noise or from other particles.
    pub wrong_hits: usize,
}

impl Candidate {
    /// Ranks candidates by the most true hits, and then by the fewest wrong ones.
    fn completeness(&self) -> (usize, Reverse<usize>) {
        (self.true_hits, Reverse(self.wrong_hits))
    }

    fn fails_minor_cut(&self) -> bool {
        self.failures.iter().any(|failure| failure.cut.is_minor)
    }

    fn rejections(&self) -> impl Iterator<Item = Rejection<'_>> {
        self.failures.iter().map(move |failure| Rejection { candidate: self, failure })
    }
}

/// A candidate with one of the cuts that it failed.
#[derive(Clone, Copy)]
struct Rejection<'a> {
    candidate: &'a Candidate,
    failure: &'a Failure,
}

impl Rejection<'_> {
    /// Returns the relative distance of the value from its limit. A cut without a number ranks last.
    fn margin(&self) -> f32 {
        let Failure { value, limit, .. } = self.failure;
        let margin = (value - limit).abs() / value.abs().max(limit.abs()).max(f32::MIN_POSITIVE);
        if margin.is_nan() { f32::MAX } else { margin }
    }
}

/// What the steps did with the candidates of one particle.
#[derive(Default)]
pub struct History {
    failed: Vec<Candidate>,
    /// The last step that passed any of the particle's candidates.
    last_passed: Option<usize>,
}

/// Why a particle was missed.
pub enum Cause<'a> {
    /// `first` is the cut that did the harm, and `last` the one that removed the last candidates, if any did.
    Cut { first: &'a Failure, last: Option<&'a Failure> },
    /// Its candidates passed this step, but no candidate of a later step had most of its hits from the particle.
    NoContinuation(usize),
    /// No step saw a candidate of the particle.
    NoCandidate,
}

/// Returns all items that share the highest `rank`.
fn highest<T, R: Ord>(items: impl IntoIterator<Item = T>, rank: impl Fn(&T) -> R) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    let best_rank = items.iter().map(&rank).max();
    items.retain(|item| Some(rank(item)) == best_rank);
    items
}

fn nearest_to_passing<'a>(rejections: impl IntoIterator<Item = Rejection<'a>>) -> Option<Rejection<'a>> {
    rejections.into_iter().min_by(|a, b| a.margin().total_cmp(&b.margin()))
}

/// Picks one cut to stand for several failed candidates.
///
/// The candidates that got furthest and fail the fewest cuts have a vote. The cut that most of them fail wins, and a
/// tie goes to the cut that is applied first.
fn vote<'a>(candidates: impl IntoIterator<Item = &'a Candidate>) -> Option<Rejection<'a>> {
    let voters = highest(candidates, |candidate| (candidate.reached, Reverse(candidate.failures.len())));
    let rejections: Vec<_> = voters.into_iter().flat_map(Candidate::rejections).collect();
    let by_cut =
        |cut: &'static Cut| rejections.iter().copied().filter(move |other| std::ptr::eq(other.failure.cut, cut));
    let step = rejections.first()?.failure.cut.step;
    let winner = step.cuts.iter().copied().min_by_key(|&cut| Reverse(by_cut(cut).count()))?;
    nearest_to_passing(by_cut(winner))
}

impl History {
    pub fn add(&mut self, candidate: Candidate) {
        if candidate.failures.is_empty() {
            self.last_passed = self.last_passed.max(Some(candidate.step));
        } else {
            self.failed.push(candidate);
        }
    }

    /// Finds what lost the particle, which made `hit_count` hits.
    pub fn cause(&self, steps: &[&Step], hit_count: usize) -> Cause<'_> {
        let last_failed = self.failed.iter().map(|candidate| candidate.step).max();
        let Some(last_step) = last_failed.max(self.last_passed) else { return Cause::NoCandidate };
        let Some(last) = self.last_rejection(last_step) else {
            let first = self.cut_that_cost_hits(steps);
            return first.map_or(Cause::NoContinuation(last_step), |first| Cause::Cut { first, last: None });
        };

        let Rejection { candidate, failure } = self.better_earlier_rejection(steps, last).unwrap_or(last);
        let is_short = SHORT_BY_ONE_IN * hit_count.saturating_sub(candidate.true_hits) >= hit_count;
        let fails_for_lack_of_hits = is_short && (failure.cut.needs_hits || candidate.wrong_hits > 0);
        let first = if fails_for_lack_of_hits { self.cut_that_cost_hits(steps).unwrap_or(failure) } else { failure };
        Cause::Cut { first, last: Some(last.failure) }
    }

    /// Returns what removed the most complete candidates at `last_step`, unless a candidate passed that step.
    fn last_rejection(&self, last_step: usize) -> Option<Rejection<'_>> {
        if self.last_passed == Some(last_step) {
            return None;
        }
        let at_last_step = self.failed.iter().filter(|candidate| candidate.step == last_step);
        vote(highest(at_last_step, |candidate| (candidate.reached, candidate.completeness())))
    }

    /// What fails last is often the remnant of a more complete track that failed before. This looks for that track.
    fn better_earlier_rejection(&self, steps: &[&Step], last: Rejection) -> Option<Rejection<'_>> {
        let last_step = last.candidate.step;
        if steps[last_step].costs_hits {
            return None;
        }
        let is_better = |candidate: &&Candidate| {
            let is_clean_track =
                !steps[candidate.step].costs_hits && candidate.true_hits >= MIN_TRACK_HITS && candidate.wrong_hits == 0;
            let failed_earlier = candidate.step < last_step && candidate.reached == candidate.step;
            let order = candidate.completeness().cmp(&last.candidate.completeness());
            let outranks_last = order.is_gt() || (order.is_eq() && last.failure.cut.is_minor);
            is_clean_track && failed_earlier && !candidate.fails_minor_cut() && outranks_last
        };
        vote(highest(self.failed.iter().filter(is_better), |candidate| candidate.completeness()))
    }

    /// Returns the latest cut that removed a part of the particle's track, such as a doublet or a link.
    fn cut_that_cost_hits(&self, steps: &[&Step]) -> Option<&Failure> {
        let parts = self.failed.iter().filter(|candidate| steps[candidate.step].costs_hits);
        let latest = highest(parts, |candidate| (!candidate.fails_minor_cut(), candidate.step));
        vote(latest).map(|rejection| rejection.failure)
    }

    /// Revises the cause for a particle that was found before the settings `changed_keys` were changed. If one of those
    /// removed a candidate, it becomes the cause.
    pub fn prefer_changed_cut<'a>(&'a self, cause: Cause<'a>, changed_keys: &[String]) -> Cause<'a> {
        let is_changed = |failure: &Failure| changed_keys.iter().any(|key| key == failure.name());
        let last = match cause {
            Cause::Cut { first, .. } if is_changed(first) => return cause,
            Cause::Cut { last, .. } => last,
            _ => None,
        };
        let rejections = self.failed.iter().flat_map(Candidate::rejections);
        let by_changed_cuts = rejections.filter(|rejection| is_changed(rejection.failure));
        let most_complete = highest(by_changed_cuts, |rejection| rejection.candidate.completeness());
        nearest_to_passing(most_complete).map_or(cause, |rejection| Cause::Cut { first: rejection.failure, last })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    static LINKS: Step = Step { stage: "", candidates: "", costs_hits: true, cuts: &[&KINK] };
    static FITS: Step = Step { stage: "", candidates: "", costs_hits: false, cuts: &[&CHI2] };
    static TRACKS: Step = Step { stage: "", candidates: "", costs_hits: false, cuts: &[&LENGTH] };
    static KINK: Cut = Cut { step: &LINKS, name: "kink", quantity: "", needs_hits: false, is_minor: false };
    static CHI2: Cut = Cut { step: &FITS, name: "chi2", quantity: "", needs_hits: false, is_minor: false };
    static LENGTH: Cut = Cut { step: &TRACKS, name: "length", quantity: "", needs_hits: true, is_minor: false };

    /// Returns `cut` and `last_cut` for a particle of 4 hits. Each of its candidates fails one cut and has some of the
    /// hits.
    fn blamed(failed: &[(&'static Cut, usize)]) -> [&'static str; 2] {
        let (steps, mut history) = ([&LINKS, &FITS, &TRACKS], History::default());
        for &(cut, true_hits) in failed {
            let step = steps.iter().position(|&step| std::ptr::eq(step, cut.step)).unwrap();
            let failures = vec![Failure { cut, value: 2.0, limit: 1.0, key: None }];
            history.add(Candidate { step, reached: step, failures, true_hits, wrong_hits: 0 });
        }
        let Cause::Cut { first, last: Some(last) } = history.cause(&steps, 4) else { panic!("no cut is blamed") };
        [first.cut.name, last.cut.name]
    }

    #[test]
    fn a_remnant_leads_back_to_the_cut_that_made_it() {
        assert_eq!(blamed(&[(&KINK, 3), (&LENGTH, 3)]), ["kink", "length"]);
        assert_eq!(blamed(&[(&KINK, 3), (&CHI2, 4), (&LENGTH, 3)]), ["chi2", "length"]);
    }

    #[test]
    fn a_cut_that_did_no_harm_is_not_blamed() {
        assert_eq!(blamed(&[(&KINK, 3), (&CHI2, 3), (&LENGTH, 4)]), ["length"; 2]);
        assert_eq!(blamed(&[(&KINK, 3), (&CHI2, 3)]), ["chi2"; 2]);
    }
}
