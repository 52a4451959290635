//! Finds the second hit that a cell's track leaves where modules overlap.

use glam::Vec2;
use helixa_core::hits::Hits;

use super::Rules;
use crate::hit_index::azimuth::window;
use crate::hit_index::{PhiBins, Points};
use crate::prelude::*;

/// Two hits closer than this along the track, in mm, are on one module.
const MIN_SEPARATION_MM: f32 = 0.2;

/// The twins of a cell's inner and outer point, or [`NONE`].
pub(super) fn find(rules: &Rules, hits: &Hits, points: &Points, bins: &PhiBins, ends: [usize; 2]) -> [u32; 2] {
    let xy = |point: usize| Vec2::new(points.x[point], points.y[point]);
    let chord = xy(ends[1]) - xy(ends[0]);
    let length = chord.length();
    // The circle through both hits and the beam turns by twice this angle between them.
    let sin = xy(ends[1]).perp_dot(xy(ends[0])) / (points.r[ends[0]] * points.r[ends[1]]);
    let cos = (1.0 - sin * sin).max(0.0).sqrt();
    let (curvature, slope) = (2.0 * sin / length, (points.z[ends[1]] - points.z[ends[0]]) / length);

    [(ends[0], sin), (ends[1], -sin)].map(|(point, sin)| {
        let tangent = Vec2::new(cos, sin).rotate(chord) / length;
        let hit = points.source[point] as usize;
        let layer = rules.layers[usize::from(hits.layer[hit])];
        let (mut best, mut least) = (NONE, rules.fishbone.max_twin_chi2);
        for other in window(bins, points.layer_key[point], points.phi[point], layer.reach).into_iter().flatten() {
            let step = xy(other) - xy(point);
            let (along, dz) = (step.dot(tangent), points.z[other] - points.z[point]);
            let (aside, above) = (tangent.perp_dot(step) + 0.5 * curvature * along * along, dz - slope * along);
            if above * above > rules.fishbone.max_twin_distance2 * (1.0 + slope * slope) {
                continue;
            }
            let other_hit = points.source[other] as usize;
            let (path2, variance) = (along * along + dz * dz, |sigma: &[f32]| sigma[hit].powi(2) + sigma[other_hit].powi(2));
            let drift = rules.fishbone.twin_angle2 * path2;
            let v_in_z2 = if layer.is_barrel != 0 { 1.0 } else { slope * slope };
            let chi2 = aside * aside / (variance(&hits.sigma_u) + drift)
                + above * above / (variance(&hits.sigma_v) * v_in_z2 + drift * (1.0 + slope * slope));
            let is_elsewhere = path2 > MIN_SEPARATION_MM.powi(2) && (hits.module[hit] != hits.module[other_hit] || hits.module[hit] == NONE);
            if chi2 < least && is_elsewhere {
                (best, least) = (other as u32, chi2);
            }
        }
        best
    })
}
