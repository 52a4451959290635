//! Clusters tracks along z on the CPU, by the three methods of CMS (Bocci et al., Front. Big Data 3, 2020).
//!
//! Two tracks are *near* within `max_distance`, and *compatible* if their z0 also agree within their errors. A track's
//! *density* is its number of neighbours, and a *core* track has at least `min_neighbours`.
//!
//! - "density" (Rodriguez and Laio, Science 344 (2014) 1492): each track follows the closest compatible track of higher
//!   density. That makes trees whose roots are density peaks, and a tree with a core root is a cluster.
//! - "dbscan" (Ester, Kriegel, Sander and Xu): a cluster is a connected group of core tracks that are near. Every other
//!   track joins the closest compatible core track.
//! - "iterative" is "dbscan" with compatible tracks in place of near ones.
//!
//! Every tie goes to the lower row, so the result does not depend on the order of the work.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_core::results::TrackList;

use super::{SortedTracks, VertexCuts, VertexFinder};
use crate::physics::lanes::{self, LANES};
use crate::prelude::*;

/// Fills the columns of `tracks` for the `rows` of one event.
pub(super) fn cluster(
    stage: &VertexFinder,
    list: &TrackList,
    rows: Range<usize>,
    tracks: &mut SortedTracks,
    parents: &mut [u32],
    notes: &mut Notes,
) {
    let cuts = &stage.cuts;
    for row in rows.clone() {
        let track = list.row(tracks.source[row] as usize);
        tracks.z[row] = track.z0;
        tracks.variance[row] = track.var_z0;
        tracks.pt2[row] = track.pt.min(cuts.pt_max).powi(2);
        parents[row] = row as u32;
    }
    let event = EventTracks { cuts, rows: rows.clone(), z: &tracks.z, variance: &tracks.variance };
    if !event.is_within_work_limit(&stage.allowance, tracks, notes) {
        tracks.cluster[rows.clone()].fill(NONE);
        tracks.vertex[rows].fill(NONE);
        return;
    }
    // An imprecise track is compatible with several vertices at once, and would seem the densest. It keeps density 0.
    let precise_rows = rows.clone().filter(|&row| event.variance[row] <= cuts.max_seed_variance);
    dispatch!(Level::new(), simd => for row in precise_rows {
        tracks.density[row] = event.count_neighbours(simd, row);
    });
    for row in rows.clone() {
        event.choose_parent(row, &tracks.density, parents);
    }
    for row in rows {
        tracks.cluster[row] = event.cluster_of(row, &tracks.density, parents);
        tracks.vertex[row] = tracks.cluster[row];
    }
}

/// The tracks of one event, in order of z.
pub(super) struct EventTracks<'a> {
    pub cuts: &'a VertexCuts,
    pub rows: Range<usize>,
    pub z: &'a [f32],
    pub variance: &'a [f32],
}

