//! Weights, the best triplets of each middle point, and confirmation.
//!
//! In ACTS's confirmation each point remembers the heaviest seed so far, which ties every middle
//! point to those before it. A seed that this drops would have set no record, so here a seed is
//! dropped if all its points are on a heavier one of the same or an earlier middle point. That is
//! done twice: to refill each middle point's choice, and then to thin it.

use glam::Vec3A;

use super::estimate;
use super::points::SpacePoints;
use super::settings::{Cuts, MAX_SUPPORT, Rules};
use super::triplets::Triplet;
use crate::prelude::*;
use helixa_core::results::{Seed, Seeds};

#[derive(Clone, Copy)]
pub(super) struct Weighed {
    /// Bottom, middle and top.
    points: [u32; 3],
    pub weight: f32,
    z_vertex: f32,
    /// Whether it has more support than confirmation needs.
    is_well_supported: bool,
}

#[derive(Default)]
pub(super) struct Chooser {
    weighed: Vec<Weighed>,
    first_choices: Vec<Weighed>,
    chosen: Vec<Weighed>,
    /// The heaviest seed on each point so far.
    records: Vec<f32>,
}

impl Chooser {
    pub fn clear(&mut self, points: &SpacePoints) {
        self.records.clear();
        self.records.resize(points.rows(), f32::MIN);
        self.chosen.clear();
    }

    pub fn choose(&mut self, rules: &Rules, points: &SpacePoints, middle: usize, triplets: &[Triplet]) {
        let cuts = &rules.cuts;
        self.weighed.clear();
        // Without confirmation, a full choice shuts out most lone triplets before they are weighed.
        let (mut to_beat, keep) = (f32::MIN, cuts.keep_well_supported as usize);
        for siblings in triplets.chunk_by(|a, b| a.bottom == b.bottom) {
            if siblings.len() == 1 && -cuts.d0_weight * siblings[0].d0 <= to_beat {
                continue;
            }
            let weighed = siblings.iter().filter_map(|triplet| weigh(rules, points, middle, triplet, siblings));
            self.weighed.extend(weighed.filter(|own| own.weight > to_beat));
            if cuts.confirms == 0 && self.weighed.len() > keep {
                keep_best(cuts, &mut self.weighed);
                to_beat = self.weighed.iter().map(|own| own.weight).fold(f32::MAX, f32::min);
            }
        }
        if cuts.confirms != 0 {
            // What is outweighed by the first choices of earlier middle points makes room for others.
            self.first_choices.clone_from(&self.weighed);
            keep_best(cuts, &mut self.first_choices);
            self.weighed.retain(|own| !is_outweighed(own, &self.records));
            set_records(&self.first_choices, &mut self.records);
        }
        keep_best(cuts, &mut self.weighed);
        self.chosen.extend(&self.weighed);
    }

    /// Adds an event's seeds to the table. `first_hit` is its first row of the hits.
    pub fn write(&mut self, cuts: &Cuts, points: &SpacePoints, first_hit: u32, seeds: &mut Seeds) {
        self.records.fill(f32::MIN);
        for rivals in self.chosen.chunk_by(|a, b| a.points[1] == b.points[1]) {
            set_records(rivals, &mut self.records);
            for own in rivals.iter().filter(|own| cuts.confirms == 0 || !is_outweighed(own, &self.records)) {
                let rows = own.points.map(|point| points.row(point as usize));
                let [bottom, middle, top] = rows.map(|row| row.source - first_hit);
                let [phi, cot, qopt] = estimate(rows.map(|row| Vec3A::new(row.x, row.y, row.z)), cuts.bending);
                seeds.push(Seed { bottom, middle, top, quality: own.weight, z_vertex: own.z_vertex, phi, cot, qopt });
            }
        }
    }
}

