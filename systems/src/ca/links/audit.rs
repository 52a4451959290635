//! What the links' cuts removed.

use crate::ca::audit::PointAudit;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::cuts::{circles_the_beam, is_aligned};
use super::{LayerCuts, LinkCuts, LinkFinder, LinkSettings};
use crate::audit::{Audit, Looser, Verdict, needed, steps};
use crate::ca::doublets::{Doublets, DoubletsByHit};
use crate::ca::hit_index::Points;
use crate::physics::lanes::{self, Floats, LANES, minus};

/// Opens a cut on a curvature in 1/mm, or on a distance in mm.
const OPEN: f32 = 1e9;

steps! { "links":
    LINKS "links" costs_hits {
        THETA_BARREL "links.theta_barrel" "the least theta in GeV that passes";
        THETA_DISK "links.theta_disk" "the least theta in GeV that passes";
        MIN_PT "links.min_pt" "pT in GeV, with what is forgiven";
        INNERMOST_D0 "links.max_d0_innermost" "|d0| in mm, less what is forgiven";
        MAX_D0 "links.max_d0" "|d0| in mm, less what is forgiven";
    }
}

pub(super) struct Auditor {
    pub audit: Audit,
    pub settings: LinkSettings,
    /// For each layer.
    pub is_barrel: Vec<bool>,
    pub is_innermost: Vec<bool>,
}

/// The cuts on the triplets of three layers.
#[derive(Clone, Copy)]
struct Sieve(LinkCuts, LayerCuts);

impl Sieve {
    /// The bits of the `firsts` that are not aligned, not stiff, and not near the beam.
    fn failed(&self, points: &Points, firsts: &[u32], rest: [u32; 2]) -> [u32; 3] {
        let (Self(cuts, layer), columns) = (self, [&points.r, &points.z, &points.x, &points.y]);
        let gathered =
            columns.map(|column| std::array::from_fn(|lane| column[firsts[lane.min(firsts.len() - 1)] as usize]));
        dispatch!(Level::new(), simd => {
            let first = lanes::blocks(simd, &gathered);
            let [middle, last] = rest.map(|point| columns.map(|column| Floats::splat(simd, column[point as usize])));
            let (rz, xy) = ([first, middle, last].map(|own| [own[0], own[1]]), [first, middle, last].map(|own| [own[2], own[3]]));
            let aligned = is_aligned(minus(rz[2], rz[0]), minus(rz[2], rz[1]), layer.tolerance2, cuts.position_error);
            let stiff = circles_the_beam(cuts, xy, Floats::splat(simd, OPEN));
            let near = circles_the_beam(&LinkCuts { max_curvature: OPEN, ..*cuts }, xy, Floats::splat(simd, layer.max_d0));
            [!aligned.to_bitmask() as u32, !stiff.to_bitmask() as u32, !near.to_bitmask() as u32]
        })
    }
}

impl Auditor {
    pub fn run(&self, stage: &LinkFinder, points: &Points, doublets: &Doublets, by_hit: &DoubletsByHit) {
        let layer = |point: u32| points.layer_key[point as usize] as usize;
        let before = |point: u32| {
            &doublets.inner[by_hit.first[point as usize] as usize..][..by_hit.count[point as usize] as usize]
        };
        let sieve = |first: u32, middle: u32| {
            Sieve(stage.cuts, LayerCuts { max_d0: stage.layers[layer(first)].max_d0, ..stage.layers[layer(middle)] })
        };
        for (&middle, &last) in doublets.inner.iter().zip(&doublets.outer) {
            for firsts in before(middle).chunk_by(|&a, &b| layer(a) == layer(b)).flat_map(|run| run.chunks(LANES)) {
                let [kinked, soft, far] = sieve(firsts[0], middle).failed(points, firsts, [middle, last]);
                let mut failed = [0, 0, soft, 0, 0];
                failed[if self.is_barrel[layer(middle)] { 0 } else { 1 }] = kinked;
                failed[if self.is_innermost[layer(firsts[0])] { 3 } else { 4 }] = far;
                self.audit.tally_block(&LINKS, &points.hits(&[middle, last]), &points.hits(firsts), &failed);
            }
        }
        for group in self.audit.groups(points) {
            let own_before = |point: u32| before(point).iter().copied().filter(|inner| group.contains(inner));
            let doublets = group.iter().flat_map(|&last| own_before(last).map(move |middle| [middle, last]));
            let links = doublets.flat_map(|[middle, last]| own_before(middle).map(move |first| [first, middle, last]));
            let parts: Vec<_> = links.map(|own| (own, self.verdict(sieve(own[0], own[1]), points, own))).collect();
            self.audit.judge_parts(&LINKS, points, &parts);
        }
    }

    fn verdict(&self, Sieve(cuts, own): Sieve, points: &Points, [first, middle, last]: [u32; 3]) -> Verdict {
        let (settings, layer) = (&self.settings, |point: u32| points.layer_key[point as usize] as usize);
        let passes = |cuts, own| Sieve(cuts, own).failed(points, &[first], [middle, last]).map(|bits| bits & 1 == 0);
        let (theta_cut, theta) = match self.is_barrel[layer(middle)] {
            true => (&THETA_BARREL, settings.theta_barrel as f32),
            false => (&THETA_DISK, settings.theta_disk as f32),
        };
        let (d0_cut, min_pt) =
            (if self.is_innermost[layer(first)] { &INNERMOST_D0 } else { &MAX_D0 }, settings.min_pt as f32);
        let with_theta = |other: f32| {
            let tolerance2 = own.tolerance2 + (other * other - theta * theta) / settings.reference_p.powi(2) as f32;
            passes(cuts, LayerCuts { tolerance2, ..own })[0]
        };
        let with_pt = |pt: f32| passes(LinkCuts { max_curvature: cuts.max_curvature * min_pt / pt, ..cuts }, own)[1];
        let with_d0 = |max_d0: f32| passes(cuts, LayerCuts { max_d0, ..own })[2];
        let [is_aligned, is_stiff, is_near] = passes(cuts, own);
        Verdict::default()
            .test_with(theta_cut, is_aligned, || needed(theta, Looser::Higher, with_theta), theta)
            .test_with(&MIN_PT, is_stiff, || needed(min_pt, Looser::Lower, with_pt), min_pt)
            .test_with(d0_cut, is_near, || needed(own.max_d0, Looser::Higher, with_d0), own.max_d0)
    }
}
