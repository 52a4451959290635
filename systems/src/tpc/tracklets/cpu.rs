//! Runs the waves on the CPU, and settles which tracklet gets each cluster.
//!
//! As in ALICE, the tracklets of a wave do not see each other. Each then lays a *claim* on its clusters: its length,
//! followed by its number to break ties. The highest claim on a cluster wins it, in whatever order the claims are made.

use std::ops::Range;

use helixa_shaders::tpc::tracklets::constants::TRACKLET_BITS;

use super::audit::{Auditor, PIECES};
use super::construct::Constructor;
use super::{Input, Piece, PieceClusters, Pieces, TrackletCuts, TrackletFinder, Wave};
use crate::audit::{Off, Watch};
use crate::chain;
use crate::prelude::*;
use crate::tpc::grid::RowGrid;

struct Tracklet {
    claim: u32,
    /// Its range of [`Scratch::tracklet_clusters`].
    clusters: Range<usize>,
}

/// The memory for one batch, which is reused for the next.
#[derive(Default)]
pub(super) struct Scratch {
    grids: Vec<RowGrid>,
    /// The event's start hits that no wave has taken yet.
    starts: Vec<u32>,
    /// Whether each cluster is on a piece.
    is_used: Vec<bool>,
    /// The highest claim on each cluster in this wave.
    claims: Vec<u32>,
    /// The latest tracklet's cluster in each pad row.
    slots: Vec<u32>,
    /// This wave's tracklets, and their clusters.
    tracklets: Vec<Tracklet>,
    tracklet_clusters: Vec<u32>,
    /// This event's pieces, as ranges of `piece_clusters`.
    pieces: Vec<Range<usize>>,
    piece_clusters: Vec<u32>,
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
        let Input { grids, clusters, chains, .. } = input;
        grids.list(&mut self.grids);
        self.is_used.clear();
        self.is_used.resize(clusters.rows(), false);
        self.claims.clear();
        self.claims.resize(clusters.rows(), 0);
        self.slots.resize(stage.chamber.rows.len(), NONE);
        pieces.clear();
        members.clear();
        for event in 0..clusters.events() {
            let starts = clusters.event(event).filter(|&cluster| chains.length[cluster] != 0);
            self.starts.clear();
            self.starts.extend(starts.map(|cluster| cluster as u32));
            let largest_wave = match &stage.audit {
                None => self.run_waves(stage, input, Off),
                Some(audit) => self.run_waves(stage, input, &Auditor::new(audit, stage, clusters, &self.grids.clone())),
            };
            if largest_wave > stage.limit.per_event {
                notes.stop(event, stage.limit.note);
            }
            if notes.is_stopped(event) {
                self.pieces.clear();
            }
            self.write_pieces(pieces, members);
        }
    }

    /// Appends the event's pieces to the tables, in order of their first clusters.
    fn write_pieces(&mut self, pieces: &mut Pieces, members: &mut PieceClusters) {
        self.pieces.sort_unstable_by_key(|range| self.piece_clusters[range.start]);
        for range in self.pieces.drain(..) {
            let clusters = &self.piece_clusters[range];
            pieces.push(Piece { source: clusters[0], n_hits: clusters.len() as u32, first: members.rows() as u32 });
            members.cluster.extend(clusters);
        }
        self.piece_clusters.clear();
        pieces.end_event();
        members.end_event();
    }

    /// Returns the largest number of start hits that a wave had.
    fn run_waves<'a>(&mut self, stage: &TrackletFinder, input: Input, watch: impl Watch<Auditor<'a>>) -> u32 {
        let mut largest_wave = 0;
        for wave in &stage.waves {
            largest_wave = largest_wave.max(self.construct_tracklets(stage, wave, input, watch));
            self.select_pieces(&stage.cuts, watch);
        }
        watch.report(|auditor| auditor.left_over(&self.starts, input.chains));
        largest_wave
    }

    /// Constructs a wave's tracklets and lays their claims. Returns the number of its start hits.
    fn construct_tracklets<'a>(
        &mut self,
        stage: &TrackletFinder,
        wave: &Wave,
        input: Input,
        watch: impl Watch<Auditor<'a>>,
    ) -> u32 {
        let Input { bins, clusters, chains, .. } = input;
        let TrackletFinder { chamber, cuts, .. } = stage;
        let grids = &self.grids[..];
        let is_used = &self.is_used;
        let constructor =
            Constructor { chamber, cuts, grids, bin_starts: &bins.first, clusters, chains, is_used, watch };
        let is_taken = |&mut start: &mut u32| {
            let start_row = grids[clusters.grid[start as usize] as usize].pad_row;
            wave.takes(chains.length[start as usize], start_row)
        };
        let mut number = 0;
        self.tracklet_clusters.clear();
        for start in self.starts.extract_if(.., is_taken) {
            let first = self.tracklet_clusters.len();
            let rows = constructor.construct(start, &mut self.slots);
            if let Some(rows) = rows.clone() {
                self.tracklet_clusters.extend(self.slots[rows].iter().filter(|&&cluster| cluster != NONE));
            }
            let found = &self.tracklet_clusters[first..];
            watch.report(|auditor| auditor.constructed(chain(start, &chains.up), rows.map(|_| found)));
            if cuts.is_long_enough(found.len()) {
                let claim = ((found.len() as u32) << TRACKLET_BITS) | number;
                for &cluster in found {
                    self.claims[cluster as usize] = self.claims[cluster as usize].max(claim);
                }
                self.tracklets.push(Tracklet { claim, clusters: first..self.tracklet_clusters.len() });
            }
            number += 1;
        }
        number
    }

    /// Makes pieces of the clusters that each tracklet has won. A tracklet that loses `max_misses` clusters in
    /// succession has probably run along another track there, so it is cut.
    fn select_pieces<'a>(&mut self, cuts: &TrackletCuts, watch: impl Watch<Auditor<'a>>) {
        for tracklet in self.tracklets.drain(..) {
            let clusters = &self.tracklet_clusters[tracklet.clusters];
            let mut piece_start = self.piece_clusters.len();
            let mut lost_in_succession = 0;
            let mut longest_piece = 0;
            for (index, &cluster) in clusters.iter().enumerate() {
                let is_won = self.claims[cluster as usize] == tracklet.claim;
                self.piece_clusters.extend(is_won.then_some(cluster));
                lost_in_succession = if is_won { 0 } else { lost_in_succession + 1 };
                if lost_in_succession < cuts.max_misses && index + 1 < clusters.len() {
                    continue;
                }
                let piece = piece_start..self.piece_clusters.len();
                longest_piece = longest_piece.max(piece.len());
                if cuts.is_long_enough(piece.len()) {
                    for &cluster in &self.piece_clusters[piece.clone()] {
                        self.is_used[cluster as usize] = true;
                    }
                    piece_start = piece.end;
                    self.pieces.push(piece);
                }
                self.piece_clusters.truncate(piece_start);
            }
            watch.report(|auditor| auditor.judge_length(&PIECES, clusters, longest_piece));
        }
        for &cluster in &self.tracklet_clusters {
            self.claims[cluster as usize] = 0;
        }
    }
}
