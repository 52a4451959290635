//! Fits the pieces, joins those that continue each other, and fits the joined ones again.
//!
//! Pieces are compared in the global frame, so the edges of sectors and the central electrode need no special rules.

mod audit;
mod fit;
mod join;
mod partners;
mod slopes;

use helixa_shaders::tpc::merge as kernels;
use helixa_shaders::tpc::merge::constants::{PIECE_BITS, SLOPE_BINS};

use self::fit::Fitter;
use self::join::Offers;
pub use self::slopes::BySlope;
use self::slopes::{SlopeBins, SlopeKeys};
use super::chamber::Chamber;
use super::grid::{Clusters, RowGrid, RowGrids};
pub use super::sector_state::SectorStates;
use super::tracklets::{PieceClusters, Pieces};
use crate::audit::Audit;
use crate::physics::kalman::{FieldGrid, Medium};
use crate::prelude::*;

const TOO_MANY_PIECES: &str = "The event had more track pieces, or more pairs of similar pieces, than the work limits \
    of the merging allow. It was given up and has no tracks. Raise `tpc_merge.max_pieces_per_bin` and \
    `tpc_merge.max_million_tests`. If it has 1,048,576 pieces or more, which is a fixed limit, raise \
    `tpc_tracklets.min_clusters`.";

/// A piece counts towards `max_million_tests` only if it needs at least this number of tests.
const TESTS_PER_UNIT: u32 = 8192;

settings! {
    pub struct MergeSettings("tpc_merge") {
        /// The largest chi2 between the five track parameters of two pieces that are joined into one track. Raising it
        /// leaves fewer tracks broken, and joins more pieces of different particles.
        max_chi2: f64 = 30.0, between(0.0, 200.0);
        /// The track fit leaves out a cluster whose chi2 in y and z together is above this. The cluster still counts
        /// in the track's `n_hits`. Lowering it rejects more wrong clusters, and more true ones.
        outlier_chi2: f64 = 16.0, positive;
        /// A work limit on the number of track pieces in one of the 512 bins of |cot(theta)| in which they are sorted.
        /// An event above it gets no tracks, and a warning.
        max_pieces_per_bin: u32 = 5000, positive;
        /// A work limit on the comparisons between track pieces in one event, in millions. A pair of similar slope
        /// counts as 1, and as 128 more if its chi2 is computed. Only pieces with at least 8192 are counted. An event
        /// above it gets no tracks, and a warning.
        max_million_tests: u32 = 500, between(1.0, Allowance::MAX_MILLIONS);
    }
}

table! {
    /// One row for each of the [`Pieces`]. A track is represented by its innermost piece, whose row of [`SectorStates`]
    /// holds the fit of the whole track.
    pub struct Joins("joins") of Join {
        /// The next piece inwards and outwards, or [`NONE`].
        inner: u32,
        outer: u32,
        /// A track's innermost piece has the number of the track's clusters here, and any other piece has 0.
        n_hits: u32,
    }
}

constants! {
    pub(super) struct MergeCuts { max_chi2: f32, outlier_chi2: f32, mass2: f32 }
}

impl MergeCuts {
    fn is_match(&self, chi2: f32) -> bool {
        chi2 <= self.max_chi2
    }
}

/// What a fit needs: the chamber as the particle sees it, the medium and the cuts.
pub(super) fn fitting(setup: &mut Setup) -> Result<(Chamber, Medium, MergeCuts)> {
    let mut chamber = Chamber::of(setup.detector)?;
    let medium = Medium::new(setup)?;
    chamber.layout.charge2 = medium.physics.charge2;
    chamber.layout.loss_factor = medium.physics.loss_factor;
    chamber.layout.slow_loss_error = medium.physics.slow_loss_error;
    let settings: MergeSettings = setup.settings()?;
    let cuts = MergeCuts {
        max_chi2: settings.max_chi2 as f32,
        outlier_chi2: settings.outlier_chi2 as f32,
        mass2: medium.physics.mass2,
    };
    Ok((chamber, medium, cuts))
}

