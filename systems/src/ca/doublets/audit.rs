//! Tells `helixa explain` which cut removed each doublet.
//!
//! The search applies all cuts at once. To tell them apart, each is tried alone, with the other cuts wide open.

use std::collections::BTreeSet;
use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use helixa_core::hits::HitTimes;
use helixa_shaders::ca::walk::constants::TRIPLET;

use super::cuts::{DoubletHit, is_doublet, may_be_inner, may_be_outer, window_half_width};
use super::pairs::{NO_CUT, SIZE_ROUNDING};
use super::{DoubletCuts, DoubletSettings, Pair, Pairs};
use crate::audit::{Audit, Cut, Looser, Verdict, needed, pairs, steps};
use crate::ca::audit::PointAudit;
use crate::ca::hit_index::azimuth::{TURN, find_window};
use crate::ca::hit_index::{PhiBins, Points};
use crate::prelude::*;

/// The doublets in one SIMD block.
const WIDTH: usize = 8;

steps! { "doublets":
    LAYERS "sets of hits" {
        USED_LAYERS "doublets.pairs" "number of layers with a hit that belong to a layer pair";
    }
    DOUBLETS "doublets" costs_hits {
        PAIRED "doublets.pairs" "no layer pair joins the layers of two consecutive hits";
        MAX_Z0 "doublets.max_z0" "|z0| of the line through both hits, in mm from the beam spot";
        MIN_PT "doublets.min_pt" "pT in GeV of the circle through the beam and both hits";
        MAX_DPHI "doublets.pairs.*.max_dphi" "difference in azimuth between the hits, in rad";
        INNER_Z "doublets.pairs.*.z" "z of the inner hit in mm";
        OUTER_R "doublets.pairs.*.outer_r" "radius of the outer hit in mm";
        MAX_DR "doublets.pairs.*.max_dr" "difference in radius between the hits, in mm";
        MIN_SIZE "doublets.pairs.*.min_size" "length of the inner cluster, in eighths of a pixel";
        SIZES "doublets.max_size_difference" "deviation from the expected cluster length, in eighths of a pixel";
        WINDOW "search window" "the azimuth window missed a hit that is far from its layer's radius";
        TIME "doublets.time_sigmas" "standard deviations by which the outer hit is earlier than light or later than a proton";
    }
}

/// All that decides whether two hits of a layer pair form a doublet.
#[derive(Clone, Copy)]
struct PairCuts {
    cuts: DoubletCuts,
    pair: Pair,
}

impl PairCuts {
    /// Returns one variant for each cut of [`DOUBLETS`], in which only that cut can fail.
    ///
    /// The last variant keeps all cuts, because the search window follows from the others.
    fn one_at_a_time(self) -> [Self; 10] {
        let Self { cuts, pair } = self;
        let no_cuts = DoubletCuts { origin_cut: 0, momentum_cut: 0, ..cuts };
        let open = Pair {
            max_dphi: NO_CUT,
            window_at_zero: NO_CUT,
            z_min: -NO_CUT,
            z_max: NO_CUT,
            outer_r_min: 0.0,
            outer_r_max: NO_CUT,
            max_dr: NO_CUT,
            min_size: 0.0,
            has_size_cuts: 0,
            ..pair
        };
        let only = |pair| Self { cuts: no_cuts, pair };
        let any_z0 = DoubletCuts { momentum_cut: 0, max_z0: NO_CUT, ..cuts };
        [
            only(open),
            Self { cuts: DoubletCuts { momentum_cut: 0, ..cuts }, pair: open },
            Self { cuts: DoubletCuts { origin_cut: 0, ..cuts }, pair: open },
            only(Pair { max_dphi: pair.max_dphi, ..open }),
            only(Pair { z_min: pair.z_min, z_max: pair.z_max, ..open }),
            only(Pair { outer_r_min: pair.outer_r_min, outer_r_max: pair.outer_r_max, ..open }),
            Self { cuts: any_z0, pair: Pair { max_dr: pair.max_dr, ..open } },
            only(Pair { min_size: pair.min_size, ..open }),
            only(Pair { has_size_cuts: pair.has_size_cuts, ..open }),
            self,
        ]
    }

