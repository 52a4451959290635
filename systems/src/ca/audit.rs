//! Helpers for the audits of the cellular automaton, which tell `helixa explain` what each cut removed.

use std::collections::BTreeSet;

use fearless_simd::prelude::*;

use crate::audit::{Audit, Cut, Step, Verdict};
use crate::ca::hit_index::Points;
use crate::physics::lanes::Test;
use crate::prelude::*;

/// Tells whether a chain of `passed` parts leads from the first layer of `part` to its last.
///
/// A part is the list of layers of a doublet or a triplet. In a chain, each part overlaps the next in all but one
/// layer.
fn is_bridged<const N: usize>(passed: &BTreeSet<[u32; N]>, part: [u32; N]) -> bool {
    let leads_on = |from: &[u32; N], to: &[u32; N]| from[1..] == to[..N - 1];
    let (mut reached, mut rest): (Vec<&[u32; N]>, Vec<_>) = passed.iter().partition(|link| link[0] == part[0]);
    while let Some(link) = reached.pop() {
        if link[N - 1] == part[N - 1] {
            return true;
        }
        reached.extend(rest.extract_if(.., |next| leads_on(link, next)));
    }
    false
}

/// Turns the tests of a SIMD block into the verdict on its first candidate.
#[inline(always)]
pub(crate) fn verdict_of_first<S: Simd, const N: usize>(cuts: [&'static Cut; N], tests: [Test<S>; N]) -> Verdict {
    cuts.into_iter().zip(tests).fold(Verdict::default(), |verdict, (cut, Test { passes, value, limit })| {
        verdict.test(cut, passes.to_bitmask() & 1 == 1, value[0], limit[0])
    })
}

impl Points {
    /// Returns the rows of the hits that these points were made from.
    pub(crate) fn hits(&self, points: &[u32]) -> Vec<u32> {
        points.iter().map(|&point| self.source[point as usize]).collect()
    }
}

/// An audit whose candidates are rows of [`Points`].
pub(crate) trait PointAudit {
    /// Returns the points of each particle that `explain` asks about, from the inside out.
    fn groups(&self, points: &Points) -> Vec<Vec<u32>>;

    /// Judges all the doublets or links of one particle. One that fails is no loss if others join the same layers.
    fn judge_parts<const N: usize>(&self, step: &'static Step, points: &Points, parts: &[([u32; N], Verdict)]);
}

impl PointAudit for Audit {
    fn groups(&self, points: &Points) -> Vec<Vec<u32>> {
        let mut point_of_hit = vec![NONE; points.rows()];
        points.source.iter().zip(0..).for_each(|(&hit, point)| point_of_hit[hit as usize] = point);
        let as_points = |group: &Vec<u32>| {
            let mut sorted: Vec<_> = group.iter().map(|&hit| point_of_hit[hit as usize]).collect();
            sorted.sort_by(|&a, &b| points.r[a as usize].total_cmp(&points.r[b as usize]));
            sorted
        };
        self.questions().groups.iter().map(as_points).collect()
    }

    fn judge_parts<const N: usize>(&self, step: &'static Step, points: &Points, parts: &[([u32; N], Verdict)]) {
        let layers = |part: &[u32; N]| part.map(|point| points.layer_key[point as usize]);
        let passed = parts.iter().filter(|(_, verdict)| verdict.passes()).map(|(part, _)| layers(part)).collect();
        for (part, verdict) in parts {
            if verdict.passes() || !is_bridged(&passed, layers(part)) {
                self.judge(step, &points.hits(part), verdict);
            } else {
                self.count(step, &points.hits(part), verdict);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_parts_that_overlap_make_a_bridge() {
        let passed = BTreeSet::from([[0, 1, 2], [1, 2, 3], [3, 4, 5]]);
        assert!(is_bridged(&passed, [0, 2, 3]));
        assert!(!is_bridged(&passed, [1, 3, 5]));
        assert!(!is_bridged(&passed, [0, 1, 4]));
    }
}
