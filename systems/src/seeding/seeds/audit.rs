//! Tells `helixa explain` and the cut flow what each of the seeder's cuts removed.
//!
//! Every decision is made by the function that the stage itself calls. The values beside it are only for display.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::Vec2;
use helixa_core::hits::Hits;
use helixa_core::results::Seeds;
use helixa_shaders::seeding::seeds::constants::{BOTTOM_SIDE, TOP_SIDE};

use super::Scratch;
use super::choose::weigh_triplet;
use super::config::Config;
use super::doublets::{Doublets, can_pass_beam, load_to_end, slope_tests};
use super::points::{SpaceBins, SpacePoint, SpacePoints};
use super::settings::SeedSettings;
use super::triplets::{BLOCK, Bottom, Tops, Triplet};
use crate::audit::{Audit, Verdict, steps, triples};
use crate::physics::lanes::{Floats, LANES};
use crate::prelude::*;

steps! { "seeds":
    POINTS "space points" {
        STRIPS "seeds.strips" "a hit is on a strip layer, and only pixels are used";
        MAX_R "seeds.max_r" "radius of a hit in mm";
        MAX_Z "seeds.max_z" "|z| of a hit in mm";
    }
    MIDDLES "middle hits" {
        MIN_MIDDLE_R "seeds.min_middle_r" "radius of the middle hit in mm";
        MAX_MIDDLE_R "seeds.max_middle_r" "radius of the middle hit in mm";
    }
    DOUBLETS "doublets" {
        MIN_GAP "seeds.min_gap" "difference in radius between two hits in mm";
        MAX_GAP "seeds.max_gap" "difference in radius between two hits in mm";
        MAX_Z_GAP "seeds.max_z_gap" "difference in z between two hits in mm";
        MAX_COT "seeds.max_cot" "|cot(theta)| of a pair of hits";
        MAX_Z0 "seeds.max_z0" "|z0| of a pair of hits from the beam spot in mm";
        BEAM "seeds.beam_cut" "no track above `min_pt` through two hits comes within `max_d0` of the beam";
    }
    TRIPLETS "triplets" {
        MIN_PT "seeds.min_pt" "pT of the triplet in GeV";
        KINK "seeds.scattering_sigmas" "kink in r-z in standard deviations of the scattering angle";
        MAX_D0 "seeds.max_d0" "|d0| of the triplet in mm";
        BINS "seeds.neighbour_bins" "a hit is outside the grid bins that the middle hit searches";
    }
    CHOICE "weighed triplets" {
        SWEEP "seeds.sweep" "ACTS's sorted search skips the triplet after another has failed the kink cut";
        CONFIRMATION "confirmation.enabled" "the seed has too few top hits, or all its hits are on heavier seeds";
        PER_MIDDLE "seeds.seeds_per_middle" "weight of the seed, against the lightest that its middle hit keeps";
    }
}

pub(super) struct Auditor<'a> {
    pub audit: &'a Audit,
    pub settings: &'a SeedSettings,
    pub config: &'a Config,
    pub hits: &'a Hits,
    pub bins: &'a SpaceBins,
    pub points: &'a SpacePoints,
    pub seeds: &'a Seeds,
}

/// A hit that `explain` asks about, and its row of [`SpacePoints`] or [`NONE`].
#[derive(Clone, Copy)]
struct AskedHit {
    hit: u32,
    point: u32,
}

