//! What the seeder's cuts removed.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::Vec2;
use helixa_core::hits::Hits;

use super::Scratch;
use super::choose::weigh;
use super::doublets::{Doublets, can_pass_beam, load_to_end, slope_tests};
use super::points::{SpaceBins, SpacePoint, SpacePoints};
use super::settings::{Rules, SeedSettings};
use super::triplets::{BLOCK, Bottom, Tops, Triplet};
use crate::audit::{Audit, Verdict, steps, triples};
use crate::physics::lanes::{Floats, LANES};
use crate::prelude::*;
use helixa_core::results::Seeds;

steps! { "seeds":
    POINTS "space points" {
        STRIPS "seeds.strips" "a hit on a strip layer";
        MAX_R "seeds.max_r" "radius in mm";
        MAX_Z "seeds.max_z" "|z| in mm";
    }
    MIDDLES "middle hits" {
        MIN_MIDDLE_R "seeds.min_middle_r" "radius in mm";
        MAX_MIDDLE_R "seeds.max_middle_r" "radius in mm";
    }
    DOUBLETS "doublets" {
        MIN_GAP "seeds.min_gap" "gap in radius in mm";
        MAX_GAP "seeds.max_gap" "gap in radius in mm";
        MAX_Z_GAP "seeds.max_z_gap" "gap in z in mm";
        MAX_COT "seeds.max_cot" "|cot(theta)|";
        MAX_Z0 "seeds.max_z0" "|z0| in mm";
        BEAM "seeds.beam_cut" "no helix of `min_pt` comes within `max_d0`";
    }
    TRIPLETS "triplets" {
        MIN_PT "seeds.min_pt" "pT in GeV";
        KINK "seeds.scattering_sigmas" "kink in scattering angles";
        MAX_D0 "seeds.max_d0" "|d0| in mm";
        BINS "seeds.neighbour_bins" "a hit outside the bins that are searched";
    }
    CHOICE "weighed triplets" {
        SWEEP "seeds.sweep" "hidden by another triplet's kink";
        CONFIRMATION "confirmation.enabled" "too little support, or heavier seeds on its hits";
        PER_MIDDLE "seeds.seeds_per_middle" "weight, against the lightest seed of its middle hit";
    }
}

pub(super) struct Auditor<'a> {
    pub audit: &'a Audit,
    pub settings: &'a SeedSettings,
    pub rules: &'a Rules,
    pub hits: &'a Hits,
    pub bins: &'a SpaceBins,
    pub points: &'a SpacePoints,
    pub seeds: &'a Seeds,
}

