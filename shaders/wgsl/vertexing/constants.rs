//! The values of `vertex_id` for tracks that are on no vertex.

/// The `vertex_id` of a track that was not selected for vertexing.
pub const NOT_SELECTED: i32 = -1;
/// The `vertex_id` of a selected track that is noise or an outlier.
pub const UNATTACHED: i32 = -2;
/// The `vertex_id` of a track with an impossible position, error or momentum.
pub const INVALID: i32 = -3;
