//! Fits the pieces, joins those that continue each other, and fits the joined ones again.
//!
//! Pieces are compared in the global frame, so sectors and the central electrode need no rules of
//! their own. Each piece offers itself to the longer piece that suits it best, once inwards and
//! once outwards, and a pair is joined if no better offer touches either of the two ends.

mod audit;
mod fit;
mod partners;

use helixa_core::gpu::Recorder;
use helixa_core::primitives::sort_on_cpu;
use helixa_shaders::tpc as kernels;

use self::fit::Fitter;
use self::partners::best_partners;
use super::chamber::Chamber;
use super::grid::{Clusters, RowGrid, RowGrids};
pub use super::ray::Rays;
use super::tracklets::{PieceClusters, Pieces};
use crate::audit::Audit;
use crate::chain;
use crate::physics::kalman::{FieldGrid, Medium};
use crate::prelude::*;

const TOO_MANY_PIECES: &str = "The merging of track pieces passed a work limit, so the event was given up and has no \
    tracks. Raise `tpc_merge.max_pieces_per_bin` or `tpc_merge.max_million_tests`. An event must also have fewer than \
    1,048,576 pieces, which a higher `tpc_tracklets.min_clusters` helps with.";

/// Pieces are sorted into so many bins of |cot(theta)| up to this.
const SLOPE_BINS: usize = 512;
const MAX_SLOPE: f32 = 8.0;
/// An offer holds its piece's number in so many bits, below its cost.
const PIECE_BITS: u32 = 20;
/// Pieces with fewer comparisons are not charged. A chi2 takes as long as so many rough ones.
const TESTS_PER_UNIT: u32 = 8192;
const TESTS_PER_CHI2: u32 = 128;

settings! {
    pub struct MergeSettings("tpc_merge") {
        /// Largest chi2 between the five parameters of two pieces.
        max_chi2: f64 = 30.0, between(0.0, 200.0);
        /// The fit leaves out a cluster above this chi2.
        outlier_chi2: f64 = 16.0, positive;
        /// Work limit: pieces in one of the 512 bins of slope.
        max_pieces_per_bin: u32 = 5000, positive;
        /// Work limit: pairs of pieces tried in one event, in millions, with 128 for each chi2. Only pieces with 8192 or more count.
        max_million_tests: u32 = 500, between(1.0, Allowance::MAX_MILLIONS);
    }
}

table! {
    /// For each of the [`Pieces`]. The innermost piece of a track stands for it, and its row of
    /// [`Rays`] is the fit of all its pieces.
    pub struct Joins("joins") of Join {
        /// The next piece inwards and outwards, or [`NONE`].
        inner: u32,
        outer: u32,
        /// Of a track, its clusters. Otherwise 0.
        n_hits: u32,
    }
}

table! {
    /// The [`Pieces`] in order of their own |cot(theta)|.
    pub struct BySlope("by_slope") of SlopeEntry { source: u32, slope: f32, qopt: f32, n_hits: u32, first_row: u32, last_row: u32 }
}

