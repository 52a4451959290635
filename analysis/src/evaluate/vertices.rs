//! Matching vertices to collisions, by the tracks that they hold.

use helixa_core::table::Table;

use super::tracks::{by_frequency, is_hard, is_near_beam};
use super::{EventView, Tally, TrackVerdict, Vertexing};

const MAX_DISTANCE_MM: f32 = 1.0;
const MAX_TPC_DISTANCE_MM: f32 = 10.0;
const MIN_TRACKS: usize = 2;
/// A collision is reconstructable from so many good particles.
const MIN_PARTICLES: usize = 3;
/// A particle near the beam is visible on so many layers, whatever its pT.
const MIN_VISIBLE_LAYERS: u32 = 3;

pub(super) struct VertexVerdict {
    pub tracks: usize,
    pub is_fake: bool,
    /// In z, and over its error. Only the first vertex of a collision has one.
    pub residual: Option<[f32; 2]>,
}

#[derive(Clone, Default)]
pub(super) struct CollisionVerdict {
    pub is_found: bool,
    pub visible_particles: usize,
    good_particles: usize,
}

pub(super) struct VertexVerdicts {
    pub vertices: Vec<VertexVerdict>,
    pub collisions: Vec<CollisionVerdict>,
}

pub(super) fn evaluate(
    view: &EventView,
    vertexing: Vertexing,
    tracks: &[TrackVerdict],
    tally: &mut Tally,
) -> VertexVerdicts {
    let (known, Vertexing { collisions, vertices, assigned }) = (&view.known, vertexing);
    let (vertex_rows, collision_rows) = (vertices.event(known.event), collisions.event(known.event));
    let place_of = |id: u64| collisions.vertex_id[collision_rows.clone()].binary_search(&id).ok();
    let (mut sizes, mut sources) = (vec![0; vertex_rows.len()], vec![Vec::new(); vertex_rows.len()]);
    for (&vertex, track) in assigned.vertex_id[assigned.event(known.event)].iter().zip(tracks) {
        if let Ok(vertex) = usize::try_from(vertex) {
            sizes[vertex] += 1;
            sources[vertex].extend(track.particle.map(|place| known.particle(place).vertex_id));
        }
    }
    tally.add("vertices", vertex_rows.len());
    tally.add("tracks_on_vertices", sizes.iter().sum());

    let mut by_rank: Vec<_> = vertex_rows.map(|row| vertices.row(row)).collect();
    by_rank.sort_by_key(|vertex| vertex.rank);
    let mut verdicts =
        VertexVerdicts { vertices: Vec::new(), collisions: vec![CollisionVerdict::default(); collision_rows.len()] };
    for vertex in by_rank {
        let (size, votes) = (sizes[vertex.vertex_id as usize], by_frequency(&mut sources[vertex.vertex_id as usize]));
        let leader = votes.first().filter(|&&(_, count)| count >= MIN_TRACKS && 2 * count >= size);
        let with_distance = leader
            .and_then(|&(id, _)| place_of(id))
            .map(|place| (place, vertex.z - collisions.z[collision_rows.start + place]));
        let matched = with_distance
            .filter(|(_, distance)| distance.abs() <= if view.is_tpc { MAX_TPC_DISTANCE_MM } else { MAX_DISTANCE_MM });
        let has_second = votes.get(1).is_some_and(|&(_, count)| count >= MIN_TRACKS && 5 * count >= size);
        let is_split =
            matched.is_some_and(|(place, _)| std::mem::replace(&mut verdicts.collisions[place].is_found, true));
        tally.judge("vertex_fake", matched.is_none());
        tally.judge("vertex_merged", matched.is_some() && has_second);
        tally.judge("vertex_split", is_split);
        let residual = matched.filter(|_| !is_split).map(|(_, distance)| [distance, distance * vertex.weight.sqrt()]);
        if let Some([distance, pull]) = residual {
            tally.sample("vertex_z_resolution_mm", distance);
            tally.sample("vertex_z_pull", pull);
        }
        verdicts.vertices.push(VertexVerdict { tracks: size, is_fake: matched.is_none(), residual });
    }

    for particle in known.all_particles().filter(|particle| is_near_beam(particle, known.beam)) {
        if let Some(collision) = place_of(particle.vertex_id).map(|place| &mut verdicts.collisions[place]) {
            collision.good_particles += usize::from(is_hard(&particle) && particle.n_layers >= 4);
            collision.visible_particles += usize::from(particle.n_layers >= MIN_VISIBLE_LAYERS);
        }
    }
    for &CollisionVerdict { is_found, good_particles, .. } in &verdicts.collisions {
        tally.judge("vertex_efficiency_all", is_found);
        if good_particles >= MIN_PARTICLES {
            tally.judge("vertex_efficiency", is_found);
        }
    }
    verdicts
}
