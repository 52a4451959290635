//! Sorts the pieces by |cot(theta)|. The pieces of one track agree in it, and so do the legs of a looper, so the
//! searches for both need look only at a short range of this order.

use helixa_core::primitives::sort_on_cpu;
use helixa_shaders::tpc::merge::constants::{MAX_SLOPE, SLOPE_BINS};

use super::fit::Fitter;
use crate::prelude::*;
use crate::tpc::sector_state::SectorStates;

table! {
    /// The [`Pieces`](crate::tpc::tracklets::Pieces) in order of |cot(theta)|, as each was fitted by itself.
    pub struct BySlope("by_slope") of SlopeEntry {
        /// The piece's row.
        source: u32,
        /// Its |cot(theta)|.
        slope: f32,
        qopt: f32,
        n_hits: u32,
        /// The pad rows of its innermost and its outermost cluster.
        first_row: u32,
        last_row: u32,
    }
}

table! {
    /// The sort's bin and key for each piece, and its workspace.
    pub(super) struct SlopeKeys("slope_keys") of SlopeKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

table! {
    pub(super) struct SlopeBins("slope_bins") of SlopeBin { count: u32, first: u32 }
}

/// `min` also turns NaN into the cap.
fn slope_of(states: &SectorStates, piece: usize) -> f32 {
    states.cot[piece].abs().min(MAX_SLOPE)
}

/// The bins are finest at small slopes, where most tracks are.
fn slope_bin(slope: f32) -> u32 {
    (slope / (1.0 + slope) * SLOPE_BINS as f32) as u32
}

pub(super) fn sort_by_slope(
    fitter: &Fitter,
    states: &SectorStates,
    limit: Limit,
    keys: &mut SlopeKeys,
    bins: &mut SlopeBins,
    sorted: &mut BySlope,
    notes: &mut Notes,
) {
    keys.shape_like(states);
    bins.shape_per_event(states.events(), SLOPE_BINS);
    for event in 0..states.events() {
        for piece in states.event(event) {
            let slope = slope_of(states, piece);
            keys.bin[piece] = (event * SLOPE_BINS) as u32 + slope_bin(slope);
            keys.key[piece] = slope.to_bits();
        }
    }
    let workspace = [&mut keys.slot[..], &mut keys.grouped];
    let bin_columns = [&mut bins.count[..], &mut bins.first];
    let order = sort_on_cpu([&keys.bin, &keys.key], workspace, bin_columns, sorted, limit, notes);
    for (row, &source) in order.iter().enumerate() {
        let clusters = fitter.clusters_of(source);
        let entry = SlopeEntry {
            source,
            slope: slope_of(states, source as usize),
            qopt: states.qopt[source as usize],
            n_hits: clusters.len() as u32,
            first_row: fitter.grid_of(clusters[0]).pad_row,
            last_row: fitter.grid_of(clusters[clusters.len() - 1]).pad_row,
        };
        sorted.set(row, entry);
    }
}
