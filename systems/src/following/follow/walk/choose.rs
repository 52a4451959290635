//! The odds of a hole and of each hit on the layer that a path has reached.

use glam::Vec3Swizzles;
use helixa_core::NONE;
use helixa_shaders::following::follow::constants::{DEAD_CHANCE, EDGE_CHANCE, MAX_CHI2_AFTER_KINK};
use helixa_shaders::following::follow::crowd::is_on_same_sensor;
use helixa_shaders::following::follow::likelihood::hit_odds;
use helixa_shaders::following::follow::timing::{Motion, PathTimes, time_odds};
use helixa_shaders::physics::kalman::update::Residual;
use helixa_shaders::physics::time_of_flight::TimedHit;

use super::{Choice, Path, Ranking, Walker};
use crate::audit::Watch;
use crate::following::follow::audit::Auditor;
use crate::following::follow::grid::Window;
use crate::physics::kalman::{State, Surface};

impl<W> PathTimes for Walker<'_, W> {
    #[inline(always)]
    fn taken(&self, place: u32) -> TimedHit {
        self.grid.timed(&self.grid.hits[self.lists.path_hits[place as usize] as usize])
    }
}

impl<'b, W: Watch<Auditor<'b>>> Walker<'_, W> {
    /// The probability that a particle in this state leaves no hit on the surface.
    #[inline(always)]
    pub(super) fn chance_of_no_hit(&self, state: &State, surface: &Surface, edge_margin: f32) -> f32 {
        let inside = state.inside_by(surface);
        let point = state.position.xy();
        let along = surface.along(point.length(), state.position.z);
        if self.dead.cover(surface.first_dead..surface.end_dead, point, along, edge_margin) {
            DEAD_CHANCE
        } else if inside > edge_margin {
            self.pass.hole_chance
        } else if inside > -edge_margin {
            EDGE_CHANCE
        } else {
            1.0
        }
    }

    #[inline(always)]
    pub(super) fn odds_of(&self, path: &Path, hit: u32, residual: &Residual, density: f32) -> f32 {
        let of_place = hit_odds(residual.chi2, residual.variances.x * residual.variances.y, density);
        let odds = self.grid.weight(hit).factor * of_place;
        if self.grid.has_times() { odds * self.odds_of_time(path, hit) } else { odds }
    }

    #[inline(never)]
    fn odds_of_time(&self, path: &Path, hit: u32) -> f32 {
        let motion = Motion {
            hits: path.n_hits as u32,
            flight: path.state.tangent.extend(path.state.cot),
            direction: path.cursor.direction,
            qopt: path.state.qopt,
            bending: self.medium.physics.bending,
        };
        time_odds(self, &motion, self.grid.timed(self.hit(hit)))
    }

    /// Finds the two likeliest among a hole and the hits in the window. If `better` is a hit, only the hits that are
    /// less likely and on its sensor count.
    #[inline(always)]
    pub(super) fn rank_choices(
        &mut self,
        path: &Path,
        window: Window,
        hole: Choice,
        density: f32,
        better: Choice,
    ) -> Ranking {
        let first = if better.hit == NONE || hole.odds < better.odds { hole } else { Choice::NONE };
        let mut ranking = Ranking { first, second: Choice::NONE, compatible: 0 };
        for run in self.grid.runs(window) {
            self.lists.tries += run.len() as u32 + 1;
            for (hit, number) in self.grid.numbered(run) {
                let residual = path.state.residual(&self.as_met(path, hit), 0.0, 0.0);
                if !self.pass.passes_max_chi2(residual.chi2) || self.is_taken(path, number) {
                    continue;
                }
                let choice = Choice { hit: number, odds: self.odds_of(path, number, &residual, density) };
                let is_doubtful =
                    path.layers_owed > 0 && path.n_hits > path.before_kink && residual.chi2 > MAX_CHI2_AFTER_KINK;
                if is_doubtful || (better.hit != NONE && !self.is_rival(choice, better)) {
                    continue;
                }
                ranking.compatible += 1;
                if choice.odds > ranking.first.odds {
                    ranking.second = ranking.first;
                    ranking.first = choice;
                } else if choice.odds > ranking.second.odds {
                    ranking.second = choice;
                }
            }
        }
        ranking
    }

    fn is_rival(&self, choice: Choice, better: Choice) -> bool {
        let is_worse = choice.odds < better.odds && choice.hit != better.hit;
        is_worse && is_on_same_sensor(&self.hit(better.hit).measurement, &self.hit(choice.hit).measurement)
    }
}
