//! Adds a hole to a path, or a hit and the further hits of its layer.

use glam::{Vec3A, Vec3Swizzles};
use helixa_core::NONE;
use helixa_shaders::following::follow::constants::{
    DEAD_CHANCE, EDGE_CHANCE, MAX_HITS_PER_LAYER, MIN_OVERLAP_ARC_MM, MISSING_SIDE_CHANCE,
};
use helixa_shaders::following::follow::crowd::is_on_same_sensor;
use helixa_shaders::following::follow::likelihood::inflation;
use helixa_shaders::physics::kalman::constants::LEAST_VARIANCE_SHARE;

use super::{Choice, Path, Walker};
use crate::audit::Watch;
use crate::following::follow::audit::Auditor;
use crate::following::follow::grid::{GridHit, Window};
use crate::following::follow::window::density_across_track;
use crate::physics::kalman::Surface;

impl<'b, W: Watch<Auditor<'b>>> Walker<'_, W> {
    /// Takes a hole, or a hit and any overlaps in the window, and crosses the layer.
    #[inline(always)]
    pub(super) fn take(&mut self, path: &mut Path, choice: Choice, window: Window) {
        let surface = self.surface_under(path);
        if choice.hit == NONE {
            path.holes_chance *= choice.odds;
            path.dead_layers += u32::from(choice.odds == DEAD_CHANCE);
            path.holes += u32::from(choice.odds < EDGE_CHANCE);
            if path.state.inside_by(surface) > 0.0 {
                path.state.cross(self.medium, surface, path.cursor.direction);
            }
            return;
        }
        let mut residual = path.state.residual(&self.as_met(path, self.hit(choice.hit)), 0.0, 0.0);
        residual.variances *= 1.0 + LEAST_VARIANCE_SHARE;
        path.state.update(&residual);
        path.state.inflate(inflation(residual.chi2));
        self.lists.path_hits[path.n_hits] = choice.hit;
        path.score += (choice.odds * path.holes_chance).ln();
        path.n_hits += 1;
        path.holes = 0;
        path.holes_chance = 1.0;
        path.layers_owed = path.layers_owed.saturating_sub(1);
        self.take_overlaps(path, surface, window, residual.arc);
        let end_score = path.score + self.pass.end_chance.ln();
        if path.cursor.direction > 0.0 && path.layers_owed == 0 && end_score > path.end_score {
            path.end_score = end_score;
            path.end_hits = path.n_hits;
        }
    }

    /// Adds the hits on other modules of the layer that raise the score, and crosses the layer. The path's last hit is
    /// `arc` mm ahead of the state, and the track scatters there before it reaches the others.
    #[inline(always)]
    pub(super) fn take_overlaps(&mut self, path: &mut Path, surface: &Surface, window: Window, arc: f32) {
        let (medium, pass) = (self.medium, self.pass);
        let first = path.n_hits - 1;
        let material = path.state.material(surface);
        // The scattering costs a logarithm, so it is computed only once a hit needs it. Until then this is negative.
        let mut var_kink = -1.0;
        while path.n_hits < (first + MAX_HITS_PER_LAYER).min(pass.max_hits as usize) {
            let lacks_side = surface.has_pairs != 0 && (path.n_hits - first) % 2 == 1;
            let chance = if lacks_side { 1.0 } else { pass.overlap_chance };
            let mut best = Choice { hit: NONE, odds: if lacks_side { MISSING_SIDE_CHANCE } else { 1.0 } };
            for run in self.grid.runs(window) {
                self.lists.tries += run.len() as u32 + 1;
                for (hit, number) in self.grid.numbered(run) {
                    if self.shares_module(path, hit, first) {
                        continue;
                    }
                    if var_kink < 0.0 {
                        var_kink = path.state.scattering(medium, material);
                    }
                    let residual = path.state.residual(&self.as_met(path, hit), var_kink, arc);
                    if pass.passes_max_chi2(residual.chi2)
                        && !self.is_taken(path, number)
                        && !self.shares_plane(path, hit, first)
                    {
                        let density = density_across_track(self.grid, &path.state, surface);
                        let odds = chance * self.odds_of(path, number, &residual, density);
                        best = if odds > best.odds { Choice { hit: number, odds } } else { best };
                    }
                }
            }
            if best.hit == NONE {
                if lacks_side {
                    path.score += MISSING_SIDE_CHANCE.ln();
                }
                break;
            }
            let measurement = self.as_met(path, self.hit(best.hit));
            path.state.update(&path.state.residual(&measurement, var_kink, arc));
            path.score += best.odds.ln();
            self.insert_in_order(path, best.hit, first);
        }
        path.state.pass(medium, material * (path.n_hits - first) as f32, surface.energy_loss, path.cursor.direction);
    }

    /// Whether a hit is on the same module as one of the path's hits from the place `first`.
    #[inline(always)]
    fn shares_module(&self, path: &Path, hit: &GridHit, first: usize) -> bool {
        self.lists.path_hits[first..path.n_hits].iter().any(|&taken| {
            let taken = self.hit(taken);
            if hit.module == NONE {
                path.state.tangent.dot((hit.position() - taken.position()).xy()).abs() < MIN_OVERLAP_ARC_MM
            } else {
                taken.module == hit.module
            }
        })
    }

    /// The same by the hits' planes, for tables that give every hit a module of its own.
    fn shares_plane(&self, path: &Path, hit: &GridHit, first: usize) -> bool {
        let is_same = |&taken: &u32| is_on_same_sensor(&self.hit(taken).measurement, &hit.measurement);
        self.lists.path_hits[first..path.n_hits].iter().any(is_same)
    }

    /// Inserts a hit among the path's hits from the place `first`, in the order in which the path meets them.
    #[inline(always)]
    fn insert_in_order(&mut self, path: &mut Path, hit: u32, first: usize) {
        let position = self.hit(hit).position();
        let flight = Vec3A::from((path.state.tangent, path.state.cot)) * path.cursor.direction;
        let mut place = path.n_hits;
        while place > first && flight.dot(self.hit(self.lists.path_hits[place - 1]).position() - position) > 0.0 {
            self.lists.path_hits[place] = self.lists.path_hits[place - 1];
            place -= 1;
        }
        self.lists.path_hits[place] = hit;
        path.n_hits += 1;
    }
}
