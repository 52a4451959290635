//! The passes on the CPU, one event at a time. Its lists hold rows, not columns, because a search
//! reads all of a hit at once.

use helixa_core::detector::Modules;
use helixa_core::hits::Hits;

use super::Strands;
use super::compete::{Candidate, Contest};
use super::grid::Grid;
use super::settings::{Pass, Rules};
use super::steps::Steps;
use super::triplets::{Search, Triplet};
use super::walk::{Trail, Walker};
use crate::prelude::*;
use crate::seeds::Seeds;

#[derive(Default)]
pub(super) struct Scratch {
    grid: Grid,
    triplets: Vec<[Triplet; 2]>,
    spot_of_hit: Vec<u32>,
    /// Spots: top, middle, bottom.
    seeds: Vec<[u32; 3]>,
    trail: Trail,
    contest: Contest,
}

impl Scratch {
    pub fn compute(
        &mut self,
        rules: &Rules,
        hits: &Hits,
        modules: &Modules,
        given: &Seeds,
        strands: &mut Strands,
        notes: &mut Notes,
    ) {
        strands.shape_like(hits);
        for event in 0..hits.events() {
            if self.grid.fill(&rules.medium, hits, modules, hits.event(event)) > rules.cell_limit.per_row {
                notes.stop(event, rules.cell_limit.note);
            }
            for (index, (pass, steps)) in rules.passes.iter().enumerate() {
                if notes.is_stopped(event) {
                    break;
                }
                let t0 = std::time::Instant::now();
                if index > 0 {
                    self.grid.thin(&rules.medium, &strands.is_used);
                }
                let t1 = t0.elapsed();
                self.seeds.clear();
                match steps {
                    Some(steps) => self.find_seeds(rules, pass, steps, event, notes),
                    None => self.take_seeds(given, event),
                }
                if self.seeds.len() > rules.seed_limit.per_event as usize {
                    notes.stop(event, rules.seed_limit.note);
                    break;
                }
                let t2 = t0.elapsed();
                self.follow_seeds(rules, pass, event, notes);
                let t3 = t0.elapsed();
                let n = self.contest.candidates.len();
                self.contest.resolve(pass, rules.rounds, &self.grid.spots, strands);
                if std::env::var_os("PASSES").is_some() {
                    eprintln!(
                        "pass {index}: spots {} seeds {} candidates {n} tracks {} | grid {t1:.1?} seed {:.1?} follow {:.1?} compete {:.1?}",
                        self.grid.spots.len(),
                        self.seeds.len(),
                        strands.n_hits.iter().filter(|n| **n > 0).count(),
                        t2 - t1,
                        t3 - t2,
                        t0.elapsed() - t3
                    );
                }
            }
        }
    }

    fn find_seeds(&mut self, rules: &Rules, pass: &Pass, steps: &Steps, event: usize, notes: &mut Notes) {
        let search = Search { medium: &rules.medium, grid: &self.grid, pass, steps };
        self.triplets.clear();
        self.triplets.extend(self.grid.spots.iter().map(|middle| {
            let (best, was_cut_short) = search.around(middle);
            if was_cut_short {
                notes.add(event, rules.cut_short);
            }
            best
        }));
        for (best, middle) in self.triplets.iter().zip(0..) {
            for triplet in best[..pass.seeds_per_hit as usize].iter().filter(|triplet| triplet.top != NONE) {
                if pass.outermost_only == 0 || self.triplets[triplet.top as usize][0].bottom != middle {
                    self.seeds.push([triplet.top, middle, triplet.bottom]);
                }
            }
        }
    }

    fn take_seeds(&mut self, given: &Seeds, event: usize) {
        self.spot_of_hit.resize(self.grid.spots.len(), NONE);
        let first = self.grid.spots.iter().map(|spot| spot.source).min().unwrap_or(0);
        self.grid
            .spots
            .iter()
            .zip(0..)
            .for_each(|(spot, index)| self.spot_of_hit[(spot.source - first) as usize] = index);
        let spots = |row: usize| {
            [given.top[row], given.middle[row], given.bottom[row]].map(|hit| self.spot_of_hit[hit as usize])
        };
        self.seeds.extend(given.event(event).map(spots));
    }

    fn follow_seeds(&mut self, rules: &Rules, pass: &Pass, event: usize, notes: &mut Notes) {
        let mut walker = Walker { medium: &rules.medium, grid: &self.grid, pass, trail: &mut self.trail };
        for (&seed, number) in self.seeds.iter().zip(0..) {
            let score = walker.follow(seed);
            if walker.was_cut_short() {
                notes.add(event, rules.cut_short);
            }
            if let Some(score) = score.filter(|&score| score >= pass.min_score) {
                let (first, spots) = (self.contest.spots.len(), &walker.trail.best);
                if spots.len() == pass.max_hits as usize {
                    notes.add(event, rules.full);
                }
                self.contest.spots.extend(spots);
                let seed = [seed[2], seed[1], seed[0]].map(|index| self.grid.spots[index as usize].source);
                self.contest.candidates.push(Candidate {
                    number,
                    score,
                    spots: first..first + spots.len(),
                    seed,
                    claim: 0,
                });
            }
        }
    }
}