impl Auditor<'_> {
    pub fn run(&self, scratch: &mut Scratch) {
        let (points, mut point_of_hit) = (self.points, vec![NONE; self.hits.rows()]);
        points.source.iter().zip(0..).for_each(|(&hit, point)| point_of_hit[hit as usize] = point);
        for hit in 0..self.hits.rows() as u32 {
            self.audit.judge(&POINTS, &[hit], &self.point(Verdict::default(), hit));
        }
        // The seeds are in the order of their middle points.
        let mut next_seed = 0;
        for middle in 0..points.rows() {
            let (hit, first_seed) = (points.source[middle], next_seed);
            next_seed += self.seeds.middle[first_seed..].iter().take_while(|&&own| own == hit).count();
            let verdict = self.middle(Verdict::default(), points.r[middle]);
            self.audit.judge(&MIDDLES, &[hit], &verdict);
            if verdict.passes() {
                self.tally_doublets(middle);
                self.tally_triplets(scratch, middle, first_seed..next_seed);
            }
        }
        for group in &self.audit.questions().groups {
            self.answer(scratch, group, &point_of_hit);
        }
    }

    fn radius(&self, hit: u32) -> f32 {
        let cuts = &self.rules.cuts;
        Vec2::new(self.hits.x[hit as usize] - cuts.beam_x, self.hits.y[hit as usize] - cuts.beam_y).length()
    }

    fn point(&self, verdict: Verdict, hit: u32) -> Verdict {
        let (cuts, r, z) = (&self.rules.cuts, self.radius(hit), self.hits.z[hit as usize]);
        let [is_used, is_within_r, is_within_z] = self.rules.point_tests(self.hits.layer[hit as usize], r, z);
        let verdict = verdict.demand(&STRIPS, is_used).test(&MAX_R, is_within_r, r, cuts.max_r);
        verdict.test(&MAX_Z, is_within_z, z.abs(), cuts.max_z)
    }

    fn middle(&self, verdict: Verdict, r: f32) -> Verdict {
        let (cuts, [is_beyond, is_within]) = (&self.rules.cuts, self.rules.cuts.middle_tests(r));
        verdict.test(&MIN_MIDDLE_R, is_beyond, r, cuts.min_middle_r).test(
            &MAX_MIDDLE_R,
            is_within,
            r,
            cuts.max_middle_r,
        )
    }

    /// For each cut, the points from `start` that fail it. `count` of them are on one side of `own`.
    fn doublet_block(&self, own: &SpacePoint, start: usize, count: usize, side: f32) -> [u32; 6] {
        let (cuts, points) = (&self.rules.cuts, self.points);
        let [is_flat, meets_beam] = dispatch!(Level::new(), simd => {
            let other = [load_to_end(simd, &points.r, start), load_to_end(simd, &points.z, start)];
            let [is_flat, meets_beam] =
                slope_tests(cuts, [Floats::splat(simd, own.r), Floats::splat(simd, own.z)], other, side);
            [is_flat.to_bitmask() as u32, meets_beam.to_bitmask() as u32]
        });
        let mut failed = [0, 0, 0, !is_flat, !meets_beam, 0];
        for (lane, row) in (start..start + count).enumerate() {
            let gap = (points.r[row] - own.r) * side;
            failed[0] |= u32::from(!cuts.is_wide_enough(gap)) << lane;
            failed[1] |= u32::from(!cuts.is_narrow_enough(gap)) << lane;
            failed[2] |= u32::from((points.z[row] - own.z).abs() > cuts.max_z_gap) << lane;
            failed[5] |=
                u32::from(cuts.beam_cut != 0 && !can_pass_beam(cuts, own, points.x[row], points.y[row], side)) << lane;
        }
        failed[3] &= !failed[2];
        failed
    }

    fn tally_doublets(&self, middle: usize) {
        let (points, own) = (self.points, self.points.row(middle));
        for bin in self.rules.cuts.neighbours(own.bin) {
            let rows = self.bins.first[bin] as usize..(self.bins.first[bin] + self.bins.count[bin]) as usize;
            let split = rows.start + points.r[rows.clone()].partition_point(|&r| r < own.r);
            for (run, side) in [(rows.start..split, -1.0), (split..rows.end, 1.0)] {
                for start in run.clone().step_by(LANES) {
                    let others = &points.source[start..run.end.min(start + LANES)];
                    let failed = self.doublet_block(&own, start, others.len(), side);
                    self.audit.tally_block(&DOUBLETS, &[own.source], others, &failed);
                }
            }
        }
    }

    fn doublet(&self, verdict: Verdict, middle: u32, other: u32, side: f32) -> Verdict {
        let (cuts, own, far) = (&self.rules.cuts, self.points.row(middle as usize), self.points.row(other as usize));
        let passes = self.doublet_block(&own, other as usize, 1, side).map(|bits| bits & 1 == 0);
        let (gap, rise) = ((far.r - own.r) * side, (far.z - own.z) * side);
        verdict
            .test(&MIN_GAP, passes[0], gap, cuts.min_gap)
            .test(&MAX_GAP, passes[1], gap, cuts.max_gap)
            .test(&MAX_Z_GAP, passes[2], rise.abs(), cuts.max_z_gap)
            .test(&MAX_COT, passes[3], (rise / gap).abs(), cuts.max_cot)
            .test(&MAX_Z0, passes[4], (own.z - own.r * rise / gap - cuts.beam_z).abs(), self.settings.max_z0 as f32)
            .demand(&BEAM, passes[5])
    }

    /// The same for a bottom with the tops from `start`, and the first one's kink over what is allowed.
    fn triplet_block(&self, middle: &SpacePoint, scratch: &Scratch, bottom: usize, start: usize) -> ([u32; 4], f32) {
        let (cuts, tops) = (&self.rules.cuts, Tops::of(&scratch.tops));
        dispatch!(Level::new(), simd => {
            let bottom = Bottom::new(simd, middle, &scratch.bottoms, bottom);
            let tests = bottom.test(simd, cuts, cuts.linear_kinks != 0, middle, &tops, start);
            let [possible, stiff] = [tests.is_possible.to_bitmask() as u32, tests.is_stiff.to_bitmask() as u32];
            let kinked = !(tests.is_smooth.to_bitmask() as u32) | (stiff & !possible);
            ([!stiff, kinked, !(tests.is_near.to_bitmask() as u32), 0], (tests.kink2[0] / tests.allowed2[0]).sqrt())
        })
    }

    fn tally_triplets(&self, scratch: &mut Scratch, middle: usize, seeds: std::ops::Range<usize>) {
        let (points, own) = (self.points, self.points.row(middle));
        let swept = dispatch!(Level::new(), simd => {
            scratch.tops.find(simd, &self.rules.cuts, self.bins, points, middle, 1.0);
            scratch.bottoms.find(simd, &self.rules.cuts, self.bins, points, middle, -1.0);
            scratch.find_reaches(&self.rules.cuts, points, middle);
            scratch.sweep.search(simd, self.rules, &points.row(middle), &scratch.bottoms, &scratch.tops).to_vec()
        });
        let tops: Vec<u32> =
            scratch.tops.point[..scratch.tops.count].iter().map(|&top| points.source[top as usize]).collect();
        let lightest = self.seeds.quality[seeds.clone()].iter().copied().fold(f32::NAN, f32::min);
        let mut next = 0;
        for (row, &bottom) in scratch.bottoms.point[..scratch.bottoms.count].iter().enumerate() {
            let siblings = &swept[next..next + swept[next..].iter().take_while(|own| own.bottom == bottom).count()];
            let (shared, reach) =
                ([points.source[bottom as usize], own.source], scratch.sweep.reach(row, &scratch.tops));
            next += siblings.len();
            for start in reach.clone().step_by(BLOCK) {
                let (block, (failed, _)) =
                    (&tops[start..reach.end.min(start + BLOCK)], self.triplet_block(&own, scratch, row, start));
                self.audit.tally_block(&TRIPLETS, &shared, block, &failed);
                for lane in (0..block.len()).filter(|lane| failed.iter().all(|bits| bits >> lane & 1 == 0)) {
                    let is_seed = seeds
                        .clone()
                        .any(|seed| [self.seeds.bottom[seed], self.seeds.top[seed]] == [shared[0], block[lane]]);
                    let triplet = siblings.iter().find(|triplet| triplet.top == scratch.tops.point[start + lane]);
                    let weight = triplet.and_then(|triplet| weigh(self.rules, points, middle, triplet, siblings));
                    let weight = weight.map_or(f32::NAN, |weighed| weighed.weight);
                    let is_crowded_out =
                        weight <= lightest && seeds.len() >= self.rules.cuts.keep_well_supported as usize;
                    let verdict = Verdict::default()
                        .demand(&SWEEP, triplet.is_some())
                        .then(|verdict| verdict.demand(&CONFIRMATION, is_seed || is_crowded_out))
                        .then(|verdict| verdict.test(&PER_MIDDLE, is_seed, weight, lightest));
                    self.audit.judge(&CHOICE, &[shared[0], shared[1], block[lane]], &verdict);
                }
            }
        }
    }

    fn triplet(&self, verdict: Verdict, scratch: &mut Scratch, [bottom, middle, top]: [u32; 3]) -> Verdict {
        let (cuts, settings, own) = (&self.rules.cuts, self.settings, self.points.row(middle as usize));
        let alone = |doublets: &mut Doublets, point: u32, side: f32| {
            (doublets.point, doublets.count) = (vec![point], 1);
            doublets.transform(self.points, middle as usize, side);
        };
        alone(&mut scratch.bottoms, bottom, -1.0);
        alone(&mut scratch.tops, top, 1.0);
        let ((failed, kink), Triplet { bend, d0, .. }) =
            (self.triplet_block(&own, scratch, 0, 0), Triplet::of(&own, &scratch.bottoms, 0, &scratch.tops, 0));
        let (sigmas, pt_of) =
            (settings.scattering_sigmas as f32, |diameter: f32| 0.5 * (cuts.bending * diameter).abs());
        let is_searched =
            |point: u32| cuts.neighbours(own.bin).any(|bin| bin == self.points.bin[point as usize] as usize);
        verdict
            .test(&MIN_PT, failed[0] & 1 == 0, pt_of(1.0 / bend), pt_of(cuts.min_diameter2.sqrt()))
            .test(&KINK, failed[1] & 1 == 0, kink * sigmas, sigmas)
            .test(&MAX_D0, failed[2] & 1 == 0, d0, cuts.max_d0)
            .then(|verdict| verdict.demand(&BINS, is_searched(bottom) && is_searched(top)))
    }

    fn answer(&self, scratch: &mut Scratch, group: &[u32], point_of_hit: &[u32]) {
        let mut hits: Vec<(u32, u32)> = group.iter().map(|&hit| (hit, point_of_hit[hit as usize])).collect();
        hits.sort_by(|a, b| self.radius(a.0).total_cmp(&self.radius(b.0)));
        let is_middle = |point: u32| self.rules.cuts.middle_tests(self.points.r[point as usize]) == [true; 2];
        let points: Vec<_> = hits.iter().copied().filter(|&(_, point)| point != NONE).collect();
        for (place, &(hit, middle)) in points.iter().enumerate().filter(|(_, own)| is_middle(own.1)) {
            for (other_place, &(other_hit, other)) in points.iter().enumerate().filter(|(other, _)| *other != place) {
                let side = if other_place < place { -1.0 } else { 1.0 };
                self.audit.judge(&DOUBLETS, &[hit, other_hit], &self.doublet(Verdict::default(), middle, other, side));
            }
        }
        // Triplets with a hit outside the grid matter only if those inside cross too few layers.
        let spans = |own: &[(u32, u32); 3]| {
            let [a, b, c] = own.map(|(hit, _)| self.hits.layer[hit as usize]);
            a != b && b != c && a != c
        };
        let looks_outside = !triples(&points).any(|own| spans(&own)) && triples(&hits).any(|own| spans(&own));
        let asked = triples(if looks_outside || points.len() < 3 { &hits } else { &points });
        for own in asked.filter(|own| !looks_outside || spans(own)) {
            let (hits, [bottom, middle, top]) = (own.map(|own| own.0), own.map(|own| own.1));
            let verdict = (hits.iter().fold(Verdict::default(), |verdict, &hit| self.point(verdict, hit)))
                .then(|verdict| self.middle(verdict, self.points.r[middle as usize]))
                .then(|verdict| self.doublet(self.doublet(verdict, middle, bottom, -1.0), middle, top, 1.0))
                .then(|verdict| self.triplet(verdict, scratch, [bottom, middle, top]));
            self.audit.judge(&TRIPLETS, &hits, &verdict);
        }
    }
}
