//! Finds the cores of dense jets, and marks the hits in them that may be merged clusters.
//!
//! The particles of a hard jet are so close together on the inner barrels that their clusters merge. Such a cluster is
//! too long for its slope, lies between its particles, and belongs to all their tracks. Further out the particles are
//! apart, and leave a clump of hits. So the hits on the way from the beam to a clump are the ones that may be merged.
//! CMS's tracking in jet cores takes their directions from the calorimeter instead.

use std::f64::consts::{PI, TAU};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_core::detector::Layer;
use helixa_core::gpu::Recorder;
use helixa_core::hits::Hits;
use helixa_shaders::ca::hit_index as kernels;
use helixa_shaders::ca::hit_index::constants::MAX_CORE_WINDOW;

use super::azimuth::{RADIANS_PER_UNIT, TURN, find_window};
use super::{IndexSettings, PhiBins, Points};
use crate::ca::doublets::{SIZE_UNITS_PER_PIXEL, z0_half_range};
use crate::physics::lanes::{self, LANES};
use crate::physics::sensors::has_strips;
use crate::prelude::*;

/// Clumps are sought on layers that are at least this many times as far from the beam as the innermost barrel.
const CLUMP_RADIUS_RATIO: f64 = 3.0;
/// A barrel's hits are marked from clumps that are at least this many times as far out, so that they give a slope.
const MARKING_RADIUS_RATIO: f64 = 1.3;
/// Only this many of the innermost barrels are marked.
const MARKED_BARRELS: usize = 4;
/// Where chance gives a hit m neighbours, a centre needs this times sqrt(m) more. About one hit in 10^4 has them.
const CHANCE_SIGMAS: f64 = 6.0;
/// Two clusters merge within about this many pixels of each other.
const MERGING_PIXELS: f64 = 3.0;
/// Where that distance is less than this share of a core's half-width, only the clusters that look merged are marked.
/// Sharing the others there adds more fakes and duplicates than tracks.
const COMMON_MERGING: f64 = 1.0 / 3.0;
/// The distance across the beam between a merged cluster and one of its particles, in pixels. The particles of a pair
/// are up to two pixels apart, and each is half of that from their mean.
const MERGED_SPREAD_U_PIXELS: f64 = 0.7;
/// The distance along z, as a share of the length that the merging has added. It is 1/2 for two particles, and
/// 1 / sqrt(12) for many.
const MERGED_SPREAD_PER_LENGTH: f64 = 0.4;

table! {
    /// For each of the [`Points`], 1 if it is the centre of a core.
    struct Centres("centres") of Centre { is_centre: u32 }
}

constants! {
    struct CoreCuts {
        layers: u32,
        barrels: u32,
        /// The half-width of a core, in units of the integer azimuth.
        half_angle: i32,
        min_neighbours: u32,
        merged_size: f32,
        beam_z: f32,
        max_z0: f32,
    }
}

constants! {
    /// How clumps are sought on a layer.
    struct ClumpLayer {
        is_barrel: u32,
        /// The half-width of a clump in mm: in z on a barrel, and in r on a disk. It is 0 if none are sought.
        half_width: f32,
        /// The share of the layer's area that a clump takes up, times [`CHANCE_SIGMAS`] squared.
        chance: f32,
    }
}

constants! {
    /// A barrel on which clusters may merge. Spreads are in mm, and sizes in eighths of a pixel.
    struct InnerBarrel {
        layer: u32,
        /// Centres from this radius on mark the barrel's hits.
        min_centre_r: f32,
        size_per_slope: f32,
        /// The spreads of a cluster that does not look merged.
        spread_u: f32,
        spread_v: f32,
        /// The spreads of one that does.
        merged_spread_u: f32,
        merged_spread_v_per_size: f32,
    }
}

impl ClumpLayer {
    fn new(layer: &Layer, settings: &IndexSettings, innermost_r: f64) -> Self {
        let [inner_r, outer_r] = layer.r;
        let mean_r = 0.5 * (inner_r + outer_r);
        if has_strips(&layer.sensor) || mean_r < CLUMP_RADIUS_RATIO * innermost_r {
            return Self::default();
        }
        let half_width = settings.core_angle * mean_r;
        let barrel_area = TAU * mean_r * (layer.z[1] - layer.z[0]);
        let area = if layer.is_barrel { barrel_area } else { PI * (outer_r * outer_r - inner_r * inner_r) };
        let chance = (CHANCE_SIGMAS * 2.0 * half_width).powi(2) / area;
        Self { is_barrel: layer.is_barrel.into(), half_width: half_width as f32, chance: chance as f32 }
    }

