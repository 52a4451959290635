//! The layer pairs on which doublets are built, from settings to what the kernels read.

use std::f64::consts::FRAC_PI_2;

use bevy_ecs::resource::Resource;
use helixa_core::detector::Layer;
use helixa_core::settings::check;
use helixa_core::settings::rules::{between, non_negative};
use helixa_shaders::ca::walk::constants::TRIPLET;
use serde::{Deserialize, Serialize};

use super::DoubletSettings;
use super::derive::{derive, radii_from_beam};
use crate::ca::hit_index::azimuth::RADIANS_PER_UNIT;
use crate::prelude::*;

/// A limit so large that nothing fails it. Unlike infinity, its products with lengths stay finite.
pub(super) const NO_CUT: f32 = 1e12;
/// How far a hit's radius from the beam may be outside that of its layer, in mm.
const RADIUS_MARGIN_MM: f64 = 4.0;
/// Cluster lengths are in eighths of a pixel.
pub(crate) const SIZE_UNITS_PER_PIXEL: f64 = 8.0;
/// Patatrack rounds the expected cluster length to a whole number. Half a unit more of tolerance has the same effect.
pub(super) const SIZE_ROUNDING: f32 = 0.5;

const LOOP: &str = "the layer pairs form a loop, but each must lead from an inner layer to an outer one";
const NO_TRIPLET: &str = "no layer pair begins where another ends, so no track of three hits can be found";

/// Whether a doublet of a layer pair may be the innermost of a track.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    #[default]
    Always,
    /// It may only while `walk.min_hits` is 3.
    WithTriplets,
    Never,
}

/// One entry of `doublets.pairs`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PairSettings {
    /// The name of the inner layer.
    pub inner: String,
    /// The name of the outer layer.
    pub outer: String,
    /// The largest difference in azimuth between the hits, in rad.
    pub max_dphi: f64,
    /// The allowed range of the inner hit's z, in mm.
    pub z: [f64; 2],
    /// The largest difference in radius between the hits, in mm. It is part of the origin cut.
    pub max_dr: f64,
    /// The allowed range of the outer hit's radius, in mm.
    pub outer_r: Option<[f64; 2]>,
    /// The lowest pT in GeV, which replaces `doublets.min_pt` for this pair.
    pub min_pt: Option<f64>,
    #[serde(default)]
    pub start: Start,
    /// If true, the pair is used only while `walk.min_hits` is 3.
    #[serde(default)]
    pub triplets_only: bool,
    /// The tolerance on cluster lengths, in eighths of a pixel. From barrel to barrel, the two clusters are compared.
    /// From barrel to disk, the inner one is compared with the length that the doublet's slope implies.
    pub max_size_difference: Option<f64>,
    /// If true, the inner cluster is compared with the slope from barrel to barrel too.
    #[serde(default)]
    pub size_from_slope: bool,
    /// If set, each barrel cluster is compared with the length that the slope implies plus this, in eighths of a pixel.
    pub size_offset: Option<f64>,
    /// The shortest inner cluster, in eighths of a pixel.
    pub min_size: Option<f64>,
}

constants! {
    /// The cuts of one layer pair, as the kernels read them. Lengths are in mm, and cluster lengths in eighths of a
    /// pixel.
    pub struct Pair {
        inner: u32,
        outer: u32,
        /// It is 1 if a track may begin with a doublet of this pair.
        starts: u32,
        /// The largest difference in azimuth, in units of the integer azimuth.
        max_dphi: f32,
        /// The angle in rad that the momentum cut allows for errors in the position of the inner hit.
        dphi_error: f32,
        /// The squared curvature of the softest track, in 1/mm^2.
        max_curvature2: f32,
        /// No doublet that passes the momentum cut spans more than `window_at_zero + window_per_mm * dr` units of
        /// azimuth.
        window_per_mm: f32,
        window_at_zero: f32,
        inner_r_min: f32,
        outer_r_min: f32,
        outer_r_max: f32,
        z_min: f32,
        z_max: f32,
        max_dr: f32,
        /// It is 0 if the pair has no cut on cluster lengths.
        has_size_cuts: u32,
        min_size: f32,
        /// The inner cluster must be within this of `size_offset + size_per_slope * slope`.
        max_inner_size_error: f32,
        size_offset: f32,
        size_per_slope: f32,
        /// The outer cluster must be within this of
        /// `size_offset + outer_size_per_slope * slope + outer_size_per_inner * inner size`.
        max_outer_size_error: f32,
        outer_size_per_slope: f32,
        outer_size_per_inner: f32,
    }
}