impl EventTracks<'_> {
    /// Returns the near tracks before `row`.
    fn near_below(&self, row: usize) -> Range<usize> {
        let is_far = |z: &f32| self.z[row] - z > self.cuts.max_distance;
        let first = self.rows.start + self.z[self.rows.start..row].partition_point(is_far);
        first..row
    }

    /// Counts each track's near tracks against the work limit, and says whether the event may go on.
    pub fn is_within_work_limit(&self, allowance: &Allowance, tracks: &SortedTracks, notes: &mut Notes) -> bool {
        let are_near = |low: f32, high: f32| high - low <= self.cuts.max_distance;
        // A track counts only if it has a whole unit of near tracks, and so at least half a unit to one side.
        let z = &self.z[self.rows.clone()];
        let half_unit = allowance.unit as usize / 2;
        let is_crowded = z.iter().zip(z.iter().skip(half_unit)).any(|(&low, &high)| are_near(low, high));
        if !is_crowded {
            return true;
        }
        self.rows.clone().all(|row| {
            let near_above = self.z[row..self.rows.end].partition_point(|&other| are_near(self.z[row], other));
            allowance.covers(notes, tracks, row, self.near_below(row).len() + near_above)
        })
    }

    /// The z0 of two tracks from one vertex differ by a Gaussian whose variance is the sum of theirs. So this is a cut
    /// on a chi2 with one degree of freedom, and the default of 9 keeps 99.7 % of true pairs.
    pub fn are_compatible(&self, a: usize, b: usize) -> bool {
        (self.z[a] - self.z[b]).powi(2) <= self.cuts.max_chi2 * (self.variance[a] + self.variance[b])
    }

    /// Says whether two near tracks are neighbours.
    fn are_neighbours(&self, a: usize, b: usize) -> bool {
        self.cuts.near_is_enough != 0 || self.are_compatible(a, b)
    }

    /// Applies [`Self::are_neighbours`] to a block of tracks at a time.
    #[inline(always)]
    pub fn count_neighbours<S: Simd>(&self, simd: S, row: usize) -> u32 {
        let cuts = self.cuts;
        let mut count = 0;
        for start in (self.near_below(row).start..self.rows.end).step_by(LANES) {
            let distance = lanes::load(simd, self.z, start) - self.z[row];
            let mut is_neighbour = distance.abs().simd_le(cuts.max_distance);
            if cuts.near_is_enough == 0 {
                let variance = lanes::load(simd, self.variance, start) + self.variance[row];
                is_neighbour &= (distance * distance).simd_le(variance * cuts.max_chi2);
            }
            count += lanes::first_bits(is_neighbour, self.rows.end - start).count_ones();
            if distance[LANES - 1] > cuts.max_distance {
                break;
            }
        }
        // The track has counted itself.
        count - 1
    }

    /// Returns the closest compatible track that `accept` allows. It searches upwards and then downwards, and stops as
    /// soon as no closer track can come.
    fn closest_compatible(&self, row: usize, accept: impl Fn(usize) -> bool) -> Option<usize> {
        let distance = |other: usize| (self.z[other] - self.z[row]).abs();
        let may_follow = |other: usize| accept(other) && self.are_compatible(row, other);
        let mut near_above = (row + 1..self.rows.end).take_while(|&other| distance(other) <= self.cuts.max_distance);
        let mut closest = near_above.find(|&other| may_follow(other));
        let mut least = closest.map_or(self.cuts.max_distance, distance);
        for other in (self.rows.start..row).rev() {
            if distance(other) > least {
                break;
            }
            if may_follow(other) {
                closest = Some(other);
                least = distance(other);
            }
        }
        closest
    }

    #[inline(always)]
    fn choose_parent(&self, row: usize, density: &[u32], parents: &mut [u32]) {
        let is_core = |track: usize| density[track] >= self.cuts.min_neighbours;
        let outranks = |other: usize| density[other] > density[row] || (density[other] == density[row] && other < row);
        if self.cuts.follows_density != 0 {
            parents[row] = self.closest_compatible(row, outranks).unwrap_or(row) as u32;
        } else if is_core(row) {
            for other in self.near_below(row).filter(|&other| is_core(other) && self.are_neighbours(row, other)) {
                unite(parents, row, other);
            }
        }
    }

    /// Returns the root of a track's cluster, or [`NONE`] if the track is noise.
    #[inline(always)]
    fn cluster_of(&self, row: usize, density: &[u32], parents: &mut [u32]) -> u32 {
        let is_core = |track: usize| density[track] >= self.cuts.min_neighbours;
        let is_in_forest = self.cuts.follows_density != 0 || is_core(row);
        let member = if is_in_forest { Some(row) } else { self.closest_compatible(row, is_core) };
        let root = member.map(|member| root_of(parents, member));
        root.filter(|&root| is_core(root)).map_or(NONE, |root| root as u32)
    }
}

/// Halves the path on the way, because evenly spaced tracks make a path as long as the event.
fn root_of(parents: &mut [u32], mut row: usize) -> usize {
    while parents[row] as usize != row {
        parents[row] = parents[parents[row] as usize];
        row = parents[row] as usize;
    }
    row
}

/// Joins the trees of two tracks, by hanging the higher root under the lower.
#[inline(always)]
fn unite(parents: &mut [u32], first: usize, second: usize) {
    let first_root = root_of(parents, first);
    let second_root = root_of(parents, second);
    parents[first_root.max(second_root)] = first_root.min(second_root) as u32;
}