impl Auditor<'_> {
    pub fn run(&self, scratch: &mut Scratch) {
        let points = self.points;
        for hit in 0..self.hits.rows() as u32 {
            self.audit.judge(&POINTS, &[hit], &self.judge_point(Verdict::default(), hit));
        }
        // The seeds are in the order of their middle points.
        let mut next_seed = 0;
        for middle in 0..points.rows() {
            let hit = points.source[middle];
            let first_seed = next_seed;
            next_seed += self.seeds.middle[first_seed..].iter().take_while(|&&of_seed| of_seed == hit).count();
            let verdict = self.judge_middle(Verdict::default(), points.r[middle]);
            self.audit.judge(&MIDDLES, &[hit], &verdict);
            if verdict.passes() {
                self.tally_doublets(middle);
                self.tally_triplets(scratch, middle, first_seed..next_seed);
            }
        }
        let mut point_of_hit = vec![NONE; self.hits.rows()];
        points.source.iter().zip(0..).for_each(|(&hit, point)| point_of_hit[hit as usize] = point);
        for group in &self.audit.questions().groups {
            let mut asked: Vec<_> =
                group.iter().map(|&hit| AskedHit { hit, point: point_of_hit[hit as usize] }).collect();
            asked.sort_by(|a, b| self.radius(a.hit).total_cmp(&self.radius(b.hit)));
            let in_grid: Vec<_> = asked.iter().copied().filter(|asked| asked.point != NONE).collect();
            self.answer_doublets(&in_grid);
            self.answer_triplets(scratch, &asked, &in_grid);
        }
    }

    fn radius(&self, hit: u32) -> f32 {
        let cuts = &self.config.cuts;
        Vec2::new(self.hits.x[hit as usize] - cuts.beam_x, self.hits.y[hit as usize] - cuts.beam_y).length()
    }

    fn judge_point(&self, verdict: Verdict, hit: u32) -> Verdict {
        let cuts = &self.config.cuts;
        let (r, z) = (self.radius(hit), self.hits.z[hit as usize]);
        let [is_used, is_within_r, is_within_z] = self.config.point_tests(self.hits.layer[hit as usize], r, z);
        let verdict = verdict.demand(&STRIPS, is_used).test(&MAX_R, is_within_r, r, cuts.max_r);
        verdict.test(&MAX_Z, is_within_z, z.abs(), cuts.max_z)
    }

    fn judge_middle(&self, verdict: Verdict, r: f32) -> Verdict {
        let cuts = &self.config.cuts;
        let [is_beyond, is_within] = cuts.middle_tests(r);
        let verdict = verdict.test(&MIN_MIDDLE_R, is_beyond, r, cuts.min_middle_r);
        verdict.test(&MAX_MIDDLE_R, is_within, r, cuts.max_middle_r)
    }

    /// For each cut of [`DOUBLETS`], a bit for each of the `others` that fails it. They are all on one side of
    /// `middle`.
    fn failed_doublets(&self, middle: &SpacePoint, others: Range<usize>, side: f32) -> [u32; 6] {
        let (cuts, points) = (&self.config.cuts, self.points);
        let [max_z_gap, max_cot, max_z0] = dispatch!(Level::new(), simd => {
            let middle_rz = [Floats::splat(simd, middle.r), Floats::splat(simd, middle.z)];
            let other_rz = [load_to_end(simd, &points.r, others.start), load_to_end(simd, &points.z, others.start)];
            let tests = slope_tests(cuts, middle_rz, other_rz, side);
            [tests.is_within_z_gap, tests.is_within_cot, tests.meets_beam].map(|mask| !(mask.to_bitmask() as u32))
        });
        let (mut min_gap, mut max_gap, mut beam_cut) = (0, 0, 0);
        for (lane, row) in others.enumerate() {
            let gap = (points.r[row] - middle.r) * side;
            let misses_beam = cuts.beam_cut != 0 && !can_pass_beam(cuts, middle, points.x[row], points.y[row], side);
            min_gap |= u32::from(!cuts.is_wide_enough(gap)) << lane;
            max_gap |= u32::from(!cuts.is_narrow_enough(gap)) << lane;
            beam_cut |= u32::from(misses_beam) << lane;
        }
        // A doublet that is too long in z is not also reported as too steep.
        [min_gap, max_gap, max_z_gap, max_cot & !max_z_gap, max_z0, beam_cut]
    }

    fn tally_doublets(&self, middle: usize) {
        let points = self.points;
        let middle = points.row(middle);
        for bin in self.config.cuts.neighbours(middle.bin) {
            let first = self.bins.first[bin] as usize;
            let end = first + self.bins.count[bin] as usize;
            let first_top = first + points.r[first..end].partition_point(|&r| r < middle.r);
            for (rows, side) in [(first..first_top, BOTTOM_SIDE), (first_top..end, TOP_SIDE)] {
                for start in rows.clone().step_by(LANES) {
                    let block = start..rows.end.min(start + LANES);
                    let failed = self.failed_doublets(&middle, block.clone(), side);
                    self.audit.tally_block(&DOUBLETS, &[middle.source], &points.source[block], &failed);
                }
            }
        }
    }

    fn judge_doublet(&self, verdict: Verdict, middle: u32, other: u32, side: f32) -> Verdict {
        let cuts = &self.config.cuts;
        let middle = self.points.row(middle as usize);
        let other = other as usize;
        let [min_gap, max_gap, max_z_gap, max_cot, max_z0, beam_cut] =
            self.failed_doublets(&middle, other..other + 1, side).map(|failed| failed & 1 == 0);
        let dr = (self.points.r[other] - middle.r) * side;
        let dz = (self.points.z[other] - middle.z) * side;
        let z0 = middle.z - middle.r * dz / dr;
        verdict
            .test(&MIN_GAP, min_gap, dr, cuts.min_gap)
            .test(&MAX_GAP, max_gap, dr, cuts.max_gap)
            .test(&MAX_Z_GAP, max_z_gap, dz.abs(), cuts.max_z_gap)
            .test(&MAX_COT, max_cot, (dz / dr).abs(), cuts.max_cot)
            .test(&MAX_Z0, max_z0, (z0 - cuts.beam_z).abs(), self.settings.max_z0 as f32)
            .demand(&BEAM, beam_cut)
    }

    /// For each cut of [`TRIPLETS`], a bit for each top from `start` that fails it with this bottom. Also returns the
    /// first top's kink as a share of the allowed one.
    fn failed_triplets(&self, middle: &SpacePoint, scratch: &Scratch, bottom: usize, start: usize) -> ([u32; 4], f32) {
        let cuts = &self.config.cuts;
        let tops = Tops::of(&scratch.tops);
        dispatch!(Level::new(), simd => {
            let bottom = Bottom::new(simd, middle, &scratch.bottoms, bottom);
            let tests = bottom.triplet_tests(simd, cuts, cuts.linear_kinks != 0, middle, &tops, start);
            let masks = [tests.passes_pt, tests.passes_kink, tests.passes_kink_at_min_pt, tests.passes_d0];
            let [min_pt, kink, kink_at_min_pt, max_d0] = masks.map(|mask| !(mask.to_bitmask() as u32));
            // The kink at the lowest pT says nothing about a triplet that is softer still.
            let failed = [min_pt, kink | (kink_at_min_pt & !min_pt), max_d0, 0];
            (failed, (tests.kink2[0] / tests.allowed2[0]).sqrt())
        })
    }

    /// Repeats the search around a middle point, whose rows of [`Seeds`] are `seeds`.
    fn tally_triplets(&self, scratch: &mut Scratch, middle: usize, seeds: Range<usize>) {
        let (cuts, points) = (&self.config.cuts, self.points);
        let middle_point = points.row(middle);
        let found = dispatch!(Level::new(), simd => {
            scratch.tops.find(simd, cuts, self.bins, points, middle, TOP_SIDE);
            scratch.bottoms.find(simd, cuts, self.bins, points, middle, BOTTOM_SIDE);
            scratch.prepare_sweep(cuts, points, middle);
            scratch.sweep.search(simd, self.config, &middle_point, &scratch.bottoms, &scratch.tops).to_vec()
        });
        let top_points = &scratch.tops.point[..scratch.tops.count];
        let top_hits: Vec<u32> = top_points.iter().map(|&top| points.source[top as usize]).collect();
        let mut remaining = &found[..];
        for (row, &bottom) in scratch.bottoms.point[..scratch.bottoms.count].iter().enumerate() {
            let count = remaining.iter().take_while(|triplet| triplet.bottom == bottom).count();
            let siblings;
            (siblings, remaining) = remaining.split_at(count);
            let doublet = [points.source[bottom as usize], middle_point.source];
            let window = scratch.sweep.tops_in_window(row, &scratch.tops);
            for start in window.clone().step_by(BLOCK) {
                let block = &top_hits[start..window.end.min(start + BLOCK)];
                let (failed, _) = self.failed_triplets(&middle_point, scratch, row, start);
                self.audit.tally_block(&TRIPLETS, &doublet, block, &failed);
                for lane in (0..block.len()).filter(|lane| failed.iter().all(|bits| bits >> lane & 1 == 0)) {
                    self.judge_choice([bottom, middle as u32, top_points[start + lane]], siblings, seeds.clone());
                }
            }
        }
    }

    /// Reports whether three points that pass all cuts became one of their middle point's `seeds`. `siblings` are the
    /// triplets that the sweep found for the bottom doublet.
    fn judge_choice(&self, [bottom, middle, top]: [u32; 3], siblings: &[Triplet], mut seeds: Range<usize>) {
        let hits = [bottom, middle, top].map(|point| self.points.source[point as usize]);
        let triplet = siblings.iter().find(|triplet| triplet.top == top);
        let seed = triplet.and_then(|found| weigh_triplet(self.config, self.points, middle as usize, found, siblings));
        let weight = seed.map_or(f32::NAN, |seed| seed.weight);
        let lightest = self.seeds.quality[seeds.clone()].iter().copied().fold(f32::NAN, f32::min);
        let is_crowded_out = weight <= lightest && seeds.len() >= self.config.cuts.keep_well_supported as usize;
        let is_seed = seeds.any(|row| self.seeds.bottom[row] == hits[0] && self.seeds.top[row] == hits[2]);
        let verdict = Verdict::default()
            .demand(&SWEEP, triplet.is_some())
            .then(|verdict| verdict.demand(&CONFIRMATION, is_seed || is_crowded_out))
            .then(|verdict| verdict.test(&PER_MIDDLE, is_seed, weight, lightest));
        self.audit.judge(&CHOICE, &hits, &verdict);
    }

    fn judge_triplet(&self, verdict: Verdict, scratch: &mut Scratch, [bottom, middle, top]: [u32; 3]) -> Verdict {
        let cuts = &self.config.cuts;
        let map_one = |doublets: &mut Doublets, point: u32, side: f32| {
            doublets.point = vec![point];
            doublets.count = 1;
            doublets.conformal_map(self.points, middle as usize, side);
        };
        map_one(&mut scratch.bottoms, bottom, BOTTOM_SIDE);
        map_one(&mut scratch.tops, top, TOP_SIDE);
        let middle = self.points.row(middle as usize);
        let (failed, kink) = self.failed_triplets(&middle, scratch, 0, 0);
        let [passes_pt, passes_kink, passes_d0, _] = failed.map(|bits| bits & 1 == 0);
        let Triplet { bend, d0, .. } = Triplet::of(&middle, &scratch.bottoms, 0, &scratch.tops, 0);
        let sigmas = self.settings.scattering_sigmas as f32;
        let pt_of = |diameter: f32| 0.5 * (cuts.bending * diameter).abs();
        let is_searched =
            |point: u32| cuts.neighbours(middle.bin).any(|bin| bin == self.points.bin[point as usize] as usize);
        verdict
            .test(&MIN_PT, passes_pt, pt_of(1.0 / bend), pt_of(cuts.min_diameter2.sqrt()))
            .test(&KINK, passes_kink, kink * sigmas, sigmas)
            .test(&MAX_D0, passes_d0, d0, cuts.max_d0)
            .then(|verdict| verdict.demand(&BINS, is_searched(bottom) && is_searched(top)))
    }

    /// Judges every doublet among a particle's space points, which are ordered by radius.
    fn answer_doublets(&self, in_grid: &[AskedHit]) {
        for (place, middle) in in_grid.iter().enumerate() {
            if self.config.cuts.middle_tests(self.points.r[middle.point as usize]) != [true; 2] {
                continue;
            }
            for (others, side) in [(&in_grid[..place], BOTTOM_SIDE), (&in_grid[place + 1..], TOP_SIDE)] {
                for other in others {
                    let verdict = self.judge_doublet(Verdict::default(), middle.point, other.point, side);
                    self.audit.judge(&DOUBLETS, &[middle.hit, other.hit], &verdict);
                }
            }
        }
    }

    /// Judges the triplets among a particle's hits, which are ordered by radius.
    fn answer_triplets(&self, scratch: &mut Scratch, all: &[AskedHit], in_grid: &[AskedHit]) {
        let has_three_layers = |triplet: &[AskedHit; 3]| {
            let [a, b, c] = triplet.map(|asked| self.hits.layer[asked.hit as usize]);
            a != b && b != c && a != c
        };
        let spans_three_layers = |hits: &[AskedHit]| triples(hits).any(|triplet| has_three_layers(&triplet));
        // Triplets with a hit outside the grid matter only if the hits inside are on too few layers.
        let looks_outside = !spans_three_layers(in_grid) && spans_three_layers(all);
        let asked = if looks_outside || in_grid.len() < 3 { all } else { in_grid };
        for triplet in triples(asked).filter(|triplet| !looks_outside || has_three_layers(triplet)) {
            let hits = triplet.map(|asked| asked.hit);
            let [bottom, middle, top] = triplet.map(|asked| asked.point);
            let verdict = (hits.iter().fold(Verdict::default(), |verdict, &hit| self.judge_point(verdict, hit)))
                .then(|verdict| self.judge_middle(verdict, self.points.r[middle as usize]))
                .then(|verdict| {
                    let verdict = self.judge_doublet(verdict, middle, bottom, BOTTOM_SIDE);
                    self.judge_doublet(verdict, middle, top, TOP_SIDE)
                })
                .then(|verdict| self.judge_triplet(verdict, scratch, [bottom, middle, top]));
            self.audit.judge(&TRIPLETS, &hits, &verdict);
        }
    }
}