constants! {
    /// The pairs that end on one layer.
    pub struct PairRange { first: u32, end: u32 }
}

/// The pairs in use, ordered by outer layer.
#[derive(Clone, Resource)]
pub struct Pairs {
    pub pairs: Vec<Pair>,
    pub by_outer_layer: Vec<PairRange>,
    /// The most layers on a candidate, which is the number on the longest path through the pairs.
    pub max_hits: u32,
}

impl Pairs {
    pub fn new(settings: &DoubletSettings, detector: &Detector, min_hits: u32) -> Result<Self> {
        let mut pairs: Vec<Pair> = Vec::new();
        let stated = if settings.pairs.is_empty() { &derive(settings, detector) } else { &settings.pairs };
        for (index, stated) in stated.iter().enumerate() {
            let key = format!("doublets.pairs.{index}");
            let pair = resolve(&key, stated, settings, detector, min_hits)?;
            if pairs.iter().any(|other| (other.inner, other.outer) == (pair.inner, pair.outer)) {
                let (inner, outer) = (&stated.inner, &stated.outer);
                let cause = format!("the pair from {inner} to {outer} is listed twice; remove one of the entries");
                return Err(Error::input(format!("setting `{key}`: {cause}")));
            }
            if !stated.triplets_only || min_hits == TRIPLET {
                pairs.push(pair);
            }
        }
        pairs.sort_by_key(|pair| (pair.outer, pair.inner));
        let before = |layer: u32| pairs.partition_point(|pair| pair.outer < layer) as u32;
        let layers = detector.layers.len() as u32;
        let by_outer_layer =
            (0..layers).map(|layer| PairRange { first: before(layer), end: before(layer + 1) }).collect();
        let mut all = Self { pairs, by_outer_layer, max_hits: 0 };
        all.max_hits = match longest_path(&all.pairs, layers) {
            Some(longest) => longest,
            // If collisions can happen on either side of a disk, tracks cross it both ways, and the pairs form a loop.
            None if settings.pairs.is_empty() => (0..layers).filter(|&layer| all.uses(layer)).count() as u32,
            None => return Err(unusable_pairs(LOOP, settings)),
        };
        if all.max_hits < TRIPLET {
            return Err(unusable_pairs(NO_TRIPLET, settings));
        }
        Ok(all)
    }

    /// Lists the pairs that begin or end on a layer.
    pub fn using(&self, layer: u32) -> impl Iterator<Item = &Pair> {
        self.pairs.iter().filter(move |pair| pair.inner == layer || pair.outer == layer)
    }

    /// Tells whether any pair begins or ends on a layer.
    pub fn uses(&self, layer: u32) -> bool {
        self.using(layer).next().is_some()
    }

    #[inline]
    pub fn ending_on(&self, layer: u32) -> &[Pair] {
        let range = self.by_outer_layer[layer as usize];
        &self.pairs[range.first as usize..range.end as usize]
    }
}

/// Checks one entry of `doublets.pairs`, whose dotted key is `key`, and turns it into the kernels' form.
fn resolve(
    key: &str,
    stated: &PairSettings,
    settings: &DoubletSettings,
    detector: &Detector,
    min_hits: u32,
) -> Result<Pair> {
    let layer = |name| detector.layer_named(name).map_err(|error| error.at(format!("setting `{key}`")));
    let inner = layer(&stated.inner)?;
    let outer = layer(&stated.outer)?;
    check_ranges(key, stated)?;

    let max_curvature = detector.bending().abs() / stated.min_pt.unwrap_or(settings.min_pt);
    let least_r = radii_from_beam(&detector.layers[inner], detector)[0];
    let most_r = radii_from_beam(&detector.layers[outer], detector)[1] + RADIUS_MARGIN_MM;
    let dphi_error = settings.position_error / least_r.max(1.0);
    // The momentum cut gives dphi <= k dr / sqrt(4 - k^2 r_i r_o). That bounds nothing if a track can curl up in the
    // pair.
    let (window_per_mm, window_at_zero) = if settings.momentum_cut && max_curvature * most_r < 2.0 {
        let per_mm = max_curvature / (4.0 - (max_curvature * most_r).powi(2)).sqrt() / RADIANS_PER_UNIT;
        (per_mm, dphi_error / RADIANS_PER_UNIT + 1.0)
    } else {
        (0.0, FRAC_PI_2 / RADIANS_PER_UNIT)
    };
    let [outer_r_min, outer_r_max] = stated.outer_r.map_or([0.0, NO_CUT], |range| range.map(|r| r as f32));
    let starts = stated.start == Start::Always || (stated.start == Start::WithTriplets && min_hits == TRIPLET);
    Ok(Pair {
        inner: inner as u32,
        outer: outer as u32,
        starts: starts.into(),
        max_dphi: (stated.max_dphi / RADIANS_PER_UNIT).round() as f32,
        dphi_error: dphi_error as f32,
        max_curvature2: max_curvature.powi(2) as f32,
        window_per_mm: window_per_mm as f32,
        window_at_zero: window_at_zero as f32,
        inner_r_min: (least_r - RADIUS_MARGIN_MM) as f32,
        outer_r_min,
        outer_r_max,
        z_min: stated.z[0] as f32,
        z_max: stated.z[1] as f32,
        max_dr: stated.max_dr as f32,
        ..cluster_cuts(stated, settings, &detector.layers[inner], &detector.layers[outer])
    })
}

