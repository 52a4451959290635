//! Reports to `explain` what kept pieces apart. A piece is represented by the cluster in its middle.

use std::collections::{BTreeMap, HashSet};

use helixa_shaders::tpc::constants::NO_MATCH;

use super::fit::Fitter;
use super::partners::for_each_partner;
use super::{BySlope, Joins, PieceMerger};
use crate::audit::{Audit, Verdict, steps};
use crate::chain;
use crate::prelude::*;
use crate::tpc::sector_state::SectorStates;

steps! { "tpc_merge":
    PAIRS "pairs of pieces" costs_hits {
        PRESELECTION "rough agreement" "the two pieces overlap in pad rows, or differ too much to be compared" minor;
        CHI2 "tpc_merge.max_chi2" "chi2 between the track parameters of the two pieces";
        RIVAL "better offer" "one of the two ends has a better match with another piece" minor;
    }
}

pub(super) fn run(
    audit: &Audit,
    stage: &PieceMerger,
    fitter: &Fitter,
    states: &SectorStates,
    sorted: &BySlope,
    joins: &Joins,
) {
    let middle_hit = |piece: u32| {
        let clusters = fitter.clusters_of(piece);
        fitter.clusters.source[clusters[clusters.len() / 2] as usize]
    };
    let track_of_piece = track_of_each_piece(joins);
    let are_joined = |a: u32, b: u32| track_of_piece[a as usize] == track_of_piece[b as usize];
    let questions = audit.questions();
    let mut compared = HashSet::new();
    let mut pieces_of_particle = BTreeMap::<_, Vec<_>>::new();
    for (row, &piece) in sorted.source.iter().enumerate() {
        for_each_partner(stage, states, sorted, 0, row, |other, chi2| {
            let is_joined = are_joined(piece, other.source);
            let verdict = Verdict::default()
                .demand(&PRESELECTION, is_joined || chi2 < NO_MATCH)
                .then(|verdict| verdict.test(&CHI2, is_joined || stage.cuts.is_match(chi2), chi2, stage.cuts.max_chi2))
                .then(|verdict| verdict.demand(&RIVAL, is_joined));
            audit.judge(&PAIRS, &[middle_hit(piece), middle_hit(other.source)], &verdict);
            compared.insert(in_order(piece, other.source));
        });
        if let Some(&first_hit) = questions.around(&[middle_hit(piece)]).first() {
            pieces_of_particle.entry(first_hit).or_default().push((sorted.first_row[row], piece));
        }
    }
    // Consecutive pieces of one particle that were never compared have failed the preselection.
    for pieces in pieces_of_particle.values_mut() {
        pieces.sort_unstable();
        for (&(_, inner), &(_, outer)) in pieces.iter().zip(&pieces[1..]) {
            let pair = in_order(inner, outer);
            if !compared.contains(&pair) {
                let verdict = Verdict::default().demand(&PRESELECTION, are_joined(inner, outer));
                audit.judge(&PAIRS, &pair.map(middle_hit), &verdict);
            }
        }
    }
}

fn in_order(a: u32, b: u32) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

/// Returns for each piece the innermost piece of its track.
fn track_of_each_piece(joins: &Joins) -> Vec<u32> {
    let mut tracks = vec![NONE; joins.rows()];
    for innermost in (0..joins.rows() as u32).filter(|&piece| joins.inner[piece as usize] == NONE) {
        for piece in chain(innermost, &joins.outer) {
            tracks[piece as usize] = innermost;
        }
    }
    tracks
}
