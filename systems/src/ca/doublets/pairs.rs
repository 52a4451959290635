//! The layer pairs on which doublets are built, from settings to what the kernels read.

use bevy_ecs::resource::Resource;
use std::f64::consts::FRAC_PI_2;

use helixa_core::detector::Layer;
use helixa_core::settings::check;
use helixa_core::settings::rules::{between, non_negative};
use serde::{Deserialize, Serialize};

use super::DoubletSettings;
use super::derive::derive;
use crate::ca::hit_index::azimuth::RADIANS_PER_UNIT;
use crate::prelude::*;

/// Stands for "no cut". Its products with lengths stay finite.
pub(super) const NO_CUT: f32 = 1e12;
/// How far a hit's radius from the beam may be outside that of its layer, in mm.
const RADIUS_MARGIN_MM: f64 = 4.0;
/// Cluster lengths are in eighths of a pixel.
const SIZE_UNITS_PER_PIXEL: f64 = 8.0;
/// The length that a slope implies counts as rounded to a whole number.
pub(super) const SIZE_ROUNDING: f32 = 0.5;

/// Whether a track may begin with a doublet of some pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    #[default]
    Always,
    /// Only while `walk.min_hits` is 3.
    WithTriplets,
    Never,
}

/// One entry of `doublets.pairs`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PairSettings {
    pub inner: String,
    pub outer: String,
    pub max_dphi: f64,
    /// Allowed z of the inner hit.
    pub z: [f64; 2],
    pub max_dr: f64,
    /// Allowed r of the outer hit.
    pub outer_r: Option<[f64; 2]>,
    /// In place of `doublets.min_pt`.
    pub min_pt: Option<f64>,
    #[serde(default)]
    pub start: Start,
    /// The pair is built only while `walk.min_hits` is 3.
    #[serde(default)]
    pub triplets_only: bool,
    /// Barrel to barrel: between the two cluster lengths. Barrel to disk: between the inner one
    /// and the length that the doublet's slope implies.
    pub max_size_difference: Option<f64>,
    /// Compare with the slope from barrel to barrel too.
    #[serde(default)]
    pub size_from_slope: bool,
    /// Add this to the length that the slope implies, and hold an outer barrel cluster to that too, not
    /// to the inner one.
    pub size_offset: Option<f64>,
    /// Shortest inner cluster.
    pub min_size: Option<f64>,
}

constants! {
    pub struct Pair {
        inner: u32,
        outer: u32,
        starts: u32,
        max_dphi: f32,
        /// What the momentum cut forgives, in rad.
        dphi_error: f32,
        /// Of the softest track, squared, in 1/mm^2.
        curvature2: f32,
        /// No doublet turns by more units of azimuth than this line in its radial length.
        reach_per_mm: f32,
        reach_at_zero: f32,
        inner_r_min: f32,
        outer_r_min: f32,
        outer_r_max: f32,
        z_min: f32,
        z_max: f32,
        max_dr: f32,
        /// 0 if none of the following cuts applies.
        has_size_cuts: u32,
        min_size: f32,
        /// The inner cluster's length is held to `size_offset` plus `size_per_slope` times the slope, ...
        max_size_error: f32,
        size_offset: f32,
        size_per_slope: f32,
        /// ... and the outer one's to the same offset plus these shares of the slope and of the inner length.
        max_size_step: f32,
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
    /// Hits on the longest path through the pairs.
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
                return Err(Error::input(format!(
                    "setting `{key}`: {} to {} is listed twice",
                    stated.inner, stated.outer
                )));
            }
            if !stated.triplets_only || min_hits == 3 {
                pairs.push(pair);
            }
        }
        pairs.sort_by_key(|pair| (pair.outer, pair.inner));
        let before = |layer: u32| pairs.partition_point(|pair| pair.outer < layer) as u32;
        let layers = detector.layers.len() as u32;
        let by_outer_layer =
            (0..layers).map(|layer| PairRange { first: before(layer), end: before(layer + 1) }).collect();
        Ok(Self {
            max_hits: longest_path(&pairs, layers).map_err(|cause| explain(cause, settings))?,
            pairs,
            by_outer_layer,
        })
    }

    /// Those that begin or end on a layer.
    pub fn using(&self, layer: u32) -> impl Iterator<Item = &Pair> {
        self.pairs.iter().filter(move |pair| pair.inner == layer || pair.outer == layer)
    }

    #[inline]
    pub fn ending_on(&self, layer: u32) -> &[Pair] {
        let range = self.by_outer_layer[layer as usize];
        &self.pairs[range.first as usize..range.end as usize]
    }
}