    /// Tests whether a hit has more neighbours than chance would give it, among the `layer_hits` of its layer.
    #[inline(always)]
    fn is_clump(&self, cuts: &CoreCuts, neighbours: u32, layer_hits: usize) -> bool {
        let beyond = (neighbours + 1).saturating_sub(cuts.min_neighbours);
        (beyond * beyond) as f32 > self.chance * layer_hits as f32
    }
}

impl InnerBarrel {
    fn new(layer: &Layer, index: u32, settings: &IndexSettings) -> Self {
        let sensor = &layer.sensor;
        // Hidden merging grows rarer as the core grows wider than a cluster.
        let merging = (MERGING_PIXELS * sensor.pitch_u / (settings.core_angle * layer.position)).min(1.0);
        let spread_pixels = if merging >= COMMON_MERGING { settings.core_spread * merging } else { 0.0 };
        Self {
            layer: index,
            min_centre_r: (MARKING_RADIUS_RATIO * layer.r[1]) as f32,
            size_per_slope: (SIZE_UNITS_PER_PIXEL * sensor.thickness / sensor.pitch_v) as f32,
            spread_u: (spread_pixels * sensor.pitch_u) as f32,
            // Along z, a cluster's length shows any merging but the closest, so this is no larger than along u.
            spread_v: (spread_pixels * sensor.pitch_u.min(sensor.pitch_v)) as f32,
            merged_spread_u: (MERGED_SPREAD_U_PIXELS.max(spread_pixels) * sensor.pitch_u) as f32,
            merged_spread_v_per_size: (MERGED_SPREAD_PER_LENGTH * sensor.pitch_v / SIZE_UNITS_PER_PIXEL) as f32,
        }
    }
}

pub(super) struct CoreFinder {
    cuts: CoreCuts,
    layers: Vec<ClumpLayer>,
    barrels: Vec<InnerBarrel>,
}

impl CoreFinder {
    pub fn new(settings: &IndexSettings, detector: &Detector) -> Self {
        let numbered = detector.layers.iter().zip(0..);
        let mut barrels = Vec::from_iter(numbered.filter(|(layer, _)| layer.is_barrel && !has_strips(&layer.sensor)));
        barrels.sort_by(|a, b| a.0.position.total_cmp(&b.0.position));
        barrels.truncate(MARKED_BARRELS);
        let innermost_r = barrels.first().map_or(f64::INFINITY, |(layer, _)| layer.position);
        let cuts = CoreCuts {
            layers: detector.layers.len() as u32,
            barrels: barrels.len() as u32,
            half_angle: (settings.core_angle / RADIANS_PER_UNIT) as i32,
            min_neighbours: settings.core_neighbours,
            merged_size: settings.merged_size as f32,
            beam_z: detector.description.beam.z as f32,
            max_z0: z0_half_range(None, detector) as f32,
        };
        Self {
            cuts,
            layers: detector.layers.iter().map(|layer| ClumpLayer::new(layer, settings, innermost_r)).collect(),
            barrels: barrels.into_iter().map(|(layer, index)| InnerBarrel::new(layer, index, settings)).collect(),
        }
    }

    pub fn record(&self, gpu: &mut Recorder, hits: &Hits, bins: &PhiBins, points: &mut Points) {
        let centres = &mut Centres::default();
        gpu.shape_like(centres, points);
        let find = gpu.for_rows(&kernels::FIND_CENTRES, points).read(hits).read(bins).read(points).write(centres);
        find.constant("cores", &self.cuts).list("layers", &self.layers);
        let mark = gpu.for_rows(&kernels::MARK_CORES, points).read(hits).read(bins).atomic(points).read(centres);
        mark.constant("cores", &self.cuts).list("barrels", &self.barrels);
    }

    /// Gives the points in cores their spreads. It also erases the lengths of merged clusters, so that they pass the
    /// cuts of the doublets.
    pub fn mark(&self, hits: &Hits, bins: &PhiBins, points: &mut Points) {
        let keys = 0..self.cuts.layers * points.events() as u32;
        for (key, layer) in keys.zip(self.layers.iter().cycle()).filter(|(_, layer)| layer.half_width > 0.0) {
            let rows = bins.layer(key);
            let layer_hits = rows.len();
            dispatch!(Level::new(), simd => for point in rows {
                let is_centre = self.may_be_centre(simd, layer, layer_hits, bins, points, point)
                    && layer.is_clump(&self.cuts, self.count_neighbours(layer, hits, bins, points, point), layer_hits);
                if is_centre {
                    self.mark_core(hits, bins, points, point);
                }
            });
        }
    }