    fn passes(self, points: &Points, [inner, outer]: [u32; 2]) -> bool {
        failed(&[self], points, &[inner], outer)[0] & 1 == 0
    }
}

/// Returns the inner point's azimuth minus the outer one's, wrapped to within half a turn.
fn azimuth_difference(points: &Points, inner: u32, outer: u32) -> i32 {
    (points.phi[inner as usize] - points.phi[outer as usize] + TURN / 2).rem_euclid(TURN) - TURN / 2
}

/// Returns, for each variant of the cuts, one bit for each of the 1 to [`WIDTH`] `inners` that fails it.
fn failed<const N: usize>(variants: &[PairCuts; N], points: &Points, inners: &[u32], outer: u32) -> [u32; N] {
    let describe = |point: u32| {
        let row = point as usize;
        let phi = points.phi[outer as usize] + azimuth_difference(points, point, outer);
        [points.r[row], points.z[row], phi as f32, points.size[row]]
    };
    let inners: [_; WIDTH] = std::array::from_fn(|lane| describe(inners[lane.min(inners.len() - 1)]));
    let outers = [describe(outer); WIDTH];
    let mut failed = [0; N];
    dispatch!(Level::new(), simd => {
        let [inner, outer] = [inners, outers].map(|lanes| {
            let [r, z, phi, size] = [0, 1, 2, 3].map(|column| f32x8::from_fn(simd, |lane| lanes[lane][column]));
            DoubletHit { r, z, phi, size }
        });
        for (failed, PairCuts { cuts, pair }) in failed.iter_mut().zip(variants) {
            let each_passes = may_be_inner(pair, inner) & may_be_outer(pair, outer);
            let both_pass = is_doublet(cuts, pair, inner, outer, window_half_width(cuts, pair, outer));
            *failed = !(each_passes & both_pass).to_bitmask() as u32;
        }
    });
    failed
}

pub(super) struct Auditor {
    audit: Audit,
    /// One entry for each of the [`Pairs`].
    pairs: Vec<AuditedPair>,
}

struct AuditedPair {
    pair: Pair,
    /// The result of [`PairCuts::one_at_a_time`].
    variants: [PairCuts; 10],
    /// The pair's lowest pT in GeV.
    min_pt: f32,
    /// The setting behind each cut whose name alone does not say it.
    keys: Vec<(&'static Cut, Arc<str>)>,
}

impl Auditor {
    pub fn of(setup: &Setup, settings: &DoubletSettings, cuts: DoubletCuts, pairs: &Pairs) -> Option<Self> {
        let audit = setup.audit()?;
        let pairs = pairs.pairs.iter().map(|&pair| AuditedPair::new(setup.detector, settings, PairCuts { cuts, pair }));
        Some(Self { audit, pairs: pairs.collect() })
    }

    /// Counts what each cut does to all pairs of hits within `max_dphi`, and then judges each particle's doublets.
    pub fn run(&self, points: &Points, bins: &PhiBins, times: Option<&HitTimes>) {
        let mut inners = Vec::new();
        for audited @ AuditedPair { pair, variants, .. } in self.pairs.iter().filter(|_| self.audit.is_counting()) {
            for outer in bins.layer(pair.outer) {
                let runs = find_window(bins, pair.inner, points.phi[outer], pair.max_dphi as i32);
                inners.clear();
                inners.extend(runs.into_iter().flatten().map(|inner| inner as u32));
                inners.retain(|&inner| azimuth_difference(points, inner, outer as u32).abs() <= pair.max_dphi as i32);
                for block in inners.chunks(WIDTH) {
                    let mut failed = failed(variants, points, block, outer as u32).to_vec();
                    let is_late =
                        |inner| !audited.timing(Verdict::default(), points, times, [inner, outer as u32]).passes();
                    let late_bits =
                        || block.iter().zip(0..).map(|(&inner, bit): (_, u32)| u32::from(is_late(inner)) << bit).sum();
                    failed.push(times.map_or(0, |_| late_bits()));
                    self.audit.tally_block(&DOUBLETS, &[points.source[outer]], &points.hits(block), &failed);
                }
            }
        }
        self.audit.groups(points).into_iter().for_each(|group| self.judge_particle(points, times, group));
    }

