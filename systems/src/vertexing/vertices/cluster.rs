//! The three clusterers, on the CPU. Every tie goes to the lower row.
//!
//! "density" is after Rodriguez and Laio, and "dbscan" after Ester, Kriegel, Sander and Xu.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::{Finder, Line, Rules};
use crate::physics::lanes::{self, LANES};
use crate::prelude::*;
use helixa_core::results::TrackList;

/// The tracks of one event.
struct Neighbours<'a> {
    finder: &'a Finder,
    rows: Range<usize>,
    z: &'a [f32],
    variance: &'a [f32],
}

impl Neighbours<'_> {
    /// The lower rows within the largest distance.
    fn near_below(&self, row: usize) -> Range<usize> {
        let is_far = |z: &f32| self.z[row] - z > self.finder.max_distance;
        self.rows.start + self.z[self.rows.start..row].partition_point(is_far)..row
    }

    /// Charges each track for its near ones, and says whether the event may go on.
    fn are_covered(&self, allowance: &Allowance, line: &Line, notes: &mut Notes) -> bool {
        let (z, half_unit) = (&self.z[self.rows.clone()], allowance.unit as usize / 2);
        let is_near = |low: f32, high: f32| high - low <= self.finder.max_distance;
        // A track that is charged has half a unit of near ones to one side.
        let is_crowded = z.iter().zip(z.iter().skip(half_unit)).any(|(&low, &high)| is_near(low, high));
        !is_crowded
            || self.rows.clone().all(|row| {
                let above = self.z[row..self.rows.end].partition_point(|&other| is_near(self.z[row], other));
                allowance.covers(notes, line, row, self.near_below(row).len() + above)
            })
    }

    fn are_compatible(&self, a: usize, b: usize) -> bool {
        (self.z[a] - self.z[b]).powi(2) <= self.finder.max_chi2 * (self.variance[a] + self.variance[b])
    }

    fn are_neighbours(&self, a: usize, b: usize) -> bool {
        self.finder.near_is_enough != 0 || self.are_compatible(a, b)
    }

    /// Looks outwards to both sides, and stops as soon as nothing closer can come.
    fn closest_compatible(&self, row: usize, accept: impl Fn(usize) -> bool) -> Option<usize> {
        let distance = |other: usize| (self.z[other] - self.z[row]).abs();
        let fits = |other: usize| accept(other) && self.are_compatible(row, other);
        let mut least = self.finder.max_distance;
        let mut closest =
            (row + 1..self.rows.end).take_while(|&other| distance(other) <= least).find(|&other| fits(other));
        least = closest.map_or(least, distance);
        for other in (self.rows.start..row).rev() {
            if distance(other) > least {
                break;
            }
            if fits(other) {
                (closest, least) = (Some(other), distance(other));
            }
        }
        closest
    }

    /// How many other tracks are its neighbours.
    #[inline(always)]
    fn count<S: Simd>(&self, simd: S, row: usize, first_near: usize) -> u32 {
        let (finder, mut count) = (self.finder, 0);
        for start in (first_near..self.rows.end).step_by(LANES) {
            let distance = lanes::load(simd, self.z, start) - self.z[row];
            let mut counts = distance.abs().simd_le(finder.max_distance);
            if finder.near_is_enough == 0 {
                let variance = lanes::load(simd, self.variance, start) + self.variance[row];
                counts &= (distance * distance).simd_le(variance * finder.max_chi2);
            }
            count += lanes::first_bits(counts, self.rows.end - start).count_ones();
            if distance[LANES - 1] > finder.max_distance {
                break;
            }
        }
        count - 1
    }
}

/// Halves the path, because evenly spaced tracks make one as long as the event.
fn root_of(parents: &mut [u32], mut row: usize) -> usize {
    while parents[row] as usize != row {
        parents[row] = parents[parents[row] as usize];
        row = parents[row] as usize;
    }
    row
}

/// Fills the columns of `line` for the `rows` of one event.
pub(super) fn cluster(
    Rules { finder, allowance, .. }: &Rules,
    list: &TrackList,
    rows: Range<usize>,
    line: &mut Line,
    parents: &mut [u32],
    notes: &mut Notes,
) {
    for row in rows.clone() {
        let track = list.row(line.source[row] as usize);
        (line.z[row], line.variance[row], line.pt2[row]) =
            (track.z0, track.var_z0, track.pt.min(finder.pt_max).powi(2));
        parents[row] = row as u32;
    }
    let tracks = Neighbours { finder, rows: rows.clone(), z: &line.z, variance: &line.variance };
    if !tracks.are_covered(allowance, line, notes) {
        line.cluster[rows.clone()].fill(NONE);
        line.vertex[rows].fill(NONE);
        return;
    }
    dispatch!(Level::new(), simd => for row in rows.clone().filter(|&row| line.variance[row] <= finder.max_seed_variance) {
        line.density[row] = tracks.count(simd, row, tracks.near_below(row).start);
    });
    let density = &line.density;
    let is_core = |row: usize| density[row] >= finder.min_neighbours;
    for row in rows.clone() {
        if finder.follows_density != 0 {
            let outranks =
                |other: usize| density[other] > density[row] || (density[other] == density[row] && other < row);
            parents[row] = tracks.closest_compatible(row, outranks).unwrap_or(row) as u32;
        } else if is_core(row) {
            for other in tracks.near_below(row).filter(|&other| is_core(other) && tracks.are_neighbours(row, other)) {
                let (a, b) = (root_of(parents, row), root_of(parents, other));
                parents[a.max(b)] = a.min(b) as u32;
            }
        }
    }
    for row in rows {
        let member = if finder.follows_density != 0 || is_core(row) {
            Some(row)
        } else {
            tracks.closest_compatible(row, is_core)
        };
        let root = member.map(|member| root_of(parents, member)).filter(|&root| is_core(root));
        line.cluster[row] = root.map_or(NONE, |root| root as u32);
        line.vertex[row] = line.cluster[row];
    }
}
