//! The settings of the search.

use helixa_core::hits::LIGHT_MM_PER_NS;
use helixa_core::settings::check;
use helixa_core::settings::rules::between;
use helixa_shaders::planar::cuts::{LineCuts, MAX_LINE_HITS};
use serde::{Deserialize, Serialize};

use crate::planar::stations::MAX_SKIPS;
use crate::prelude::*;

const MAX_PASSES: usize = 32;
/// Unrelated hits on one station differ in time by this in ns at least, because slow particles come late.
const LEAST_TIME_SPREAD_NS: f64 = 0.2;

/// One round of seeding and following. Its tracks take their hits away from the later ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pass {
    /// The layers `first`, `first + every` and so on seed. They count from 0 among those with pixels, in order of z.
    pub every: u32,
    pub first: u32,
    /// The number of layers that a seed may skip between two of its hits.
    pub skips: u32,
    /// A seed may miss the beam spot by `d0` mm, plus `sigmas` of its errors.
    pub d0: f64,
    pub sigmas: f64,
    /// The lowest log-likelihood ratio at which a candidate becomes a track.
    pub min_score: f64,
    /// The azimuths of a seed's hits differ by at most about this in rad, on planes behind collisions without a field.
    pub max_turn: f64,
}

impl Default for Pass {
    fn default() -> Self {
        Self { every: 1, first: 0, skips: 0, d0: 0.0, sigmas: 4.0, min_score: 17.0, max_turn: 0.015 }
    }
}

/// The first three take the clear tracks, mostly once each. The fourth takes the short ones from the beam, and leaves
/// few hits to the last, which looks for those of decays and interactions.
fn usual_passes() -> Vec<Pass> {
    let clear = Pass::default();
    vec![
        Pass { every: 8, first: 2, ..clear },
        Pass { every: 8, first: 6, d0: 1.0, max_turn: 0.02, ..clear },
        Pass { every: 2, d0: 30.0, min_score: 12.0, max_turn: 0.04, ..clear },
        Pass { skips: 1, d0: 2.0, min_score: 4.0, max_turn: 0.06, ..clear },
        Pass { d0: 300.0, sigmas: 12.0, min_score: -2.0, max_turn: 0.5, ..clear },
    ]
}

settings! {
    pub struct PlaneSettings("planes") {
        /// The names of the layers whose hits no track takes, such as a device under test. They still scatter.
        exclude: Vec<String> = Vec::new();
        /// The passes of the search, in their order. In each, the layers `first`, `first + every` and so on seed with
        /// a hit up to `skips` layers further back, if the pair misses the beam spot by less than `d0` mm plus
        /// `sigmas` of its errors. A candidate needs `min_score`. Straight tracks from collisions through planes also
        /// turn by less than `max_turn` in azimuth between the two.
        passes: Vec<Pass> = usual_passes();
        /// The fewest hits of a track.
        min_hits: u32 = 3, between(3.0, MAX_LINE_HITS.into());
        /// The largest chi2 of a hit against the track so far. It is wide, since a soft particle scatters more than is
        /// assumed. The score judges the hits within it.
        max_chi2: f64 = 100.0, between(1.0, 1e4);
        /// A track ends after this number of layers in a row on which it has no hit.
        max_holes: u32 = 2, between(0.0, 16.0);
        /// The chance that a particle leaves a hit in a module, by which a hole lowers the score.
        hit_efficiency: f64 = 0.9, between(0.01, 0.9999);
        /// The largest share of its hits that a candidate may lose to better ones, and still become a track.
        max_lost: f64 = 0.34, between(0.0, 0.9);
        /// The most hits that are tried where a track first measures its momentum, such as behind a magnet.
        branches: u32 = 1000, between(1.0, 1e5);
        /// A track comes from within this number of the beam spot's widths along z.
        z_sigmas: f64 = 3.0, between(0.1, 100.0);
        /// A hit's time may be off the track's by this number of standard deviations.
        time_sigmas: f64 = 6.0, between(1.0, 1e4);
        /// The work limit: an event is given up after this number of millions of comparisons between hits.
        max_tests: u32 = 300, between(1.0, 2000.0);
    }
}

impl PlaneSettings {
    pub(crate) fn excluded_layers(&self, detector: &Detector) -> Result<Vec<usize>> {
        let layer = |name: &String| {
            detector.layer_named(name).map_err(|error| Error::input(format!("setting `planes.exclude`: {error}")))
        };
        self.exclude.iter().map(layer).collect()
    }

    pub(super) fn cuts(&self, detector: &Detector) -> Result<Vec<LineCuts>> {
        check("planes.passes (the number of passes)", self.passes.len() as f64, between(1.0, MAX_PASSES as f64))?;
        let beam = &detector.description.beam;
        let of_place = if beam.is_parallel() { 0.0 } else { beam.sigma_z / f64::from(LIGHT_MM_PER_NS) };
        let time_spread2 = 2.0 * (beam.spread_t().powi(2) + of_place.powi(2) + LEAST_TIME_SPREAD_NS.powi(2));
        let of_pass = |(index, pass): (usize, &Pass)| {
            let key = |name: &str| format!("planes.passes.{index}.{name}");
            check(&key("every"), pass.every, between(1.0, 256.0))?;
            check(&key("first"), pass.first, between(0.0, f64::from(pass.every) - 1.0))?;
            check(&key("skips"), pass.skips, between(0.0, MAX_SKIPS.into()))?;
            check(&key("d0"), pass.d0, between(0.0, 1e4))?;
            check(&key("sigmas"), pass.sigmas, between(0.1, 1e3))?;
            check(&key("min_score"), pass.min_score, between(-100.0, 1e3))?;
            check(&key("max_turn"), pass.max_turn, between(0.0, 4.0))?;
            Ok(LineCuts {
                max_chi2: self.max_chi2 as f32,
                max_holes: self.max_holes,
                min_hits: self.min_hits,
                max_lost: self.max_lost as f32,
                branches: self.branches,
                hit_efficiency: self.hit_efficiency as f32,
                time_sigmas2: self.time_sigmas.powi(2) as f32,
                time_spread2: time_spread2 as f32,
                z_sigmas: self.z_sigmas as f32,
                stride: pass.every,
                first: pass.first,
                skips: pass.skips,
                d0: pass.d0 as f32,
                sigmas: pass.sigmas as f32,
                min_score: pass.min_score as f32,
                max_turn: pass.max_turn as f32,
            })
        };
        self.passes.iter().enumerate().map(of_pass).collect()
    }
}