    /// Rules out nearly all points quickly, by counting neighbours without regard to their modules or exact azimuths.
    #[inline(always)]
    fn may_be_centre<S: Simd>(
        &self,
        simd: S,
        layer: &ClumpLayer,
        layer_hits: usize,
        bins: &PhiBins,
        points: &Points,
        point: usize,
    ) -> bool {
        let along = if layer.is_barrel != 0 { &points.z } else { &points.r };
        let [mut run, wrapped] = find_window(bins, points.layer_key[point], points.phi[point], self.cuts.half_angle);
        if run.len() + wrapped.len() > MAX_CORE_WINDOW as usize {
            return false;
        }
        let mut near = wrapped.len() as u32;
        while run.start < run.end {
            let is_near = (lanes::load(simd, along, run.start) - along[point]).abs().simd_le(layer.half_width);
            near += lanes::first_bits(is_near, run.end - run.start).count_ones();
            run.start += LANES;
        }
        // The point has counted itself.
        layer.is_clump(&self.cuts, near - 1, layer_hits)
    }

    /// Lists the points of a layer that are within a core's half-width of the azimuth `phi`.
    fn near_in_azimuth(&self, bins: &PhiBins, points: &Points, layer_key: u32, phi: i32) -> Vec<usize> {
        let half_angle = self.cuts.half_angle;
        let runs = find_window(bins, layer_key, phi, half_angle);
        if runs[0].len() + runs[1].len() > MAX_CORE_WINDOW as usize {
            return Vec::new();
        }
        let is_near = |&other: &usize| (points.phi[other] - phi + half_angle) & (TURN - 1) <= 2 * half_angle;
        runs.into_iter().flatten().filter(is_near).collect()
    }

    /// Counts the other hits of a clump. Those on other modules are left out, since they may be the same particles.
    #[cold]
    fn count_neighbours(&self, layer: &ClumpLayer, hits: &Hits, bins: &PhiBins, points: &Points, point: usize) -> u32 {
        let along = if layer.is_barrel != 0 { &points.z } else { &points.r };
        let module = |point: usize| hits.module[points.source[point] as usize];
        let is_neighbour = |&other: &usize| {
            other != point && (along[other] - along[point]).abs() <= layer.half_width && module(other) == module(point)
        };
        let near = self.near_in_azimuth(bins, points, points.layer_key[point], points.phi[point]);
        near.into_iter().filter(is_neighbour).count() as u32
    }

    /// Marks the points that are on a straight line from the beam spot to `centre`.
    ///
    /// A point keeps the largest spreads that any centre gives it, so the order of the centres does not matter.
    #[cold]
    fn mark_core(&self, hits: &Hits, bins: &PhiBins, points: &mut Points, centre: usize) {
        let cuts = &self.cuts;
        let centre = points.row(centre);
        let first_key = centre.layer_key - centre.layer_key % cuts.layers;
        for barrel in self.barrels.iter().filter(|barrel| centre.r >= barrel.min_centre_r) {
            for point in self.near_in_azimuth(bins, points, first_key + barrel.layer, centre.phi) {
                let slope = (centre.z - points.z[point]) / (centre.r - points.r[point]);
                let is_from_beam = (centre.z - slope * centre.r - cuts.beam_z).abs() <= cuts.max_z0;
                if !is_from_beam {
                    continue;
                }
                let size = f32::from(hits.size_v[points.source[point] as usize]);
                let excess = (size - barrel.size_per_slope * slope.abs()).floor();
                let mut spread = [barrel.spread_u, barrel.spread_v];
                if excess > cuts.merged_size {
                    // A single particle's cluster has about half of `merged_size`.
                    let added_size = excess - 0.5 * cuts.merged_size;
                    spread = [barrel.merged_spread_u, barrel.merged_spread_v_per_size * added_size];
                    points.size[point] = 0.0;
                }
                points.spread_u[point] = points.spread_u[point].max(spread[0]);
                points.spread_v[point] = points.spread_v[point].max(spread[1]);
            }
        }
    }
}
