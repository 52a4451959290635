//! The index on the CPU. Two counting passes sort the hits: by their place in a bin, then by bin.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_core::hits::Hits;
use helixa_core::primitives::scan_on_cpu;

use super::azimuth::{BIN_SHIFT, TURN, azimuths};
use super::{HitIndex, PhiBins, Points, Staves};
use crate::physics::lanes::{self, LANES};
use crate::prelude::*;

const PLACES_IN_A_BIN: usize = 1 << BIN_SHIFT;

#[derive(Default)]
pub(super) struct Scratch {
    phi: Vec<u32>,
    bin: Vec<u32>,
    by_place: Vec<u32>,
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
    let Scratch { phi, bin, by_place, next_in_bin } = scratch;
    [&mut *phi, bin, by_place].into_iter().for_each(|column| column.resize(hits.rows(), 0));
    dispatch!(Level::new(), simd => for start in (0..hits.rows()).step_by(LANES) {
        let (x, y) = (lanes::load(simd, &hits.x, start), lanes::load(simd, &hits.y, start));
        lanes::store(azimuths(x - stage.index.beam_x, y - stage.index.beam_y).cast_unsigned(), phi, start);
    });
    for (event, rows) in (0..).zip(hits.offsets().ranges()) {
        for ((bin, phi), &layer) in bin[rows.clone()].iter_mut().zip(&phi[rows.clone()]).zip(&hits.layer[rows]) {
            *bin = (event * stage.index.layers + u32::from(layer)) * (TURN as u32 >> BIN_SHIFT) + (phi >> BIN_SHIFT);
        }
    }
    order_by_place(phi, by_place);
    let counts = &mut bins.count[..];
    bin.iter().for_each(|&bin| counts[bin as usize] += 1);
    let per_event = counts.len() / hits.events();
    let events = (0..hits.events()).map(|event| event * per_event..(event + 1) * per_event);
    scan_on_cpu(events, counts, &mut bins.first, points, Some(stage.limit), notes);
    if points.rows() < hits.rows() {
        by_place.retain(|&row| counts[bin[row as usize] as usize] != 0);
    }
    next_in_bin.clone_from(&bins.first);
    let (bin, next_in_bin, source) = (&bin[..], &mut next_in_bin[..], &mut points.source[..]);
    for &row in by_place.iter() {
        let next = &mut next_in_bin[bin[row as usize] as usize];
        source[*next as usize] = row;
        *next += 1;
    }
    gather(stage, hits, phi, bin, points);
}

fn order_by_place(phi: &[u32], order: &mut [u32]) {
    let mut next = [0; PLACES_IN_A_BIN];
    phi.iter().for_each(|&phi| next[phi as usize % PLACES_IN_A_BIN] += 1);
    next.iter_mut().fold(0, |before, next| before + std::mem::replace(next, before));
    for (&phi, row) in phi.iter().zip(0..) {
        let next = &mut next[phi as usize % PLACES_IN_A_BIN];
        order[*next] = row;
        *next += 1;
    }
}

fn gather(stage: &HitIndex, hits: &Hits, phi: &[u32], bin: &[u32], points: &mut Points) {
    // Slices of one known length share their bounds check.
    let (from, to) = (..hits.rows(), ..points.rows());
    let (x, y, z, size) = (&hits.x[from], &hits.y[from], &hits.z[from], &hits.size_v[from]);
    let (phi, bin) = (&phi[from], &bin[from]);
    let (own_x, own_y, own_z) = (&mut points.x[to], &mut points.y[to], &mut points.z[to]);
    let (own_phi, own_size, own_key) = (&mut points.phi[to], &mut points.size[to], &mut points.layer_key[to]);
    for (row, hit) in points.source[to].iter().map(|&hit| hit as usize).enumerate() {
        (own_x[row], own_y[row], own_z[row]) = (x[hit] - stage.index.beam_x, y[hit] - stage.index.beam_y, z[hit]);
        (own_phi[row], own_size[row]) = (phi[hit] as i32, size[hit].into());
        own_key[row] = bin[hit] / (TURN as u32 >> BIN_SHIFT);
    }
    for ((r, x), y) in points.r.iter_mut().zip(&*own_x).zip(&*own_y) {
        *r = (x * x + y * y).sqrt();
    }
    if stage.staves.iter().any(|staves| staves.modules_per_stave != 0) {
        for (size, &hit) in own_size.iter_mut().zip(&points.source) {
            let Staves { first_module, modules_per_stave } = stage.staves[usize::from(hits.layer[hit as usize])];
            let module = hits.module[hit as usize];
            if modules_per_stave != 0
                && module != NONE
                && module.wrapping_sub(first_module) / modules_per_stave % 2 == 1
            {
                *size = 0.0;
            }
        }
    }
}
