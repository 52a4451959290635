//! A track's impact parameters to a vertex.

use super::perigee::{Approach, Perigee, approach};
use super::point_fit::{FittedPoint, across_track, along_z, variance_along};

/// How well a vertex of this number of tracks suits a track that has joined none. A product of a decay misses its
/// vertex by many errors, so this falls off slowly.
#[inline(always)]
pub fn affinity(distance: f32, variance: f32, tracks: f32) -> f32 {
    tracks / (variance + distance * distance)
}

/// The variances include those of the vertex, as if the track had no part in it.
#[inline(always)]
pub fn impact_on(track: &Perigee, vertex: &FittedPoint) -> Approach {
    let near = approach(track, vertex.position);
    Approach {
        var_d0: near.var_d0 + variance_along(&vertex.covariance, across_track(&near)),
        var_z0: near.var_z0 + variance_along(&vertex.covariance, along_z(&near)),
        ..near
    }
}
