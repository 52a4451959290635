//! What a chain made of one event, in a form that does not depend on the event's place in its batch.

use std::collections::{BTreeMap, BTreeSet};

use helixa_core::NONE;
use helixa_core::results::Seeds;
use helixa_core::results::TrackHits;
use helixa_core::results::{TrackVertices, Vertices};
use helixa_core::schedule::Slot;
use helixa_core::table::{Column, Table};
use helixa_systems::tpc::grid::Clusters;
use helixa_systems::tpc::links::Neighbours;

use super::subject::{Product, Subject};

#[derive(Clone, PartialEq)]
pub struct Outcome {
    /// Each track, seed, link or vertex, as rows of the input.
    pub found: BTreeSet<Vec<u32>>,
    pub vertices: usize,
    pub notes: BTreeMap<&'static str, u32>,
    pub is_stopped: bool,
    /// Every column of the output.
    bytes: Vec<Vec<u8>>,
}

/// The members of each group, from pairs of a group and a member.
fn grouped(pairs: impl Iterator<Item = (u32, u32)>) -> Vec<Vec<u32>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    pairs.for_each(|(group, member)| groups.entry(group).or_default().push(member));
    groups.into_values().collect()
}

/// The tracks of each vertex, which must be as many as its `ndof` says.
pub fn tracks_by_vertex(slot: &Slot, event: usize) -> Vec<Vec<u32>> {
    let (Some(vertices), Some(assigned)) = (slot.get::<Vertices>(), slot.get::<TrackVertices>()) else {
        return Vec::new();
    };
    let ids = assigned.vertex_id[assigned.event(event)].iter().zip(0..);
    let tracks = grouped(ids.filter_map(|(&id, track)| Some((id.try_into().ok()?, track))));
    let stated = vertices.ndof[vertices.event(event)].iter().map(|ndof| *ndof as usize + 1);
    assert!(stated.eq(tracks.iter().map(Vec::len)), "the vertices' tracks do not add up");
    tracks
}

impl Outcome {
    /// Also checks what must hold for any event: every number is finite, and the vertices' tracks add up.
    pub fn of(subject: &Subject, slot: &Slot, event: usize) -> Self {
        let by_vertex = tracks_by_vertex(slot, event);
        let vertices = by_vertex.len();
        let found = match subject.product {
            Product::Tracks => {
                let hits = slot.get::<TrackHits>().unwrap();
                grouped(hits.event(event).map(|row| (hits.track_id[row], hits.hit[row])))
            }
            Product::Seeds => {
                let seeds = slot.get::<Seeds>().unwrap();
                seeds.event(event).map(|row| vec![seeds.bottom[row], seeds.middle[row], seeds.top[row]]).collect()
            }
            Product::Links => {
                let (links, clusters) = (slot.get::<Neighbours>().unwrap(), slot.get::<Clusters>().unwrap());
                let hits = |row: usize| {
                    [links.down[row], row as u32, links.up[row]].map(|cluster| clusters.source[cluster as usize])
                };
                links.event(event).filter(|&row| links.up[row] != NONE).map(|row| hits(row).to_vec()).collect()
            }
            Product::Vertices => by_vertex,
        };
        let mut bytes = Vec::new();
        // Links are rows of the whole batch, and have no numbers but those.
        for name in subject.outputs.iter().filter(|_| subject.product != Product::Links) {
            let (table, rows) = slot.table(name).map(|table| (table, table.event(event))).unwrap();
            // These two count through the whole batch.
            let columns =
                table.named_columns().into_iter().filter(|(column, _)| !["residual", "crossing"].contains(column));
            for (column, values) in columns {
                if let Column::F32(values) = values {
                    assert!(
                        values[rows.clone()].iter().all(|value| value.is_finite()),
                        "{name}.{column} of event {event}"
                    );
                }
                let size = values.scalar_type().bytes();
                bytes.push(values.bytes()[rows.start * size..rows.end * size].to_vec());
            }
        }
        let (notes, is_stopped) = (slot.notes().of(event).collect(), slot.notes().is_stopped(event));
        Self { found: BTreeSet::from_iter(found), vertices, notes, is_stopped, bytes }
    }

    pub fn longest(&self) -> usize {
        self.found.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// The share of what either has found that both have.
    pub fn agreement(&self, other: &Self) -> f64 {
        self.found.intersection(&other.found).count() as f64 / self.found.len().max(other.found.len()) as f64
    }
}

impl std::fmt::Debug for Outcome {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { found, vertices, notes, .. } = self;
        write!(formatter, "{} found of up to {} hits, {vertices} vertices, {notes:?}", found.len(), self.longest())
    }
}
