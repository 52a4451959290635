//! Drops all legs of a looper but the first. [`legs`] says how they are recognised.

use helixa_core::results::Track;
use helixa_shaders::following::kalman_fit::legs::{
    self, LEG_BINS, Leg, LegAtBeam, Looping, bin_of, is_further_leg, may_loop, search_bins,
};

use crate::physics::kalman::Medium;
use crate::prelude::*;

/// A particle can come back from somewhat outside the last layer. This is its largest radius of curvature over that
/// layer's radius.
const MAX_RADIUS_SHARE: f64 = 0.65;

settings! {
    pub struct LooperSettings("loopers") {
        /// If true, a soft particle that circles in the field gives one track, which is its first way out. If false,
        /// each of its ways in and out may give a track.
        one_track: bool = true;
    }
}

pub(super) fn looping(detector: &Detector, medium: &Medium, settings: &LooperSettings) -> Looping {
    let beam = &detector.description.beam;
    let outermost = detector.layers.iter().map(|layer| layer.r[1]).fold(0.0, f64::max);
    let layers = medium.surfaces.iter().filter(|surface| surface.rows != 0);
    Looping {
        max_radius: if settings.one_track { (MAX_RADIUS_SHARE * outermost) as f32 } else { 0.0 },
        material: layers.map(|surface| surface.material).sum::<f32>() / detector.layers.len().max(1) as f32,
        bending: medium.physics.bending,
        mass2: medium.physics.mass2,
        beam_z: beam.z as f32,
        var_beam_z: beam.sigma_z.powi(2) as f32,
        var_beam_xy: beam.spread_xy().powi(2) as f32,
    }
}

/// The leg of a track, if it may loop.
pub(super) fn leg_of(looping: &Looping, track: &Track) -> Option<Leg> {
    let Track { phi, d0, z0, var_d0, var_qopt, .. } = *track;
    let qopt = track.charge as f32 / track.pt;
    let perigee = || LegAtBeam { phi, d0, qopt, cot: track.eta.sinh(), z0, var_d0, var_qopt };
    may_loop(looping, qopt).then(|| legs::leg_of(looping, &perigee(), track.n_hits))
}

/// The legs of one event, by azimuth.
pub(super) struct Legs {
    sorted: Vec<Leg>,
    /// The first leg of each bin, followed by the number of legs.
    first_in_bin: Vec<usize>,
}

impl Legs {
    pub fn new(legs: impl Iterator<Item = Leg>) -> Self {
        let mut sorted: Vec<_> = legs.collect();
        sorted.sort_by_key(bin_of);
        let first_in_bin = (0..=LEG_BINS).map(|bin| sorted.partition_point(|leg| bin_of(leg) < bin)).collect();
        Self { sorted, first_in_bin }
    }

    pub fn largest_bin(&self) -> usize {
        self.first_in_bin.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0)
    }

    /// Whether another leg is the first of this one's looper.
    pub fn has_first_of(&self, leg: &Leg) -> bool {
        let count = self.sorted.len() as f32;
        let reach = search_bins(leg, count);
        let bins = (-reach..=reach).map(|step| (bin_of(leg).wrapping_add_signed(step) % LEG_BINS) as usize);
        let mut others = bins.flat_map(|bin| &self.sorted[self.first_in_bin[bin]..self.first_in_bin[bin + 1]]);
        others.any(|first| is_further_leg(leg, first, count))
    }
}
