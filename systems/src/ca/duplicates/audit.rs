//! Which election each duplicate lost.

use super::{BestOnCell, Ranking, Survivors};
use crate::audit::{Audit, Verdict, steps};
use crate::ca::quality::{Grades, REJECTED};
use crate::prelude::*;

steps! { "duplicates":
    GOOD "good candidates" {
        BY_CELL "shared cell" "|d0| in mm, against that of a candidate with the same cell" needs_hits minor;
        BY_HIT "shared hit" "a longer or a better track has one of its hits" needs_hits minor;
    }
}

pub(super) fn run(audit: &Audit, ranking: &Ranking, grades: &Grades, on_cell: &BestOnCell, survivors: &Survivors) {
    let Ranking { points, candidates, hits, cost } = *ranking;
    for row in (0..candidates.rows()).filter(|&row| grades.quality[row] != REJECTED) {
        let mut holders = hits.cells(candidates, row).map(|cell| on_cell.candidate[cell as usize] as usize);
        let verdict = match holders.find(|&holder| holder != row) {
            Some(holder) => Verdict::default().test(&BY_CELL, false, cost[row], cost[holder]),
            None => Verdict::default().demand(&BY_HIT, survivors.is_kept[row] != 0),
        };
        audit.judge(&GOOD, &points.hits(hits.points(candidates, row)), &verdict);
    }
}
