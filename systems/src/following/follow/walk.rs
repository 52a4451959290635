//! Follows one seed: first inwards to the beam, where most false ones end, and then outwards.
//!
//! On each layer the likeliest hit is taken. A close second choice is kept on a stack and followed
//! afterwards, a bounded number of times.

use glam::{Vec2, Vec3A, Vec3Swizzles};
use helixa_core::NONE;

use super::audit::Auditor;
use super::grid::{Grid, Spot, Window, beam_profile, odds};
use super::settings::Pass;
use crate::audit::Watch;
use crate::ca::hit_index::azimuth::azimuth;
use crate::physics::kalman::{Cursor, INWARDS, Medium, OUTWARDS, State, Surface};

/// What is known of a track at its first hit: azimuth, q/pT in 1/GeV, and polar angle over its sine.
const FIRST_SPREAD: Vec3A = Vec3A::new(0.02, 0.3, 0.02);
/// Turns the first hit and that spread into odds, so that a score of 0 is about even.
const FIRST_SCORE: f32 = -2.0;
const MAX_HITS_PER_LAYER: usize = 4;
/// Without module ids, two hits of a layer are on two modules if so many mm apart along the track.
const MIN_OVERLAP_ARC_MM: f32 = 0.05;
/// The chance of no hit within the errors of a layer's edge.
const EDGE_CHANCE: f32 = 0.6;
/// The chance that a displaced particle starts beyond the layers that it missed.
const LATE_START_CHANCE: f32 = 0.4;
/// The half width in mm of the displaced particles' d0.
const DISPLACED_D0_MM: f32 = 2.0;
/// Layers are searched as if met at no flatter an angle than this cosine.
const LEAST_COSINE: f32 = 0.1;
const SEED_HITS: usize = 3;
const NO_SCORE: f32 = -1e30;

#[derive(Clone, Copy)]
struct Path {
    state: State,
    cursor: Cursor,
    score: f32,
    n_hits: usize,
    /// The holes since the last hit, and their chance.
    holes: u32,
    missing: f32,
    /// How many of the seed's hits are behind.
    passed: usize,
    /// The best place to end so far.
    end_score: f32,
    end_hits: usize,
}

/// A hit to take on the surface that a path is on, or [`NONE`] for a hole.
#[derive(Clone, Copy)]
struct Choice {
    spot: u32,
    odds: f32,
}

/// The lists that a walk needs, which are kept between seeds.
#[derive(Default)]
pub(super) struct Trail {
    spots: Vec<u32>,
    /// The best path's spots. After a walk they are from the inside out.
    pub best: Vec<u32>,
    branches: Vec<(Path, Choice)>,
    tries: u32,
}

pub(super) struct Walker<'a, W> {
    pub medium: &'a Medium,
    pub grid: &'a Grid,
    pub pass: &'a Pass,
    pub trail: &'a mut Trail,
    pub watch: W,
}

