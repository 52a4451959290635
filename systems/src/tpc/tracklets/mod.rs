//! Constructs tracklets from the start hits, and selects pieces of tracks from them.
//!
//! A track has several chains, so they go in waves, the longest first. After each wave every cluster
//! belongs to the longest tracklet on it, and chains on used clusters are not followed again.

mod construct;

use std::ops::Range;

use helixa_core::gpu::Recorder;
use helixa_shaders::tpc as kernels;

use self::construct::Constructor;
use super::chamber::Chamber;
use super::cleaner::{Chains, MAX_CHAIN, MIN_CHAIN};
use super::grid::{Clusters, RowBins, RowGrid, RowGrids};
use super::ray::Rays;
use crate::prelude::*;

/// A claim holds a tracklet's number in so many bits, below its length.
const TRACKLET_BITS: u32 = 20;
/// Below this field in T, no momentum can be measured.
const MIN_FIELD: f64 = 0.01;

settings! {
    pub struct TrackletSettings("tpc_tracklets") {
        /// The shortest chain of each wave. All waves but the last take chains on even and on odd rows in turn.
        waves: Vec<u32> = vec![20, 12, 8, 4];
        /// Added to a cluster's errors while searching, in mm.
        extra_error: f64 = 0.5, non_negative;
        /// A cluster is within so many errors, in y and in z, ...
        sigmas: f64 = 4.0, positive;
        /// ... and within so many mm.
        max_reach: f64 = 15.0, positive;
        /// A tracklet ends after so many rows in succession without a cluster, and a piece after so
        /// many clusters that others have won.
        max_misses: u32 = 5, between(1.0, 1000.0);
        /// It ends at a kink when a sum of residuals to one side passes so many errors.
        kink_sum: f64 = 7.0, positive;
        /// The mass in GeV for scattering and energy loss while searching.
        mass: f64 = 0.5, non_negative;
        /// Fewest clusters of a piece.
        min_clusters: u32 = 10, between(5.0, 1000.0);
    }
}

table! {
    /// Parts of tracks that share no cluster, in order of their first.
    pub struct Pieces("pieces") of Piece {
        /// The innermost of its [`Clusters`].
        source: u32,
        /// Its rows of [`PieceClusters`].
        n_hits: u32,
        first: u32,
    }
}

table! {
    /// From the inside out.
    pub struct PieceClusters("piece_clusters") of PieceCluster { cluster: u32 }
}

table! {
    /// For each of the [`Clusters`] on the GPU. Pieces are lists through it until all waves are done.
    struct Owners("owners") of Owner { flag: u32, place: u32, is_used: u32, next: u32, n_hits: u32, claim: u32 }
}

table! {
    /// The tracklets of a wave, each with a row of [`Slots`] for every row of pads.
    struct Tracklets("tracklets") of Tracklet { source: u32, room: u32, first: u32, first_row: u32, end_row: u32, claim: u32 }
}

table! {
    struct Slots("slots") of SlotRow { cluster: u32 }
}

constants! {
    struct Tracking { extra_variance: f32, sigmas: f32, max_reach: f32, max_misses: u32, kink_sum: f32, mass2: f32, min_clusters: u32 }
}

constants! {
    /// For chains on even and on odd rows, the lengths from and below which a wave takes them.
    struct Wave { even_from: u32, even_below: u32, odd_from: u32, odd_below: u32 }
}

impl Wave {
    fn takes(&self, length: u32, row: u32) -> bool {
        if row.is_multiple_of(2) { self.even_from..self.even_below } else { self.odd_from..self.odd_below }
            .contains(&length)
    }
}

#[derive(Resource)]
struct Rules {
    chamber: Chamber,
    tracking: Tracking,
    waves: Vec<Wave>,
    limit: Limit,
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let (chamber, settings) = (Chamber::of(setup.detector)?, setup.settings::<TrackletSettings>()?);
    let field = &setup.detector.description.field;
    if !field.is_uniform() || field.central().abs() < MIN_FIELD {
        return Err(Error::input(format!(
            "setting `field.uniform`: TPC tracking needs a uniform field of at least {MIN_FIELD} T"
        )));
    }
    if !(1..=MAX_CHAIN as usize).contains(&settings.waves.len())
        || settings.waves.iter().any(|length| !(MIN_CHAIN..=MAX_CHAIN).contains(length))
    {
        return Err(Error::input(format!(
            "setting `tpc_tracklets.waves`: give 1 to {MAX_CHAIN} lengths from {MIN_CHAIN} to {MAX_CHAIN}"
        )));
    }
    let mut taken_from = [u32::MAX; 2];
    let wave = |(index, &length): (usize, &u32)| {
        let below = taken_from;
        for parity in (0..2).filter(|&parity| parity == index % 2 || index + 1 == settings.waves.len()) {
            taken_from[parity] = taken_from[parity].min(length);
        }
        Wave { even_from: taken_from[0], even_below: below[0], odd_from: taken_from[1], odd_below: below[1] }
    };
    let tracking = Tracking {
        extra_variance: settings.extra_error.powi(2) as f32,
        sigmas: settings.sigmas as f32,
        max_reach: settings.max_reach as f32,
        max_misses: settings.max_misses,
        kink_sum: settings.kink_sum as f32,
        mass2: settings.mass.powi(2) as f32,
        min_clusters: settings.min_clusters,
    };
    let limit = Limit { per_row: 1, per_event: (1 << TRACKLET_BITS) - 1, note: setup.note("too_many_tracklets") };
    let rules = Rules { chamber, tracking, waves: settings.waves.iter().enumerate().map(wave).collect(), limit };
    setup.table::<Pieces>()?.table::<PieceClusters>()?.resource(rules).system(find_pieces)
}

