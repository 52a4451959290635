//! The passes on the CPU, one event at a time.

use helixa_core::detector::Modules;
use helixa_core::hits::{HitTimes, Hits};
use helixa_core::results::Seeds;

use super::audit::{AuditedHit, Auditor, CANDIDATES, IN_A_CORE, SCORE};
use super::compete::Competition;
use super::config::{Config, HAS_SEEDS, Pass};
use super::cores::{mark_core, weigh_hits};
use super::grid::Grid;
use super::seed_hits::SeedColumns;
use super::seeds::{PassSeeds, SeedHits};
use super::triplets::SeedSearch;
use super::walk::{WalkLists, Walker};
use super::{LinkedHits, steps_of};
use crate::audit::{Off, Verdict, Watch};
use crate::prelude::*;

/// The lists that are kept from one event to the next.
#[derive(Default)]
pub(super) struct Scratch {
    grid: Grid,
    columns: SeedColumns,
    seeds: PassSeeds,
    tracker: Tracker,
    audited_hits: Vec<AuditedHit>,
}

#[derive(Default)]
struct Tracker {
    lists: WalkLists,
    competition: Competition,
    /// Whether a hit of this event has been marked as in the core of a jet.
    has_cores: bool,
}

/// What one pass of one event starts from.
#[derive(Clone, Copy)]
struct PassInput<'a> {
    event: usize,
    /// The place of `pass` among the passes.
    index: usize,
    pass: &'a Pass,
    grid: &'a Grid,
    seeds: &'a [SeedHits],
}

impl Scratch {
    pub fn compute(
        &mut self,
        config: &Config,
        (hits, times): (&Hits, Option<&HitTimes>),
        modules: &Modules,
        input_seeds: Option<&Seeds>,
        tracks: &mut LinkedHits,
        notes: &mut Notes,
    ) {
        let medium = &config.medium;
        tracks.shape_like(hits);
        self.audited_hits.clear();
        self.audited_hits.resize(config.audit.as_ref().map_or(0, |_| hits.rows()), Default::default());
        for event in 0..hits.events() {
            let fill = || self.grid.fill(medium, hits, modules, hits.event(event), config.cell_ration.limit.per_row);
            if !steps_of(0)[0].time(fill) {
                notes.give_up_part(event, config.cell_ration.limit.note);
            }
            self.grid.take_times(hits, times);
            self.tracker.has_cores = false;
            for (index, (pass, _)) in config.passes.iter().enumerate() {
                let lacks_cores = pass.is_for_cores != 0 && !self.tracker.has_cores;
                let is_too_crowded = pass.off_beam != 0 && hits.event(event).len() > pass.max_event_hits as usize;
                if notes.is_stopped(event) || lacks_cores || is_too_crowded {
                    continue;
                }
                let [indexing, ..] = steps_of(index);
                if index > 0 {
                    indexing.time(|| self.grid.remove_used(medium, &tracks.is_used));
                }
                for _ in 0..config.runs_of(pass) {
                    if self.tracker.has_cores {
                        indexing.time(|| weigh_hits(medium, pass, &mut self.grid, (hits, modules), tracks));
                    }
                    // Without a new track, a further run would give the same.
                    if self.run_pass(config, index, event, input_seeds, tracks, notes) == 0 {
                        break;
                    }
                }
            }
        }
    }

    /// Seeds, follows and competes once. Returns the number of new tracks.
    fn run_pass(
        &mut self,
        config: &Config,
        index: usize,
        event: usize,
        input_seeds: Option<&Seeds>,
        tracks: &mut LinkedHits,
        notes: &mut Notes,
    ) -> usize {
        let Self { grid, columns, seeds, tracker, audited_hits } = self;
        let (pass, links) = &config.passes[index];
        let [indexing, seeding, ..] = steps_of(index);
        if let Some(links) = links.as_ref().filter(|_| pass.off_beam == 0) {
            indexing.time(|| columns.fill(&config.medium, grid, links));
        }
        let search = links.as_ref().map(|links| SeedSearch { medium: &config.medium, grid, columns, pass, links });
        seeding.time(|| match &search {
            Some(search) => seeds.find(config, search, event, notes),
            None => seeds.take(grid, input_seeds.expect(HAS_SEEDS), event),
        });
        if seeds.seeds.len() > config.seed_limit.per_event as usize {
            notes.stop(event, config.seed_limit.note);
            return 0;
        }
        let input = PassInput { event, index, pass, grid, seeds: &seeds.seeds };
        let Some((audit, keys)) = &config.audit else {
            return tracker.run(config, input, tracks, notes, Off);
        };
        let auditor = Auditor::new(audit, pass, &keys[index], grid, audited_hits);
        let seeds_all_through_beam = pass.is_for_cores == 0 && pass.off_beam == 0;
        if let Some(search) = search.filter(|_| seeds_all_through_beam && !notes.is_stopped(event)) {
            auditor.judge_seeding(&search, seeds);
        }
        tracker.run(config, input, tracks, notes, &auditor)
    }
}

impl Tracker {
    /// Follows a pass's seeds, makes tracks of the candidates that win their hits, and returns their number.
    fn run<'a>(
        &mut self,
        config: &Config,
        input: PassInput,
        tracks: &mut LinkedHits,
        notes: &mut Notes,
        watch: impl Watch<Auditor<'a>>,
    ) -> usize {
        let PassInput { index, pass, grid, .. } = input;
        let [_, _, following, competing] = steps_of(index);
        following.time(|| self.follow(config, input, tracks, notes, watch));
        competing.time(|| self.competition.resolve(pass, config.rounds_of(pass), grid, tracks, watch))
    }

    /// Enters each seed's best candidate in the competition.
    fn follow<'a>(
        &mut self,
        config: &Config,
        PassInput { event, pass, grid, seeds, .. }: PassInput,
        tracks: &mut LinkedHits,
        notes: &mut Notes,
        watch: impl Watch<Auditor<'a>>,
    ) {
        let medium = &config.medium;
        let mut walker = Walker { medium, dead: &config.dead, grid, pass, lists: &mut self.lists, watch };
        for (&seed, number) in seeds.iter().zip(0..) {
            let path = walker.follow_seed(seed);
            if walker.was_cut_short() {
                notes.add(event, config.cut_short);
            }
            let Some(path) = path else { continue };
            let hits = &walker.lists.best_hits;
            let passes = pass.passes_min_score(path.score);
            let is_in_core =
                passes && path.qopt.abs() < pass.max_core_qopt && mark_core(medium, pass, grid, hits, tracks);
            watch.report(|auditor| {
                let verdict = Verdict::default().test(&SCORE, passes, path.score, pass.min_score);
                auditor.judge(&CANDIDATES, &auditor.sources(hits), verdict.demand(&IN_A_CORE, !is_in_core));
            });
            if passes && hits.len() == pass.max_hits as usize {
                notes.add(event, config.at_max_hits);
            }
            self.has_cores |= is_in_core;
            if passes && !is_in_core {
                self.competition.enter(number, seed, &path, hits);
            }
        }
    }
}
