//! Follows one seed with a combinatorial Kalman filter: first inwards to the beam, where most fake seeds fail, and then
//! outwards.
//!
//! On each layer the likeliest hit is taken, or a hole if that is likelier. A close second choice is kept on a stack,
//! and is followed afterwards. The path with the highest score wins. Its score is the logarithm of the product of:
//!
//! | Factor | For |
//! |---|---|
//! | exp(`PRIOR_SCORE`) [`prior_factor`] / (density of hits) | the seed's top hit, where the path starts |
//! | `hit_odds` times the hit's weight, and times `time_odds` if hits have times | every other hit |
//! | `overlap_chance` | every further hit on a layer, but for the other side of a stereo module |
//! | `MISSING_SIDE_CHANCE` | every stereo module with a hit on one side only |
//! | `hole_chance`, or `EDGE_CHANCE` at a layer's edge | every layer without a hit |
//! | [`origin_density`] | the track's d0 and z0 |
//! | `kink_chance` | a kink, which is tried once where a sure track finds no further hit |
//! | `end_chance` | an end before the last layer, if that is likelier than the holes that follow |

mod branches;
mod choose;
mod take;

use std::f32::consts::PI;

use glam::{Vec3A, Vec3Swizzles};
use helixa_core::NONE;
use helixa_shaders::following::follow::constants::{
    KINK, LATE_START_CHANCE, NO_SCORE, PRIOR_SCORE, SEED_ERRORS, SEED_HITS,
};
use helixa_shaders::following::follow::geometry::inward_seed_errors;
use helixa_shaders::following::follow::likelihood::{beam_profile, dilution_of_triplet, prior_factor};

use super::audit::Auditor;
use super::config::Pass;
use super::grid::{Grid, GridHit, Window};
use super::seeds::SeedHits;
use super::window::{density_across_track, search_window};
use crate::audit::Watch;
use crate::physics::dead::DeadPatches;
use crate::physics::kalman::{Cursor, INWARDS, Measurement, Medium, OUTWARDS, State, Surface};

/// One way of continuing a seed. Its hits are the first `n_hits` of [`WalkLists::path_hits`].
#[derive(Clone, Copy)]
struct Path {
    state: State,
    cursor: Cursor,
    /// The score up to the last hit.
    score: f32,
    n_hits: usize,
    /// The number of holes since the last hit.
    holes: u32,
    /// The probability of having no hit on the layers since the last hit.
    holes_chance: f32,
    seed_hits_passed: usize,
    /// The best score for ending the track after one of its hits so far, and its number of hits then.
    end_score: f32,
    end_hits: usize,
    /// The number of hits before its kink, or 0 if it has none, and the layers that it must still find to prove it.
    before_kink: usize,
    layers_owed: u32,
    /// The number of layers on which it has passed a module that is known to be dead.
    dead_layers: u32,
}

/// A hit to take on the layer that a path is on, or [`NONE`] for a hole, or [`KINK`].
#[derive(Clone, Copy)]
struct Choice {
    hit: u32,
    odds: f32,
}

impl Choice {
    const NONE: Self = Self { hit: NONE, odds: 0.0 };
}

/// The two likeliest choices on a layer.
struct Ranking {
    first: Choice,
    second: Choice,
    /// The number of hits that pass `max_chi2`.
    compatible: u32,
}

pub(super) struct BestPath {
    pub score: f32,
    pub qopt: f32,
    /// The number of hits before its kink, or 0 if it has none.
    pub before_kink: usize,
    pub dead_layers: u32,
}

/// The lists that are kept from one seed to the next. Hits are numbers in the [`Grid`].
#[derive(Default)]
pub(super) struct WalkLists {
    /// The hits of the current path, in the order in which it met them.
    path_hits: Vec<u32>,
    /// The hits of the best path. After [`Walker::follow_seed`] they run from the inside out.
    pub best_hits: Vec<u32>,
    /// Second choices that are still to be followed, each with its path as it was before the choice.
    branches: Vec<(Path, Choice)>,
    /// The number of hits tried for this seed, plus one for each sector searched.
    tries: u32,
}

