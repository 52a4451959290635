//! The index on the CPU. It is a radix sort in two passes: by the azimuth within a bin, and then by bin.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_core::hits::Hits;
use helixa_core::primitives::scan_on_cpu;

use super::azimuth::{BIN_SHIFT, BINS_PER_LAYER, azimuths};
use super::{HitIndex, PhiBins, Points};
use crate::physics::lanes::{self, LANES};
use crate::prelude::*;

const UNITS_PER_BIN: usize = 1 << BIN_SHIFT;

#[derive(Default)]
pub(super) struct Scratch {
    phi: Vec<u32>,
    bin: Vec<u32>,
    order: Vec<u32>,
    next_in_bin: Vec<u32>,
}

pub(super) fn index(
    stage: &HitIndex,
    hits: &Hits,
    scratch: &mut Scratch,
    bins: &mut PhiBins,
    points: &mut Points,
    notes: &mut Notes,
) {
    let Scratch { phi, bin, order, next_in_bin } = scratch;
    [&mut *phi, bin, order].into_iter().for_each(|column| column.resize(hits.rows(), 0));
    dispatch!(Level::new(), simd => for start in (0..hits.rows()).step_by(LANES) {
        let (x, y) = (lanes::load(simd, &hits.x, start), lanes::load(simd, &hits.y, start));
        lanes::store(azimuths(x - stage.index.beam_x, y - stage.index.beam_y).cast_unsigned(), phi, start);
    });
    assign_bins(stage, hits, phi, bin);
    order_within_bins(phi, order);
    let counts = &mut bins.count[..];
    bin.iter().for_each(|&bin| counts[bin as usize] += 1);
    let per_event = counts.len() / hits.events();
    let events = (0..hits.events()).map(|event| event * per_event..(event + 1) * per_event);
    if hits.rows() > stage.ration.limit.per_row as usize {
        events.clone().enumerate().for_each(|(event, rows)| stage.ration.apply(&mut counts[rows], event, notes));
    }
    scan_on_cpu(events, counts, &mut bins.first, points, None, notes);
    if points.rows() < hits.rows() {
        // The bins that exceed the work limit have been emptied.
        order.retain(|&row| counts[bin[row as usize] as usize] != 0);
    }
    next_in_bin.clone_from(&bins.first);
    let (bin, next_in_bin, source) = (&bin[..], &mut next_in_bin[..], &mut points.source[..]);
    for &row in order.iter() {
        let next = &mut next_in_bin[bin[row as usize] as usize];
        source[*next as usize] = row;
        *next += 1;
    }
    gather_points(stage, hits, phi, bin, points);
}

/// Gives each hit its row of [`PhiBins`].
fn assign_bins(stage: &HitIndex, hits: &Hits, phi: &[u32], bin: &mut [u32]) {
    for (event, rows) in (0..).zip(hits.offsets().ranges()) {
        for ((bin, phi), &layer) in bin[rows.clone()].iter_mut().zip(&phi[rows.clone()]).zip(&hits.layer[rows]) {
            let layer_key = event * stage.index.layers + u32::from(layer);
            *bin = layer_key * BINS_PER_LAYER as u32 + (phi >> BIN_SHIFT);
        }
    }
}

/// Lists the hits in order of the low bits of their azimuth, by a counting sort.
fn order_within_bins(phi: &[u32], order: &mut [u32]) {
    let mut next = [0; UNITS_PER_BIN];
    phi.iter().for_each(|&phi| next[phi as usize % UNITS_PER_BIN] += 1);
    next.iter_mut().fold(0, |before, next| before + std::mem::replace(next, before));
    for (&phi, row) in phi.iter().zip(0..) {
        let next = &mut next[phi as usize % UNITS_PER_BIN];
        order[*next] = row;
        *next += 1;
    }
}

/// Fills the columns of the points from the hits that `points.source` names.
fn gather_points(stage: &HitIndex, hits: &Hits, phi: &[u32], bin: &[u32], points: &mut Points) {
    // Slices of one known length share their bounds check.
    let (from, to) = (..hits.rows(), ..points.rows());
    let (x, y, z, size) = (&hits.x[from], &hits.y[from], &hits.z[from], &hits.size_v[from]);
    let (phi, bin) = (&phi[from], &bin[from]);
    let (point_x, point_y, point_z) = (&mut points.x[to], &mut points.y[to], &mut points.z[to]);
    let (point_phi, point_size, layer_key) = (&mut points.phi[to], &mut points.size[to], &mut points.layer_key[to]);
    for (row, hit) in points.source[to].iter().map(|&hit| hit as usize).enumerate() {
        point_x[row] = x[hit] - stage.index.beam_x;
        point_y[row] = y[hit] - stage.index.beam_y;
        point_z[row] = z[hit];
        point_phi[row] = phi[hit] as i32;
        point_size[row] = size[hit].into();
        layer_key[row] = bin[hit] / BINS_PER_LAYER as u32;
    }
    for ((r, x), y) in points.r.iter_mut().zip(&*point_x).zip(&*point_y) {
        *r = (x * x + y * y).sqrt();
    }
    if stage.staves.iter().any(|staves| staves.modules_per_stave != 0) {
        for (size, &hit) in point_size.iter_mut().zip(&points.source) {
            let staves = stage.staves[usize::from(hits.layer[hit as usize])];
            if staves.is_size_ignored(hits.module[hit as usize]) {
                *size = 0.0;
            }
        }
    }
}
