//! The passes on the CPU, one event at a time. Its lists hold rows, not columns, because a search
//! reads all of a hit at once.

use helixa_core::detector::Modules;
use helixa_core::hits::Hits;

use super::Strands;
use super::audit::{Auditor, CANDIDATES, SCORE};
use super::compete::{Candidate, Contest};
use super::grid::{Grid, Spot};
use super::settings::{HAS_SEEDS, Pass, Rules};
use super::steps::Steps;
use super::triplets::{Search, Triplet, is_same_crossing};
use super::walk::{Trail, Walker};
use crate::audit::{Off, Verdict, Watch};
use crate::prelude::*;
use helixa_core::results::Seeds;

#[derive(Default)]
pub(super) struct Scratch {
    grid: Grid,
    triplets: Vec<[Triplet; 2]>,
    /// The odds of the best triplet that ends on each spot.
    best_on_top: Vec<f32>,
    spot_of_hit: Vec<u32>,
    /// Spots: top, middle, bottom.
    seeds: Vec<[u32; 3]>,
    tracker: Tracker,
}

#[derive(Default)]
struct Tracker {
    trail: Trail,
    contest: Contest,
}

impl Scratch {
    pub fn compute(
        &mut self,
        rules: &Rules,
        hits: &Hits,
        modules: &Modules,
        given: Option<&Seeds>,
        strands: &mut Strands,
        notes: &mut Notes,
    ) {
        strands.shape_like(hits);
        let mut every_spot = vec![(Spot::default(), NONE); rules.audit.as_ref().map_or(0, |_| hits.rows())];
        for event in 0..hits.events() {
            if self.grid.fill(&rules.medium, hits, modules, hits.event(event)) > rules.cell_limit.per_row {
                notes.stop(event, rules.cell_limit.note);
            }
            for (index, (pass, steps)) in rules.passes.iter().enumerate() {
                if notes.is_stopped(event) {
                    break;
                }
                if index > 0 {
                    self.grid.thin(&rules.medium, &strands.is_used);
                }
                self.seeds.clear();
                match steps {
                    Some(steps) => self.find_seeds(rules, pass, steps, event, notes),
                    None => self.take_seeds(given.expect(HAS_SEEDS), event),
                }
                if self.seeds.len() > rules.seed_limit.per_event as usize {
                    notes.stop(event, rules.seed_limit.note);
                    break;
                }
                let Self { grid, triplets, seeds, tracker, .. } = self;
                let Some((audit, keys)) = &rules.audit else {
                    tracker.run(rules, (pass, grid, seeds), event, strands, notes, Off);
                    continue;
                };
                every_spot.iter_mut().for_each(|own| own.1 = NONE);
                grid.spots.iter().zip(0..).for_each(|(spot, index)| every_spot[spot.source as usize] = (*spot, index));
                let (questions, keys, misfit) = (audit.questions(), &keys[index], Default::default());
                let auditor = Auditor { audit, questions, pass, keys, grid, spots: &every_spot, misfit };
                if let Some(steps) = steps.as_ref().filter(|_| !notes.is_stopped(event)) {
                    auditor.seeding(&Search { medium: &rules.medium, grid, pass, steps }, triplets, seeds);
                }
                tracker.run(rules, (pass, grid, seeds), event, strands, notes, &auditor);
            }
        }
    }

    fn find_seeds(&mut self, rules: &Rules, pass: &Pass, steps: &Steps, event: usize, notes: &mut Notes) {
        let search = Search { medium: &rules.medium, grid: &self.grid, pass, steps };
        self.triplets.clear();
        let mut thousands = 0;
        for middle in &self.grid.spots {
            let (best, tries) = search.around(middle);
            if tries > pass.max_tries {
                notes.add(event, rules.cut_short);
            }
            thousands += tries / 1000;
            if thousands > rules.try_limit.per_event {
                return notes.stop(event, rules.try_limit.note);
            }
            self.triplets.push(best);
        }
        self.best_on_top.clear();
        self.best_on_top.resize(self.triplets.len(), 0.0);
        for [best, _] in self.triplets.iter().filter(|[best, _]| best.top != NONE) {
            self.best_on_top[best.top as usize] = self.best_on_top[best.top as usize].max(best.odds);
        }
        for ((best, spot), middle) in self.triplets.iter().zip(&self.grid.spots).zip(0..) {
            for triplet in best[..pass.seeds_per_hit as usize].iter().filter(|triplet| triplet.top != NONE) {
                let is_spare = || {
                    let onward = self.grid.spots.get(self.triplets[triplet.top as usize][0].bottom as usize);
                    triplet.odds < self.best_on_top[triplet.top as usize]
                        || onward.is_some_and(|other| is_same_crossing(spot, other))
                };
                if pass.thin == 0 || !is_spare() {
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
}

impl Tracker {
    /// Follows a pass's seeds, and makes tracks of the candidates that win.
    fn run<'a>(
        &mut self,
        rules: &Rules,
        (pass, grid, seeds): (&Pass, &Grid, &[[u32; 3]]),
        event: usize,
        strands: &mut Strands,
        notes: &mut Notes,
        watch: impl Watch<Auditor<'a>>,
    ) {
        let mut walker = Walker { medium: &rules.medium, grid, pass, trail: &mut self.trail, watch };
        for (&seed, number) in seeds.iter().zip(0..) {
            let score = walker.follow(seed);
            if walker.was_cut_short() {
                notes.add(event, rules.cut_short);
            }
            let Some(score) = score else { continue };
            watch.report(|auditor| {
                let verdict = Verdict::default().test(&SCORE, pass.is_convincing(score), score, pass.min_score);
                auditor.judge(&CANDIDATES, &auditor.hits(&walker.trail.best), verdict);
            });
            if pass.is_convincing(score) {
                let (first, spots) = (self.contest.spots.len(), &walker.trail.best);
                if spots.len() == pass.max_hits as usize {
                    notes.add(event, rules.full);
                }
                self.contest.spots.extend(spots);
                let seed = [seed[2], seed[1], seed[0]].map(|index| grid.spots[index as usize].source);
                self.contest.candidates.push(Candidate {
                    number,
                    score,
                    spots: first..first + spots.len(),
                    seed,
                    claim: 0,
                });
            }
        }
        self.contest.resolve(pass, rules.rounds, &grid.spots, strands, watch);
    }
}
