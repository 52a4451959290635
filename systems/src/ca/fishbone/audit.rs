//! Which cells were killed, and by which rule.

use crate::ca::audit::PointAudit;
use glam::Vec3;

use super::kill::{Rivals, Scratch};
use super::{Fishbone, Killed};
use crate::audit::{Audit, Verdict, steps};
use crate::prelude::*;

steps! { "fishbone":
    CELLS "cells" costs_hits {
        MAX_ANGLE "fishbone.max_angle" "angle to a shorter cell in rad";
        SKIPS "fishbone.kill_skips" "a link joins its hits through a third";
    }
}

pub(super) fn run(audit: &Audit, rivals: &Rivals, killed: &Killed) {
    let (Rivals { rules, points, cells, by_hit, .. }, mut scratch) = (*rivals, Scratch::default());
    let mut is_parallel = vec![0; cells.rows()];
    Rivals { rules: &Fishbone { kill_skips: 0, ..*rules }, ..*rivals }
        .kill(&mut scratch, &mut is_parallel, |_, _| true);
    let verdict = |cell: usize| {
        let direction = |cell: usize| Vec3::from(scratch.steps.each_ref().map(|steps| steps[cell])).normalize();
        let winners =
            by_hit.cells(cells.outer[cell] as usize).filter(|&rival| rivals.wins(rival, cell, &scratch.length2));
        let angle =
            || winners.map(|rival| direction(rival).cross(direction(cell)).length().asin()).fold(f32::NAN, f32::min);
        Verdict::default()
            .test_with(&MAX_ANGLE, is_parallel[cell] == 0, angle, rules.max_sin2.sqrt().asin())
            .then(|verdict| verdict.demand(&SKIPS, killed.is_dead[cell] == 0))
    };
    let ends = |cell: usize| [cells.inner[cell], cells.outer[cell]];
    for cell in 0..cells.rows() {
        let [inner, outer] = ends(cell).map(|point| points.source[point as usize]);
        audit.tally(&CELLS, &[inner], outer, &verdict(cell));
    }
    for group in audit.groups(points) {
        let own = group.iter().flat_map(|&outer| by_hit.cells(outer as usize));
        let own = own.filter(|&cell| group.contains(&cells.inner[cell]));
        audit.judge_parts(&CELLS, points, &own.map(|cell| (ends(cell), verdict(cell))).collect::<Vec<_>>());
    }
}
