//! What the doublets' cuts removed. Each is tried alone, on a pair whose other cuts are wide open.

use crate::ca::audit::PointAudit;
use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};

use super::cuts::{End, is_doublet, may_be_inner, may_be_outer, reach};
use super::pairs::{NO_CUT, SIZE_ROUNDING};
use super::{DoubletCuts, DoubletSettings, Pair, Pairs};
use crate::audit::{Audit, Cut, Looser, Verdict, needed, pairs, steps};
use crate::ca::hit_index::azimuth::{TURN, window};
use crate::ca::hit_index::{PhiBins, Points};
use crate::prelude::*;

const WIDTH: usize = 8;
const MIN_LAYERS: usize = 3;

steps! { "doublets":
    LAYERS "sets of hits" {
        USED_LAYERS "doublets.pairs" "layers that any pair uses";
    }
    DOUBLETS "doublets" costs_hits {
        PAIRED "doublets.pairs" "no pair joins two layers that follow one another";
        MAX_Z0 "doublets.max_z0" "|z0| in mm";
        MIN_PT "doublets.min_pt" "pT through the beam in GeV";
        MAX_DPHI "doublets.pairs.*.max_dphi" "step in azimuth in rad";
        INNER_Z "doublets.pairs.*.z" "z of the inner hit in mm";
        OUTER_R "doublets.pairs.*.outer_r" "radius of the outer hit in mm";
        MAX_DR "doublets.pairs.*.max_dr" "step in radius in mm";
        MIN_SIZE "doublets.pairs.*.min_size" "length of the inner cluster";
        SIZES "doublets.max_size_difference" "difference in cluster length";
        WINDOW "search window" "a hit is far from its layer's radius";
    }
}

/// The cuts of one pair.
#[derive(Clone, Copy)]
struct Sieve(DoubletCuts, Pair);

impl Sieve {
    /// One for each cut of [`DOUBLETS`]. The last is whole, since its window follows from the others.
    fn apart(self) -> [Self; 10] {
        let Self(cuts, pair) = self;
        let no_cuts = DoubletCuts { origin_cut: 0, momentum_cut: 0, ..cuts };
        let open = Pair {
            max_dphi: NO_CUT,
            reach_at_zero: NO_CUT,
            z_min: -NO_CUT,
            z_max: NO_CUT,
            outer_r_min: 0.0,
            outer_r_max: NO_CUT,
            max_dr: NO_CUT,
            min_size: 0.0,
            has_size_cuts: 0,
            ..pair
        };
        [
            Self(no_cuts, open),
            Self(DoubletCuts { momentum_cut: 0, ..cuts }, open),
            Self(DoubletCuts { origin_cut: 0, ..cuts }, open),
            Self(no_cuts, Pair { max_dphi: pair.max_dphi, ..open }),
            Self(no_cuts, Pair { z_min: pair.z_min, z_max: pair.z_max, ..open }),
            Self(no_cuts, Pair { outer_r_min: pair.outer_r_min, outer_r_max: pair.outer_r_max, ..open }),
            Self(DoubletCuts { momentum_cut: 0, max_z0: NO_CUT, ..cuts }, Pair { max_dr: pair.max_dr, ..open }),
            Self(no_cuts, Pair { min_size: pair.min_size, ..open }),
            Self(no_cuts, Pair { has_size_cuts: pair.has_size_cuts, ..open }),
            self,
        ]
    }
}

/// From the outer point's azimuth to the inner one's, across the seam too.
fn turn(points: &Points, inner: u32, outer: u32) -> i32 {
    (points.phi[inner as usize] - points.phi[outer as usize] + TURN / 2).rem_euclid(TURN) - TURN / 2
}

