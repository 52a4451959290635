//! Sets aside the tracks that cannot be used, and sorts the others in z0.

use helixa_core::gpu::Recorder;
use helixa_core::primitives::{ordered_bits, sort_on_cpu};
use helixa_core::results::{INVALID, ListedTrack, NOT_SELECTED, TrackList, TrackVertices, UNATTACHED};
use helixa_shaders::vertexing::vertices as kernels;
use helixa_shaders::vertexing::vertices::constants::{MAX_LENGTH_MM, MIN_ERROR_MM, Z_BINS};

use super::{SortedTracks, VertexCuts, VertexFinder};
use crate::prelude::*;

table! {
    /// The sort's bin and key for each row of [`TrackList`], and its workspace.
    pub struct TrackKeys("track_keys") of TrackKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

table! {
    pub struct ZBins("z_bins") of ZBin { count: u32, first: u32 }
}

pub(super) fn record(
    stage: &VertexFinder,
    list: &TrackList,
    keys: &mut TrackKeys,
    bins: &mut ZBins,
    tracks: &mut SortedTracks,
    assignments: &mut TrackVertices,
    gpu: &mut Recorder,
) {
    gpu.shape_like(keys, list);
    gpu.shape_like(assignments, list);
    gpu.shape_per_event(bins, Z_BINS);
    gpu.for_rows(&kernels::KEYS, list).read(list).write(keys).write(assignments).constant("cuts", &stage.cuts).notes();
    gpu.sort(keys, bins, tracks, stage.bin_limit);
}

pub(super) fn compute(
    stage: &VertexFinder,
    list: &TrackList,
    keys: &mut TrackKeys,
    bins: &mut ZBins,
    tracks: &mut SortedTracks,
    assignments: &mut TrackVertices,
    notes: &mut Notes,
) {
    keys.shape_like(list);
    assignments.shape_like(list);
    bins.shape_per_event(list.events(), Z_BINS);
    for event in 0..list.events() {
        for row in list.event(event) {
            let track = list.row(row);
            let assignment = initial_assignment(&track);
            let bin = (event * Z_BINS) as u32 + z_bin(&stage.cuts, track.z0);
            assignments.vertex_id[row] = assignment;
            keys.bin[row] = if assignment == UNATTACHED { bin } else { NONE };
            // Adding zero turns -0 into +0, which has the same bin.
            keys.key[row] = ordered_bits(track.z0 + 0.0);
            if assignment == INVALID {
                notes.add(event, stage.invalid_tracks);
            }
        }
    }
    let workspace = [&mut keys.slot[..], &mut keys.grouped];
    let bin_columns = [&mut bins.count[..], &mut bins.first];
    let order = sort_on_cpu([&keys.bin, &keys.key], workspace, bin_columns, tracks, stage.bin_limit, notes);
    tracks.source.copy_from_slice(order);
}

fn z_bin(cuts: &VertexCuts, z: f32) -> u32 {
    (z * cuts.bins_per_mm + (Z_BINS / 2) as f32).clamp(0.0, (Z_BINS - 1) as f32) as u32
}

/// Returns a track's `vertex_id` before any vertex is found. NaN fails each comparison, and so is invalid.
fn initial_assignment(track: &ListedTrack) -> i32 {
    let is_valid = track.z0.abs() <= MAX_LENGTH_MM
        && track.var_z0 >= MIN_ERROR_MM * MIN_ERROR_MM
        && track.var_z0 <= MAX_LENGTH_MM * MAX_LENGTH_MM
        && track.pt >= 0.0
        && track.pt.is_finite();
    match (track.is_selected != 0, is_valid) {
        (false, _) => NOT_SELECTED,
        (true, true) => UNATTACHED,
        (true, false) => INVALID,
    }
}
