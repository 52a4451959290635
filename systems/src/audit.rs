//! What the audits of all stages share. An audit tells `explain` what each cut does to each candidate.
//!
//! Each stage's `audit` module runs on the CPU, on a batch of one event, and changes no table. It
//! gets every verdict from the function that the stage itself cuts with. Most run after their stage.
//! A search whose state cannot be replayed takes a [`Watch`], whose [`Off`] compiles to nothing.

pub(crate) use helixa_core::audit::{Audit, Cut, Questions, Step, Verdict};
pub(crate) use helixa_core::steps;

/// [`needed`] looks no further than this factor from a limit, ...
const REACH: f32 = 1e4;
/// ... and halves that range so often, which leaves five digits.
const HALVINGS: usize = 20;

#[derive(Clone, Copy)]
pub(crate) enum Looser {
    Higher,
    Lower,
}

/// The tightest value of a setting that a failed candidate `passes`, or NaN if there is none.
///
/// It is found by asking the cut, so it allows for all that the cut forgives.
pub(crate) fn needed(limit: f32, looser: Looser, passes: impl Fn(f32) -> bool) -> f32 {
    let mut tight = limit.max(1.0 / REACH);
    let mut loose = match looser {
        Looser::Higher => tight * REACH,
        Looser::Lower => tight / REACH,
    };
    if !passes(loose) {
        return f32::NAN;
    }
    for _ in 0..HALVINGS {
        let middle = (tight * loose).sqrt();
        *(if passes(middle) { &mut loose } else { &mut tight }) = middle;
    }
    loose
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

/// All choices of three, in the order of the list.
pub(crate) fn triples<T: Copy>(list: &[T]) -> impl Iterator<Item = [T; 3]> + Clone {
    (0..list.len())
        .flat_map(move |third| pairs(&list[..third]).map(move |[first, second]| [first, second, list[third]]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_needed_value_is_where_the_cut_turns() {
        for turn in [0.003, 0.7, 1.9] {
            assert!((needed(2.0, Looser::Lower, |value| value <= turn) / turn - 1.0).abs() < 1e-4);
            assert!((needed(0.001, Looser::Higher, |value| value >= turn) / turn - 1.0).abs() < 1e-4);
        }
        assert!(needed(1.0, Looser::Higher, |_| false).is_nan());
    }
}
