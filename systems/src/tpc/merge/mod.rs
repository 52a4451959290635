//! Fits the pieces, joins those that continue each other, and fits the joined ones again.
//!
//! Pieces are compared in the global frame, so sectors and the central electrode need no rules of
//! their own. Each piece offers itself to the longer piece that suits it best, once inwards and
//! once outwards, and a pair is joined if no better offer touches either of the two ends.

mod fit;

use glam::{Mat2, Vec2, Vec3A, Vec3Swizzles};
use helixa_core::gpu::Recorder;
use helixa_core::primitives::sort_on_cpu;
use helixa_shaders::tpc as kernels;

use self::fit::Fitter;
use super::chamber::Chamber;
use super::grid::{Clusters, RowGrid, RowGrids};
pub use super::ray::Rays;
use super::tracklets::{PieceClusters, Pieces};
use crate::chain;
use crate::kalman::{FieldGrid, Medium, State};
use crate::prelude::*;

/// Pieces are sorted into so many bins of |cot(theta)| up to this.
const SLOPE_BINS: usize = 512;
const MAX_SLOPE: f32 = 8.0;
/// An offer holds its piece's number in so many bits, below its cost.
const PIECE_BITS: u32 = 20;
/// A row between two pieces costs as much as this chi2.
const GAP_COST: f32 = 0.1;
/// Before the full test, two pieces must agree within so many errors in cot(theta) and in q/pT,
/// plus these margins for what happens between them.
const ROUGH_SIGMAS: f32 = 5.0;
const ROUGH_SLOPE: f32 = 0.02;
const ROUGH_QOPT_SHARE: f32 = 0.2;