impl<'a, 'b, W: Watch<Auditor<'b>>> Walker<'a, W> {
    fn spot(&self, index: u32) -> &'a Spot {
        &self.grid.spots[index as usize]
    }

    #[inline(always)]
    fn is_taken(&self, path: &Path, spot: u32) -> bool {
        self.trail.spots[..path.n_hits].contains(&spot)
    }

    pub fn was_cut_short(&self) -> bool {
        self.trail.tries > self.pass.max_tries
    }

    /// The score of the seed's best track, unless it is hopeless. `seed` is top, middle, bottom.
    pub fn follow(&mut self, seed: [u32; 3]) -> Option<f32> {
        let (medium, [top, middle, bottom]) = (self.medium, seed.map(|index| self.spot(index)));
        let qopt = medium.qopt_through(bottom.hit.position, middle.hit.position, top.hit.position);
        self.trail.tries = 0;
        self.trail.spots.resize(self.pass.max_hits as usize, NONE);
        self.trail.spots[0] = seed[0];
        let mut path = self.start(top, bottom, INWARDS, qopt);
        let surface = &medium.surfaces[usize::from(top.surface)];
        let density = self.density(&path.state, surface);
        path.score = FIRST_SCORE - density.ln();
        let window = self.window(&path.state, surface, density).0;
        self.take_overlaps(&mut path, surface, window, 0.0);
        let (inner_score, qopt) = self.explore(path, seed);
        self.watch.report(|auditor| auditor.reached_beam(seed, &self.trail.best, inner_score));
        if self.trail.best.is_empty() || !self.pass.is_promising(inner_score) {
            return None;
        }

        self.trail.best.reverse();
        let n_hits = self.trail.best.len();
        self.trail.spots[..n_hits].copy_from_slice(&self.trail.best);
        let mut path = self.start(self.spot(self.trail.best[0]), top, OUTWARDS, qopt);
        let first_surface = &medium.surfaces[path.cursor.surface as usize];
        path.state.cross(medium, first_surface, OUTWARDS);
        for &index in &self.trail.best[1..] {
            let spot = &self.grid.spots[index as usize];
            path.cursor.take(medium, &mut path.state, &spot.hit, spot.surface.into());
        }
        let end_score = inner_score + self.pass.end_chance.ln();
        let path = Path { score: inner_score, n_hits, passed: SEED_HITS, end_score, end_hits: n_hits, ..path };
        Some(self.explore(path, seed).0)
    }

    fn start(&self, spot: &Spot, other: &Spot, direction: f32, qopt: f32) -> Path {
        let state = State::new(self.medium, &spot.hit, other.hit.position, direction, qopt, FIRST_SPREAD);
        let cursor = Cursor::new(self.medium, &state, spot.surface.into(), direction);
        Path {
            state,
            cursor,
            score: 0.0,
            n_hits: 1,
            holes: 0,
            missing: 1.0,
            passed: 1,
            end_score: NO_SCORE,
            end_hits: 0,
        }
    }

    /// Leaves the best continuation's spots in the trail, and returns its score and q/pT.
    fn explore(&mut self, mut path: Path, seed: [u32; 3]) -> (f32, f32) {
        let (mut best, mut branches) = ((NO_SCORE, 0.0), self.pass.branches);
        self.trail.best.clear();
        loop {
            while path.holes < self.pass.max_holes && self.step(&mut path, seed, &mut branches) {}
            let score = self.ending(&mut path);
            let (score, n_hits) =
                if score >= path.end_score { (score, path.n_hits) } else { (path.end_score, path.end_hits) };
            if score > best.0 {
                best = (score, path.state.qopt);
                self.trail.best.clear();
                self.trail.best.extend_from_slice(&self.trail.spots[..n_hits]);
            }
            // The latest branch shares its earlier spots with the path that has just ended.
            let Some((branch, choice)) = self.trail.branches.pop() else { return best };
            path = branch;
            let surface = &self.medium.surfaces[path.cursor.surface as usize];
            let window = self.window(&path.state, surface, self.density(&path.state, surface)).0;
            self.take(&mut path, choice, window);
        }
    }

    /// The score of a path as it ends.
    fn ending(&self, path: &mut Path) -> f32 {
        let pass = self.pass;
        if path.cursor.direction > 0.0 {
            return path.score + path.missing.max(pass.end_chance).ln();
        }
        if path.passed < SEED_HITS {
            return NO_SCORE;
        }
        let state = &mut path.state;
        path.cursor.travel_to_beam(self.medium, state);
        let (d0, var_d0) = (state.local(state.position.xy()).y, state.transverse.x_axis.x + pass.var_beam_xy);
        let prompt = (1.0 - pass.displaced_share) * path.missing * beam_profile(d0, var_d0);
        let displaced = pass.displaced_share * path.missing.max(LATE_START_CHANCE) * DISPLACED_D0_MM
            / (std::f32::consts::PI * (DISPLACED_D0_MM * DISPLACED_D0_MM + d0 * d0));
        let var_z = pass.var_beam_z + d0 * d0 * (1.0 + state.cot * state.cot);
        path.score + ((prompt + displaced) * beam_profile(state.position.z - pass.beam_z, var_z)).ln()
    }

    /// Moves to the next surface and takes what is there. False if there is none.
    #[inline(always)]
    fn step(&mut self, path: &mut Path, seed: [u32; 3], branches: &mut u32) -> bool {
        let (medium, pass) = (self.medium, self.pass);
        if path.n_hits == pass.max_hits as usize || self.was_cut_short() {
            return false;
        }
        let (mut next, mut arc) = path.cursor.next(medium, &path.state);
        let mut forced = NONE;
        if path.passed < SEED_HITS {
            let spot = self.spot(seed[path.passed]);
            if u32::from(spot.surface) == path.cursor.surface {
                // It was tried as an overlap.
                path.passed += 1;
                return true;
            }
            let wanted = path.state.arc_to(spot.hit.position.xy());
            if next == NONE || next == u32::from(spot.surface) || arc < wanted {
                (next, arc, forced) = (spot.surface.into(), wanted, seed[path.passed]);
            }
        }
        if next == NONE {
            return false;
        }
        path.cursor.visit(medium, &mut path.state, next, arc);
        let surface = &medium.surfaces[next as usize];
        if surface.rows == 0 {
            path.state.cross(medium, surface, path.cursor.direction);
            return true;
        }
        let density = self.density(&path.state, surface);
        let (window, doubt) = self.window(&path.state, surface, density);
        if forced != NONE {
            let residual = path.state.residual(&self.spot(forced).hit, 0.0, 0.0);
            let odds = odds(residual.chi2, residual.variances.x * residual.variances.y, density);
            let fits = pass.fits(residual.chi2) && !self.is_taken(path, forced);
            if fits {
                path.passed += 1;
                self.take(path, Choice { spot: forced, odds }, window);
            } else if !pass.fits(residual.chi2) {
                self.watch.report(|auditor| auditor.misfit.set(Some(residual.chi2)));
            }
            return fits;
        }
        let inside = path.state.inside_by(surface);
        let hole = Choice {
            spot: NONE,
            odds: if inside > doubt {
                pass.hole_chance
            } else if inside > -doubt {
                EDGE_CHANCE
            } else {
                1.0
            },
        };
        let (mut first, mut second, mut compatible) = (hole, Choice { spot: NONE, odds: 0.0 }, 0);
        for run in self.grid.runs(window) {
            self.trail.tries += run.len() as u32 + 1;
            for (spot, index) in self.grid.spots[run.clone()].iter().zip(run.start as u32..) {
                let residual = path.state.residual(&spot.hit, 0.0, 0.0);
                if pass.fits(residual.chi2) && !self.is_taken(path, index) {
                    let own = Choice {
                        spot: index,
                        odds: odds(residual.chi2, residual.variances.x * residual.variances.y, density),
                    };
                    compatible += 1;
                    if own.odds > first.odds {
                        (first, second) = (own, first);
                    } else if own.odds > second.odds {
                        second = own;
                    }
                }
            }
        }
        let before = *path;
        self.take(path, first, if compatible > 1 { window } else { Window::EMPTY });
        self.watch.report(|auditor| {
            auditor.crossed(seed, (&before.state, next), self.grid.runs(window), &self.trail.spots[..path.n_hits]);
        });
        let is_overlap = self.trail.spots[before.n_hits..path.n_hits].contains(&second.spot);
        if *branches > 0 && second.odds > pass.branch_odds * first.odds && !is_overlap {
            *branches -= 1;
            self.trail.branches.push((before, second));
        }
        true
    }

    /// Takes a hit or a hole, and any overlaps in the window, and crosses the layer.
    #[inline(always)]
    fn take(&mut self, path: &mut Path, choice: Choice, window: Window) {
        let (medium, surface) = (self.medium, &self.medium.surfaces[path.cursor.surface as usize]);
        if choice.spot == NONE {
            path.missing *= choice.odds;
            path.holes += u32::from(choice.odds < EDGE_CHANCE);
            if path.state.inside_by(surface) > 0.0 {
                path.state.cross(medium, surface, path.cursor.direction);
            }
            return;
        }
        let residual = path.state.residual(&self.spot(choice.spot).hit, 0.0, 0.0);
        path.state.update(&residual);
        // A large residual is likely a hard scatter, after which the state is less sure.
        path.state.inflate(((6.0 + residual.chi2) / 10.0).max(1.0));
        self.trail.spots[path.n_hits] = choice.spot;
        path.score += (choice.odds * path.missing).ln();
        (path.n_hits, path.holes, path.missing) = (path.n_hits + 1, 0, 1.0);
        self.take_overlaps(path, surface, window, residual.arc);
        let end_score = path.score + self.pass.end_chance.ln();
        if path.cursor.direction > 0.0 && end_score > path.end_score {
            (path.end_score, path.end_hits) = (end_score, path.n_hits);
        }
    }

    /// Adds the hits on other modules of the layer, after one at `arc`, and crosses the layer.
    #[inline(always)]
    fn take_overlaps(&mut self, path: &mut Path, surface: &Surface, window: Window, arc: f32) {
        let (medium, pass, first) = (self.medium, self.pass, path.n_hits - 1);
        let material = path.state.material(surface);
        let mut kink = -1.0;
        while path.n_hits < (first + MAX_HITS_PER_LAYER).min(pass.max_hits as usize) {
            let mut best = (NONE, 0.0);
            for run in self.grid.runs(window) {
                self.trail.tries += run.len() as u32 + 1;
                for (spot, index) in self.grid.spots[run.clone()].iter().zip(run.start as u32..) {
                    let is_beside = |&taken: &u32| {
                        let other = self.spot(taken);
                        if spot.module == NONE {
                            path.state.tangent.dot((spot.hit.position - other.hit.position).xy()).abs()
                                < MIN_OVERLAP_ARC_MM
                        } else {
                            other.module == spot.module
                        }
                    };
                    if self.trail.spots[first..path.n_hits].iter().any(is_beside) {
                        continue;
                    }
                    if kink < 0.0 {
                        kink = path.state.scattering(medium, material);
                    }
                    let residual = path.state.residual(&spot.hit, kink, arc);
                    if pass.fits(residual.chi2) && !self.is_taken(path, index) {
                        let area2 = residual.variances.x * residual.variances.y;
                        let own = pass.overlap_chance * odds(residual.chi2, area2, self.density(&path.state, surface));
                        best = if own > best.1 { (index, own) } else { best };
                    }
                }
            }
            if best.1 <= 1.0 {
                break;
            }
            let hit = &self.spot(best.0).hit;
            path.state.update(&path.state.residual(hit, kink, arc));
            path.score += best.1.ln();
            let flight = Vec3A::from((path.state.tangent, path.state.cot)) * path.cursor.direction;
            let mut place = path.n_hits;
            while place > first && flight.dot(self.spot(self.trail.spots[place - 1]).hit.position - hit.position) > 0.0
            {
                self.trail.spots[place] = self.trail.spots[place - 1];
                place -= 1;
            }
            self.trail.spots[place] = best.0;
            path.n_hits += 1;
        }
        path.state.pass(medium, material * (path.n_hits - first) as f32, surface.energy_loss, path.cursor.direction);
    }

    /// Unrelated hits per mm^2 of offset and z.
    #[inline(always)]
    fn density(&self, state: &State, surface: &Surface) -> f32 {
        let along = surface.along(state.position.xy().length(), state.position.z);
        self.grid.density(surface, along) / state.exposure(surface).max(LEAST_COSINE)
    }

    /// The cells that can hold a compatible hit, and by how much the track may pass elsewhere along
    /// the surface.
    #[inline(always)]
    fn window(&self, state: &State, surface: &Surface, density: f32) -> (Window, f32) {
        let var_left = state.transverse.x_axis.x + surface.sigma_u * surface.sigma_u;
        // Beyond some chi2, a hole is likelier than any hit.
        let own_rise = surface.sigma_v * if surface.is_cylinder != 0 { 1.0 } else { state.cot };
        let best = odds(0.0, var_left * (state.var_z + own_rise * own_rise), density * self.pass.hole_chance);
        let (point, sigmas) = (state.position.xy(), (6.0 * best.sqrt().sqrt()).min(self.pass.max_chi2).sqrt());
        let (r, slope) = (point.length(), state.cot.abs());
        let facing = (state.local(point) / r).abs().max(Vec2::new(LEAST_COSINE, 0.0));
        let left = sigmas * var_left.sqrt();
        let (up, own) = (sigmas * state.var_z.sqrt(), sigmas * surface.sigma_v);
        let (forward, along, extent);
        if surface.is_cylinder != 0 {
            forward = (left * facing.y + surface.depth + (r - surface.position).abs()) / facing.x;
            (along, extent) = (state.position.z, up + slope * forward);
        } else {
            forward = (up + surface.depth + (state.position.z - surface.position).abs()) / slope;
            (along, extent) = (r, left * facing.y + forward * facing.x);
        }
        let reach = (left * facing.x + forward * facing.y) / r;
        (
            Window::new(surface, azimuth(point.x, point.y), reach, along - extent - own, along + extent + own),
            0.5 * extent + 2.0,
        )
    }
}
