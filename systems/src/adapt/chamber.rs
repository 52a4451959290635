//! The cluster counts of the TPC's chain.

use helixa_core::detector::Tpc;

use super::Preset;
use crate::prelude::*;
use crate::tpc::tracklets::TrackletSettings;
use crate::tpc::tracks::TpcTrackSettings;
use crate::vertexing::load_tracks::VertexTrackSettings;

/// The number of pad rows for which the counts were tuned.
const TUNED_ROWS: f64 = 152.0;
/// The fewest clusters that the stages accept as a limit.
const LEAST_CLUSTERS: u32 = 5;

/// In a chamber with fewer rows, a track must cover the same share of them.
pub(super) fn adapt(preset: &mut Preset, tpc: &Tpc) -> Result<()> {
    let share = (tpc.rows().len() as f64 / TUNED_ROWS).min(1.0);
    let scaled = |clusters: u32| ((f64::from(clusters) * share).round() as u32).max(LEAST_CLUSTERS);
    let mut on_track = 0;
    preset.edit(|tracks: &mut TpcTrackSettings| {
        on_track = scaled(tracks.min_clusters);
        tracks.min_clusters = on_track;
    })?;
    // What sets a piece apart from chance clusters is their number, so this falls only as far as it must.
    preset.edit(|tracklets: &mut TrackletSettings| tracklets.min_clusters = tracklets.min_clusters.min(on_track))?;
    preset.edit(|for_vertex: &mut VertexTrackSettings| for_vertex.min_hits = scaled(for_vertex.min_hits))
}
