//! Tells `helixa explain` why a path of cells did not become a candidate.

use std::sync::Arc;

use helixa_core::audit::Questions;
use helixa_shaders::ca::walk::constants::TRIPLET;

use super::cpu::Walker;
use crate::audit::{Audit, Verdict, steps};
use crate::ca::doublets::Pairs;
use crate::ca::hit_index::Points;
use crate::prelude::*;

steps! { "walk":
    PATHS "paths" {
        GOES_ON "longer path" "the path continues outwards to a hit that is not this particle's" needs_hits minor;
        MIN_HITS "walk.min_hits" "number of layers with a hit" needs_hits;
        START "doublets.pairs.*.start" "no track may begin on the path's first layer pair" needs_hits;
        HOLE "walk.hole_rule" "the triplet does not point at the gap between barrel and disks" needs_hits;
    }
}

pub(super) struct Auditor {
    audit: Audit,
    /// The pairs as they would be with a `min_hits` of 3.
    with_triplets: Pairs,
}

impl Auditor {
    pub fn of(setup: &mut Setup) -> Result<Option<Self>> {
        let Some(audit) = setup.audit() else { return Ok(None) };
        let with_triplets = Pairs::new(&setup.settings()?, setup.detector, TRIPLET)?;
        Ok(Some(Self { audit, with_triplets }))
    }

    /// Names `walk.min_hits` if it, and not the pair's `start` alone, keeps a track from beginning with these points.
    fn start_key(&self, points: &Points, ends: [u32; 2]) -> Option<Arc<str>> {
        let [inner, outer] = ends.map(|point| points.layer_key[point as usize]);
        let would_start =
            self.with_triplets.ending_on(outer).iter().any(|pair| pair.inner == inner && pair.starts != 0);
        would_start.then(|| MIN_HITS.name.into())
    }

    /// Reports the candidates, and the paths that were refused. `roots` are the cells at which a walk began, ascending.
    pub fn run(&self, walker: &Walker, roots: &[u32]) {
        let Walker { points, cells, links, killed, .. } = *walker;
        for row in 0..walker.candidates.rows() {
            self.audit.judge(&PATHS, &points.hits(walker.hits.points(walker.candidates, row)), &Verdict::default());
        }
        // A particle's path ends on a cell that no other cell of that particle continues.
        let questions = self.audit.questions();
        let is_alive = |cell: usize| killed.is_dead[cell] == 0;
        let mut particle_goes_on = vec![false; cells.rows()];
        for (&cell, &outer) in links.cell.iter().zip(&links.outer).filter(|(_, outer)| is_alive(**outer as usize)) {
            let link = [cells.inner[cell as usize], cells.inner[outer as usize], cells.outer[outer as usize]];
            particle_goes_on[cell as usize] |= !questions.around(&points.hits(&link)).is_empty();
        }
        for last in (0..cells.rows()).filter(|&cell| is_alive(cell)) {
            let is_root = roots.binary_search(&(last as u32)).is_ok();
            if is_root || !particle_goes_on[last] {
                self.judge_paths(walker, &questions, last, is_root);
            }
        }
    }

    /// Reports the refused paths that end on the cell `last`. Unless that is a root, only those of one particle count.
    fn judge_paths(&self, walker: &Walker, questions: &Questions, last: usize, is_root: bool) {
        let Walker { points, cells, links, killed, .. } = *walker;
        let mut open = vec![(last, vec![cells.outer[last], cells.inner[last]])];
        while let Some((outer, path)) = open.pop() {
            let inwards = &links.cell[cells.first_link[outer] as usize..][..cells.links[outer] as usize];
            for cell in inwards.iter().map(|&cell| cell as usize).filter(|&cell| killed.is_dead[cell] == 0) {
                let path = [&path[..], &[cells.inner[cell]]].concat();
                let hits = points.hits(&path);
                if !is_root && questions.around(&hits).is_empty() {
                    continue;
                }
                let layers = path.len() as u32;
                let first_pair = [cells.inner[cell], cells.outer[cell]];
                let verdict = Verdict::default()
                    .demand(&GOES_ON, is_root)
                    .test(&MIN_HITS, walker.is_long_enough(layers), layers as f32, walker.walk.min_hits as f32)
                    .demand(&START, walker.may_start(cell))
                    .demand(&HOLE, walker.keeps_hole_rule(cell, path[0], layers))
                    .keyed(|cut| self.start_key(points, first_pair).filter(|_| std::ptr::eq(cut, &START)));
                if !verdict.passes() {
                    self.audit.judge(&PATHS, &hits, &verdict);
                }
                if layers < walker.walk.max_layers {
                    open.push((cell, path));
                }
            }
        }
    }
}