/// For each sieve, the bits of the `inners` that fail it. There are from one to [`WIDTH`] of them.
fn failed<const N: usize>(sieves: &[Sieve; N], points: &Points, inners: &[u32], outer: u32) -> [u32; N] {
    let describe = |point: u32| {
        let (row, phi) = (point as usize, points.phi[outer as usize] + turn(points, point, outer));
        [points.r[row], points.z[row], phi as f32, points.size[row]]
    };
    let (inners, outer): ([_; WIDTH], _) =
        (std::array::from_fn(|lane| describe(inners[lane.min(inners.len() - 1)])), describe(outer));
    let mut failed = [0; N];
    dispatch!(Level::new(), simd => {
        let [inner, outer] = [inners, [outer; WIDTH]].map(|lanes| {
            let [r, z, phi, size] = [0, 1, 2, 3].map(|column| f32x8::from_fn(simd, |lane| lanes[lane][column]));
            End { r, z, phi, size }
        });
        for (failed, Sieve(cuts, pair)) in failed.iter_mut().zip(sieves) {
            let ends = may_be_inner(pair, inner) & may_be_outer(pair, outer);
            *failed = !(ends & is_doublet(cuts, pair, inner, outer, reach(cuts, pair, outer))).to_bitmask() as u32;
        }
    });
    failed
}

pub(super) struct Auditor {
    audit: Audit,
    /// For each of the [`Pairs`].
    pairs: Vec<AuditedPair>,
}

struct AuditedPair {
    pair: Pair,
    sieves: [Sieve; 10],
    min_pt: f32,
    /// The settings that stand behind some of the cuts.
    keys: Vec<(&'static Cut, Arc<str>)>,
}

impl Auditor {
    pub fn of(setup: &Setup, settings: &DoubletSettings, cuts: DoubletCuts, pairs: &Pairs) -> Option<Self> {
        let audit = setup.audit()?;
        let pairs = pairs.pairs.iter().map(|&pair| AuditedPair::new(setup.detector, settings, Sieve(cuts, pair)));
        Some(Self { audit, pairs: pairs.collect() })
    }

    pub fn run(&self, points: &Points, bins: &PhiBins) {
        let mut inners = Vec::new();
        for AuditedPair { pair, sieves, .. } in &self.pairs {
            for outer in bins.layer(pair.outer) {
                let runs = window(bins, pair.inner, points.phi[outer], pair.max_dphi as i32);
                inners.clear();
                inners.extend(runs.into_iter().flatten().map(|inner| inner as u32));
                inners.retain(|&inner| turn(points, inner, outer as u32).abs() <= pair.max_dphi as i32);
                for block in inners.chunks(WIDTH) {
                    let failed = failed(sieves, points, block, outer as u32);
                    self.audit.tally_block(&DOUBLETS, &[points.source[outer]], &points.hits(block), &failed);
                }
            }
        }
        self.audit.groups(points).into_iter().for_each(|group| self.answer(points, group));
    }