/// `None` if confirmation drops the triplet. Its `siblings` are those of its bottom doublet, itself included.
#[inline(always)]
pub(super) fn weigh(
    rules: &Rules,
    points: &SpacePoints,
    middle: usize,
    triplet: &Triplet,
    siblings: &[Triplet],
) -> Option<Weighed> {
    let (cuts, bottom) = (&rules.cuts, triplet.bottom as usize);
    let (bottom_r, bottom_z) = (points.r[bottom], points.z[bottom]);
    if cuts.confirms != 0 && siblings.len() < 2 && bottom_r <= rules.need_at(points.z[middle]).radius {
        return None;
    }
    let z_vertex = points.z[middle] - points.r[middle] * triplet.cot;
    let support = if siblings.len() == 1 { 0 } else { support(cuts, &points.r, triplet, siblings) };
    let weight = (0..support).fold(-cuts.d0_weight * triplet.d0, |weight, _| weight + cuts.support_weight);
    let mut own =
        Weighed { points: [triplet.bottom, middle as u32, triplet.top], weight, z_vertex, is_well_supported: true };
    if cuts.confirms != 0 {
        let (need, needed) = (rules.need_at(bottom_z), rules.tops_needed(bottom_r, bottom_z));
        let off_centre = (z_vertex - cuts.beam_z).abs();
        own.weight += cuts.support_weight - cuts.z_weight * off_centre;
        own.is_well_supported = support + 1 > needed;
        let is_doubtful = triplet.d0 > need.max_d0 && (bottom_r < need.min_bottom_r || off_centre > need.max_z0);
        if !own.is_well_supported && (support + 1 < needed || is_doubtful) {
            return None;
        }
    }
    Some(own)
}

fn set_records(seeds: &[Weighed], records: &mut [f32]) {
    for (point, weight) in seeds.iter().flat_map(|own| own.points.map(|point| (point as usize, own.weight))) {
        records[point] = records[point].max(weight);
    }
}

fn is_outweighed(seed: &Weighed, records: &[f32]) -> bool {
    seed.points.iter().all(|&point| seed.weight < records[point as usize])
}

/// Leaves the heaviest of the best supported, in their order.
fn keep_best(cuts: &Cuts, rivals: &mut Vec<Weighed>) {
    let has_well_supported = rivals.iter().any(|own| own.is_well_supported);
    rivals.retain(|own| own.is_well_supported == has_well_supported);
    if !has_well_supported {
        // Of a doublet's barely supported triplets only the heaviest competes.
        rivals.dedup_by(|own, best| {
            let is_sibling = own.points[0] == best.points[0];
            if is_sibling && own.weight > best.weight {
                *best = *own;
            }
            is_sibling
        });
    }
    let keep = if has_well_supported { cuts.keep_well_supported } else { cuts.keep_barely_supported } as usize;
    // The list of the best so far is short, and most rivals are lighter than all on it.
    let mut kept = 0;
    for index in 0..rivals.len() {
        let own = rivals[index];
        if kept == keep {
            let lightest = (0..kept).rev().min_by(|&a, &b| rivals[a].weight.total_cmp(&rivals[b].weight)).unwrap_or(0);
            if own.weight <= rivals[lightest].weight {
                continue;
            }
            rivals[lightest..kept].rotate_left(1);
            kept -= 1;
        }
        rivals[kept] = own;
        kept += 1;
    }
    rivals.truncate(kept);
}

/// How many other tops of the doublet bend alike, each at a radius of its own. They are taken in
/// order of their bend.
fn support(cuts: &Cuts, radii: &[f32], own: &Triplet, siblings: &[Triplet]) -> u32 {
    let mut taken = [radii[own.top as usize]; MAX_SUPPORT + 1];
    for count in 0..cuts.max_support as usize {
        let supports = |other: &&Triplet| {
            other.bend >= own.bend - cuts.support_window
                && other.bend <= own.bend + cuts.support_window
                && taken[..=count].iter().all(|r| (radii[other.top as usize] - r).abs() >= cuts.min_gap)
        };
        match siblings.iter().filter(supports).min_by(|a, b| a.bend.total_cmp(&b.bend)) {
            Some(other) => taken[count + 1] = radii[other.top as usize],
            None => return count as u32,
        }
    }
    cuts.max_support
}