pub(super) struct Walker<'a, W> {
    pub medium: &'a Medium,
    pub dead: &'a DeadPatches,
    pub grid: &'a Grid,
    pub pass: &'a Pass,
    pub lists: &'a mut WalkLists,
    pub watch: W,
}

impl<'a, 'b, W: Watch<Auditor<'b>>> Walker<'a, W> {
    fn hit(&self, number: u32) -> &'a GridHit {
        &self.grid.hits[number as usize]
    }

    #[inline(always)]
    fn surface_under(&self, path: &Path) -> &'a Surface {
        &self.medium.surfaces[path.cursor.surface as usize]
    }

    /// A hit as the path meets it.
    #[inline(always)]
    fn as_met(&self, path: &Path, hit: &GridHit) -> Measurement {
        path.state.on_strip(self.medium, &hit.measurement)
    }

    #[inline(always)]
    fn is_taken(&self, path: &Path, hit: u32) -> bool {
        self.lists.path_hits[..path.n_hits].contains(&hit)
    }

    pub fn was_cut_short(&self) -> bool {
        self.lists.tries > self.pass.max_tries
    }

    /// The seed's best path, or `None` if the seed fails on the way inwards.
    pub fn follow_seed(&mut self, seed: SeedHits) -> Option<BestPath> {
        self.lists.tries = 0;
        let path = self.start_inwards(seed);
        let inner = self.explore(path, seed);
        self.watch.report(|auditor| auditor.reached_beam(seed, &self.lists.best_hits, inner.score));
        if self.lists.best_hits.is_empty() || !self.pass.passes_min_inner_score(inner.score) {
            return None;
        }
        let path = self.start_outwards(&inner, self.hit(seed[0]));
        Some(self.explore(path, seed))
    }

    /// A path on `hit`, along the helix with this q/pT that also passes `other`.
    fn start_path(&self, hit: &GridHit, other: &GridHit, direction: f32, qopt: f32, errors: Vec3A) -> Path {
        let state = State::new(self.medium, &hit.measurement, other.position(), direction, qopt, errors);
        Path {
            state,
            cursor: Cursor::new(self.medium, &state, hit.surface.into(), direction),
            score: 0.0,
            n_hits: 1,
            holes: 0,
            holes_chance: 1.0,
            seed_hits_passed: 1,
            end_score: NO_SCORE,
            end_hits: 0,
            before_kink: 0,
            layers_owed: 0,
            dead_layers: 0,
        }
    }

    /// A path that has crossed the layer of the seed's top hit.
    #[inline(always)]
    fn start_inwards(&mut self, seed: SeedHits) -> Path {
        let [top, middle, bottom] = seed.map(|number| self.hit(number));
        let qopt = self.medium.qopt_through(bottom.position(), middle.position(), top.position());
        self.lists.path_hits.resize(self.pass.max_hits as usize, NONE);
        self.lists.path_hits[0] = seed[0];
        let chord = (top.position() - bottom.position()).xy().length();
        let errors = inward_seed_errors(chord, qopt);
        let mut path = self.start_path(top, bottom, INWARDS, qopt, errors);
        let surface = self.surface_under(&path);
        let density = density_across_track(self.grid, &path.state, surface);
        let free_hits = self.grid.hits.len() as u32;
        let mut prior = prior_factor(free_hits, self.pass.rows, errors);
        if self.pass.min_layers == SEED_HITS as u32 {
            prior *= dilution_of_triplet(free_hits, self.pass.rows);
        }
        let prior = if self.pass.takes_seeds != 0 { 1.0 } else { prior };
        path.score = PRIOR_SCORE + (prior * self.grid.weight(seed[0]).of_borrowing() / density).ln();
        let window = search_window(self.pass, &path.state, surface, density);
        self.take_overlaps(&mut path, surface, window.cells, 0.0);
        path
    }

    /// A path that has filtered the hits found on the way in again, starting from the innermost.
    #[inline(always)]
    fn start_outwards(&mut self, inner: &BestPath, top: &GridHit) -> Path {
        self.lists.best_hits.reverse();
        let n_hits = self.lists.best_hits.len();
        self.lists.path_hits[..n_hits].copy_from_slice(&self.lists.best_hits);
        let mut path = self.start_path(self.hit(self.lists.best_hits[0]), top, OUTWARDS, inner.qopt, SEED_ERRORS);
        let surface = self.surface_under(&path);
        path.state.cross(self.medium, surface, OUTWARDS);
        for &number in &self.lists.best_hits[1..] {
            let hit = self.hit(number);
            let measurement = self.as_met(&path, hit);
            path.cursor.take(self.medium, &mut path.state, &measurement, hit.surface.into());
        }
        let end_score = inner.score + self.pass.end_chance.ln();
        Path {
            score: inner.score,
            n_hits,
            seed_hits_passed: SEED_HITS,
            end_score,
            end_hits: n_hits,
            dead_layers: inner.dead_layers,
            ..path
        }
    }

    /// Follows a path and its branches to their ends, and leaves the best one's hits in `best_hits`.
    fn explore(&mut self, mut path: Path, seed: SeedHits) -> BestPath {
        let mut best = BestPath { score: NO_SCORE, qopt: 0.0, before_kink: 0, dead_layers: 0 };
        let mut branches_left = self.pass.branches;
        self.lists.best_hits.clear();
        loop {
            while path.holes < self.pass.max_holes && self.step(&mut path, seed, &mut branches_left) {}
            let score = self.final_score(&mut path);
            let (score, n_hits) =
                if score >= path.end_score { (score, path.n_hits) } else { (path.end_score, path.end_hits) };
            if score > best.score {
                let before_kink = if n_hits > path.before_kink { path.before_kink } else { 0 };
                best = BestPath { score, qopt: path.state.qopt, before_kink, dead_layers: path.dead_layers };
                self.lists.best_hits.clear();
                self.lists.best_hits.extend_from_slice(&self.lists.path_hits[..n_hits]);
            }
            // The latest branch shares its earlier hits with the path that has just ended, so `path_hits` is valid.
            let Some((branch, choice)) = self.next_branch() else { return best };
            path = branch;
            self.resume(&mut path, choice, &mut branches_left);
        }
    }

    /// The score of a path if it ends here. A path that runs inwards is moved to the beam.
    fn final_score(&self, path: &mut Path) -> f32 {
        if path.layers_owed > 0 {
            return NO_SCORE;
        }
        if path.cursor.direction > 0.0 {
            return path.score + path.holes_chance.max(self.pass.end_chance).ln();
        }
        if path.seed_hits_passed < SEED_HITS {
            return NO_SCORE;
        }
        path.cursor.travel_to_beam(self.medium, &mut path.state);
        path.score + origin_density(self.pass, &path.state, path.holes_chance).ln()
    }

    /// Moves to the next surface and takes what is there. Returns false if the path cannot go on.
    #[inline(always)]
    fn step(&mut self, path: &mut Path, seed: SeedHits, branches_left: &mut u32) -> bool {
        let (medium, pass) = (self.medium, self.pass);
        if path.n_hits == pass.max_hits as usize || self.was_cut_short() {
            return false;
        }
        let (mut next, mut arc) = path.cursor.next(medium, &path.state);
        let mut seed_hit = NONE;
        if path.seed_hits_passed < SEED_HITS {
            let hit = self.hit(seed[path.seed_hits_passed]);
            if u32::from(hit.surface) == path.cursor.surface {
                // A hit of the seed on the layer just left has been tried as an overlap.
                path.seed_hits_passed += 1;
                return true;
            }
            // The seed's hit is next unless another surface comes first. Inwards, arcs are negative.
            let arc_to_hit = path.state.arc_to(self.as_met(path, hit).position.xy());
            if next == NONE || next == u32::from(hit.surface) || arc < arc_to_hit {
                next = hit.surface.into();
                arc = arc_to_hit;
                seed_hit = seed[path.seed_hits_passed];
            }
        }
        if next == NONE {
            return false;
        }
        path.cursor.visit(medium, &mut path.state, next, arc);
        let surface = &medium.surfaces[next as usize];
        let is_passive = surface.rows == 0;
        if is_passive {
            path.state.cross(medium, surface, path.cursor.direction);
            return true;
        }
        let density = density_across_track(self.grid, &path.state, surface);
        let window = search_window(pass, &path.state, surface, density);
        if seed_hit != NONE {
            return self.take_seed_hit(path, seed_hit, window.cells, density);
        }
        let hole = Choice { hit: NONE, odds: self.chance_of_no_hit(&path.state, surface, window.edge_margin) };
        let Ranking { first, second, compatible } = self.rank_choices(path, window.cells, hole, density, Choice::NONE);
        let rival = self.rival_of(first, path, window.cells, hole, density);
        let before = *path;
        self.take(path, first, if compatible > 1 { window.cells } else { Window::EMPTY });
        self.watch.report(|auditor| {
            auditor.crossed_layer(seed, &before.state, next, window.cells, &self.lists.path_hits[..path.n_hits]);
        });
        if path.holes > before.holes && self.may_have_kinked(&before) && self.has_room() {
            self.lists.branches.push((before, Choice { hit: KINK, odds: 0.0 }));
        }
        // A second choice that has been taken as an overlap needs no branch.
        let is_overlap = self.lists.path_hits[before.n_hits..path.n_hits].contains(&second.hit);
        self.branch_off(&before, first, if is_overlap { rival } else { second }, branches_left);
        true
    }

    /// Takes one of the seed's hits without considering any other. Returns false if it does not fit.
    #[inline(always)]
    fn take_seed_hit(&mut self, path: &mut Path, hit: u32, window: Window, density: f32) -> bool {
        let residual = path.state.residual(&self.as_met(path, self.hit(hit)), 0.0, 0.0);
        if !self.pass.passes_max_chi2(residual.chi2) {
            self.watch.report(|auditor| auditor.failed_seed_chi2.set(Some(residual.chi2)));
            return false;
        }
        if self.is_taken(path, hit) {
            return false;
        }
        path.seed_hits_passed += 1;
        let odds = self.odds_of(path, hit, &residual, density);
        self.take(path, Choice { hit, odds }, window);
        true
    }
}

/// The probability density in 1/mm^2 of the d0 and z0 of a state at the beam.
///
/// A prompt particle has a d0 within its errors, and pays `holes_chance` for the inner layers that it missed. A
/// displaced one has a wide Cauchy distribution of d0, and may have been made outside those layers. The z0 of both
/// follows the beam spot, which is widened in proportion to d0.
#[inline(always)]
fn origin_density(pass: &Pass, state: &State, holes_chance: f32) -> f32 {
    let d0 = state.local(state.position.xy()).y;
    let var_d0 = state.transverse.x_axis.x + pass.var_beam_xy;
    let prompt = (1.0 - pass.displaced_share) * holes_chance * beam_profile(d0, var_d0);
    let displaced = pass.displaced_share * holes_chance.max(LATE_START_CHANCE) * pass.displaced_d0
        / (PI * (pass.displaced_d0 * pass.displaced_d0 + d0 * d0));
    let var_z0 = pass.var_beam_z + d0 * d0 * (1.0 + state.cot * state.cot);
    (prompt + displaced) * beam_profile(state.position.z - pass.beam_z, var_z0)
}
