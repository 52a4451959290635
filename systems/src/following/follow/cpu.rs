//! The passes on the CPU, one event at a time.

use helixa_core::detector::Modules;
use helixa_core::hits::Hits;
use helixa_core::results::Seeds;

use super::LinkedHits;
use super::audit::{Auditor, CANDIDATES, SCORE};
use super::compete::Competition;
use super::config::{Config, HAS_SEEDS, Pass};
use super::grid::Grid;
use super::seeds::{PassSeeds, SeedHits};
use super::triplets::SeedSearch;
use super::walk::{WalkLists, Walker};
use crate::audit::{Off, Verdict, Watch};
use crate::prelude::*;

/// The lists that are kept from one event to the next.
#[derive(Default)]
pub(super) struct Scratch {
    grid: Grid,
    seeds: PassSeeds,
    tracker: Tracker,
}

#[derive(Default)]
struct Tracker {
    lists: WalkLists,
    competition: Competition,
}

/// What one pass of one event starts from.
#[derive(Clone, Copy)]
struct PassInput<'a> {
    event: usize,
    pass: &'a Pass,
    grid: &'a Grid,
    seeds: &'a [SeedHits],
}

impl Scratch {
    pub fn compute(
        &mut self,
        config: &Config,
        hits: &Hits,
        modules: &Modules,
        input_seeds: Option<&Seeds>,
        tracks: &mut LinkedHits,
        notes: &mut Notes,
    ) {
        let Self { grid, seeds, tracker } = self;
        let medium = &config.medium;
        tracks.shape_like(hits);
        let mut audited_hits = vec![Default::default(); config.audit.as_ref().map_or(0, |_| hits.rows())];
        for event in 0..hits.events() {
            if grid.fill(medium, hits, modules, hits.event(event)) > config.cell_limit.per_row {
                notes.stop(event, config.cell_limit.note);
            }
            for (index, (pass, links)) in config.passes.iter().enumerate() {
                if notes.is_stopped(event) {
                    break;
                }
                if index > 0 {
                    grid.remove_used(medium, &tracks.is_used);
                }
                let search = links.as_ref().map(|links| SeedSearch { medium, grid, pass, links });
                match &search {
                    Some(search) => seeds.find(config, search, event, notes),
                    None => seeds.take(grid, input_seeds.expect(HAS_SEEDS), event),
                }
                if seeds.seeds.len() > config.seed_limit.per_event as usize {
                    notes.stop(event, config.seed_limit.note);
                    break;
                }
                let input = PassInput { event, pass, grid, seeds: &seeds.seeds };
                let Some((audit, keys)) = &config.audit else {
                    tracker.run(config, input, tracks, notes, Off);
                    continue;
                };
                let auditor = Auditor::new(audit, pass, &keys[index], grid, &mut audited_hits);
                if let Some(search) = search.filter(|_| !notes.is_stopped(event)) {
                    auditor.judge_seeding(&search, seeds);
                }
                tracker.run(config, input, tracks, notes, &auditor);
            }
        }
    }
}

impl Tracker {
    /// Follows a pass's seeds, and makes tracks of the candidates that win their hits.
    fn run<'a>(
        &mut self,
        config: &Config,
        PassInput { event, pass, grid, seeds }: PassInput,
        tracks: &mut LinkedHits,
        notes: &mut Notes,
        watch: impl Watch<Auditor<'a>>,
    ) {
        let mut walker = Walker { medium: &config.medium, grid, pass, lists: &mut self.lists, watch };
        for (&seed, number) in seeds.iter().zip(0..) {
            let score = walker.follow_seed(seed);
            if walker.was_cut_short() {
                notes.add(event, config.cut_short);
            }
            let Some(score) = score else { continue };
            let hits = &walker.lists.best_hits;
            watch.report(|auditor| {
                let verdict = Verdict::default().test(&SCORE, pass.passes_min_score(score), score, pass.min_score);
                auditor.judge(&CANDIDATES, &auditor.sources(hits), verdict);
            });
            if pass.passes_min_score(score) {
                if hits.len() == pass.max_hits as usize {
                    notes.add(event, config.at_max_hits);
                }
                self.competition.enter(number, seed, score, hits);
            }
        }
        self.competition.resolve(pass, config.rounds, &grid.hits, tracks, watch);
    }
}
