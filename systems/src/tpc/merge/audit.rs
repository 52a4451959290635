//! What kept pieces apart. The cluster in its middle stands for a piece.

use std::collections::{BTreeMap, HashSet};

use super::fit::Fitter;
use super::partners::{NEVER, partners};
use super::{BySlope, Joins, PieceMerger, Rays};
use crate::audit::{Audit, Verdict, steps};
use crate::chain;
use crate::prelude::*;

steps! { "tpc_merge":
    PAIRS "pairs of pieces" costs_hits {
        ROUGH "rough agreement" "they overlap in rows, or differ widely" minor;
        CHI2 "tpc_merge.max_chi2" "chi2";
        RIVAL "better offer" "another piece is joined there, or is preferred" minor;
    }
}

pub(super) fn run(audit: &Audit, stage: &PieceMerger, fitter: &Fitter, rays: &Rays, sorted: &BySlope, joins: &Joins) {
    let hit = |piece: u32| fitter.clusters.source[fitter.members(piece)[fitter.members(piece).len() / 2] as usize];
    let mut track_of = vec![NONE; joins.rows()];
    for head in (0..joins.rows() as u32).filter(|&piece| joins.inner[piece as usize] == NONE) {
        chain(head, &joins.outer).for_each(|piece| track_of[piece as usize] = head);
    }
    let is_joined = |a: u32, b: u32| track_of[a as usize] == track_of[b as usize];
    let (mut tried, mut by_group, questions) = (HashSet::new(), BTreeMap::<_, Vec<_>>::new(), audit.questions());
    for (row, &piece) in sorted.source.iter().enumerate() {
        partners(stage, rays, sorted, 0, row, |other, chi2| {
            let is_joined = is_joined(piece, other.source);
            let verdict = Verdict::default()
                .demand(&ROUGH, is_joined || chi2 < NEVER)
                .then(|verdict| {
                    verdict.test(&CHI2, is_joined || stage.merging.agrees(chi2), chi2, stage.merging.max_chi2)
                })
                .then(|verdict| verdict.demand(&RIVAL, is_joined));
            audit.judge(&PAIRS, &[hit(piece), hit(other.source)], &verdict);
            tried.insert([piece.min(other.source), piece.max(other.source)]);
        });
        if let Some(first) = questions.around(&[hit(piece)]).first() {
            by_group.entry(*first).or_default().push((sorted.first_row[row], piece));
        }
    }
    for pieces in by_group.values_mut() {
        pieces.sort_unstable();
        for [a, b] in pieces.windows(2).map(|pair| [pair[0].1.min(pair[1].1), pair[0].1.max(pair[1].1)]) {
            if !tried.contains(&[a, b]) {
                audit.judge(&PAIRS, &[hit(a), hit(b)], &Verdict::default().demand(&ROUGH, is_joined(a, b)));
            }
        }
    }
}