fn find_pieces(
    InMut(backend): On,
    rules: Res<Rules>,
    (grids, bins, clusters, chains): (Reads<RowGrids>, Reads<RowBins>, Reads<Clusters>, Reads<Chains>),
    (mut pieces, mut members): (Writes<Pieces>, Writes<PieceClusters>),
    mut scratch: Local<Scratch>,
) {
    let input = (*grids, *bins, *clusters, *chains);
    match backend {
        Backend::Gpu(gpu) => record(&rules, input, &mut pieces, &mut members, gpu),
        Backend::Cpu(notes) => scratch.compute(&rules, input, &mut pieces, &mut members, notes),
    }
}

type Input<'a> = (&'a RowGrids, &'a RowBins, &'a Clusters, &'a Chains);

fn record(
    rules: &Rules,
    (grids, bins, clusters, chains): Input,
    pieces: &mut Pieces,
    members: &mut PieceClusters,
    gpu: &mut Recorder,
) {
    let (owners, tracklets, slots) = (&mut Owners::default(), &mut Tracklets::default(), &mut Slots::default());
    gpu.shape_like(owners, clusters);
    ["is_used", "n_hits", "claim"].into_iter().for_each(|column| gpu.fill(owners, column, 0));
    for wave in &rules.waves {
        let launch =
            rules.chamber.give(gpu.for_rows(&kernels::WAVE, clusters)).read(clusters).read(chains).write(owners);
        launch.constant("wave", wave);
        gpu.compact(owners, ["flag", "place"], tracklets, Some(rules.limit));
        gpu.fill(tracklets, "room", rules.chamber.layout.rows);
        gpu.scan(tracklets, ["room", "first"], slots, None);
        let launch =
            rules.chamber.give(gpu.for_rows(&kernels::CONSTRUCT, tracklets)).read(grids).read(bins).read(clusters);
        let launch =
            launch.read(chains).atomic(owners).write(tracklets).write(slots).constant("tracking", &rules.tracking);
        launch.row_type(&Rays::default()).define("MIN_CHAIN", MIN_CHAIN).define("TRACKLET_BITS", TRACKLET_BITS);
        gpu.for_rows(&kernels::SELECT, tracklets)
            .read(tracklets)
            .read(slots)
            .write(owners)
            .constant("tracking", &rules.tracking);
    }
    gpu.for_rows(&kernels::MARK_PIECES, clusters).write(owners).write(pieces).write(members);
    gpu.compact(owners, ["flag", "place"], pieces, None);
    gpu.for_rows(&kernels::LIST_PIECES, pieces).write(owners).write(pieces).write(members);
    gpu.scan(pieces, ["n_hits", "first"], members, None);
    gpu.fill_pass(&kernels::LIST_PIECES);
}

#[derive(Default)]
struct Scratch {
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
    fn compute(
        &mut self,
        rules: &Rules,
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
        self.slots.resize(rules.chamber.rows.len(), NONE);
        pieces.clear();
        members.clear();
        for event in 0..clusters.events() {
            self.starts.clear();
            self.starts.extend(
                clusters.event(event).filter(|&cluster| chains.length[cluster] != 0).map(|cluster| cluster as u32),
            );
            for wave in &rules.waves {
                if self.construct(rules, wave, input) > rules.limit.per_event {
                    notes.stop(event, rules.limit.note);
                }
                self.select(&rules.tracking);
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

    /// Returns how many start hits the wave has.
    fn construct(&mut self, rules: &Rules, wave: &Wave, (_, bins, clusters, chains): Input) -> u32 {
        let (chamber, tracking, grids) = (&rules.chamber, &rules.tracking, &self.grids[..]);
        let constructor =
            Constructor { chamber, tracking, grids, firsts: &bins.first, clusters, chains, is_used: &self.is_used };
        let is_taken = |&&start: &&u32| {
            wave.takes(chains.length[start as usize], grids[clusters.place[start as usize] as usize].pad_row)
        };
        let mut number = 0;
        self.found.clear();
        for &start in self.starts.iter().filter(is_taken) {
            let first = self.found.len();
            if let Some(rows) = constructor.construct(start, &mut self.slots) {
                self.found.extend(self.slots[rows].iter().filter(|&&cluster| cluster != NONE));
            }
            let own = &self.found[first..];
            if own.len() >= tracking.min_clusters as usize {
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
    fn select(&mut self, tracking: &Tracking) {
        for (claim, range) in self.tracklets.drain(..) {
            let (mut first, mut lost) = (self.kept.len(), 0);
            for index in range.clone() {
                let cluster = self.found[index];
                let is_won = self.claims[cluster as usize] == claim;
                self.kept.extend(is_won.then_some(cluster));
                lost = if is_won { 0 } else { lost + 1 };
                if lost < tracking.max_misses && index + 1 < range.end {
                    continue;
                }
                if self.kept.len() - first >= tracking.min_clusters as usize {
                    self.kept[first..].iter().for_each(|&cluster| self.is_used[cluster as usize] = true);
                    self.pieces.push(first..self.kept.len());
                    first = self.kept.len();
                }
                self.kept.truncate(first);
            }
        }
        self.found.iter().for_each(|&cluster| self.claims[cluster as usize] = 0);
    }
}
