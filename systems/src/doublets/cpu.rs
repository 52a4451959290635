//! The doublet search on the CPU.

use super::{DoubletCuts, Doublets, DoubletsByHit, Pair, Pairs, Rules};
use crate::hit_index::azimuth::{difference, window};
use crate::hit_index::{PhiBins, Points};
use crate::lanes::{self, block};
use crate::prelude::*;

const LANES: usize = 16;

/// What the cuts read of a hit.
#[derive(Clone, Copy)]
struct End {
    r: f32,
    z: f32,
    phi: i32,
    size: f32,
}

#[inline(always)]
fn is_in_window(pair: &Pair, inner: End, outer: End) -> bool {
    (inner.z >= pair.z_min) & (inner.z <= pair.z_max) & (difference(outer.phi, inner.phi).abs() <= pair.max_dphi)
}

#[inline(always)]
fn points_at_beam(cuts: &DoubletCuts, pair: &Pair, inner: End, outer: End) -> bool {
    let dr = outer.r - inner.r;
    let z0_times_dr = (inner.z - cuts.beam_z) * outer.r - inner.r * (outer.z - cuts.beam_z);
    (cuts.origin_cut == 0) | ((dr >= 0.0) & (dr <= pair.max_dr) & (z0_times_dr.abs() <= cuts.max_z0 * dr))
}

#[inline(always)]
fn is_stiff_enough(cuts: &DoubletCuts, inner: End, outer: End) -> bool {
    let dphi = difference(outer.phi, inner.phi) as f32 * cuts.radians_per_unit;
    let dr = outer.r - inner.r;
    (cuts.momentum_cut == 0) | (dphi * dphi * (4.0 - cuts.curvature2 * outer.r * inner.r) <= cuts.curvature2 * dr * dr)
}

#[inline(always)]
fn sizes_agree(pair: &Pair, inner: End, outer: End) -> bool {
    let (dr, dz) = ((outer.r - inner.r).abs(), (outer.z - inner.z).abs());
    let with_outer = (outer.size <= 0.0) | ((inner.size - outer.size).abs() <= pair.max_size_step);
    let with_slope = (inner.size * dr - pair.size_per_slope * dz).abs() <= pair.max_size_error * dr;
    (inner.size <= 0.0) | ((inner.size >= pair.min_size) & with_outer & with_slope)
}

#[inline(always)]
fn is_doublet(cuts: &DoubletCuts, pair: &Pair, inner: End, outer: End) -> bool {
    is_in_window(pair, inner, outer)
        & points_at_beam(cuts, pair, inner, outer)
        & is_stiff_enough(cuts, inner, outer)
        & sizes_agree(pair, inner, outer)
}

/// The columns that the cuts read, long enough for a whole block at any row.
#[derive(Default)]
pub(super) struct Padded {
    r: Vec<f32>,
    z: Vec<f32>,
    phi: Vec<i32>,
    size: Vec<f32>,
}

pub(super) fn find(
    rules: &Rules,
    pairs: &Pairs,
    points: &Points,
    bins: &PhiBins,
    padded: &mut Padded,
    by_hit: &mut DoubletsByHit,
    doublets: &mut Doublets,
    notes: &mut Notes,
) {
    lanes::pad(&mut padded.r, points.r.iter().copied(), LANES);
    lanes::pad(&mut padded.z, points.z.iter().copied(), LANES);
    lanes::pad(&mut padded.phi, points.phi.iter().copied(), LANES);
    lanes::pad(&mut padded.size, points.size.iter().copied(), LANES);
    by_hit.shape_like(points);
    doublets.clear();
    for event in 0..points.events() {
        let largest = find_in_event(rules, pairs, points, bins, padded, event, by_hit, doublets);
        if !rules.limit.end_event(doublets, largest, notes) {
            by_hit.count[points.event(event)].fill(0);
            by_hit.first[points.event(event)].fill(doublets.rows() as u32);
        }
    }
}

/// Returns the most doublets on one hit.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq+bmi1", "x86_64+avx2+bmi1"))]
fn find_in_event(
    rules: &Rules,
    pairs: &Pairs,
    points: &Points,
    bins: &PhiBins,
    padded: &Padded,
    event: usize,
    by_hit: &mut DoubletsByHit,
    doublets: &mut Doublets,
) -> u32 {
    let cuts = rules.cuts;
    let first_key = event as u32 * cuts.layers;
    let mut largest = 0;
    for row in points.event(event) {
        let outer = End { r: points.r[row], z: points.z[row], phi: points.phi[row], size: points.size[row] };
        let first = doublets.inner.len();
        let mut tests = 0;
        for pair in pairs.ending_on(points.layer_key[row] - first_key) {
            for run in window(bins, first_key + pair.inner, outer.phi, pair.max_dphi) {
                tests += run.len();
                let mut start = run.start;
                while start < run.end {
                    let (r, z, size) = (block::<_, LANES>(&padded.r, start), block::<_, LANES>(&padded.z, start), block::<_, LANES>(&padded.size, start));
                    let phi = block::<_, LANES>(&padded.phi, start);
                    let inner = |lane: usize| End { r: r[lane], z: z[lane], phi: phi[lane], size: size[lane] };
                    let passed = lanes::mask::<LANES>(|lane| is_doublet(&cuts, pair, inner(lane), outer));
                    for lane in lanes::set_lanes(passed & lanes::first::<LANES>(run.end - start)) {
                        doublets.inner.push((start + lane) as u32);
                    }
                    start += LANES;
                }
            }
        }
        doublets.outer.resize(doublets.inner.len(), row as u32);
        let count = if tests > cuts.max_tests as usize { Limit::EXCEEDED } else { (doublets.inner.len() - first) as u32 };
        (by_hit.count[row], by_hit.first[row]) = (count, first as u32);
        largest = largest.max(count);
        if rules.limit.is_passed(doublets, largest) {
            break;
        }
    }
    largest
}
