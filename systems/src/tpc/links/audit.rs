//! Reports to `explain` what the cuts of the neighbours finder removed. Of the pairs that a cluster tries, only the
//! straightest is counted.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::{Vec2, Vec4};
use helixa_shaders::tpc::constants::ROW_STEP;

use super::search::{NeighbourRow, RowSearch, kink2};
use super::{Input, LinkCuts, Neighbour, NeighbourFinder, Neighbours};
use crate::audit::{Audit, Verdict, steps};
use crate::physics::lanes::Floats;
use crate::prelude::*;
use crate::tpc::grid::Clusters;

steps! { "tpc_links":
    LINKS "links" costs_hits {
        WINDOW "tpc.window" "distance in mm of a neighbour from the line through the beam and the cluster";
        SLOPE "tpc.dzdr" "|dz/dr| from the cluster to a neighbour";
        KINK "tpc.max_kink" "kink in mm between the cluster and its two neighbours";
        CANDIDATES "tpc.max_candidates" "position of the outer neighbour in the list of candidates";
        RIVAL "straighter link" "kink in mm, against that of the link that was chosen instead" minor;
    }
}

pub(super) fn run(
    audit: &Audit,
    stage: &NeighbourFinder,
    input: Input,
    neighbours: &Neighbours,
    neighbour_rows: &mut [NeighbourRow; 2],
) {
    let Input { grids, bin_starts, clusters } = input;
    let cuts = &stage.cuts;
    let expected_links = expected_links(audit, clusters);
    let hit = |cluster: u32| clusters.source[cluster as usize];
    for grid_index in 0..grids.rows() {
        let Some(mut search) = RowSearch::new(stage, input, grid_index, neighbour_rows) else { continue };
        let grid = grids.row(grid_index);
        for cluster in grid.clusters(bin_starts) {
            let middle = grid.unpack(clusters.packed[cluster]);
            let chosen = neighbours.row(cluster);
            let uncut =
                dispatch!(Level::new(), simd => search.straightest_pair(simd, cuts, bin_starts, middle, f32::MAX));
            if let Some(best) = uncut.best {
                let verdict = Verdict::default().demand(&KINK, chosen.up != NONE);
                audit.tally(&LINKS, &[hit(best.down), hit(cluster as u32)], hit(best.up), &verdict);
            }
            if let Some(expected) = expected_links[cluster] {
                let verdict = judge_link(cuts, &search, uncut.outer_candidates, middle, expected, chosen);
                audit.judge(&LINKS, &[expected.down, cluster as u32, expected.up].map(hit), &verdict);
            }
        }
    }
}

/// Says why the cluster at `middle`, which `search` has just searched for, has the link `chosen` and not `expected`.
fn judge_link(
    cuts: &LinkCuts,
    search: &RowSearch,
    outer_candidates: usize,
    middle: Vec2,
    expected: Neighbour,
    chosen: Neighbour,
) -> Verdict {
    let max_kink = cuts.max_kink2.sqrt();
    let in_mm = |kink2: f32| max_kink * (kink2 / search.max_kink2).sqrt();
    let expected_kink2 = kink2_of_link(search, middle, expected);
    let chosen_kink = if chosen.up == NONE { f32::NAN } else { in_mm(kink2_of_link(search, middle, chosen)) };
    let is_chosen = chosen.up == expected.up && chosen.down == expected.down;
    let candidates = &search.ups.candidates[..outer_candidates];
    let index = candidates.iter().position(|&candidate| candidate + search.ups.first_cluster == expected.up);
    let position = index.map_or(f32::NAN, |index| index as f32 + 1.0);
    let max_position = cuts.max_candidates as f32;

    let verdict = judge_window(Verdict::default(), cuts, search.ups, middle, expected.up);
    judge_window(verdict, cuts, search.downs, middle, expected.down)
        .test(&KINK, expected_kink2 < search.max_kink2, in_mm(expected_kink2), max_kink)
        .then(|verdict| verdict.test(&CANDIDATES, position <= max_position, position, max_position))
        .then(|verdict| verdict.test(&RIVAL, is_chosen, in_mm(expected_kink2), chosen_kink))
}

fn point_of(row: &NeighbourRow, cluster: u32) -> Vec2 {
    row.point(cluster - row.first_cluster)
}

fn kink2_of_link(search: &RowSearch, middle: Vec2, link: Neighbour) -> f32 {
    let up = (point_of(search.ups, link.up) - middle) * search.down_step;
    let down = (point_of(search.downs, link.down) - middle) * search.up_step;
    kink2(Vec4::splat(up.x), Vec4::splat(up.y), down).x
}

fn judge_window(verdict: Verdict, cuts: &LinkCuts, row: &NeighbourRow, middle: Vec2, neighbour: u32) -> Verdict {
    let point = point_of(row, neighbour);
    let [in_y, in_z] = dispatch!(Level::new(), simd => {
        let [in_y, in_z] = row.is_in_window(middle, Floats::splat(simd, point.x), Floats::splat(simd, point.y));
        [in_y.to_bitmask() != 0, in_z.to_bitmask() != 0]
    });
    let in_half_sizes = (point - middle * row.projection).abs() / row.half_size;
    let (z_cut, z_limit) = if cuts.dzdr == 0.0 { (&WINDOW, cuts.window) } else { (&SLOPE, cuts.dzdr) };
    let verdict = verdict.test(&WINDOW, in_y, in_half_sizes.x * cuts.window, cuts.window);
    verdict.test(z_cut, in_z, in_half_sizes.y * z_limit, z_limit)
}

/// Returns for each cluster the link that it should have, if its particle has clusters in both neighbouring rows.
fn expected_links(audit: &Audit, clusters: &Clusters) -> Vec<Option<Neighbour>> {
    let cluster_of_hit = clusters.by_hit();
    let grid_of = |cluster: &u32| clusters.grid[*cluster as usize];
    let mut links = vec![None; clusters.rows()];
    for group in &audit.questions().groups {
        let mut members: Vec<u32> = group.iter().map(|&hit| cluster_of_hit[hit as usize]).collect();
        members.sort_unstable();
        let member_in = |grid: u32| members.binary_search_by_key(&grid, grid_of).ok().map(|index| members[index]);
        for cluster in &members {
            let down = member_in(grid_of(cluster).wrapping_sub(ROW_STEP));
            let up = member_in(grid_of(cluster) + ROW_STEP);
            links[*cluster as usize] = up.zip(down).map(|(up, down)| Neighbour { up, down });
        }
    }
    links
}
