//! Tracking in a time projection chamber, after the cellular-automaton tracker of ALICE (Gorbunov, Kisel, Kretz and
//! Rohr).
//!
//! A *cluster* is a hit on a pad row. Mutual links between clusters form *chains*. A Kalman filter grows a chain into a
//! *tracklet*. The clusters that a tracklet wins against its rivals form *pieces*, and joined pieces form a track.
//! A *leg* is half a turn of a track that curls up inside the chamber. "Up" is outwards, and "down" is inwards.

mod chamber;
pub mod cleaner;
pub mod grid;
pub mod links;
pub mod loopers;
pub mod merge;
pub(crate) mod residuals;
mod sector_state;
pub mod tracklets;
pub mod tracks;
pub mod vertex;

use helixa_core::schedule::Plugin;

/// Lists the stages of this family.
pub(crate) fn plugins() -> Vec<Plugin> {
    vec![
        Plugin::built_in::<grid::ClusterIndex>(),
        Plugin::built_in::<links::NeighbourFinder>(),
        Plugin::built_in::<cleaner::LinkCleaner>(),
        Plugin::built_in::<tracklets::TrackletFinder>(),
        Plugin::built_in::<merge::PieceMerger>(),
        Plugin::built_in::<loopers::LooperMarker>(),
        Plugin::built_in::<tracks::TpcTrackWriter>(),
        Plugin::built_in::<residuals::RowResidualFinder>(),
        Plugin::built_in::<vertex::PrimaryVertexFinder>(),
    ]
}
