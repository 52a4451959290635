//! Linking on the CPU.

use glam::Vec2;
use helixa_core::primitives::{compact_on_cpu, scan_on_cpu};

use super::cuts::{circles_the_beam, is_aligned};
use super::{CellRange, Cells, CellsByHit, Linked, Links, Rules};
use crate::doublets::{Doublets, DoubletsByHit, Pairs};
use crate::hit_index::Points;
use crate::lanes::{self, block};
use crate::prelude::*;

const LANES: usize = 16;

/// Each doublet's step in r and z, padded by one block.
#[derive(Default)]
pub(super) struct Steps {
    dr: Vec<f32>,
    dz: Vec<f32>,
}

#[inline(always)]
fn step(points: &Points, inner: usize, outer: usize) -> [f32; 2] {
    [points.r[outer] - points.r[inner], points.z[outer] - points.z[inner]]
}

#[inline]
fn is_circle(rules: &Rules, points: &Points, hits: [usize; 3]) -> bool {
    let max_d0 = rules.layers[(points.layer_key[hits[0]] % rules.cuts.layers) as usize].max_d0;
    circles_the_beam(hits.map(|hit| Vec2::new(points.x[hit], points.y[hit])), rules.cuts.max_curvature, max_d0)
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq+bmi1", "x86_64+avx2+bmi1"))]
pub(super) fn mark_linked(
    rules: &Rules,
    points: &Points,
    doublets: &Doublets,
    by_hit: &DoubletsByHit,
    steps: &mut Steps,
    linked: &mut Linked,
) {
    let ends = || doublets.inner.iter().zip(&doublets.outer).map(|(&inner, &outer)| (inner as usize, outer as usize));
    lanes::pad(&mut steps.dr, ends().map(|(inner, outer)| points.r[outer] - points.r[inner]), LANES);
    lanes::pad(&mut steps.dz, ends().map(|(inner, outer)| points.z[outer] - points.z[inner]), LANES);
    linked.shape_like(doublets);
    for event in 0..doublets.events() {
        let first_key = event as u32 * rules.cuts.layers;
        for row in doublets.event(event) {
            let middle = doublets.inner[row] as usize;
            let mut start = by_hit.first[middle] as usize;
            let end = start + by_hit.count[middle] as usize;
            while start < end {
                let tolerance2 = rules.layers[(points.layer_key[middle] - first_key) as usize].tolerance2;
                let second = [steps.dr[row], steps.dz[row]];
                let (dr, dz) = (block::<_, LANES>(&steps.dr, start), block::<_, LANES>(&steps.dz, start));
                let aligned = lanes::mask::<LANES>(|lane| is_aligned([dr[lane], dz[lane]], second, tolerance2));
                for lane in lanes::set_lanes(aligned & lanes::first::<LANES>(end - start)) {
                    if is_circle(rules, points, [doublets.inner[start + lane] as usize, middle, doublets.outer[row] as usize]) {
                        (linked.count[row], linked.count[start + lane]) = (1, 1);
                    }
                }
                start += LANES;
            }
        }
    }
}

pub(super) fn gather_cells(
    rules: &Rules,
    pairs: &Pairs,
    points: &Points,
    doublets: &Doublets,
    linked: &mut Linked,
    cells: &mut Cells,
    notes: &mut Notes,
) {
    scan_on_cpu(doublets.offsets().ranges(), &mut linked.count, &mut linked.first, cells, Some(rules.cell_limit), notes);
    compact_on_cpu(&linked.count, &linked.first, &mut cells.source);
    for row in 0..cells.rows() {
        let doublet = doublets.row(cells.source[row] as usize);
        let layer = |point: u32| points.layer_key[point as usize] % rules.cuts.layers;
        let pair = pairs.ending_on(layer(doublet.outer)).iter().find(|pair| pair.inner == layer(doublet.inner));
        (cells.inner[row], cells.outer[row], cells.starts[row]) = (doublet.inner, doublet.outer, pair.map_or(0, |pair| pair.starts));
    }
}

pub(super) fn index_cells(doublets_by_hit: &DoubletsByHit, linked: &Linked, cells_by_hit: &mut CellsByHit) {
    cells_by_hit.shape_like(doublets_by_hit);
    for (row, (&first, &count)) in doublets_by_hit.first.iter().zip(&doublets_by_hit.count).enumerate() {
        if count > 0 {
            let last = (first + count - 1) as usize;
            cells_by_hit.set(row, CellRange { first: linked.first[first as usize], after: linked.first[last] + linked.count[last] });
        }
    }
}

pub(super) fn link_cells(rules: &Rules, points: &Points, by_hit: &CellsByHit, cells: &mut Cells, links: &mut Links, notes: &mut Notes) {
    links.clear();
    for event in 0..cells.events() {
        for row in cells.event(event) {
            let (middle, last) = (cells.inner[row] as usize, cells.outer[row] as usize);
            let tolerance2 = rules.layers[(points.layer_key[middle] % rules.cuts.layers) as usize].tolerance2;
            let first_link = links.rows();
            links.cell.extend((by_hit.first[middle]..by_hit.after[middle]).filter(|&cell| {
                let first = cells.inner[cell as usize] as usize;
                is_aligned(step(points, first, middle), step(points, middle, last), tolerance2)
                    && is_circle(rules, points, [first, middle, last])
            }));
            (cells.links[row], cells.first_link[row]) = ((links.rows() - first_link) as u32, first_link as u32);
            if rules.link_limit.is_passed(links, 0) {
                break;
            }
        }
        if !rules.link_limit.end_event(links, 0, notes) {
            let rows = cells.event(event);
            cells.links[rows.clone()].fill(0);
            cells.first_link[rows].fill(links.rows() as u32);
        }
    }
}
