//! Gives every track its impact parameters to its vertex, or else to the vertex that suits it best.

use helixa_core::export::{Columns, Part, Tables};
use helixa_core::gpu::Recorder;
use helixa_core::results::{TrackList, TrackVertices, Tracks, VertexPoints, Vertices};
use helixa_shaders::vertexing as kernels;
use helixa_shaders::vertexing::impact::{affinity, impact_on};
use helixa_shaders::vertexing::perigee::{BeamLine, Perigee};
use helixa_shaders::vertexing::point_fit::on_beam_line;

use super::points::{WholeTracks, primary_at};
use crate::prelude::*;

table! {
    /// One row for each of the [`Tracks`], if the chain has those. Lengths are in mm.
    pub struct TrackImpacts("track_impacts") of TrackImpact {
        /// The vertex to which the others refer. It is -1 in an event without one, and they refer to the beam line.
        ip_vertex_id: i32,
        ip_d0: f32,
        ip_z0: f32,
        var_ip_d0: f32,
        var_ip_z0: f32,
    }
}

/// The primary vertices of a batch, with their tracks.
#[derive(Clone, Copy)]
pub(crate) struct Primaries<'a> {
    pub list: &'a TrackList,
    pub assignments: &'a TrackVertices,
    pub vertices: &'a Vertices,
    pub points: &'a VertexPoints,
}

pub(crate) fn export() -> Export {
    Export::table::<TrackImpacts>().named("tracks").as_part(Part::MoreColumns).reading::<Tracks>().computed(columns)
}

fn columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    tables.get::<Tracks>().map_or(Vec::new(), |_| Export::table::<TrackImpacts>().columns(tables))
}

pub(crate) fn record(gpu: &mut Recorder, whole: WholeTracks, primaries: Primaries, impacts: &mut TrackImpacts) {
    let Primaries { list, assignments, vertices, points } = primaries;
    match whole.tracks {
        Some(tracks) => gpu.shape_like(impacts, tracks),
        None => gpu.shape_per_event(impacts, 0),
    }
    let launch = whole.bind(gpu.for_rows(&kernels::IMPACTS, impacts));
    launch.read(list).read(assignments).read(vertices).read(points).write(impacts);
}

pub(crate) fn compute(beam: &BeamLine, perigees: &[Perigee], primaries: Primaries, impacts: &mut TrackImpacts) {
    let Primaries { list, vertices, points, .. } = primaries;
    if perigees.is_empty() {
        return impacts.shape_per_event(list.events(), 0);
    }
    impacts.reshape_like(list);
    for event in 0..list.events() {
        for row in list.event(event) {
            let vertex = primaries.vertex_for(row, event);
            let point =
                vertex.map_or_else(|| on_beam_line(beam, list.z0[row]), |at| primary_at(beam, vertices, points, at));
            let impact = impact_on(&perigees[row], &point);
            let ip_vertex_id = vertex.map_or(-1, |vertex| (vertex - vertices.event(event).start) as i32);
            let (var_ip_d0, var_ip_z0) = (impact.var_d0, impact.var_z0);
            impacts.set(row, TrackImpact { ip_vertex_id, ip_d0: impact.d0, ip_z0: impact.z0, var_ip_d0, var_ip_z0 });
        }
    }
}

impl Primaries<'_> {
    fn vertex_for(&self, track: usize, event: usize) -> Option<usize> {
        let Self { list, vertices, .. } = self;
        if let Ok(vertex_id) = usize::try_from(self.assignments.vertex_id[track]) {
            return Some(vertices.event(event).start + vertex_id);
        }
        let (mut best, mut most) = (None, 0.0);
        for vertex in vertices.event(event) {
            let suits =
                affinity(list.z0[track] - vertices.z[vertex], list.var_z0[track], (vertices.ndof[vertex] + 1) as f32);
            if suits > most {
                (best, most) = (Some(vertex), suits);
            }
        }
        best
    }
}
