//! The normal equations of all modules' shifts and rotations, as blocks of 6 by 6.

use std::collections::BTreeMap;

use helixa_core::hits::Hits;
use helixa_core::table::Table;
use helixa_systems::planar::linearised::linearise;
use nalgebra::{DVector, Matrix6, Vector6};
use rayon::prelude::*;

use super::Found;
use super::track::{TrackContext, TrackEquations};
use crate::evaluate::hit_lists;
use crate::layers::AxisResiduals;

/// The events are added up in this number of parts, so that the sums do not depend on the threads.
const PARTS: usize = 16;
/// The tracks are blind to a move of all modules that they see with less than this share of what they would see of each
/// module's own move.
const BLIND_SHARE: f64 = 1e-3;
const ROUNDING_SHARE: f64 = 1e-12;

#[derive(Clone, Default)]
pub(super) struct Equations {
    /// The blocks of each pair of modules that share a track, with the lower row first.
    pub blocks: BTreeMap<[u32; 2], Matrix6<f64>>,
    /// Half the derivative of the chi2.
    pub gradient: Vec<Vector6<f64>>,
    /// The hits on each module.
    pub hits: Vec<u32>,
    pub tracks: u64,
    pub chi2: f64,
    pub ndof: f64,
    /// Each layer's unbiased residuals along u and v, before any correction and now.
    pub before: Vec<[AxisResiduals; 2]>,
    pub after: Vec<[AxisResiduals; 2]>,
}

impl Equations {
    fn empty(context: &TrackContext) -> Self {
        let (modules, layers) = (context.corrections.len(), vec![Default::default(); context.detector.layers.len()]);
        Self {
            gradient: vec![Vector6::zeros(); modules],
            hits: vec![0; modules],
            before: layers.clone(),
            after: layers,
            ..Self::default()
        }
    }

    pub fn of(context: &TrackContext, events: &[Hits], found: &[Found]) -> Self {
        let size = events.len().div_ceil(PARTS).max(1);
        let of_part = |(events, found): (&[Hits], &[Found])| {
            let mut part = Self::empty(context);
            for (hits, (tracks, track_hits)) in events.iter().zip(found) {
                for (row, rows) in (0..tracks.rows()).zip(hit_lists(tracks, track_hits, 0)) {
                    let track = linearise(context.geometry, hits, tracks, row, rows);
                    track
                        .and_then(|track| TrackEquations::of(context, hits, &track))
                        .iter()
                        .for_each(|track| part.add(context, track));
                }
            }
            part
        };
        let parts: Vec<_> = events.par_chunks(size).zip(found.par_chunks(size)).map(of_part).collect();
        parts.into_iter().fold(Self::empty(context), Self::merged)
    }

    fn add(&mut self, context: &TrackContext, track: &TrackEquations) {
        self.tracks += 1;
        self.chi2 += track.chi2;
        self.ndof += track.ndof;
        let corrections = track.hits.iter().map(|hit| hit.derivatives * context.corrections[hit.module as usize]);
        let corrected = DVector::from_iterator(track.weighted.len(), corrections.flat_map(|pair| [pair.x, pair.y]));
        let uncorrected = &track.weighted - &track.weights * corrected;
        for (index, hit) in track.hits.iter().enumerate() {
            let module = hit.module as usize;
            self.hits[module] += 1;
            self.gradient[module] += hit.derivatives.transpose() * track.weighted.fixed_rows::<2>(2 * index);
            for (other_index, other) in track.hits.iter().enumerate().filter(|(_, other)| hit.module <= other.module) {
                let block = hit.derivatives.transpose()
                    * track.weights.fixed_view::<2, 2>(2 * index, 2 * other_index)
                    * other.derivatives;
                *self.blocks.entry([hit.module, other.module]).or_insert_with(Matrix6::zeros) += block;
            }
            // A residual over its own weight is that of a fit without it.
            let layer = context.detector.modules.layer[module] as usize;
            for (axis, row) in (2 * index..2 * index + 2).enumerate() {
                let variance = 1.0 / track.weights[(row, row)];
                self.before[layer][axis].add((uncorrected[row] * variance) as f32, variance as f32, 0.0);
                self.after[layer][axis].add((track.weighted[row] * variance) as f32, variance as f32, 0.0);
            }
        }
    }

    fn merged(mut self, other: Self) -> Self {
        for (pair, block) in other.blocks {
            *self.blocks.entry(pair).or_insert_with(Matrix6::zeros) += block;
        }
        self.gradient.iter_mut().zip(other.gradient).for_each(|(sum, more)| *sum += more);
        self.hits.iter_mut().zip(other.hits).for_each(|(sum, more)| *sum += more);
        for (sums, more) in [(&mut self.before, other.before), (&mut self.after, other.after)] {
            sums.as_flattened_mut().iter_mut().zip(more.as_flattened()).for_each(|(sum, more)| sum.merge(more));
        }
        Self { tracks: self.tracks + other.tracks, chi2: self.chi2 + other.chi2, ndof: self.ndof + other.ndof, ..self }
    }

    /// What the tracks say of one module while all others stay.
    pub fn own_block(&self, module: u32) -> Matrix6<f64> {
        self.blocks.get(&[module; 2]).copied().unwrap_or_else(Matrix6::zeros)
    }

    /// Whether this move of all modules leaves the tracks' chi2 nearly as it is.
    pub fn is_blind_to(&self, moves: &[Vector6<f64>]) -> bool {
        let (mut own, mut shared) = (0.0, 0.0);
        for (&[first, second], block) in &self.blocks {
            let product = moves[first as usize].dot(&(block * moves[second as usize]));
            *(if first == second { &mut own } else { &mut shared }) += product;
        }
        // A move along the tracks is seen only through rounding errors.
        let as_shift = |(module, of_module): (u32, &Vector6<f64>)| {
            self.own_block(module).fixed_view::<3, 3>(0, 0).trace() * of_module.norm_squared()
        };
        let across: f64 = (0..).zip(moves).map(as_shift).sum();
        own + 2.0 * shared <= BLIND_SHARE * own || own <= ROUNDING_SHARE * across
    }
}