fn check_ranges(key: &str, stated: &PairSettings) -> Result<()> {
    check(&format!("{key}.max_dphi"), stated.max_dphi, between(0.0, FRAC_PI_2))?;
    check(&format!("{key}.max_dr"), stated.max_dr, non_negative)?;
    let [low, high] = stated.z;
    if high < low {
        let cause = format!("the range must begin with its lower end, so write [{high}, {low}]");
        return Err(Error::input(format!("setting `{key}.z`: {cause}")));
    }
    check(&format!("{key}.max_size_difference"), stated.max_size_difference, non_negative)?;
    check(&format!("{key}.min_pt"), stated.min_pt, between(0.001, 1e6))?;
    check(&format!("{key}.size_offset"), stated.size_offset, non_negative)
}

/// Returns a pair in which only the cuts on cluster length are filled in.
fn cluster_cuts(stated: &PairSettings, settings: &DoubletSettings, inner: &Layer, outer: &Layer) -> Pair {
    // On a disk, tracks arrive nearly head-on, so the cluster length says little about the slope.
    let uses_sizes = settings.cluster_cuts && inner.is_barrel;
    let tolerance = stated.max_size_difference.filter(|_| uses_sizes).map_or(NO_CUT, |cut| cut as f32);
    let has_offset = stated.size_offset.is_some();
    let compares_inner_with_slope = stated.size_from_slope || has_offset || !outer.is_barrel;
    let inner_tolerance = if compares_inner_with_slope { tolerance } else { NO_CUT };
    let outer_tolerance = if outer.is_barrel { tolerance } else { NO_CUT };
    let per_slope = |layer: &Layer| (SIZE_UNITS_PER_PIXEL * layer.sensor.thickness / layer.sensor.pitch_v) as f32;
    Pair {
        has_size_cuts: (uses_sizes && stated.max_size_difference.or(stated.min_size).is_some()).into(),
        min_size: stated.min_size.filter(|_| uses_sizes).unwrap_or(0.0) as f32,
        max_inner_size_error: inner_tolerance + SIZE_ROUNDING,
        size_offset: stated.size_offset.unwrap_or(0.0) as f32,
        size_per_slope: per_slope(inner),
        max_outer_size_error: outer_tolerance + if has_offset { SIZE_ROUNDING } else { 0.0 },
        outer_size_per_slope: if has_offset { per_slope(outer) } else { 0.0 },
        outer_size_per_inner: if has_offset { 0.0 } else { 1.0 },
        ..Pair::default()
    }
}

/// Makes the error for pairs that cannot give tracks, naming the setting that chose them.
fn unusable_pairs(cause: &str, settings: &DoubletSettings) -> Error {
    if settings.pairs.is_empty() {
        Error::input(format!(
            "setting `doublets.max_layer_error`: among the layers whose `sigma_v` is at most {} mm, {cause}; \
             change it to use other layers, or list the pairs in `doublets.pairs`",
            settings.max_layer_error
        ))
    } else {
        Error::input(format!("setting `doublets.pairs`: {cause}"))
    }
}

/// Returns the number of layers on the longest path through the pairs, or `None` if they form a loop.
fn longest_path(pairs: &[Pair], layers: u32) -> Option<u32> {
    let mut hits = vec![1; layers as usize];
    for _ in 0..layers {
        for pair in pairs {
            hits[pair.outer as usize] = hits[pair.outer as usize].max(hits[pair.inner as usize] + 1);
        }
    }
    hits.into_iter().max().filter(|&longest| longest <= layers)
}
