//! What the search for secondary vertices knows of an event.

use crate::vertexing::perigee::Perigee;
use crate::vertexing::point_fit::FittedPoint;

/// A row of no track, or of no vertex.
pub const NO_ROW: u32 = 0xffff_ffff;

/// The best pair that a track is in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pairing {
    pub partner: u32,
    /// The lower this is, the better is the pair.
    pub cost: f32,
    pub point: FittedPoint,
}

/// Tracks and primary vertices are rows of their batch. Each step's methods hold once that step has run.
pub trait DecayEvent {
    fn first_track(&self) -> u32;
    fn end_of_tracks(&self) -> u32;
    fn first_primary(&self) -> u32;
    fn end_of_primaries(&self) -> u32;
    fn primary(&self, row: u32) -> FittedPoint;
    fn primary_tracks(&self, row: u32) -> f32;
    fn perigee(&self, row: u32) -> Perigee;
    fn charge(&self, row: u32) -> i32;
    /// The chi2 of the track's d0 and z0 to its primary vertex. It is negative if the track is not to be used.
    fn apartness(&self, row: u32) -> f32;
    /// The transverse path in mm from the track's perigee to its first hit.
    fn first_arc(&self, row: u32) -> f32;
    /// The other track of the best V0 that this one may be in.
    fn v0_partner(&self, row: u32) -> u32;
    fn pair_partner(&self, row: u32) -> u32;
    fn pairing(&self, row: u32) -> Pairing;
    /// The track whose pairing has given the vertex that this one has joined.
    fn joined(&self, row: u32) -> u32;
    /// The distance in mm from this radius and z to the nearest material.
    fn distance_to_material(&self, radius: f32, z: f32) -> f32;
}

#[inline(always)]
pub fn is_in_v0(event: &impl DecayEvent, row: u32) -> bool {
    let partner = event.v0_partner(row);
    partner != NO_ROW && event.v0_partner(partner) == row
}

/// Two tracks that have chosen each other seed a vertex, which is kept in the row of the first.
#[inline(always)]
pub fn is_seed(event: &impl DecayEvent, row: u32) -> bool {
    let partner = event.pair_partner(row);
    partner != NO_ROW && partner > row && event.pair_partner(partner) == row
}
