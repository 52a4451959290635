//! The other choices of a path, which wait on a stack: a close second hit, its rivals in a jet, and a kink.

use glam::Vec3Swizzles;
use helixa_core::NONE;
use helixa_shaders::following::follow::constants::{
    KINK, LAYERS_AFTER_KINK, MAX_HITS_FOR_KINK, MAX_QOPT_FOR_KINK, MIN_SCORE_FOR_KINK, WAITING_BRANCHES,
};
use helixa_shaders::following::follow::likelihood::decay_chance;

use super::{Choice, Path, WalkLists, Walker};
use crate::audit::Watch;
use crate::following::follow::audit::Auditor;
use crate::following::follow::grid::Window;
use crate::following::follow::window::{density_across_track, search_window};

impl<'b, W: Watch<Auditor<'b>>> Walker<'_, W> {
    /// A kink is not tried where some path has got further without one.
    pub(super) fn next_branch(&mut self) -> Option<(Path, Choice)> {
        let WalkLists { branches, best_hits, .. } = &mut *self.lists;
        std::iter::from_fn(|| branches.pop())
            .find(|(path, choice)| choice.hit != KINK || path.n_hits >= best_hits.len())
    }

    /// Makes a branch's choice on the layer that it is on.
    pub(super) fn resume(&mut self, path: &mut Path, mut choice: Choice, branches_left: &mut u32) {
        let is_kink = choice.hit == KINK;
        if is_kink {
            path.state.allow_for_kink(-self.gap_since_last_hit(path));
            path.score += self.pass.kink_chance.ln();
            path.before_kink = path.n_hits;
            path.layers_owed = LAYERS_AFTER_KINK;
        }
        let surface = self.surface_under(path);
        let density = density_across_track(self.grid, &path.state, surface);
        let window = search_window(self.pass, &path.state, surface, density);
        let hole = Choice { hit: NONE, odds: self.chance_of_no_hit(&path.state, surface, window.edge_margin) };
        if is_kink {
            choice = self.rank_choices(path, window.cells, hole, density, Choice::NONE).first;
            // The wider window is not carried on to further layers.
            path.holes = self.pass.max_holes - 1;
        }
        let rival = self.rival_of(choice, path, window.cells, hole, density);
        self.branch_off(path, choice, rival, branches_left);
        self.take(path, choice, window.cells);
    }

    /// In the core of a jet, the next best choice on the same sensor. So all close hits get their turn.
    #[inline(always)]
    pub(super) fn rival_of(
        &mut self,
        choice: Choice,
        path: &Path,
        window: Window,
        hole: Choice,
        density: f32,
    ) -> Choice {
        if self.pass.is_for_cores == 0 || choice.hit == NONE {
            return Choice::NONE;
        }
        self.rank_choices(path, window, hole, density, choice).first
    }

    /// Keeps a second choice for later, if it is close to the first.
    #[inline(always)]
    pub(super) fn branch_off(&mut self, path: &Path, first: Choice, second: Choice, branches_left: &mut u32) {
        if *branches_left > 0 && second.odds > self.pass.branch_odds * first.odds && self.has_room() {
            *branches_left -= 1;
            self.lists.branches.push((*path, second));
        }
    }

    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        self.lists.branches.len() < WAITING_BRANCHES
    }

    /// Whether a path that has just met a hole is worth seeking beyond a kink. Where a decay is likelier than that,
    /// the hits beyond would rather be those of a muon.
    #[inline(always)]
    pub(super) fn may_have_kinked(&self, path: &Path) -> bool {
        let is_sure = path.score > MIN_SCORE_FOR_KINK && path.cursor.direction > 0.0;
        let is_cheap = path.state.qopt.abs() < MAX_QOPT_FOR_KINK && self.grid.hits.len() <= MAX_HITS_FOR_KINK as usize;
        let is_likelier = self.pass.kink_chance > decay_chance(self.gap_since_last_hit(path), path.state.qopt);
        is_sure && is_cheap && path.holes == 0 && path.before_kink == 0 && is_likelier
    }

    /// The transverse distance in mm.
    #[inline(always)]
    fn gap_since_last_hit(&self, path: &Path) -> f32 {
        (path.state.position - self.hit(self.lists.path_hits[path.n_hits - 1]).position()).xy().length()
    }
}
