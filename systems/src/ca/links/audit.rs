//! Tells `helixa explain` which cut removed each link.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::cuts::{is_aligned_in_rz, passes_circle_cuts};
use super::{LayerCuts, LinkCuts, LinkFinder, LinkSettings};
use crate::audit::{Audit, Looser, Verdict, needed, steps};
use crate::ca::audit::PointAudit;
use crate::ca::doublets::{Doublets, DoubletsByHit};
use crate::ca::hit_index::Points;
use crate::physics::lanes::{self, Floats, LANES, minus};

/// A limit that nothing fails, as a curvature in 1/mm or as a distance in mm.
const OPEN: f32 = 1e9;

steps! { "links":
    LINKS "links" costs_hits {
        THETA_BARREL "links.theta_barrel" "kink in (r, z) at a barrel hit, as the theta in GeV that would pass it";
        THETA_DISK "links.theta_disk" "kink in (r, z) at a disk hit, as the theta in GeV that would pass it";
        MIN_PT "links.min_pt" "pT in GeV of the circle through three hits, after allowing for errors";
        INNERMOST_D0 "links.max_d0_innermost" "|d0| in mm of the circle through three hits, after allowing for errors";
        MAX_D0 "links.max_d0" "|d0| in mm of the circle through three hits, after allowing for errors";
    }
}

pub(super) struct Auditor {
    pub audit: Audit,
    pub settings: LinkSettings,
    /// Whether each layer is a barrel.
    pub is_barrel: Vec<bool>,
    /// Whether each layer is the innermost barrel.
    pub is_innermost: Vec<bool>,
}

/// All that decides whether three hits on given layers form a link.
#[derive(Clone, Copy)]
struct TripletCuts {
    cuts: LinkCuts,
    layer: LayerCuts,
}

impl TripletCuts {
    fn new(stage: &LinkFinder, first_layer: usize, middle_layer: usize) -> Self {
        let layer = LayerCuts { max_d0: stage.layers[first_layer].max_d0, ..stage.layers[middle_layer] };
        Self { cuts: stage.cuts, layer }
    }

    /// Returns, for the cuts in (r, z), on pT and on d0, one bit for each of the `firsts` that fails it.
    fn failed(&self, points: &Points, firsts: &[u32], middle_and_last: [u32; 2]) -> [u32; 3] {
        let Self { cuts, layer } = self;
        let columns = [&points.r, &points.z, &points.x, &points.y];
        let gathered =
            columns.map(|column| std::array::from_fn(|lane| column[firsts[lane.min(firsts.len() - 1)] as usize]));
        dispatch!(Level::new(), simd => {
            let first = lanes::blocks(simd, &gathered);
            let [middle, last] =
                middle_and_last.map(|point| columns.map(|column| Floats::splat(simd, column[point as usize])));
            let rz = [first, middle, last].map(|[r, z, _, _]| [r, z]);
            let xy = [first, middle, last].map(|[_, _, x, y]| [x, y]);
            let (chord, second) = (minus(rz[2], rz[0]), minus(rz[2], rz[1]));
            let any_pt = LinkCuts { max_curvature: OPEN, ..*cuts };
            let by_rz = is_aligned_in_rz(chord, second, layer.tolerance2, cuts.position_error);
            let by_pt = passes_circle_cuts(cuts, xy, Floats::splat(simd, OPEN));
            let by_d0 = passes_circle_cuts(&any_pt, xy, Floats::splat(simd, layer.max_d0));
            [!by_rz.to_bitmask() as u32, !by_pt.to_bitmask() as u32, !by_d0.to_bitmask() as u32]
        })
    }

    /// Tells whether one triplet passes the cuts in (r, z), on pT and on d0.
    fn passes(&self, points: &Points, [first, middle, last]: [u32; 3]) -> [bool; 3] {
        self.failed(points, &[first], [middle, last]).map(|bits| bits & 1 == 0)
    }
}

