//! What both followers are given: the limits of a pass, and a place for their hits.

use bytemuck::{Pod, Zeroable};

/// A track holds at most this number of hits.
pub const MAX_LINE_HITS: u32 = 64;
/// Two hits on one station are of one track only if their sensors are this far apart.
pub const LEAST_SENSOR_GAP_MM: f32 = 0.05;

/// The section `planes`, and one of its passes.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct LineCuts {
    pub max_chi2: f32,
    pub max_holes: u32,
    pub min_hits: u32,
    pub max_lost: f32,
    pub branches: u32,
    pub hit_efficiency: f32,
    pub time_sigmas2: f32,
    /// The variance of the times of unrelated hits on one station, in ns^2.
    pub time_spread2: f32,
    pub z_sigmas: f32,
    /// A station seeds if its rank is `first` plus a multiple of `stride`.
    pub stride: u32,
    pub first: u32,
    pub skips: u32,
    pub d0: f32,
    pub sigmas: f32,
    pub min_score: f32,
    pub max_turn: f32,
}

/// The hits of the candidate at hand, and those of the best one so far.
#[derive(Clone, Copy, Debug)]
pub struct Trail {
    pub at_hand: [u32; MAX_LINE_HITS as usize],
    pub best: [u32; MAX_LINE_HITS as usize],
}