    fn answer(&self, points: &Points, mut group: Vec<u32>) {
        let (hits, layer) = (points.hits(&group), |point: u32| points.layer_key[point as usize]);
        group.retain(|&point| self.pairs.iter().any(|own| [own.pair.inner, own.pair.outer].contains(&layer(point))));
        let layers = group.iter().map(|&point| layer(point)).collect::<std::collections::BTreeSet<_>>().len();
        let verdict = Verdict::default().test(&USED_LAYERS, layers >= MIN_LAYERS, layers as f32, MIN_LAYERS as f32);
        self.audit.judge(&LAYERS, &hits, &verdict);
        let pair_of =
            |ends: [u32; 2]| self.pairs.iter().find(|own| [own.pair.inner, own.pair.outer] == ends.map(layer));
        let doublets = pairs(&group).flat_map(|[a, b]| [[a, b], [b, a]]);
        let mut parts: Vec<_> =
            doublets.filter_map(|ends| Some((ends, pair_of(ends)?.verdict(points, ends)))).collect();
        if !verdict.passes() {
            return parts.iter().for_each(|(ends, verdict)| self.audit.count(&DOUBLETS, &points.hits(ends), verdict));
        }
        for (&a, &b) in group.iter().zip(&group[1..]) {
            if layer(a) != layer(b) && pair_of([a, b]).or(pair_of([b, a])).is_none() {
                parts.push(([a, b], Verdict::default().demand(&PAIRED, false)));
            }
        }
        self.audit.judge_parts(&DOUBLETS, points, &parts);
    }
}

impl AuditedPair {
    fn new(detector: &Detector, settings: &DoubletSettings, sieve: Sieve) -> Self {
        let (pair, name) = (sieve.1, |layer: u32| &detector.layers[layer as usize].name);
        let min_pt = detector.bending().abs() as f32 / pair.curvature2.sqrt();
        let stated =
            settings.pairs.iter().position(|own| [&own.inner, &own.outer] == [pair.inner, pair.outer].map(name));
        let keys = match stated {
            Some(index) => {
                let own_pt = settings.pairs[index].min_pt.map(|_| &MIN_PT);
                let cuts = [&MAX_DPHI, &INNER_Z, &OUTER_R, &MAX_DR, &MIN_SIZE, &SIZES].into_iter().chain(own_pt);
                let key =
                    |cut: &Cut| format!("doublets.pairs.{index}.{}", cut.name.rsplit('.').next().unwrap_or_default());
                cuts.map(|cut| (cut, key(cut).into())).collect()
            }
            None => {
                let skips =
                    (f64::from(min_pt) - settings.skip_min_pt).abs() < (f64::from(min_pt) - settings.min_pt).abs();
                let key = if skips { "doublets.skip_min_pt" } else { MIN_PT.name };
                let windows = [&INNER_Z, &OUTER_R, &MAX_DR].map(|cut| (cut, "derived window".into()));
                [&MIN_PT, &MAX_DPHI].map(|cut| (cut, key.into())).into_iter().chain(windows).collect()
            }
        };
        Self { pair, sieves: sieve.apart(), min_pt, keys }
    }

    fn verdict(&self, points: &Points, [inner, outer]: [u32; 2]) -> Verdict {
        let [_, z0, pt, dphi, z, r, dr, size, sizes, whole] =
            failed(&self.sieves, points, &[inner], outer).map(|bits| bits & 1 == 0);
        let ([_, _, by_pt, .., by_sizes, Sieve(cuts, pair)], from, to) =
            (self.sieves, points.row(inner as usize), points.row(outer as usize));
        let passes = |cuts, pair| failed(&[Sieve(cuts, pair)], points, &[inner], outer)[0] & 1 == 0;
        let with_pt =
            |pt: f32| passes(by_pt.0, Pair { curvature2: pair.curvature2 * (self.min_pt / pt).powi(2), ..by_pt.1 });
        let size_limit = pair.max_size_step.min(pair.max_size_error - SIZE_ROUNDING);
        let with_size_limit = |limit: f32| {
            let [max_size_step, max_size_error] =
                [pair.max_size_step, pair.max_size_error].map(|own| own + limit - size_limit);
            passes(by_sizes.0, Pair { max_size_step, max_size_error, ..by_sizes.1 })
        };
        let (step, at_beam) = (to.r - from.r, to.z - to.r * (to.z - from.z) / (to.r - from.r));
        let radians = |units: f32| units * cuts.radians_per_unit;
        Verdict::default()
            .test(&MAX_Z0, z0, (at_beam - cuts.beam_z).abs(), cuts.max_z0)
            .test_with(&MIN_PT, pt, || needed(self.min_pt, Looser::Lower, with_pt), self.min_pt)
            .test(&MAX_DPHI, dphi, radians(turn(points, inner, outer).abs() as f32), radians(pair.max_dphi))
            .test(&INNER_Z, z, from.z, from.z.clamp(pair.z_min, pair.z_max))
            .test(&OUTER_R, r, to.r, if to.r < pair.outer_r_min { pair.outer_r_min } else { pair.outer_r_max })
            .test(&MAX_DR, dr || step <= 0.0, step, pair.max_dr)
            .test(&MIN_SIZE, size, from.size, pair.min_size)
            .test_with(&SIZES, sizes, || needed(size_limit, Looser::Higher, with_size_limit), size_limit)
            .then(|verdict| verdict.demand(&WINDOW, whole))
            .keyed(|cut| self.keys.iter().find(|(own, _)| std::ptr::eq(*own, cut)).map(|(_, key)| key.clone()))
    }
}
