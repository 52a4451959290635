//! The paths that did not become candidates.

use std::sync::Arc;

use super::cpu::Walker;
use crate::audit::{Audit, Verdict, steps};
use crate::ca::doublets::Pairs;
use crate::ca::hit_index::Points;
use crate::prelude::*;

steps! { "walk":
    PATHS "paths" {
        GOES_ON "longer path" "it goes on outwards, to a hit of another" needs_hits minor;
        MIN_HITS "walk.min_hits" "layers" needs_hits;
        START "doublets.pairs.*.start" "no track may begin on its first pair of layers" needs_hits;
        HOLE "walk.hole_rule" "three hits that do not point at the hole" needs_hits;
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
        let with_triplets = Pairs::new(&setup.settings()?, setup.detector, 3)?;
        Ok(Some(Self { audit, with_triplets }))
    }

    /// The setting that keeps a track from beginning with these points, if it is not the pair's own.
    fn start_key(&self, points: &Points, ends: [u32; 2]) -> Option<Arc<str>> {
        let [inner, outer] = ends.map(|point| points.layer_key[point as usize]);
        let would_start =
            self.with_triplets.ending_on(outer).iter().any(|pair| pair.inner == inner && pair.starts != 0);
        would_start.then(|| MIN_HITS.name.into())
    }

    /// `roots` are the cells that the walk began on, in ascending order.
    pub fn run(&self, walker: &Walker, roots: &[u32]) {
        let audit = &self.audit;
        let Walker { points, cells, links, killed, .. } = *walker;
        let (questions, is_alive) = (audit.questions(), |cell: usize| killed.is_dead[cell] == 0);
        for row in 0..walker.candidates.rows() {
            audit.judge(&PATHS, &points.hits(walker.hits.points(walker.candidates, row)), &Verdict::default());
        }
        // A group's path ends on a cell that none of its own continues.
        let mut goes_on_in_group = vec![false; cells.rows()];
        for (&cell, &outer) in links.cell.iter().zip(&links.outer).filter(|(_, outer)| is_alive(**outer as usize)) {
            let link = [cells.inner[cell as usize], cells.inner[outer as usize], cells.outer[outer as usize]];
            goes_on_in_group[cell as usize] |= !questions.around(&points.hits(&link)).is_empty();
        }
        for last in (0..cells.rows()).filter(|&cell| is_alive(cell)) {
            let is_root = roots.binary_search(&(last as u32)).is_ok();
            let mut open = vec![(last, vec![cells.outer[last], cells.inner[last]])];
            while let Some((outer, path)) = open.pop().filter(|_| is_root || !goes_on_in_group[last]) {
                let inwards = &links.cell[cells.first_link[outer] as usize..][..cells.links[outer] as usize];
                for cell in inwards.iter().map(|&cell| cell as usize).filter(|&cell| is_alive(cell)) {
                    let path = [&path[..], &[cells.inner[cell]]].concat();
                    let (hits, layers) = (points.hits(&path), path.len() as u32);
                    if !is_root && questions.around(&hits).is_empty() {
                        continue;
                    }
                    let verdict = Verdict::default()
                        .demand(&GOES_ON, is_root)
                        .test(&MIN_HITS, walker.is_long_enough(layers), layers as f32, walker.walk.min_hits as f32)
                        .demand(&START, walker.may_start(cell))
                        .demand(&HOLE, walker.keeps_hole_rule(cell, path[0], layers))
                        .keyed(|cut| {
                            self.start_key(points, [cells.inner[cell], cells.outer[cell]])
                                .filter(|_| std::ptr::eq(cut, &START))
                        });
                    if !verdict.passes() {
                        audit.judge(&PATHS, &hits, &verdict);
                    }
                    open.push((cell, path));
                }
            }
        }
    }
}