fn resolve(
    key: &str,
    stated: &PairSettings,
    settings: &DoubletSettings,
    detector: &Detector,
    min_hits: u32,
) -> Result<Pair> {
    let layer = |name| detector.layer_named(name).map_err(|error| error.at(format!("setting `{key}`")));
    let (inner, outer) = (layer(&stated.inner)?, layer(&stated.outer)?);
    check(&format!("{key}.max_dphi"), stated.max_dphi, between(0.0, FRAC_PI_2))?;
    check(&format!("{key}.max_dr"), stated.max_dr, non_negative)?;
    check(&format!("{key}.z (its length)"), stated.z[1] - stated.z[0], non_negative)?;
    check(&format!("{key}.max_size_difference"), stated.max_size_difference, non_negative)?;
    let sizes_count = settings.cluster_cuts && detector.layers[inner].is_barrel;
    let size_cut =
        |applies: bool| stated.max_size_difference.filter(|_| sizes_count && applies).map_or(NO_CUT, |cut| cut as f32);
    check(&format!("{key}.min_pt"), stated.min_pt, between(0.001, 1e6))?;
    let curvature = detector.bending().abs() / stated.min_pt.unwrap_or(settings.min_pt);
    let (least_r, most_r) = (detector.layers[inner].r[0], detector.layers[outer].r[1] + RADIUS_MARGIN_MM);
    let dphi_error = settings.position_error / least_r.max(1.0);
    let (reach_per_mm, reach_at_zero) = if settings.momentum_cut && curvature * most_r < 2.0 {
        let per_mm = curvature / (4.0 - (curvature * most_r).powi(2)).sqrt() / RADIANS_PER_UNIT;
        (per_mm, dphi_error / RADIANS_PER_UNIT + 1.0)
    } else {
        (0.0, FRAC_PI_2 / RADIANS_PER_UNIT)
    };
    let [outer_r_min, outer_r_max] = stated.outer_r.map_or([0.0, NO_CUT], |range| range.map(|r| r as f32));
    check(&format!("{key}.size_offset"), stated.size_offset, non_negative)?;
    let per_slope = |layer: &Layer| (SIZE_UNITS_PER_PIXEL * layer.sensor.thickness / layer.sensor.pitch_v) as f32;
    let (ends_in_barrel, has_offset) = (detector.layers[outer].is_barrel, stated.size_offset.is_some());
    Ok(Pair {
        inner: inner as u32,
        outer: outer as u32,
        starts: u32::from(stated.start == Start::Always || (stated.start == Start::WithTriplets && min_hits == 3)),
        max_dphi: (stated.max_dphi / RADIANS_PER_UNIT).round() as f32,
        dphi_error: dphi_error as f32,
        curvature2: curvature.powi(2) as f32,
        reach_per_mm: reach_per_mm as f32,
        reach_at_zero: reach_at_zero as f32,
        inner_r_min: (least_r - RADIUS_MARGIN_MM) as f32,
        outer_r_min,
        outer_r_max,
        z_min: stated.z[0] as f32,
        z_max: stated.z[1] as f32,
        max_dr: stated.max_dr as f32,
        has_size_cuts: (sizes_count && stated.max_size_difference.or(stated.min_size).is_some()).into(),
        min_size: stated.min_size.filter(|_| sizes_count).unwrap_or(0.0) as f32,
        max_size_error: size_cut(stated.size_from_slope || has_offset || !ends_in_barrel) + SIZE_ROUNDING,
        size_offset: stated.size_offset.unwrap_or(0.0) as f32,
        size_per_slope: per_slope(&detector.layers[inner]),
        max_size_step: size_cut(ends_in_barrel) + if has_offset { SIZE_ROUNDING } else { 0.0 },
        outer_size_per_slope: if has_offset { per_slope(&detector.layers[outer]) } else { 0.0 },
        outer_size_per_inner: if has_offset { 0.0 } else { 1.0 },
    })
}

fn explain(cause: &str, settings: &DoubletSettings) -> Error {
    if settings.pairs.is_empty() {
        let layers = format!("among the layers whose `sigma_v` is at most {} mm", settings.max_layer_error);
        Error::input(format!("setting `doublets.max_layer_error`: {layers}, {cause}"))
    } else {
        Error::input(format!("setting `doublets.pairs`: {cause}"))
    }
}

fn longest_path(pairs: &[Pair], layers: u32) -> Result<u32, &'static str> {
    let mut hits = vec![1; layers as usize];
    for _ in 0..layers {
        for pair in pairs {
            hits[pair.outer as usize] = hits[pair.outer as usize].max(hits[pair.inner as usize] + 1);
        }
    }
    match hits.into_iter().max() {
        Some(longest @ 3..) if longest <= layers => Ok(longest),
        Some(3..) => Err("the pairs lead in a circle"),
        _ => Err("no two pairs follow one another, so no track can be found"),
    }
}
