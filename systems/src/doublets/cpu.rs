//! The doublet search on the CPU.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x16};

use super::cuts::{End, is_doublet};
use super::{Doublets, DoubletsByHit, Pairs, Rules};
use crate::hit_index::azimuth::window;
use crate::hit_index::{PhiBins, Points};
use crate::lanes::{self, Floats, LANES};
use crate::prelude::*;

/// The columns that the cuts read, long enough for a whole block at any row.
#[derive(Default)]
pub(super) struct Padded {
    r: Vec<f32>,
    z: Vec<f32>,
    phi: Vec<i32>,
    size: Vec<f32>,
    /// The inner hits found for one outer hit.
    found: Vec<u32>,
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
    lanes::pad(&mut padded.r, points.r.iter().copied());
    lanes::pad(&mut padded.z, points.z.iter().copied());
    lanes::pad(&mut padded.phi, points.phi.iter().copied());
    lanes::pad(&mut padded.size, points.size.iter().copied());
    padded.found.resize(points.rows() + LANES, 0);
    by_hit.shape_like(points);
    doublets.clear();
    for event in 0..points.events() {
        let largest = dispatch!(Level::new(), simd => find_in_event(simd, rules, pairs, points, bins, padded, event, by_hit, doublets));
        if !rules.limit.end_event(doublets, largest, notes) {
            by_hit.count[points.event(event)].fill(0);
            by_hit.first[points.event(event)].fill(doublets.rows() as u32);
        }
    }
}

/// Returns the most doublets on one hit.
#[inline(always)]
fn find_in_event<S: Simd>(
    simd: S,
    rules: &Rules,
    pairs: &Pairs,
    points: &Points,
    bins: &PhiBins,
    padded: &mut Padded,
    event: usize,
    by_hit: &mut DoubletsByHit,
    doublets: &mut Doublets,
) -> u32 {
    let cuts = rules.cuts;
    let first_key = event as u32 * cuts.layers;
    // Slices of one known length share their bounds check.
    let length = points.rows() + LANES;
    let (r_column, z_column, size_column) = (&padded.r[..length], &padded.z[..length], &padded.size[..length]);
    let (phi_column, found_rows) = (&padded.phi[..length], &mut padded.found[..length]);
    let mut largest = 0;
    for row in points.event(event) {
        let [r, z, size] = [points.r[row], points.z[row], points.size[row]];
        let [r, z, size] = [Floats::splat(simd, r), Floats::splat(simd, z), Floats::splat(simd, size)];
        let outer = End { r, z, phi: i32x16::splat(simd, points.phi[row]), size };
        let first = doublets.inner.len();
        let (mut tests, mut found) = (0, 0);
        for pair in pairs.ending_on(points.layer_key[row] - first_key) {
            let Some(reach) = pair.reach(points.r[row]) else { continue };
            for run in window(bins, first_key + pair.inner, points.phi[row], reach) {
                tests += run.len();
                let mut start = run.start;
                while start < run.end {
                    let inner = End {
                        r: lanes::load(simd, r_column, start),
                        z: lanes::load(simd, z_column, start),
                        phi: i32x16::from_slice(simd, &phi_column[start..start + LANES]),
                        size: lanes::load(simd, size_column, start),
                    };
                    let passed = lanes::first_bits(is_doublet(&cuts, pair, inner, outer), run.end - start);
                    found += lanes::write_set(simd, passed, start as u32, &mut found_rows[found..]);
                    start += LANES;
                }
            }
        }
        doublets.inner.extend_from_slice(&found_rows[..found]);
        doublets.outer.resize(doublets.inner.len(), row as u32);
        let count = if tests > cuts.max_tests as usize { Limit::EXCEEDED } else { found as u32 };
        (by_hit.count[row], by_hit.first[row]) = (count, first as u32);
        largest = largest.max(count);
        if rules.limit.is_passed(doublets, largest) {
            break;
        }
    }
    largest
}
