//! Primary vertices from tracks.

pub mod load_tracks;
pub mod vertices;
