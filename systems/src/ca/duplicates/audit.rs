//! Tells `helixa explain` whether a duplicate was removed for a shared cell or for a shared hit.

use super::{BestOnCell, Ranking, Survivors};
use crate::audit::{Audit, Verdict, steps};
use crate::ca::quality::{Grades, REJECTED};
use crate::prelude::*;

steps! { "duplicates":
    GOOD "good candidates" {
        BY_CELL "shared cell" "|d0| in mm, against that of a candidate with a cell in common" needs_hits minor;
        BY_HIT "shared hit" "a longer track, or a triplet with a smaller |d0|, has one of its hits" needs_hits minor;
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
