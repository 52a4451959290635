//! The signs that an alignment has not worked.

use helixa_core::detector::BeamKind;
use helixa_core::hits::Hits;

use super::{Alignment, MAX_ROUNDS, MIN_HITS_PER_MODULE};

/// In a beam, all planes see the same particles. One has failed if the share of its hits that are on tracks is below
/// this part of the median plane's.
const LEAST_USE: f64 = 0.5;
/// A module's rotation is suspicious from this multiple of the expected one.
const MAX_ROTATION_FACTOR: f64 = 5.0;

impl Alignment {
    pub(super) fn doubts(&self, events: &[Hits], is_settled: bool) -> Vec<String> {
        let mut doubts = Vec::from_iter(self.unsettled().filter(|_| !is_settled));
        doubts.extend(self.unused_planes(events));
        for (layer, axes) in self.detector.layers.iter().zip(&self.last.after) {
            doubts.extend(crate::layers::too_wide(&layer.name, axes));
        }
        doubts.extend(self.far_turned_module());
        doubts.extend(self.sparse_modules());
        doubts
    }

    fn unsettled(&self) -> Option<String> {
        Some(format!(
            "The modules still moved by {:.1} µm in the last of {MAX_ROUNDS} rounds, so the alignment is not final. Give \
             more events, or align again with `--modules` from this result.",
            1000.0 * self.rounds.last()?.movement
        ))
    }

    fn unused_planes(&self, events: &[Hits]) -> Vec<String> {
        if self.detector.description.beam.kind != Some(BeamKind::Parallel) {
            return Vec::new();
        }
        let mut all = vec![0u64; self.detector.layers.len()];
        events.iter().flat_map(|hits| &hits.layer).for_each(|&layer| all[usize::from(layer)] += 1);
        let share_of = |(layer, &all): (usize, &u64)| self.last.after[layer][0].count() as f64 / all.max(1) as f64;
        let shares = Vec::from_iter(all.iter().enumerate().map(share_of));
        let mut sorted = shares.clone();
        sorted.sort_by(f64::total_cmp);
        let usual = sorted[sorted.len() / 2];
        let unused = self.detector.layers.iter().zip(shares).filter(|&(_, share)| share < LEAST_USE * usual);
        let doubt = |name: &str, share: f64| {
            format!(
                "Only {:.0} % of the hits of layer `{name}` are on tracks, against {:.0} % on the others, so it may not be \
                 aligned. {}. It may also have noisy pixels, or events that are out of step.",
                100.0 * share,
                100.0 * usual,
                crate::layers::WRONG_LAYER
            )
        };
        unused.map(|(layer, share)| doubt(&layer.name, share)).collect()
    }

    fn far_turned_module(&self) -> Option<String> {
        let angles = self.corrections.iter().map(|correction| correction.fixed_rows::<3>(3).norm());
        let (row, angle) = angles.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        (angle > MAX_ROTATION_FACTOR * self.expectation.rotation).then(|| {
            format!(
                "A module of layer `{}` was turned by {:.0} mrad, which is {:.0} times `--rotation`. A wrong pitch or size \
                 looks like a tilt, so check those.",
                self.detector.layers[self.detector.modules.layer[row] as usize].name,
                1000.0 * angle,
                angle / self.expectation.rotation
            )
        })
    }

    fn sparse_modules(&self) -> Option<String> {
        let sparse = self.last.hits.iter().filter(|&&count| count < MIN_HITS_PER_MODULE).count();
        (sparse > 0).then(|| {
            format!(
                "{sparse} of {} modules have fewer than {MIN_HITS_PER_MODULE} hits on tracks, so they are aligned poorly or \
                 not at all. The page lists their layers. Give more events, or a larger `--shift`.",
                self.last.hits.len()
            )
        })
    }
}