    fn uses_layer(&self, layer: u32) -> bool {
        self.pairs.iter().any(|AuditedPair { pair, .. }| pair.inner == layer || pair.outer == layer)
    }

    fn pair_between(&self, layers: [u32; 2]) -> Option<&AuditedPair> {
        self.pairs.iter().find(|AuditedPair { pair, .. }| [pair.inner, pair.outer] == layers)
    }

    /// Judges every doublet among the points of one particle, which are given from the inside out.
    fn judge_particle(&self, points: &Points, times: Option<&HitTimes>, mut group: Vec<u32>) {
        let all_hits = points.hits(&group);
        let layer = |point: u32| points.layer_key[point as usize];
        group.retain(|&point| self.uses_layer(layer(point)));
        let layers = group.iter().map(|&point| layer(point)).collect::<BTreeSet<_>>().len() as u32;
        let verdict = Verdict::default().test(&USED_LAYERS, layers >= TRIPLET, layers as f32, TRIPLET as f32);
        self.audit.judge(&LAYERS, &all_hits, &verdict);

        let pair_of = |doublet: [u32; 2]| self.pair_between(doublet.map(layer));
        let doublets = pairs(&group).flat_map(|[a, b]| [[a, b], [b, a]]);
        let mut parts: Vec<_> =
            doublets.filter_map(|doublet| Some((doublet, pair_of(doublet)?.verdict(points, times, doublet)))).collect();
        if !verdict.passes() {
            for (doublet, verdict) in &parts {
                self.audit.count(&DOUBLETS, &points.hits(doublet), verdict);
            }
            return;
        }
        for (&a, &b) in group.iter().zip(&group[1..]) {
            if layer(a) != layer(b) && pair_of([a, b]).or(pair_of([b, a])).is_none() {
                parts.push(([a, b], Verdict::default().demand(&PAIRED, false)));
            }
        }
        self.audit.judge_parts(&DOUBLETS, points, &parts);
    }
}

/// Names the settings behind the cuts of the entry `index` of `doublets.pairs`.
fn keys_of_listed_pair(settings: &DoubletSettings, index: usize) -> Vec<(&'static Cut, Arc<str>)> {
    let pt_cut = settings.pairs[index].min_pt.map(|_| &MIN_PT);
    let cuts = [&MAX_DPHI, &INNER_Z, &OUTER_R, &MAX_DR, &MIN_SIZE, &SIZES].into_iter().chain(pt_cut);
    let key = |cut: &Cut| format!("doublets.pairs.{index}.{}", cut.name.rsplit('.').next().unwrap_or_default());
    cuts.map(|cut| (cut, key(cut).into())).collect()
}

/// Names the settings behind the cuts of a derived pair. Its lowest pT tells whether it skips a layer.
fn keys_of_derived_pair(settings: &DoubletSettings, min_pt: f64) -> Vec<(&'static Cut, Arc<str>)> {
    let skips = (min_pt - settings.skip_min_pt).abs() < (min_pt - settings.min_pt).abs();
    let pt_key = if skips { "doublets.skip_min_pt" } else { MIN_PT.name };
    let windows = [&INNER_Z, &OUTER_R, &MAX_DR].map(|cut| (cut, "derived window".into()));
    [&MIN_PT, &MAX_DPHI].map(|cut| (cut, pt_key.into())).into_iter().chain(windows).collect()
}

impl AuditedPair {
    fn new(detector: &Detector, settings: &DoubletSettings, all_cuts: PairCuts) -> Self {
        let pair = all_cuts.pair;
        let min_pt = detector.bending().abs() as f32 / pair.max_curvature2.sqrt();
        let names = [pair.inner, pair.outer].map(|layer| &detector.layers[layer as usize].name);
        let keys = match settings.pairs.iter().position(|listed| [&listed.inner, &listed.outer] == names) {
            Some(index) => keys_of_listed_pair(settings, index),
            None => keys_of_derived_pair(settings, min_pt.into()),
        };
        Self { pair, variants: all_cuts.one_at_a_time(), min_pt, keys }
    }

