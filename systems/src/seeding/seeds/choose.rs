//! The weights of triplets, the choice of the best for each middle point, and seed confirmation.
//!
//! A real track points at the beam and has further hits. So, as in ACTS, a triplet's weight is
//!
//! ```text
//! support_weight * (supporting hits) - d0_weight * |d0|,
//! ```
//!
//! to which confirmation adds `support_weight` - `z_weight` * (distance in z from the centre of the beam spot).
//!
//! In ACTS's confirmation each point also keeps a record: the weight of the heaviest seed on it so far. A seed that is
//! below the records of all three points is dropped, which ties every middle point to those before it. But such a seed
//! would have set no record. So here a seed is dropped if each of its points is on a heavier seed of the same or an
//! earlier middle point, which a GPU can decide in parallel. That is done twice. The first time frees places in each
//! middle point's choice for other triplets, and the second removes seeds from the final choice.

use glam::Vec3A;
use helixa_core::results::{Seed, Seeds};
use helixa_shaders::seeding::seeds::constants::MAX_SUPPORT;

use super::config::{Config, Cuts, RegionCuts};
use super::estimate;
use super::points::SpacePoints;
use super::triplets::Triplet;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub(super) struct WeightedSeed {
    /// The rows of [`SpacePoints`] of the bottom, the middle and the top.
    points: [u32; 3],
    pub weight: f32,
    /// Where the bottom doublet meets the beam line, in mm.
    z_vertex: f32,
    /// Whether it has more top hits than confirmation needs. Without confirmation, every seed does.
    is_well_supported: bool,
}

#[derive(Default)]
pub(super) struct Chooser {
    /// The competing seeds of the current middle point.
    rivals: Vec<WeightedSeed>,
    /// The best of the rivals, before the records have removed any.
    first_choices: Vec<WeightedSeed>,
    /// The choices of all middle points of the event so far.
    chosen: Vec<WeightedSeed>,
    /// For each point, the weight of the heaviest seed on it so far.
    records: Vec<f32>,
}

impl Chooser {
    pub fn clear(&mut self, points: &SpacePoints) {
        self.records.clear();
        self.records.resize(points.rows(), f32::MIN);
        self.chosen.clear();
    }

    /// Keeps the best of a middle point's triplets, which are ordered by bottom.
    pub fn choose(&mut self, config: &Config, points: &SpacePoints, middle: usize, triplets: &[Triplet]) {
        let cuts = &config.cuts;
        self.rivals.clear();
        // Without confirmation, a seed must beat the lightest of a full choice. Most fail before they are weighed.
        let mut to_beat = f32::MIN;
        for siblings in triplets.chunk_by(|a, b| a.bottom == b.bottom) {
            if siblings.len() == 1 && -cuts.d0_weight * siblings[0].d0 <= to_beat {
                continue;
            }
            let seeds = siblings.iter().filter_map(|triplet| weigh_triplet(config, points, middle, triplet, siblings));
            self.rivals.extend(seeds.filter(|seed| seed.weight > to_beat));
            if cuts.confirms == 0 && self.rivals.len() > cuts.keep_well_supported as usize {
                keep_best(cuts, &mut self.rivals);
                to_beat = self.rivals.iter().map(|seed| seed.weight).fold(f32::MAX, f32::min);
            }
        }
        if cuts.confirms != 0 {
            // Seeds that are outweighed by the first choices of earlier middle points make room for others.
            self.first_choices.clone_from(&self.rivals);
            keep_best(cuts, &mut self.first_choices);
            self.rivals.retain(|seed| !is_outweighed(seed, &self.records));
            set_records(&self.first_choices, &mut self.records);
        }
        keep_best(cuts, &mut self.rivals);
        self.chosen.extend(&self.rivals);
    }

    /// Adds an event's seeds to the table. `first_hit` is the event's first row of the hits.
    pub fn write(&mut self, cuts: &Cuts, points: &SpacePoints, first_hit: u32, seeds: &mut Seeds) {
        self.records.fill(f32::MIN);
        for of_middle in self.chosen.chunk_by(|a, b| a.points[1] == b.points[1]) {
            set_records(of_middle, &mut self.records);
            for seed in of_middle.iter().filter(|seed| cuts.confirms == 0 || !is_outweighed(seed, &self.records)) {
                let rows = seed.points.map(|point| points.row(point as usize));
                let [bottom, middle, top] = rows.map(|row| row.source - first_hit);
                let [phi, cot, qopt] = estimate(rows.map(|row| Vec3A::new(row.x, row.y, row.z)), cuts.bending);
                seeds.push(Seed { bottom, middle, top, quality: seed.weight, z_vertex: seed.z_vertex, phi, cot, qopt });
            }
        }
    }
}

impl Config {
    /// The cuts of confirmation for a point at this z.
    pub fn region_at(&self, z: f32) -> &RegionCuts {
        &self.regions[usize::from(z.abs() > self.cuts.central_z)]
    }

    /// The number of top hits that confirmation demands for a point. By default that is more near the beam, where hits
    /// are dense and a real track has more layers ahead of it.
    pub fn tops_needed(&self, r: f32, z: f32) -> u32 {
        let region = self.region_at(z);
        if r > region.radius { region.tops_outside } else { region.tops_inside }
    }
}

