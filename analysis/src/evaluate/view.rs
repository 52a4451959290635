//! One event's truth and results, side by side.

use std::collections::BTreeSet;

use helixa_core::detector::Description;
use helixa_core::results::{
    PlaneStates, SecondaryTracks, SecondaryVertices, TrackHits, TrackTimes, TrackVertices, Tracks, VertexPoints,
    Vertices,
};
use helixa_core::table::Table;
use helixa_io::events::truth::Quantity;
use helixa_sim::truth::Collisions;

use super::details::Surfaces;
use super::kind::TrackKind;
use super::verdicts::TruthView;

/// What a reconstruction has to be judged by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finds {
    FittedTracks,
    /// Another program's tracks, of which only the hits are known.
    HitLists,
    Seeds,
}

/// One event of some tables. Collisions are in ascending order of id.
pub struct EventView<'a> {
    pub(super) known: TruthView<'a>,
    /// What the truth does not say of its particles.
    pub(super) unknown: &'a BTreeSet<Quantity>,
    pub(super) kind: TrackKind,
    pub(super) finds: Finds,
    /// Where the reconstruction took the beam to be in x and y, in mm.
    pub(super) assumed_beam: [f32; 2],
    pub(super) surfaces: &'a Surfaces,
    /// The layer or pad row of each of the event's hits. It is empty if those are not known.
    pub(super) layers_of_hits: &'a [u16],
    pub(super) tracks: &'a Tracks,
    pub(super) track_hits: &'a TrackHits,
    /// The seeds of this event alone.
    pub(super) seeds: Option<&'a [[u32; 3]]>,
    pub(super) collisions: Option<&'a Collisions>,
    pub(super) vertices: Option<(&'a Vertices, &'a TrackVertices)>,
    pub(super) points: Option<&'a VertexPoints>,
    pub(super) track_times: Option<&'a TrackTimes>,
    pub(super) states: Option<&'a PlaneStates>,
    pub(super) secondary: Option<(&'a SecondaryVertices, &'a SecondaryTracks)>,
}

/// The tables that vertices are judged by.
#[derive(Clone, Copy)]
pub(super) struct Vertexing<'a> {
    pub collisions: &'a Collisions,
    pub vertices: &'a Vertices,
    pub assigned: &'a TrackVertices,
}

impl<'a> Vertexing<'a> {
    pub fn collision_ids(self, event: usize) -> &'a [u64] {
        &self.collisions.vertex_id[self.collisions.event(event)]
    }
}

impl EventView<'_> {
    pub(super) fn knows(&self, quantity: Quantity) -> bool {
        !self.unknown.contains(&quantity)
    }

    pub(super) fn vertexing(&self) -> Option<Vertexing<'_>> {
        let (vertices, assigned) = self.vertices?;
        Some(Vertexing { collisions: self.collisions?, vertices, assigned })
    }

    pub(super) fn has_fits(&self) -> bool {
        self.finds == Finds::FittedTracks
    }

    pub(super) fn hit_lists(&self) -> impl Iterator<Item = &[u32]> {
        hit_lists(self.tracks, self.track_hits, self.known.event)
    }

    /// The hits of each track, or of each seed if there are only seeds.
    pub fn candidates(&self) -> impl Iterator<Item = &[u32]> {
        let seeds = self.seeds.filter(|_| self.finds == Finds::Seeds).unwrap_or_default();
        self.hit_lists().chain(seeds.iter().map(|hits| &hits[..]))
    }

    /// The number of collisions. Without their table it counts those that have a particle, if the truth tells.
    pub(super) fn pile_up(&self) -> Option<usize> {
        if let Some(collisions) = self.collisions {
            return Some(collisions.event(self.known.event).len());
        }
        let ids = self.known.listed_particles().map(|particle| particle.vertex_id);
        self.knows(Quantity::Collision).then(|| BTreeSet::from_iter(ids).len())
    }
}

/// Where the beam is in x and y, in mm.
pub fn beam_line(detector: &Description) -> [f32; 2] {
    [detector.beam.x as f32, detector.beam.y as f32]
}

/// The hits of each track of an event.
pub fn hit_lists<'a>(tracks: &'a Tracks, track_hits: &'a TrackHits, event: usize) -> impl Iterator<Item = &'a [u32]> {
    let rows = track_hits.event(event);
    let track_of_hit = &track_hits.track_id[rows.clone()];
    let hits = &track_hits.hit[rows];
    let mut end = 0;
    tracks.track_id[tracks.event(event)].iter().map(move |&track| {
        // A track's hits normally follow those of the track before it, and then no search is needed.
        let follows = track_of_hit.get(end) == Some(&track);
        let first = if follows { end } else { track_of_hit.partition_point(|&id| id < track) };
        end = first + track_of_hit[first..].iter().take_while(|&&id| id == track).count();
        &hits[first..end]
    })
}
