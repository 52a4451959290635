//! Weights, the best triplets of each middle point, and confirmation.
//!
//! In ACTS's confirmation each point remembers the heaviest seed so far, which ties every middle
//! point to those before it. A seed that this drops would have set no record, so here a seed is
//! dropped if all its points are on a heavier one of the same or an earlier middle point.

use glam::Vec3A;

use super::points::SpacePoints;
use super::settings::{Cuts, MAX_SUPPORT, Rules};
use super::triplets::Triplet;
use super::{Seed, Seeds, estimate};
use crate::prelude::*;

#[derive(Clone, Copy)]
struct Weighed {
    /// Bottom, middle and top.
    points: [u32; 3],
    weight: f32,
    z_vertex: f32,
    /// Whether it has more support than confirmation needs.
    is_well_supported: bool,
    /// Its place among its middle point's.
    number: usize,
}

#[derive(Default)]
pub(super) struct Chooser {
    weighed: Vec<Weighed>,
    chosen: Vec<Weighed>,
    records: Vec<f32>,
}

impl Chooser {
    pub fn clear(&mut self) {
        self.chosen.clear();
    }

    pub fn choose(&mut self, rules: &Rules, points: &SpacePoints, middle: usize, triplets: &[Triplet]) {
        let cuts = &rules.cuts;
        self.weighed.clear();
        for siblings in triplets.chunk_by(|a, b| a.bottom == b.bottom) {
            let (bottom, first) = (points.row(siblings[0].bottom as usize), self.weighed.len());
            let z_vertex = points.z[middle] - points.r[middle] * siblings[0].cot;
            if cuts.confirms != 0 && siblings.len() < 2 && bottom.r <= rules.need_at(points.z[middle]).radius {
                continue;
            }
            for triplet in siblings {
                let support = support(cuts, &points.r, triplet, siblings);
                let weight = (0..support).fold(-cuts.d0_weight * triplet.d0, |weight, _| weight + cuts.support_weight);
                let (points, number) = ([triplet.bottom, middle as u32, triplet.top], self.weighed.len());
                let mut own = Weighed { points, weight, z_vertex, is_well_supported: true, number };
                if cuts.confirms != 0 {
                    let (need, needed, off_centre) = (
                        rules.need_at(bottom.z),
                        rules.tops_needed(bottom.r, bottom.z),
                        (z_vertex - cuts.beam_z).abs(),
                    );
                    own.weight += cuts.support_weight - cuts.z_weight * off_centre;
                    own.is_well_supported = support + 1 > needed;
                    let is_doubtful =
                        triplet.d0 > need.max_d0 && (bottom.r < need.min_bottom_r || off_centre > need.max_z0);
                    if !own.is_well_supported && (support + 1 < needed || is_doubtful) {
                        continue;
                    }
                }
                self.weighed.push(own);
            }
            // Of a doublet's barely supported triplets only the heaviest competes.
            let barely = self.weighed[first..].iter().filter(|own| !own.is_well_supported);
            if let Some(best) =
                barely.min_by(|a, b| b.weight.total_cmp(&a.weight)).copied().filter(|_| siblings.len() > 1)
            {
                self.weighed.retain(|own| {
                    own.points[0] != best.points[0] || own.is_well_supported || own.points == best.points
                });
            }
        }
        let has_well_supported = self.weighed.iter().any(|own| own.is_well_supported);
        self.weighed.retain(|own| own.is_well_supported == has_well_supported);
        self.weighed.iter_mut().enumerate().for_each(|(number, own)| own.number = number);
        let keep = if has_well_supported { cuts.keep_well_supported } else { cuts.keep_barely_supported } as usize;
        if self.weighed.len() > keep {
            self.weighed
                .select_nth_unstable_by(keep, |a, b| b.weight.total_cmp(&a.weight).then(a.number.cmp(&b.number)));
            self.weighed.truncate(keep);
            self.weighed.sort_unstable_by_key(|own| own.number);
        }
        self.chosen.extend(&self.weighed);
    }

    /// Adds an event's seeds to the table. `first_hit` is its first row of the hits.
    pub fn write(&mut self, cuts: &Cuts, points: &SpacePoints, event: usize, first_hit: u32, seeds: &mut Seeds) {
        self.records.clear();
        self.records.resize(points.event(event).end, f32::MIN);
        for rivals in self.chosen.chunk_by(|a, b| a.points[1] == b.points[1]) {
            for (point, weight) in rivals.iter().flat_map(|own| own.points.map(|point| (point as usize, own.weight))) {
                self.records[point] = self.records[point].max(weight);
            }
            let is_best = |own: &&Weighed| own.points.iter().any(|&point| own.weight >= self.records[point as usize]);
            for own in rivals.iter().filter(|own| cuts.confirms == 0 || is_best(own)) {
                let rows = own.points.map(|point| points.row(point as usize));
                let [bottom, middle, top] = rows.map(|row| row.source - first_hit);
                let [phi, cot, qopt] = estimate(rows.map(|row| Vec3A::new(row.x, row.y, row.z)), cuts.bending);
                seeds.push(Seed { bottom, middle, top, quality: own.weight, z_vertex: own.z_vertex, phi, cot, qopt });
            }
        }
    }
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