    fn size_tolerance(&self) -> f32 {
        self.pair.max_outer_size_error.min(self.pair.max_inner_size_error - SIZE_ROUNDING)
    }

    /// Finds the highest `min_pt` that the doublet would pass.
    fn needed_pt(&self, points: &Points, doublet: [u32; 2]) -> f32 {
        let [_, _, only_pt, ..] = self.variants;
        needed(self.min_pt, Looser::Lower, |pt: f32| {
            let mut changed = only_pt;
            changed.pair.max_curvature2 *= (self.min_pt / pt).powi(2);
            changed.passes(points, doublet)
        })
    }

    /// Finds the smallest `max_size_difference` that the doublet would pass.
    fn needed_size_tolerance(&self, points: &Points, doublet: [u32; 2]) -> f32 {
        let [.., only_sizes, _] = self.variants;
        let current = self.size_tolerance();
        needed(current, Looser::Higher, |tolerance: f32| {
            let mut changed = only_sizes;
            changed.pair.max_outer_size_error = self.pair.max_outer_size_error + tolerance - current;
            changed.pair.max_inner_size_error = self.pair.max_inner_size_error + tolerance - current;
            changed.passes(points, doublet)
        })
    }

    fn timing(&self, verdict: Verdict, points: &Points, times: Option<&HitTimes>, doublet: [u32; 2]) -> Verdict {
        let [.., PairCuts { cuts, .. }] = self.variants;
        let sigmas = times.map_or(0.0, |times| cuts.time_sigmas_of(points, times, doublet));
        verdict.test(&TIME, sigmas <= cuts.time_sigmas, sigmas, cuts.time_sigmas)
    }

    fn verdict(&self, points: &Points, times: Option<&HitTimes>, doublet: [u32; 2]) -> Verdict {
        let [_, by_z0, by_pt, by_dphi, by_z, by_r, by_dr, by_min_size, by_sizes, by_all] =
            self.variants.map(|variant| variant.passes(points, doublet));
        let [.., PairCuts { cuts, pair }] = self.variants;
        let [inner, outer] = doublet.map(|point| points.row(point as usize));
        let dr = outer.r - inner.r;
        let z0 = outer.z - outer.r * (outer.z - inner.z) / dr;
        let dphi = azimuth_difference(points, doublet[0], doublet[1]).abs() as f32;
        let outer_r_limit = if outer.r < pair.outer_r_min { pair.outer_r_min } else { pair.outer_r_max };
        Verdict::default()
            .test(&MAX_Z0, by_z0, (z0 - cuts.beam_z).abs(), cuts.max_z0)
            .test_with(&MIN_PT, by_pt, || self.needed_pt(points, doublet), self.min_pt)
            .test(&MAX_DPHI, by_dphi, dphi * cuts.radians_per_unit, pair.max_dphi * cuts.radians_per_unit)
            .test(&INNER_Z, by_z, inner.z, inner.z.clamp(pair.z_min, pair.z_max))
            .test(&OUTER_R, by_r, outer.r, outer_r_limit)
            .test(&MAX_DR, by_dr || dr <= 0.0, dr, pair.max_dr)
            .test(&MIN_SIZE, by_min_size, inner.size, pair.min_size)
            .test_with(&SIZES, by_sizes, || self.needed_size_tolerance(points, doublet), self.size_tolerance())
            .then(|verdict| verdict.demand(&WINDOW, by_all))
            .then(|verdict| self.timing(verdict, points, times, doublet))
            .keyed(|cut| self.keys.iter().find(|(keyed, _)| std::ptr::eq(*keyed, cut)).map(|(_, key)| key.clone()))
    }
}
