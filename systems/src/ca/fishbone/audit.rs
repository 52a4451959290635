//! Tells `helixa explain` which cells were killed, and by which rule.

use glam::Vec3;

use super::kill::{Comparison, Scratch};
use super::{Fishbone, Killed};
use crate::audit::{Audit, Verdict, steps};
use crate::ca::audit::PointAudit;
use crate::prelude::*;

steps! { "fishbone":
    CELLS "cells" costs_hits {
        MAX_ANGLE "fishbone.max_angle" "angle in rad to a shorter cell with the same outer hit";
        SKIPS "fishbone.kill_skips" "its two hits are also linked through a third hit between them";
    }
}

pub(super) fn run(audit: &Audit, comparison: &Comparison, killed: &Killed) {
    let Comparison { rules, points, cells, by_hit, .. } = *comparison;
    // Running again with the angle cut alone tells the two rules apart.
    let mut scratch = Scratch::default();
    let mut is_parallel = vec![0; cells.rows()];
    let angle_only = Fishbone { kill_skips: 0, ..*rules };
    Comparison { rules: &angle_only, ..*comparison }.kill(&mut scratch, &mut is_parallel, |_| usize::MAX);

    let max_angle = rules.max_sin2.sqrt().asin();
    let verdict = |cell: usize| {
        Verdict::default()
            .test_with(&MAX_ANGLE, is_parallel[cell] == 0, || least_angle(comparison, &scratch, cell), max_angle)
            .then(|verdict| verdict.demand(&SKIPS, killed.is_dead[cell] == 0))
    };
    let ends = |cell: usize| [cells.inner[cell], cells.outer[cell]];
    let counted = if audit.is_counting() { cells.rows() } else { 0 };
    for cell in 0..counted {
        let [inner, outer] = ends(cell).map(|point| points.source[point as usize]);
        audit.tally(&CELLS, &[inner], outer, &verdict(cell));
    }
    for group in audit.groups(points) {
        let ending_in_group = group.iter().flat_map(|&outer| by_hit.cells(outer as usize));
        let in_group = ending_in_group.filter(|&cell| group.contains(&cells.inner[cell]));
        let parts: Vec<_> = in_group.map(|cell| (ends(cell), verdict(cell))).collect();
        audit.judge_parts(&CELLS, points, &parts);
    }
}

/// Returns the smallest angle in rad between a cell and any that would kill it if they were parallel.
fn least_angle(comparison: &Comparison, scratch: &Scratch, cell: usize) -> f32 {
    let direction = |cell: usize| Vec3::from(scratch.steps.each_ref().map(|steps| steps[cell])).normalize();
    let siblings = comparison.by_hit.cells(comparison.cells.outer[cell] as usize);
    let shorter = siblings.filter(|&other| comparison.kills(other, cell, &scratch.length2));
    shorter.map(|other| direction(other).cross(direction(cell)).length().asin()).fold(f32::NAN, f32::min)
}
