//! Fitting and splitting clusters, on the CPU.

use std::ops::Range;

use super::{Finder, Line, Site, Sites};
use crate::prelude::*;

/// Rounds of 2-means after which a split is taken as it stands.
const MAX_SPLIT_ROUNDS: u32 = 20;

pub(super) fn fit_and_split(finder: &Finder, rows: Range<usize>, line: &mut Line, sites: &mut Sites) {
    for root in rows.clone() {
        if line.cluster[root] as usize == root {
            let extent = extent(finder, &rows, line, root);
            sites.set(root, fit(line, root, extent, finder.outlier_chi2));
        }
    }
    if finder.splits == 0 {
        return;
    }
    for root in rows.clone() {
        if line.cluster[root] as usize == root {
            split(finder, line, sites, root);
        }
    }
    for home in rows {
        if sites.is_vertex[home] != 0 {
            let extent = sites.from_row[home] as usize..sites.to_row[home] as usize;
            sites.set(home, fit(line, home, extent, finder.final_outlier_chi2));
        }
    }
}

/// The rows from a cluster's first track to its last. It has no gap above the largest distance.
fn extent(finder: &Finder, rows: &Range<usize>, line: &Line, root: usize) -> Range<usize> {
    let furthest = |outwards: &mut dyn Iterator<Item = usize>| {
        let mut member = root;
        for row in outwards {
            if (line.z[row] - line.z[member]).abs() > finder.max_distance {
                break;
            }
            if line.cluster[row] as usize == root {
                member = row;
            }
        }
        member
    };
    furthest(&mut (rows.start..root).rev())..furthest(&mut (root + 1..rows.end)) + 1
}

/// The weighted mean, in one pass: it still includes the outliers that it then removes.
fn fit(line: &mut Line, home: usize, extent: Range<usize>, outlier_chi2: f32) -> Site {
    // Sums are relative to a track of the cluster, so that they keep their precision.
    let origin = line.z[home];
    let (mut weight, mut moment) = (0.0, 0.0);
    for row in extent.clone().filter(|&row| line.vertex[row] as usize == home) {
        weight += 1.0 / line.variance[row];
        moment += (line.z[row] - origin) / line.variance[row];
    }
    let mean = moment / weight;
    let (mut chi2, mut tracks, mut sum_pt2) = (0.0, 0, 0.0);
    for row in extent.clone() {
        if line.vertex[row] as usize == home {
            let own_chi2 = (line.z[row] - origin - mean).powi(2) / line.variance[row];
            if own_chi2 > outlier_chi2 {
                line.vertex[row] = NONE;
            } else {
                (chi2, tracks, sum_pt2) = (chi2 + own_chi2, tracks + 1, sum_pt2 + line.pt2[row]);
            }
        }
    }
    let ndof = tracks.max(1) - 1;
    let scaled = weight * ndof as f32 / chi2;
    let weight = if ndof > 0 && scaled.is_finite() { scaled } else { weight };
    let (from_row, to_row) = (extent.start as u32, extent.end as u32);
    Site { is_vertex: (tracks > 0).into(), place: 0, from_row, to_row, z: origin + mean, weight, chi2, ndof, sum_pt2 }
}

/// Weighted 2-means. In one dimension the two sides are simply those of a boundary.
fn split(finder: &Finder, line: &mut Line, sites: &mut Sites, root: usize) {
    let site = sites.row(root);
    if site.is_vertex == 0 || site.ndof < finder.split_min_ndof || site.chi2 < finder.split_chi2 * site.ndof as f32 {
        return;
    }
    let extent = site.from_row as usize..site.to_row as usize;
    let (mut boundary, mut separation, mut last_upper) = (0.0, 0.0, NONE);
    for _ in 0..MAX_SPLIT_ROUNDS {
        let (mut weights, mut moments, mut upper) = ([0.0f32; 2], [0.0f32; 2], 0);
        for row in extent.clone().filter(|&row| line.vertex[row] as usize == root) {
            let x = line.z[row] - site.z;
            let side = usize::from(x >= boundary);
            weights[side] += 1.0 / line.variance[row];
            moments[side] += x / line.variance[row];
            upper += side as u32;
        }
        if upper == last_upper {
            break;
        }
        if weights.contains(&0.0) {
            return;
        }
        let (low, high) = (moments[0] / weights[0], moments[1] / weights[1]);
        (boundary, last_upper) = (0.5 * (low + high), upper);
        separation = (high - low).powi(2) / (1.0 / weights[0] + 1.0 / weights[1]);
    }
    if separation < finder.split_min_separation {
        return;
    }
    let Some(home) = extent.clone().rfind(|&row| row != root && line.cluster[row] as usize == root) else { return };
    sites.set(home, site);
    for row in extent {
        if line.vertex[row] as usize == root && line.z[row] - site.z >= boundary {
            line.vertex[row] = home as u32;
        }
    }
}
