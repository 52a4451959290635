//! Numbers and ranks the fitted vertices, and gives each track the id of its vertex.

use std::ops::Range;

use helixa_core::gpu::Recorder;
use helixa_core::primitives::scan_on_cpu;
use helixa_core::results::{TrackVertices, Vertex, VertexPoint, VertexPoints, Vertices};
use helixa_shaders::vertexing::perigee::BeamLine;
use helixa_shaders::vertexing::point_fit::on_beam_line;
use helixa_shaders::vertexing::vertices as kernels;

use super::adaptive::FittedPoints;
use super::{SortedTracks, VertexFit, VertexFits};
use crate::prelude::*;
use crate::vertexing::points::as_row;

/// Without `fitted` points, the vertices are put on the beam line.
pub(super) fn record(
    beam: &BeamLine,
    tracks: &SortedTracks,
    (fits, fitted): (&mut VertexFits, Option<&FittedPoints>),
    (vertices, points): (&mut Vertices, &mut VertexPoints),
    assignments: &mut TrackVertices,
    gpu: &mut Recorder,
) {
    gpu.scan(fits, ["is_vertex", "output_row"], vertices, None);
    gpu.shape_like(points, vertices);
    let launch = gpu.for_rows(&kernels::WRITE, tracks).read(tracks).read(fits).read_optional(fitted);
    launch.write(vertices).write(points).constant("beam", beam);
    gpu.for_rows(&kernels::RANK, vertices).read(tracks).read(fits).write(vertices).write(assignments);
    gpu.for_rows(&kernels::ASSIGN, tracks).read(tracks).read(fits).write(vertices).write(assignments);
}

/// `workspace` must have an element for each of the `tracks`.
pub(super) fn compute(
    beam: &BeamLine,
    tracks: &SortedTracks,
    (fits, fitted): (&mut VertexFits, Option<&[VertexPoint]>),
    (vertices, points): (&mut Vertices, &mut VertexPoints),
    assignments: &mut TrackVertices,
    workspace: &mut [u32],
    notes: &mut Notes,
) {
    scan_on_cpu(tracks.offsets().ranges(), &mut fits.is_vertex, &mut fits.output_row, vertices, None, notes);
    points.reshape_like(vertices);
    for event in 0..tracks.events() {
        let first_vertex = vertices.event(event).start as u32;
        for row in tracks.event(event) {
            let VertexFit { is_vertex, output_row, z, weight, chi2, ndof, sum_pt2, .. } = fits.row(row);
            if is_vertex != 0 {
                let vertex_id = output_row - first_vertex;
                vertices.set(output_row as usize, Vertex { vertex_id, rank: 0, z, weight, chi2, ndof, sum_pt2 });
                let on_beam = || as_row(beam, &on_beam_line(beam, z), 0.0, beam.var_t);
                points.set(output_row as usize, fitted.map_or_else(on_beam, |fitted| fitted[row]));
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
