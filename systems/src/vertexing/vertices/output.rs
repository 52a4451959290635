//! From the rows in which vertices live to the output tables, on the CPU.

use helixa_core::primitives::scan_on_cpu;

use super::{Line, Site, Sites};
use crate::prelude::*;
use helixa_core::results::{TrackVertices, Vertex, Vertices};

/// `order` is scratch, with a row for each of `line`.
pub(super) fn write(
    line: &Line,
    sites: &mut Sites,
    vertices: &mut Vertices,
    assigned: &mut TrackVertices,
    order: &mut [u32],
    notes: &mut Notes,
) {
    scan_on_cpu(line.offsets().ranges(), &mut sites.is_vertex, &mut sites.place, vertices, None, notes);
    for event in 0..line.events() {
        let own = vertices.event(event);
        for row in line.event(event) {
            let Site { is_vertex, place, z, weight, chi2, ndof, sum_pt2, .. } = sites.row(row);
            if is_vertex != 0 {
                vertices.set(
                    place as usize,
                    Vertex { vertex_id: place - own.start as u32, rank: 0, z, weight, chi2, ndof, sum_pt2 },
                );
            }
            if line.vertex[row] != NONE {
                assigned.vertex_id[line.source[row] as usize] =
                    (sites.place[line.vertex[row] as usize] - own.start as u32) as i32;
            }
        }
        let (sums, order) = (&vertices.sum_pt2, &mut order[..own.len()]);
        order.iter_mut().zip(own).for_each(|(place, row)| *place = row as u32);
        order.sort_unstable_by(|&a, &b| sums[b as usize].total_cmp(&sums[a as usize]).then(a.cmp(&b)));
        order.iter().zip(0..).for_each(|(&row, rank)| vertices.rank[row as usize] = rank);
    }
}