/// Returns `None` if confirmation drops the triplet. `siblings` are all triplets of its bottom doublet, itself
/// included.
#[inline(always)]
pub(super) fn weigh_triplet(
    config: &Config,
    points: &SpacePoints,
    middle: usize,
    triplet: &Triplet,
    siblings: &[Triplet],
) -> Option<WeightedSeed> {
    let cuts = &config.cuts;
    let bottom_r = points.r[triplet.bottom as usize];
    let bottom_z = points.z[triplet.bottom as usize];
    // ACTS demands two tops of a doublet whose bottom hit is within the radius of the middle point's region.
    if cuts.confirms != 0 && siblings.len() < 2 && bottom_r <= config.region_at(points.z[middle]).radius {
        return None;
    }
    let supporters = if siblings.len() == 1 { 0 } else { count_support(cuts, &points.r, triplet, siblings) };
    let mut seed = WeightedSeed {
        points: [triplet.bottom, middle as u32, triplet.top],
        // Adding the bonuses one by one rounds as ACTS does.
        weight: (0..supporters).fold(-cuts.d0_weight * triplet.d0, |weight, _| weight + cuts.support_weight),
        z_vertex: points.z[middle] - points.r[middle] * triplet.cot,
        is_well_supported: true,
    };
    if cuts.confirms != 0 {
        let region = config.region_at(bottom_z);
        let tops = supporters + 1;
        let needed = config.tops_needed(bottom_r, bottom_z);
        let off_centre = (seed.z_vertex - cuts.beam_z).abs();
        seed.weight += cuts.support_weight - cuts.z_weight * off_centre;
        seed.is_well_supported = tops > needed;
        // A displaced seed is plausible only if it starts away from the beam, and points into the beam spot.
        let is_displaced = triplet.d0 > region.max_d0;
        let is_implausible = is_displaced && (bottom_r < region.min_bottom_r || off_centre > region.max_z0);
        if !seed.is_well_supported && (tops < needed || is_implausible) {
            return None;
        }
    }
    Some(seed)
}

fn set_records(seeds: &[WeightedSeed], records: &mut [f32]) {
    for seed in seeds {
        for point in seed.points {
            records[point as usize] = records[point as usize].max(seed.weight);
        }
    }
}

fn is_outweighed(seed: &WeightedSeed, records: &[f32]) -> bool {
    seed.points.iter().all(|&point| seed.weight < records[point as usize])
}

/// Leaves the heaviest well supported seeds or, if there are none, the heaviest others. They keep their order.
fn keep_best(cuts: &Cuts, rivals: &mut Vec<WeightedSeed>) {
    if rivals.iter().any(|seed| seed.is_well_supported) {
        rivals.retain(|seed| seed.is_well_supported);
        return keep_heaviest(rivals, cuts.keep_well_supported as usize);
    }
    // Of a doublet's barely supported triplets only the heaviest competes.
    rivals.dedup_by(|seed, best| {
        let is_sibling = seed.points[0] == best.points[0];
        if is_sibling && seed.weight > best.weight {
            *best = *seed;
        }
        is_sibling
    });
    keep_heaviest(rivals, cuts.keep_barely_supported as usize);
}

/// Of equal weights, the earlier seed stays. A linear search suffices, because `places` is small.
fn keep_heaviest(rivals: &mut Vec<WeightedSeed>, places: usize) {
    let mut kept = 0;
    for index in 0..rivals.len() {
        let seed = rivals[index];
        if kept == places {
            let lightest = (0..kept).rev().min_by(|&a, &b| rivals[a].weight.total_cmp(&rivals[b].weight)).unwrap_or(0);
            if seed.weight <= rivals[lightest].weight {
                continue;
            }
            rivals[lightest..kept].rotate_left(1);
            kept -= 1;
        }
        rivals[kept] = seed;
        kept += 1;
    }
    rivals.truncate(kept);
}

/// The number of further hits that the triplet's track seems to have, up to `max_support`.
///
/// They are other tops of its bottom doublet that give nearly the same curvature. To count a layer only once, each must
/// be `min_gap` in radius from the triplet's top and from those already counted. As in ACTS, the lowest bend goes
/// first.
fn count_support(cuts: &Cuts, radii: &[f32], triplet: &Triplet, siblings: &[Triplet]) -> u32 {
    let mut counted_radii = [radii[triplet.top as usize]; MAX_SUPPORT + 1];
    for count in 0..cuts.max_support as usize {
        let supports = |other: &&Triplet| {
            other.bend >= triplet.bend - cuts.support_window
                && other.bend <= triplet.bend + cuts.support_window
                && counted_radii[..=count].iter().all(|r| (radii[other.top as usize] - r).abs() >= cuts.min_gap)
        };
        match siblings.iter().filter(supports).min_by(|a, b| a.bend.total_cmp(&b.bend)) {
            Some(other) => counted_radii[count + 1] = radii[other.top as usize],
            None => return count as u32,
        }
    }
    cuts.max_support
}