settings! {
    pub struct MergeSettings("tpc_merge") {
        /// Largest chi2 between the five parameters of two pieces.
        max_chi2: f64 = 30.0, between(0.0, 200.0);
        /// The fit leaves out a cluster above this chi2.
        outlier_chi2: f64 = 16.0, positive;
        /// Work limit: pieces in one of the 512 bins of slope.
        max_pieces_per_bin: u32 = 5000, positive;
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

#[derive(Resource)]
struct Rules {
    chamber: Chamber,
    medium: Medium,
    merging: Merging,
    limit: Limit,
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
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
        note: setup.note("too_many_pieces"),
    };
    setup.table::<Rays>()?.table::<Joins>()?.table::<BySlope>()?;
    setup.resource(Rules { chamber, medium, merging, limit }).system(merge_pieces)
}

#[derive(Default)]
struct Scratch {
    keys: SlopeKeys,
    bins: SlopeBins,
    offers: Offers,
}

fn merge_pieces(
    InMut(backend): On,
    rules: Res<Rules>,
    (grids, clusters, field): (Reads<RowGrids>, Reads<Clusters>, Reads<FieldGrid>),
    (pieces, members): (Reads<Pieces>, Reads<PieceClusters>),
    (mut rays, mut joins, mut sorted): (Writes<Rays>, Writes<Joins>, Writes<BySlope>),
    (mut scratch, mut grid_list): (Local<Scratch>, Local<Vec<RowGrid>>),
) {
    let fitter = Fitter {
        chamber: &rules.chamber,
        merging: &rules.merging,
        grids: grids.list(&mut grid_list),
        clusters: &clusters,
        pieces: &pieces,
        members: &members,
    };
    match backend {
        Backend::Gpu(gpu) => scratch.record(&rules, &fitter, &grids, &field, &mut rays, &mut joins, &mut sorted, gpu),
        Backend::Cpu(notes) => {
            scratch.fit_and_sort(&rules, &fitter, &mut rays, &mut sorted, notes);
            scratch.join(&rules, &rays, &sorted, &mut joins);
            refit(&fitter, &mut rays, &mut joins);
        }
    }
}

impl Scratch {
    fn record(
        &mut self,
        rules: &Rules,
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
        gpu.sort(keys, bins, sorted, rules.limit);
        chamber
            .give(gpu.for_rows(&kernels::BY_SLOPE, sorted))
            .read(clusters)
            .read(pieces)
            .read(members)
            .read(rays)
            .read(keys)
            .write(sorted);
        let launch =
            rules.medium.give(chamber.give(gpu.for_rows(&kernels::OFFER, sorted))).read(field).read(rays).read(sorted);
        launch.atomic(offers).constant("merging", merging).define("PIECE_BITS", PIECE_BITS);
        gpu.for_rows(&kernels::JOIN, pieces).read(offers).write(joins);
        gpu.fill_pass(&kernels::FIT);
    }

    fn fit_and_sort(
        &mut self,
        rules: &Rules,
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
            rules.limit,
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

    fn join(&mut self, rules: &Rules, rays: &Rays, sorted: &BySlope, joins: &mut Joins) {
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
                let [(inner, inner_offer), (outer, outer_offer)] = best_partners(rules, rays, sorted, event, row);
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

/// The best longer piece further in, and further out, each with the offer to it.
fn best_partners(rules: &Rules, rays: &Rays, sorted: &BySlope, event: usize, row: usize) -> [(u32, u32); 2] {
    let (own, rows) = (sorted.row(row), sorted.event(event));
    let ray = rays.row(own.source as usize);
    let state = ray.state(&rules.chamber, Vec2::ZERO);
    let slope_reach = ROUGH_SIGMAS * ray.var_cot.sqrt() + ROUGH_SLOPE * (1.0 + own.slope);
    let qopt_reach = ROUGH_SIGMAS * ray.var_qopt.sqrt() + ROUGH_QOPT_SHARE * own.qopt.abs();
    let below = |slope: f32| rows.start + sorted.slope[rows.clone()].partition_point(|&other| other < slope);
    let (near, mut best) = (below(own.slope - slope_reach)..below(own.slope + slope_reach), [(NONE, NONE); 2]);
    let columns =
        sorted.qopt[near.clone()].iter().zip(&sorted.first_row[near.clone()]).zip(&sorted.last_row[near.clone()]);
    for (other, ((qopt, &first_row), &last_row)) in near.zip(columns) {
        if !(((qopt - own.qopt).abs() <= qopt_reach) & ((last_row < own.first_row) | (first_row > own.last_row))) {
            continue;
        }
        let (source, is_outer) = (sorted.source[other], first_row > own.last_row);
        if (sorted.n_hits[other], source) < (own.n_hits, own.source)
            || (rays.cot[source as usize] - ray.cot).abs() > slope_reach
        {
            continue;
        }
        let chi2 = mismatch(rules, rays.row(source as usize).state(&rules.chamber, Vec2::ZERO), &state, is_outer);
        if chi2 <= rules.merging.max_chi2 {
            let gap = if is_outer { first_row - own.last_row } else { own.first_row - last_row };
            let offer = ((8.0 * (chi2 + GAP_COST * gap as f32)) as u32) << PIECE_BITS
                | (own.source - rays.event(event).start as u32);
            let best = &mut best[usize::from(is_outer)];
            *best = if (offer, source) < (best.1, best.0) { (source, offer) } else { *best };
        }
    }
    best
}

/// The chi2 between a state and that of a longer piece, once that has moved there through the gas.
fn mismatch(rules: &Rules, mut longer: State, own: &State, is_outer: bool) -> f32 {
    const NEVER: f32 = 1e30;
    const MAX_TURN: f32 = 3.0;
    const MAX_MISS_MM: f32 = 200.0;
    let (medium, arc) = (&rules.medium, longer.arc_to(own.position.xy()));
    let miss = (longer.position.z + longer.cot * arc - own.position.z).abs();
    if !((arc < 0.0) == is_outer && (arc * longer.curvature()).abs() < MAX_TURN && miss < MAX_MISS_MM) {
        return NEVER;
    }
    longer.advance(medium, 0.5 * arc);
    let (gas, path) = (&rules.chamber.layout, arc.abs() * (1.0 + longer.cot * longer.cot).sqrt());
    longer.pass(medium, gas.gas * path, gas.gas_loss, arc.signum());
    (0..2).for_each(|_| longer.advance(medium, longer.arc_to(own.position.xy())));
    let gap = own.position - longer.position;
    let across = Vec3A::new(longer.local(gap.xy()).y, longer.tangent.perp_dot(own.tangent), own.qopt - longer.qopt);
    let along = Vec2::new(gap.z, own.cot - longer.cot);
    let both = own.cov_z_cot + longer.cov_z_cot;
    let errors = Mat2::from_cols_array(&[own.var_z + longer.var_z, both, both, own.var_cot + longer.var_cot]);
    let chi2 =
        across.dot((own.transverse + longer.transverse).inverse() * across) + along.dot(errors.inverse() * along);
    if chi2 >= 0.0 && longer.tangent.dot(own.tangent) > 0.0 { chi2 } else { NEVER }
}

fn refit(fitter: &Fitter, rays: &mut Rays, joins: &mut Joins) {
    for piece in (0..joins.rows() as u32).filter(|&piece| joins.inner[piece as usize] == NONE) {
        joins.n_hits[piece as usize] = chain(piece, &joins.outer).map(|part| fitter.pieces.n_hits[part as usize]).sum();
        if let Some(outermost) = chain(piece, &joins.outer).skip(1).last() {
            rays.set(piece as usize, fitter.fit([piece, outermost], chain(outermost, &joins.inner)));
        }
    }
}