/// The CPU's memory for one batch, which is reused for the next.
#[derive(Default)]
struct Scratch {
    grids: Vec<RowGrid>,
    keys: SlopeKeys,
    bins: SlopeBins,
    offers: Offers,
}

/// The stage `tpc_merge`.
pub(crate) struct PieceMerger {
    chamber: Chamber,
    medium: Medium,
    cuts: MergeCuts,
    limit: Limit,
    allowance: Allowance,
    audit: Option<Audit>,
}

impl Stage for PieceMerger {
    const NAME: &'static str = "tpc_merge";
    const ROLE: Role = Role::Tracking;
    type Reads = (RowGrids, Clusters, FieldGrid, Pieces, PieceClusters);
    type Writes = (SectorStates, Joins, BySlope);

    fn new(setup: &mut Setup) -> Result<Self> {
        let (chamber, medium, cuts) = fitting(setup)?;
        let settings: MergeSettings = setup.settings()?;
        let limit = Limit {
            per_row: settings.max_pieces_per_bin,
            per_event: (1 << PIECE_BITS) - 1,
            note: setup.note("too_many_pieces", TOO_MANY_PIECES),
        };
        let allowance = setup.allowance(settings.max_million_tests, TESTS_PER_UNIT, limit.note);
        Ok(Self { chamber, medium, cuts, limit, allowance, audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, clusters, field, pieces, members) = reads;
        let (states, joins, sorted) = writes;
        let gpu = gpu.recorder();
        let keys = &mut SlopeKeys::default();
        let bins = &mut SlopeBins::default();
        let offers = &mut Offers::default();
        gpu.shape_like(states, pieces);
        gpu.shape_like(joins, pieces);
        gpu.shape_like(keys, pieces);
        gpu.shape_like(offers, pieces);
        gpu.shape_per_event(bins, SLOPE_BINS);

        let fit = self.chamber.bind(gpu.for_rows(&kernels::FIT, pieces));
        let fit = fit.read(grids).read(clusters).read(pieces).read(members);
        fit.write(states).write(joins).constant("cuts", &self.cuts);

        gpu.for_rows(&kernels::SLOPE_KEYS, pieces).read(states).write(keys).write(offers);
        gpu.sort(keys, bins, sorted, self.limit);
        let gather = self.chamber.bind(gpu.for_rows(&kernels::BY_SLOPE, sorted));
        gather.read(clusters).read(pieces).read(members).read(states).read(keys).write(sorted);

        let offer = self.medium.give(self.chamber.bind(gpu.for_rows(&kernels::OFFER, sorted)));
        let offer = offer.read(field).read(states).read(sorted).atomic(offers);
        offer.constant("cuts", &self.cuts).allowance(&self.allowance);
        gpu.for_rows(&kernels::JOIN, pieces).read(offers).write(joins);
        // The fit's second pass refits the joined pieces.
        gpu.fill_pass(&kernels::FIT);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (grids, clusters, _, pieces, members) = reads;
        let (states, joins, sorted) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<Scratch>();
        let grids = grids.list(&mut scratch.grids);
        let fitter = Fitter { chamber: &self.chamber, cuts: &self.cuts, grids, clusters, pieces, members };
        fitter.fit_pieces(states);
        slopes::sort_by_slope(&fitter, states, self.limit, &mut scratch.keys, &mut scratch.bins, sorted, notes);
        join::make_offers(self, states, sorted, &mut scratch.offers, notes);
        join::join_pieces(&scratch.offers, joins);
        if let Some(audit) = self.audit.as_ref().filter(|_| !notes.is_limited(0)) {
            audit::run(audit, self, &fitter, states, sorted, joins);
        }
        fitter.refit_tracks(states, joins);
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
