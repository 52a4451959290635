//! What the neighbours finder's cuts removed. Of the pairs that a cluster tries, only the
//! straightest is tallied.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::{Vec2, Vec4};

use super::{NeighbourFinder, Neighbours, OtherRow, ROW_STEP, RowSearch, kinks2};
use crate::audit::{Audit, Verdict, steps};
use crate::physics::lanes::Floats;
use crate::prelude::*;
use crate::tpc::grid::{Clusters, RowGrids};

steps! { "tpc_links":
    LINKS "links" costs_hits {
        WINDOW "tpc.window" "distance from the line to the beam in mm";
        SLOPE "tpc.dzdr" "|dz/dr|";
        KINK "tpc.max_kink" "kink in mm";
        CROWD "tpc.max_candidates" "place among the outer candidates";
        RIVAL "straighter link" "kink in mm, against that of the link that was made" minor;
    }
}

pub(super) fn run(
    audit: &Audit,
    stage: &NeighbourFinder,
    (grids, firsts, clusters): (&RowGrids, &[u32], &Clusters),
    neighbours: &Neighbours,
    others: &mut [OtherRow; 2],
) {
    let (finder, max_kink, expected) = (&stage.finder, stage.finder.max_kink2.sqrt(), asked_links(audit, clusters));
    let hit = |cluster: u32| clusters.source[cluster as usize];
    for place in 0..grids.rows() {
        let Some(mut search) = RowSearch::new(stage, grids, firsts, &clusters.packed, place, others) else { continue };
        let grid = grids.row(place);
        for cluster in grid.clusters(firsts) {
            let (point, made) = (grid.unpack(clusters.packed[cluster]), neighbours.row(cluster));
            let (tried, straightest) =
                dispatch!(Level::new(), simd => search.straightest(simd, finder, firsts, point, f32::MAX));
            let at = |row: &OtherRow, cluster: u32| row.point(cluster - row.first as u32);
            let kink2 = |up: u32, down: u32| {
                let up = (at(search.ups, up) - point) * search.down_step;
                kinks2(Vec4::splat(up.x), Vec4::splat(up.y), (at(search.downs, down) - point) * search.up_step).x
            };
            let in_mm = |kink2: f32| max_kink * (kink2 / search.limit).sqrt();
            if let Some(own) = straightest {
                let verdict = Verdict::default().demand(&KINK, made.up != NONE);
                audit.tally(&LINKS, &[hit(own.down), hit(cluster as u32)], hit(own.up), &verdict);
            }
            let Some([down, up]) = expected[cluster] else { continue };
            let mut verdict = Verdict::default();
            for (row, other) in [(&*search.ups, up), (&*search.downs, down)] {
                verdict = window(verdict, stage, row, point, at(row, other));
            }
            let own = kink2(up, down);
            let rank = search.ups.found[..tried].iter().position(|&found| found + search.ups.first as u32 == up);
            let verdict = verdict.test(&KINK, own < search.limit, in_mm(own), max_kink).then(|verdict| {
                let (rank, most) = (rank.map_or(f32::NAN, |rank| rank as f32 + 1.0), finder.max_candidates as f32);
                let rival = if made.up == NONE { f32::NAN } else { in_mm(kink2(made.up, made.down)) };
                let is_made = (made.up, made.down) == (up, down);
                verdict
                    .test(&CROWD, rank <= most, rank, most)
                    .then(|own_verdict| own_verdict.test(&RIVAL, is_made, in_mm(own), rival))
            });
            audit.judge(&LINKS, &[down, cluster as u32, up].map(hit), &verdict);
        }
    }
}

fn window(verdict: Verdict, stage: &NeighbourFinder, row: &OtherRow, point: Vec2, other: Vec2) -> Verdict {
    let [in_y, in_z] = dispatch!(Level::new(), simd => {
        let [in_y, in_z] = row.window_tests(point, Floats::splat(simd, other.x), Floats::splat(simd, other.y));
        [in_y.to_bitmask() != 0, in_z.to_bitmask() != 0]
    });
    let (finder, shares) = (&stage.finder, (other - point * row.scale).abs() / row.reach);
    let (z_cut, z_limit) = if finder.dzdr == 0.0 { (&WINDOW, finder.window) } else { (&SLOPE, finder.dzdr) };
    verdict.test(&WINDOW, in_y, shares.x * finder.window, finder.window).test(z_cut, in_z, shares.y * z_limit, z_limit)
}

/// For each cluster, those of its group that could be its links down and up.
fn asked_links(audit: &Audit, clusters: &Clusters) -> Vec<Option<[u32; 2]>> {
    let (cluster_of_hit, mut links) = (clusters.by_hit(), vec![None; clusters.rows()]);
    for group in &audit.questions().groups {
        let mut own: Vec<u32> = group.iter().map(|&hit| cluster_of_hit[hit as usize]).collect();
        own.sort_unstable();
        let place = |cluster: &u32| clusters.place[*cluster as usize];
        let at = |wanted: u32| own.binary_search_by_key(&wanted, place).ok().map(|index| own[index]);
        for cluster in &own {
            let (down, up) = (at(place(cluster).wrapping_sub(ROW_STEP as u32)), at(place(cluster) + ROW_STEP as u32));
            links[*cluster as usize] = down.zip(up).map(<[u32; 2]>::from);
        }
    }
    links
}
