//! The waves on the CPU.

use std::ops::Range;

use super::audit::{Auditor, PIECES};
use super::construct::Constructor;
use super::{Input, Piece, PieceClusters, Pieces, TRACKLET_BITS, Tracking, TrackletFinder, Wave};
use crate::audit::{Off, Watch};
use crate::chain;
use crate::prelude::*;
use crate::tpc::grid::RowGrid;

#[derive(Default)]
pub(super) struct Scratch {
    grids: Vec<RowGrid>,
    starts: Vec<u32>,
    is_used: Vec<bool>,
    claims: Vec<u32>,
    slots: Vec<u32>,
    /// A wave's tracklets, as their claims and their ranges of `found`.
    tracklets: Vec<(u32, Range<usize>)>,
    found: Vec<u32>,
    /// An event's pieces, as ranges of `kept`.
    pieces: Vec<Range<usize>>,
    kept: Vec<u32>,
}

impl Scratch {
    pub fn compute(
        &mut self,
        stage: &TrackletFinder,
        input: Input,
        pieces: &mut Pieces,
        members: &mut PieceClusters,
        notes: &mut Notes,
    ) {
        let (grids, _, clusters, chains) = input;
        grids.list(&mut self.grids);
        self.is_used.clear();
        self.is_used.resize(clusters.rows(), false);
        self.claims.clear();
        self.claims.resize(clusters.rows(), 0);
        self.slots.resize(stage.chamber.rows.len(), NONE);
        pieces.clear();
        members.clear();
        for event in 0..clusters.events() {
            self.starts.clear();
            self.starts.extend(
                clusters.event(event).filter(|&cluster| chains.length[cluster] != 0).map(|cluster| cluster as u32),
            );
            let most_starts = match &stage.audit {
                None => self.run_waves(stage, input, Off),
                Some(audit) => self.run_waves(stage, input, &Auditor::new(audit, stage, clusters, &self.grids.clone())),
            };
            if most_starts > stage.limit.per_event {
                notes.stop(event, stage.limit.note);
            }
            self.pieces.sort_unstable_by_key(|range| self.kept[range.start]);
            for range in self.pieces.drain(..).filter(|_| !notes.is_stopped(event)) {
                pieces.push(Piece {
                    source: self.kept[range.start],
                    n_hits: range.len() as u32,
                    first: members.rows() as u32,
                });
                members.cluster.extend(&self.kept[range]);
            }
            self.kept.clear();
            pieces.end_event();
            members.end_event();
        }
    }

    /// Returns the most start hits that a wave had.
    fn run_waves<'a>(&mut self, stage: &TrackletFinder, input: Input, watch: impl Watch<Auditor<'a>>) -> u32 {
        let mut most = 0;
        for wave in &stage.waves {
            most = most.max(self.construct(stage, wave, input, watch));
            self.select(&stage.tracking, watch);
        }
        watch.report(|auditor| auditor.left_over(&self.starts, input.3));
        most
    }

    /// Returns how many start hits the wave has.
    fn construct<'a>(
        &mut self,
        stage: &TrackletFinder,
        wave: &Wave,
        (_, bins, clusters, chains): Input,
        watch: impl Watch<Auditor<'a>>,
    ) -> u32 {
        let (chamber, tracking, grids) = (&stage.chamber, &stage.tracking, &self.grids[..]);
        let constructor = Constructor {
            chamber,
            tracking,
            grids,
            firsts: &bins.first,
            clusters,
            chains,
            is_used: &self.is_used,
            watch,
        };
        let is_taken = |&mut start: &mut u32| {
            wave.takes(chains.length[start as usize], grids[clusters.place[start as usize] as usize].pad_row)
        };
        let mut number = 0;
        self.found.clear();
        for start in self.starts.extract_if(.., is_taken) {
            let first = self.found.len();
            let rows = constructor.construct(start, &mut self.slots);
            if let Some(rows) = rows.clone() {
                self.found.extend(self.slots[rows].iter().filter(|&&cluster| cluster != NONE));
            }
            let own = &self.found[first..];
            watch.report(|auditor| auditor.constructed(chain(start, &chains.up), rows.map(|_| own)));
            if tracking.is_long_enough(own.len()) {
                let claim = (own.len() as u32) << TRACKLET_BITS | number;
                own.iter()
                    .for_each(|&cluster| self.claims[cluster as usize] = self.claims[cluster as usize].max(claim));
                self.tracklets.push((claim, first..self.found.len()));
            }
            number += 1;
        }
        number
    }

    /// Cuts each tracklet into the runs of clusters that it has won.
    fn select<'a>(&mut self, tracking: &Tracking, watch: impl Watch<Auditor<'a>>) {
        for (claim, range) in self.tracklets.drain(..) {
            let (mut first, mut lost, mut longest) = (self.kept.len(), 0, 0);
            for index in range.clone() {
                let cluster = self.found[index];
                let is_won = self.claims[cluster as usize] == claim;
                self.kept.extend(is_won.then_some(cluster));
                lost = if is_won { 0 } else { lost + 1 };
                if lost < tracking.max_misses && index + 1 < range.end {
                    continue;
                }
                longest = longest.max(self.kept.len() - first);
                if tracking.is_long_enough(self.kept.len() - first) {
                    self.kept[first..].iter().for_each(|&cluster| self.is_used[cluster as usize] = true);
                    self.pieces.push(first..self.kept.len());
                    first = self.kept.len();
                }
                self.kept.truncate(first);
            }
            watch.report(|auditor| auditor.judge_length(&PIECES, &self.found[range], longest));
        }
        self.found.iter().for_each(|&cluster| self.claims[cluster as usize] = 0);
    }
}
