//! The tables that every chain starts from.

use crate::table;

/// Largest coordinate of a hit in mm. Azimuths are computed in integers, which must not overflow.
pub const MAX_COORDINATE_MM: f32 = 30_000.0;

table! {
    /// Measured points. Within an event the rows are in ascending order of hit id, so a tie
    /// broken by row is a tie broken by hit id.
    pub struct Hits("hits") of Hit {
        /// In the detector's frame.
        x: f32,
        /// The same.
        y: f32,
        /// Along the beam.
        z: f32,
        /// Error along the module's short side, across the track.
        sigma_u: f32,
        /// Error along the module's long side.
        sigma_v: f32,
        /// A row of the detector's modules. A number past their end only tells modules apart,
        /// and `u32::MAX` is a module of its own.
        module: u32,
        /// Its place in the detector's list of layers.
        layer: u16,
        /// Cluster length along v in eighths of a pixel. Zero or less: unknown.
        size_v: i16,
    }
}

table! {
    /// The clusters of a TPC, each in the frame of its sector. They take the place of [`Hits`], and
    /// are in ascending order of [`HitIds`] too.
    pub struct TpcHits("tpc_hits") of TpcHit { sector: u16, row: u16, y: f32, z: f32 }
}

table! {
    /// The input's own name for each row of [`Hits`] or [`TpcHits`]. It never goes to the GPU.
    pub struct HitIds("hit_ids") of HitId { hit_id: u64 }
}

table! {
    /// The input's own number for each event of a batch, one row each.
    pub struct EventNumbers("event_numbers") of EventNumber { event: u64 }
}