table! {
    struct SlopeKeys("slope_keys") of SlopeKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

table! {
    struct SlopeBins("slope_bins") of SlopeBin { count: u32, first: u32 }
}

table! {
    /// For each of the [`Pieces`]: the partners that it offers itself to with those offers, and the
    /// best offer that touches each of its ends.
    struct Offers("offers") of Offer { inner: u32, outer: u32, inner_offer: u32, outer_offer: u32, inner_best: u32, outer_best: u32 }
}

constants! {
    struct Merging { max_chi2: f32, outlier_chi2: f32, mass2: f32 }
}

impl Merging {
    fn agrees(&self, chi2: f32) -> bool {
        chi2 <= self.max_chi2
    }
}

/// The stage `tpc_merge`.
pub(crate) struct PieceMerger {
    chamber: Chamber,
    medium: Medium,
    merging: Merging,
    limit: Limit,
    allowance: Allowance,
    audit: Option<Audit>,
}

impl Stage for PieceMerger {
    const NAME: &'static str = "tpc_merge";
    const ROLE: Role = Role::Tracking;
    type Reads = (RowGrids, Clusters, FieldGrid, Pieces, PieceClusters);
    type Writes = (Rays, Joins, BySlope);

    fn new(setup: &mut Setup) -> Result<Self> {
        let (chamber, medium, settings) =
            (Chamber::of(setup.detector)?, Medium::new(setup)?, setup.settings::<MergeSettings>()?);
        let merging = Merging {
            max_chi2: settings.max_chi2 as f32,
            outlier_chi2: settings.outlier_chi2 as f32,
            mass2: medium.physics.mass2,
        };
        let limit = Limit {
            per_row: settings.max_pieces_per_bin,
            per_event: (1 << PIECE_BITS) - 1,
            note: setup.note("too_many_pieces", TOO_MANY_PIECES),
        };
        let allowance = setup.allowance(settings.max_million_tests, TESTS_PER_UNIT, limit.note);
        let audit = setup.audit();
        Ok(Self { chamber, medium, merging, limit, allowance, audit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, clusters, field, pieces, members) = reads;
        let (rays, joins, sorted) = writes;
        let gpu = gpu.recorder();
        let scratch = &mut Scratch::default();
        let grid_list = &mut <Vec<RowGrid>>::default();
        let fitter = Fitter {
            chamber: &self.chamber,
            merging: &self.merging,
            grids: grids.list(grid_list),
            clusters,
            pieces,
            members,
        };
        scratch.record(self, &fitter, grids, field, rays, joins, sorted, gpu);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, clusters, _, pieces, members) = reads;
        let (rays, joins, sorted) = writes;
        let notes = &mut **batch.notes();
        let (scratch, grid_list) = &mut *batch.scratch::<(Scratch, Vec<RowGrid>)>();
        let fitter = Fitter {
            chamber: &self.chamber,
            merging: &self.merging,
            grids: grids.list(grid_list),
            clusters,
            pieces,
            members,
        };
        scratch.fit_and_sort(self, &fitter, rays, sorted, notes);
        scratch.join(self, rays, sorted, joins, notes);
        if let Some(audit) = self.audit.as_ref().filter(|_| !notes.is_stopped(0)) {
            audit::run(audit, self, &fitter, rays, sorted, joins);
        }
        refit(&fitter, rays, joins);
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

#[derive(Default)]
struct Scratch {
    keys: SlopeKeys,
    bins: SlopeBins,
    offers: Offers,
}

impl Scratch {
    fn record(
        &mut self,
        stage: &PieceMerger,
        fitter: &Fitter,
        grids: &RowGrids,
        field: &FieldGrid,
        rays: &mut Rays,
        joins: &mut Joins,
        sorted: &mut BySlope,
        gpu: &mut Recorder,
    ) {
        let (Self { keys, bins, offers }, &Fitter { chamber, merging, clusters, pieces, members, .. }) = (self, fitter);
        let like_pieces: [&mut dyn Table; 4] = [rays, joins, keys, offers];
        like_pieces.into_iter().for_each(|table| gpu.shape_like(table, pieces));
        gpu.shape_per_event(bins, SLOPE_BINS);
        let fit = |gpu: &mut Recorder, rays: &mut Rays, joins: &mut Joins| {
            let launch =
                chamber.give(gpu.for_rows(&kernels::FIT, pieces)).read(grids).read(clusters).read(pieces).read(members);
            launch.write(rays).write(joins).constant("merging", merging);
        };
        fit(gpu, rays, joins);
        gpu.for_rows(&kernels::SLOPE_KEYS, pieces)
            .read(rays)
            .write(keys)
            .write(offers)
            .define("SLOPE_BINS", SLOPE_BINS as u32);
        gpu.sort(keys, bins, sorted, stage.limit);
        chamber
            .give(gpu.for_rows(&kernels::BY_SLOPE, sorted))
            .read(clusters)
            .read(pieces)
            .read(members)
            .read(rays)
            .read(keys)
            .write(sorted);
        let launch =
            stage.medium.give(chamber.give(gpu.for_rows(&kernels::OFFER, sorted))).read(field).read(rays).read(sorted);
        let launch = launch.atomic(offers).constant("merging", merging).allowance(&stage.allowance);
        launch.define("PIECE_BITS", PIECE_BITS).define("TESTS_PER_CHI2", TESTS_PER_CHI2);
        gpu.for_rows(&kernels::JOIN, pieces).read(offers).write(joins);
        gpu.fill_pass(&kernels::FIT);
    }

    fn fit_and_sort(
        &mut self,
        stage: &PieceMerger,
        fitter: &Fitter,
        rays: &mut Rays,
        sorted: &mut BySlope,
        notes: &mut Notes,
    ) {
        let (Self { keys, bins, .. }, pieces) = (self, fitter.pieces);
        rays.shape_like(pieces);
        keys.shape_like(pieces);
        bins.shape_per_event(pieces.events(), SLOPE_BINS);
        for event in 0..pieces.events() {
            for piece in pieces.event(event) {
                rays.set(piece, fitter.fit([piece as u32; 2], std::iter::once(piece as u32)));
                let slope = rays.slope(piece);
                // The bins are finest where most tracks are.
                keys.bin[piece] = (event * SLOPE_BINS) as u32 + (slope / (1.0 + slope) * SLOPE_BINS as f32) as u32;
                keys.key[piece] = slope.to_bits();
            }
        }
        let order = sort_on_cpu(
            [&keys.bin, &keys.key],
            [&mut keys.slot, &mut keys.grouped],
            [&mut bins.count, &mut bins.first],
            sorted,
            stage.limit,
            notes,
        );
        for (row, &source) in order.iter().enumerate() {
            let (piece, [first_row, last_row]) = (source as usize, fitter.rows(source));
            sorted.set(
                row,
                SlopeEntry {
                    source,
                    slope: rays.slope(piece),
                    qopt: rays.qopt[piece],
                    n_hits: pieces.n_hits[piece],
                    first_row,
                    last_row,
                },
            );
        }
    }

    fn join(&mut self, stage: &PieceMerger, rays: &Rays, sorted: &BySlope, joins: &mut Joins, notes: &mut Notes) {
        let offers = &mut self.offers;
        offers.shape_like(rays);
        joins.shape_like(rays);
        for column in [
            &mut offers.inner,
            &mut offers.outer,
            &mut offers.inner_best,
            &mut offers.outer_best,
            &mut joins.inner,
            &mut joins.outer,
        ] {
            column.fill(NONE);
        }
        for event in 0..sorted.events() {
            for row in sorted.event(event) {
                let piece = sorted.source[row] as usize;
                let ([(inner, inner_offer), (outer, outer_offer)], tests) =
                    best_partners(stage, rays, sorted, event, row);
                if !stage.allowance.covers(notes, sorted, row, tests) {
                    break;
                }
                (offers.inner[piece], offers.inner_offer[piece], offers.outer[piece], offers.outer_offer[piece]) =
                    (inner, inner_offer, outer, outer_offer);
                for (inner, outer, offer) in [(inner, piece as u32, inner_offer), (piece as u32, outer, outer_offer)] {
                    if offer != NONE {
                        offers.outer_best[inner as usize] = offers.outer_best[inner as usize].min(offer);
                        offers.inner_best[outer as usize] = offers.inner_best[outer as usize].min(offer);
                    }
                }
            }
        }
        for (own, piece) in (0..offers.rows()).map(|piece| offers.row(piece)).zip(0..) {
            for (inner, outer, offer) in [(own.inner, piece, own.inner_offer), (piece, own.outer, own.outer_offer)] {
                if inner != NONE
                    && outer != NONE
                    && offers.outer_best[inner as usize] == offer
                    && offers.inner_best[outer as usize] == offer
                {
                    (joins.outer[inner as usize], joins.inner[outer as usize]) = (outer, inner);
                }
            }
        }
    }
}

fn refit(fitter: &Fitter, rays: &mut Rays, joins: &mut Joins) {
    for piece in (0..joins.rows() as u32).filter(|&piece| joins.inner[piece as usize] == NONE) {
        joins.n_hits[piece as usize] = chain(piece, &joins.outer).map(|part| fitter.pieces.n_hits[part as usize]).sum();
        if let Some(outermost) = chain(piece, &joins.outer).skip(1).last() {
            rays.set(piece as usize, fitter.fit([piece, outermost], chain(outermost, &joins.inner)));
        }
    }
}
