//! Fits and splits clusters on the CPU, by the rules of CMS (Bocci et al., Front. Big Data 3, 2020).

use std::ops::Range;

use helixa_shaders::vertexing::vertices::constants::MAX_SPLIT_ROUNDS;

use super::{SortedTracks, VertexCuts, VertexFit, VertexFits};
use crate::prelude::*;

/// Fits the clusters among the `rows` of one event. If the cuts ask for it, it splits them and fits them again.
pub(super) fn fit_and_split(cuts: &VertexCuts, rows: Range<usize>, tracks: &mut SortedTracks, fits: &mut VertexFits) {
    for root in rows.clone() {
        if tracks.cluster[root] as usize == root {
            let extent = cluster_extent(cuts, &rows, tracks, root);
            fits.set(root, fit_vertex(tracks, root, extent, cuts.outlier_chi2));
        }
    }
    if cuts.splits == 0 {
        return;
    }
    for root in rows.clone() {
        if tracks.cluster[root] as usize == root {
            split_cluster(cuts, tracks, fits, root);
        }
    }
    for vertex in rows {
        if fits.is_vertex[vertex] != 0 {
            let extent = fits.row(vertex).extent();
            fits.set(vertex, fit_vertex(tracks, vertex, extent, cuts.final_outlier_chi2));
        }
    }
}

impl VertexFit {
    fn extent(&self) -> Range<usize> {
        self.from_row as usize..self.to_row as usize
    }
}

/// Returns the rows from a cluster's first track to its last. A cluster has no gap above `max_distance`, so the search
/// ends at the first such gap to each side.
fn cluster_extent(cuts: &VertexCuts, rows: &Range<usize>, tracks: &SortedTracks, root: usize) -> Range<usize> {
    let furthest_member = |outwards: &mut dyn Iterator<Item = usize>| {
        let mut member = root;
        for row in outwards {
            if (tracks.z[row] - tracks.z[member]).abs() > cuts.max_distance {
                break;
            }
            if tracks.cluster[row] as usize == root {
                member = row;
            }
        }
        member
    };
    let first = furthest_member(&mut (rows.start..root).rev());
    let last = furthest_member(&mut (root + 1..rows.end));
    first..last + 1
}

/// Fits a vertex as the weighted mean of its tracks, and removes the outliers from it.
///
/// With w = 1 / variance for each track, the least-squares position is sum(w z) / sum(w), and its weight is sum(w).
/// A track is an outlier if w (z - mean)^2 is above `outlier_chi2`. As in CMS, there is a single pass, so the position
/// and the weight still include the outliers, and the weight is scaled by ndof / chi2 in both directions.
fn fit_vertex(tracks: &mut SortedTracks, vertex: usize, extent: Range<usize>, outlier_chi2: f32) -> VertexFit {
    // Sums are relative to a track of the cluster, so that they keep their precision.
    let origin = tracks.z[vertex];
    let mut weight = 0.0;
    let mut moment = 0.0;
    for row in extent.clone().filter(|&row| tracks.vertex[row] as usize == vertex) {
        weight += 1.0 / tracks.variance[row];
        moment += (tracks.z[row] - origin) / tracks.variance[row];
    }
    let mean = moment / weight;

    let mut chi2 = 0.0;
    let mut n_tracks = 0;
    let mut sum_pt2 = 0.0;
    for row in extent.clone() {
        if tracks.vertex[row] as usize != vertex {
            continue;
        }
        let track_chi2 = (tracks.z[row] - origin - mean).powi(2) / tracks.variance[row];
        if track_chi2 > outlier_chi2 {
            tracks.vertex[row] = NONE;
        } else {
            chi2 += track_chi2;
            n_tracks += 1;
            sum_pt2 += tracks.pt2[row];
        }
    }

    let ndof = n_tracks.max(1) - 1;
    let scaled_weight = weight * ndof as f32 / chi2;
    VertexFit {
        is_vertex: (n_tracks > 0).into(),
        output_row: 0,
        from_row: extent.start as u32,
        to_row: extent.end as u32,
        z: origin + mean,
        weight: if ndof > 0 && scaled_weight.is_finite() { scaled_weight } else { weight },
        chi2,
        ndof,
        sum_pt2,
    }
}

/// The tracks of one collision have chi2 / ndof near 1. Those of two equal collisions a distance d apart have about
/// 1 + (d / 2 sigma)^2, where sigma is a track's error. So the default cut of 9 tries pairs from about 6 sigma on.
fn may_be_two_vertices(cuts: &VertexCuts, fit: &VertexFit) -> bool {
    fit.is_vertex != 0 && fit.ndof >= cuts.split_min_ndof && fit.chi2 >= cuts.split_chi2 * fit.ndof as f32
}

/// The two halves of a trial split.
struct Halves {
    /// The z that divides them, in mm from the vertex.
    boundary: f32,
    /// The chi2 of the distance between their means m, whose variances are 1 / W: (m1 - m0)^2 / (1 / W0 + 1 / W1).
    separation: f32,
}

/// Divides a vertex's tracks by weighted 2-means. Returns `None` if a half is empty.
///
/// Each track goes to the nearer of the two means, which in one dimension is a boundary midway between them. So the
/// halves have stopped changing when the number of tracks above the boundary has.
fn two_means(tracks: &SortedTracks, vertex: usize, fit: &VertexFit) -> Option<Halves> {
    let mut halves = Halves { boundary: 0.0, separation: 0.0 };
    let mut previous_n_upper = NONE;
    for _ in 0..MAX_SPLIT_ROUNDS {
        let mut weights = [0.0f32; 2];
        let mut moments = [0.0f32; 2];
        let mut n_upper = 0;
        for row in fit.extent().filter(|&row| tracks.vertex[row] as usize == vertex) {
            let offset = tracks.z[row] - fit.z;
            let side = usize::from(offset >= halves.boundary);
            weights[side] += 1.0 / tracks.variance[row];
            moments[side] += offset / tracks.variance[row];
            n_upper += side as u32;
        }
        if n_upper == previous_n_upper {
            break;
        }
        if weights.contains(&0.0) {
            return None;
        }
        let low_mean = moments[0] / weights[0];
        let high_mean = moments[1] / weights[1];
        halves.boundary = 0.5 * (low_mean + high_mean);
        halves.separation = (high_mean - low_mean).powi(2) / (1.0 / weights[0] + 1.0 / weights[1]);
        previous_n_upper = n_upper;
    }
    Some(halves)
}

/// If the split is accepted, the lower half stays in the root's row, and the upper half takes another of the cluster's.
fn split_cluster(cuts: &VertexCuts, tracks: &mut SortedTracks, fits: &mut VertexFits, root: usize) {
    let fit = fits.row(root);
    if !may_be_two_vertices(cuts, &fit) {
        return;
    }
    let Some(halves) = two_means(tracks, root, &fit) else { return };
    if halves.separation < cuts.split_min_separation {
        return;
    }
    let is_spare_row = |&row: &usize| row != root && tracks.cluster[row] as usize == root;
    let Some(upper_vertex) = fit.extent().rfind(is_spare_row) else { return };
    fits.set(upper_vertex, fit);
    for row in fit.extent() {
        if tracks.vertex[row] as usize == root && tracks.z[row] - fit.z >= halves.boundary {
            tracks.vertex[row] = upper_vertex as u32;
        }
    }
}
