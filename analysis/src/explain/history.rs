//! From what befell a particle's candidates to the cut that lost it.

use std::cmp::Reverse;

use helixa_core::audit::{Failure, Step};

/// A candidate is short if it lacks one in this number of its particle's hits.
const SHORT_BY_ONE_IN: usize = 5;
/// Smaller candidates are no tracks.
pub const MIN_TRACK_HITS: usize = 3;

/// What one step did with one candidate. Steps are places in the chain.
pub struct Attempt {
    pub step: usize,
    /// The step of the `failures`, which may be an earlier one.
    pub reached: usize,
    pub failures: Vec<Failure>,
    /// The particle's hits on it, and those of others.
    pub held: usize,
    pub foreign: usize,
}

impl Attempt {
    fn fullness(&self) -> (usize, Reverse<usize>) {
        (self.held, Reverse(self.foreign))
    }

    fn is_minor(&self) -> bool {
        self.failures.iter().any(|failure| failure.cut.is_minor)
    }
}

/// What the steps did with the candidates of one particle.
#[derive(Default)]
pub struct History {
    failed: Vec<Attempt>,
    /// The last step that passed any of its candidates.
    last_passed: Option<usize>,
}

pub enum Blame<'a> {
    /// The cut that did the harm, and the one that removed the last candidates, if any did.
    Cut { first: &'a Failure, last: Option<&'a Failure> },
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

/// All that share the highest `rank`.
fn highest<T, R: Ord>(items: impl IntoIterator<Item = T>, rank: impl Fn(&T) -> R) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    let most = items.iter().map(&rank).max();
    items.retain(|item| Some(rank(item)) == most);
    items
}

/// Of the attempts that got furthest and fail the fewest cuts: the cut that most fail, the first
/// among equals, and there the failure that came nearest to passing.
fn vote<'a>(attempts: impl IntoIterator<Item = &'a Attempt>) -> Option<(&'a Attempt, &'a Failure)> {
    let best = highest(attempts, |attempt| (attempt.reached, Reverse(attempt.failures.len())));
    let failing = |cut| {
        let failures = best.iter().flat_map(|&attempt| attempt.failures.iter().map(move |failure| (attempt, failure)));
        failures.filter(move |(_, failure)| std::ptr::eq(failure.cut, cut))
    };
    let cuts = best.first()?.failures.first()?.cut.step.cuts.iter();
    let &cut = cuts.min_by_key(|&&cut| Reverse(failing(cut).count()))?;
    failing(cut).min_by(|a, b| margin(a.1).total_cmp(&margin(b.1)))
}

impl History {
    pub fn add(&mut self, attempt: Attempt) {
        if attempt.failures.is_empty() {
            self.last_passed = self.last_passed.max(Some(attempt.step));
        } else {
            self.failed.push(attempt);
        }
    }

    /// Finds what lost the particle. `hits` is the number of its hits.
    pub fn blame(&self, steps: &[&Step], hits: usize) -> Blame<'_> {
        let last_step = self.failed.iter().map(|attempt| attempt.step).max().max(self.last_passed);
        let Some(last_step) = last_step else { return Blame::Unseen };
        let at_last =
            self.failed.iter().filter(|attempt| attempt.step == last_step && self.last_passed != Some(last_step));
        let Some((ended, last)) = vote(highest(at_last, |attempt| (attempt.reached, attempt.fullness()))) else {
            return self.lost_hits(steps).map_or(Blame::Astray(last_step), |first| Blame::Cut { first, last: None });
        };
        // What fails last is often a remnant of a candidate that failed before.
        let is_fuller = |attempt: &&Attempt| {
            let is_track = !steps[attempt.step].costs_hits && attempt.held >= MIN_TRACK_HITS && attempt.foreign == 0;
            let order = attempt.fullness().cmp(&ended.fullness());
            (is_track && attempt.step < last_step && attempt.reached == attempt.step && !attempt.is_minor())
                && (order.is_gt() || (order.is_eq() && last.cut.is_minor))
        };
        let fuller = vote(highest(self.failed.iter().filter(is_fuller), |attempt| attempt.fullness()));
        let (attempt, failure) = fuller.filter(|_| !steps[last_step].costs_hits).unwrap_or((ended, last));
        let is_short = SHORT_BY_ONE_IN * hits.saturating_sub(attempt.held) >= hits;
        let is_for_lack = is_short && (failure.cut.needs_hits || attempt.foreign > 0);
        Blame::Cut { first: self.lost_hits(steps).filter(|_| is_for_lack).unwrap_or(failure), last: Some(last) }
    }

    /// For a particle that was found until the settings `changed`: if one of them removed a candidate, it is to blame.
    pub fn settle<'a>(&'a self, blame: Blame<'a>, changed: &[String]) -> Blame<'a> {
        let is_changed = |failure: &Failure| changed.iter().any(|key| key == failure.name());
        let last = match blame {
            Blame::Cut { first, .. } if is_changed(first) => return blame,
            Blame::Cut { last, .. } => last,
            _ => None,
        };
        let failures =
            self.failed.iter().flat_map(|attempt| attempt.failures.iter().map(move |failure| (attempt, failure)));
        let fullest = highest(failures.filter(|(_, failure)| is_changed(failure)), |(attempt, _)| attempt.fullness());
        let narrowest = fullest.into_iter().map(|(_, failure)| failure).min_by(|a, b| margin(a).total_cmp(&margin(b)));
        narrowest.map_or(blame, |first| Blame::Cut { first, last })
    }

    /// The latest cut that cost it hits.
    fn lost_hits(&self, steps: &[&Step]) -> Option<&Failure> {
        let costly = self.failed.iter().filter(|attempt| steps[attempt.step].costs_hits);
        vote(highest(costly, |attempt| (!attempt.is_minor(), attempt.step))).map(|(_, failure)| failure)
    }
}

#[cfg(test)]
mod tests {
    use helixa_core::audit::Cut;

    use super::*;

    static LINKS: Step = Step { stage: "", candidates: "", costs_hits: true, cuts: &[&KINK] };
    static FITS: Step = Step { stage: "", candidates: "", costs_hits: false, cuts: &[&CHI2] };
    static TRACKS: Step = Step { stage: "", candidates: "", costs_hits: false, cuts: &[&LENGTH] };
    static KINK: Cut = Cut { step: &LINKS, name: "kink", quantity: "", needs_hits: false, is_minor: false };
    static CHI2: Cut = Cut { step: &FITS, name: "chi2", quantity: "", needs_hits: false, is_minor: false };
    static LENGTH: Cut = Cut { step: &TRACKS, name: "length", quantity: "", needs_hits: true, is_minor: false };

    /// For a particle of 4 hits whose candidates fail these cuts, each with the given number of those hits.
    fn blamed(failed: &[(&'static Cut, usize)]) -> [&'static str; 2] {
        let (steps, mut history) = ([&LINKS, &FITS, &TRACKS], History::default());
        for &(cut, held) in failed {
            let step = steps.iter().position(|&step| std::ptr::eq(step, cut.step)).unwrap();
            let failures = vec![Failure { cut, value: 2.0, limit: 1.0, key: None }];
            history.add(Attempt { step, reached: step, failures, held, foreign: 0 });
        }
        let Blame::Cut { first, last: Some(last) } = history.blame(&steps, 4) else { panic!("no cut is blamed") };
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