impl Auditor {
    /// Counts what each cut does to all pairs of doublets that share a hit, and then judges each particle's links.
    pub fn run(&self, stage: &LinkFinder, points: &Points, doublets: &Doublets, by_hit: &DoubletsByHit) {
        let layer = |point: u32| points.layer_key[point as usize] as usize;
        let inner_hits = |point: u32| {
            &doublets.inner[by_hit.first[point as usize] as usize..][..by_hit.count[point as usize] as usize]
        };
        let counted = if self.audit.is_counting() { doublets.inner.len() } else { 0 };
        for (&middle, &last) in doublets.inner.iter().zip(&doublets.outer).take(counted) {
            let by_layer = inner_hits(middle).chunk_by(|&a, &b| layer(a) == layer(b));
            for firsts in by_layer.flat_map(|run| run.chunks(LANES)) {
                let cuts = TripletCuts::new(stage, layer(firsts[0]), layer(middle));
                let [by_rz, by_pt, by_d0] = cuts.failed(points, firsts, [middle, last]);
                // These are in the order of the cuts of `LINKS`.
                let mut failed = [0, 0, by_pt, 0, 0];
                failed[if self.is_barrel[layer(middle)] { 0 } else { 1 }] = by_rz;
                failed[if self.is_innermost[layer(firsts[0])] { 3 } else { 4 }] = by_d0;
                self.audit.tally_block(&LINKS, &points.hits(&[middle, last]), &points.hits(firsts), &failed);
            }
        }
        for group in self.audit.groups(points) {
            let inner_in_group = |point: u32| inner_hits(point).iter().copied().filter(|inner| group.contains(inner));
            let mut parts = Vec::new();
            for &last in &group {
                for middle in inner_in_group(last) {
                    for first in inner_in_group(middle) {
                        let triplet = [first, middle, last];
                        parts.push((triplet, self.verdict(stage, points, triplet)));
                    }
                }
            }
            self.audit.judge_parts(&LINKS, points, &parts);
        }
    }

    /// Judges one triplet. For each cut that it fails, the value is the setting at which it would just pass.
    fn verdict(&self, stage: &LinkFinder, points: &Points, triplet: [u32; 3]) -> Verdict {
        let settings = &self.settings;
        let [first_layer, middle_layer, _] = triplet.map(|point| points.layer_key[point as usize] as usize);
        let current = TripletCuts::new(stage, first_layer, middle_layer);
        let (theta_cut, theta) = match self.is_barrel[middle_layer] {
            true => (&THETA_BARREL, settings.theta_barrel as f32),
            false => (&THETA_DISK, settings.theta_disk as f32),
        };
        let d0_cut = if self.is_innermost[first_layer] { &INNERMOST_D0 } else { &MAX_D0 };
        let min_pt = settings.min_pt as f32;
        let max_d0 = current.layer.max_d0;

        let with_theta = |other: f32| {
            let mut changed = current;
            changed.layer.tolerance2 += (other * other - theta * theta) / settings.reference_p.powi(2) as f32;
            changed.passes(points, triplet)[0]
        };
        let with_pt = |other: f32| {
            let mut changed = current;
            changed.cuts.max_curvature = current.cuts.max_curvature * min_pt / other;
            changed.passes(points, triplet)[1]
        };
        let with_d0 = |other: f32| {
            let mut changed = current;
            changed.layer.max_d0 = other;
            changed.passes(points, triplet)[2]
        };
        let [by_rz, by_pt, by_d0] = current.passes(points, triplet);
        Verdict::default()
            .test_with(theta_cut, by_rz, || needed(theta, Looser::Higher, with_theta), theta)
            .test_with(&MIN_PT, by_pt, || needed(min_pt, Looser::Lower, with_pt), min_pt)
            .test_with(d0_cut, by_d0, || needed(max_d0, Looser::Higher, with_d0), max_d0)
    }
}
