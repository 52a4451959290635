//! Compares a reconstruction with truth.

mod acts;
mod criteria;
mod files;
mod report;
mod tally;
#[cfg(test)]
mod tests;
mod tpc;
mod trackml;
mod tracks;
mod verdicts;
mod vertices;

use bevy_ecs::prelude::{Res, ResMut, Resource};
use helixa_core::hits::HitIds;
use helixa_core::schedule::{On, Plugin, Reads};
use helixa_core::table::Table;
use helixa_sim::truth::{Collisions, Particles, Truth};
use helixa_systems::tracks::{TrackHits, Tracks};
use helixa_systems::vertices::{TrackVertices, Vertices};

pub use self::criteria::Criteria;
pub use self::files::evaluate_files;
pub use self::report::Report;
pub use self::tally::{Share, Tally};
pub use self::verdicts::{ParticleVerdict, TrackVerdict, TruthView, Verdicts};

/// Where the beam is in x and y.
#[derive(Clone, Copy, Default, Resource)]
struct BeamLine([f32; 2]);

#[derive(Resource)]
struct IsTpc(bool);

/// One event of some tables. Particles and collisions are in ascending order of id.
struct EventView<'a> {
    known: TruthView<'a>,
    /// Then tracks are matched by the rules for a TPC.
    is_tpc: bool,
    tracks: &'a Tracks,
    track_hits: &'a TrackHits,
    vertexing: Option<Vertexing<'a>>,
}

#[derive(Clone, Copy)]
struct Vertexing<'a> {
    collisions: &'a Collisions,
    vertices: &'a Vertices,
    assigned: &'a TrackVertices,
}

impl EventView<'_> {
    fn add_to(&self, tally: &mut Tally) {
        tally.events += 1;
        let matches = if self.is_tpc { tpc::evaluate(self, tally) } else { tracks::evaluate(self, tally) };
        if let Some(vertexing) = self.vertexing {
            vertices::evaluate(self, vertexing, &matches, tally);
        }
        if !self.is_tpc {
            acts::evaluate(self, tally);
        }
    }

    fn hit_lists(&self) -> impl Iterator<Item = &[u32]> {
        hit_lists(self.tracks, self.track_hits, self.known.event)
    }
}

/// The hits of each track of an event.
pub fn hit_lists<'a>(tracks: &'a Tracks, track_hits: &'a TrackHits, event: usize) -> impl Iterator<Item = &'a [u32]> {
    let rows = track_hits.event(event);
    let (owners, hits) = (&track_hits.track_id[rows.clone()], &track_hits.hit[rows]);
    let list = move |&own: &u32| &hits[owners.partition_point(|&id| id < own)..owners.partition_point(|&id| id <= own)];
    tracks.track_id[tracks.event(event)].iter().map(list)
}

/// The stage that adds each simulated event to its slot's [`Tally`].
pub fn plugin() -> Plugin {
    Plugin::new("evaluate", |setup| {
        let beam = &setup.detector.description.beam;
        setup.resource(BeamLine([beam.x as f32, beam.y as f32])).resource(Tally::default());
        setup.resource(IsTpc(setup.detector.description.tpc.is_some()));
        // They stay empty in a chain without vertexing.
        setup.table::<Vertices>()?.table::<TrackVertices>()?.cpu_system(evaluate)
    })
}

#[allow(clippy::too_many_arguments)]
fn evaluate(
    _: On,
    (beam, is_tpc): (Res<BeamLine>, Res<IsTpc>),
    mut tally: ResMut<Tally>,
    ids: Reads<HitIds>,
    truth: Reads<Truth>,
    particles: Reads<Particles>,
    collisions: Reads<Collisions>,
    tracks: Reads<Tracks>,
    track_hits: Reads<TrackHits>,
    vertices: Reads<Vertices>,
    assigned: Reads<TrackVertices>,
) {
    let vertexing = (vertices.events() > 0).then_some(Vertexing {
        collisions: &collisions,
        vertices: &vertices,
        assigned: &assigned,
    });
    for event in 0..ids.events() {
        let hit_ids = &ids.hit_id[ids.event(event)];
        let known = TruthView { event, beam: beam.0, hit_ids, truth: &truth, particles: &particles };
        EventView { known, is_tpc: is_tpc.0, tracks: &tracks, track_hits: &track_hits, vertexing }.add_to(&mut tally);
    }
}
