//! Numbers and ranks the fitted vertices, and gives each track the id of its vertex.

use std::ops::Range;

use helixa_core::gpu::Recorder;
use helixa_core::primitives::scan_on_cpu;
use helixa_core::results::{TrackVertices, Vertex, Vertices};
use helixa_shaders::vertexing::vertices as kernels;

use super::{SortedTracks, VertexFit, VertexFits};
use crate::prelude::*;

pub(super) fn record(
    tracks: &SortedTracks,
    fits: &mut VertexFits,
    vertices: &mut Vertices,
    assignments: &mut TrackVertices,
    gpu: &mut Recorder,
) {
    gpu.scan(fits, ["is_vertex", "output_row"], vertices, None);
    gpu.for_rows(&kernels::WRITE, tracks).read(tracks).read(fits).write(vertices).write(assignments);
    gpu.for_rows(&kernels::RANK, vertices).read(tracks).read(fits).write(vertices).write(assignments);
    gpu.for_rows(&kernels::ASSIGN, tracks).read(tracks).read(fits).write(vertices).write(assignments);
}

/// `workspace` must have an element for each of the `tracks`.
pub(super) fn compute(
    tracks: &SortedTracks,
    fits: &mut VertexFits,
    vertices: &mut Vertices,
    assignments: &mut TrackVertices,
    workspace: &mut [u32],
    notes: &mut Notes,
) {
    scan_on_cpu(tracks.offsets().ranges(), &mut fits.is_vertex, &mut fits.output_row, vertices, None, notes);
    for event in 0..tracks.events() {
        let first_vertex = vertices.event(event).start as u32;
        for row in tracks.event(event) {
            let VertexFit { is_vertex, output_row, z, weight, chi2, ndof, sum_pt2, .. } = fits.row(row);
            if is_vertex != 0 {
                let vertex_id = output_row - first_vertex;
                vertices.set(output_row as usize, Vertex { vertex_id, rank: 0, z, weight, chi2, ndof, sum_pt2 });
            }
            if tracks.vertex[row] != NONE {
                let vertex_id = fits.output_row[tracks.vertex[row] as usize] - first_vertex;
                assignments.vertex_id[tracks.source[row] as usize] = vertex_id as i32;
            }
        }
        rank_vertices(vertices.event(event), vertices, workspace);
    }
}

/// Ranks one event's vertices by falling `sum_pt2`. A tie goes to the lower row.
fn rank_vertices(rows: Range<usize>, vertices: &mut Vertices, workspace: &mut [u32]) {
    let order = &mut workspace[..rows.len()];
    for (entry, row) in order.iter_mut().zip(rows) {
        *entry = row as u32;
    }
    let sum_pt2 = &vertices.sum_pt2;
    order.sort_unstable_by(|&a, &b| sum_pt2[b as usize].total_cmp(&sum_pt2[a as usize]).then(a.cmp(&b)));
    for (&row, rank) in order.iter().zip(0..) {
        vertices.rank[row as usize] = rank;
    }
}
