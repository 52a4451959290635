//! Chooses the one link that is followed from a cell in a dense region, after a work limit was exceeded.

use glam::Vec3;
use helixa_shaders::ca::walk::constants::{DENSE_SIBLINGS, MAX_RANKED_LINKS, link_cost};

use super::cpu::Walker;

impl Walker<'_> {
    /// Tells whether many cells end on the root's outer hit. They are consecutive rows.
    pub(super) fn has_many_siblings(&self, root: usize) -> bool {
        let outer = &self.cells.outer;
        let others = [root.wrapping_sub(DENSE_SIBLINGS as usize), root + DENSE_SIBLINGS as usize];
        others.into_iter().any(|other| outer.get(other) == Some(&outer[root]))
    }

    /// Returns the living cell inside `outer` whose hit is the likeliest on a track from the beam.
    pub(super) fn best_link(&self, outer: usize) -> Option<usize> {
        let Self { points, cells, links, killed, .. } = *self;
        let position = |point: u32| {
            let row = point as usize;
            Vec3::new(points.x[row], points.y[row], points.z[row])
        };
        let middle = position(cells.inner[outer]);
        let last = position(cells.outer[outer]);
        let ranked =
            &links.cell[cells.first_link[outer] as usize..][..cells.links[outer].min(MAX_RANKED_LINKS) as usize];
        let mut best = None;
        let mut best_cost = f32::MAX;
        for cell in ranked.iter().map(|&cell| cell as usize).filter(|&cell| killed.is_dead[cell] == 0) {
            let cost = link_cost(position(cells.inner[cell]), middle, last);
            if cost < best_cost {
                best = Some(cell);
                best_cost = cost;
            }
        }
        best
    }
}
