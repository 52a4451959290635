//! Compares a reconstruction with truth.

mod acts;
mod binned;
mod criteria;
mod files;
mod hit_lists;
mod report;
mod residuals;
mod spread;
mod study;
mod tally;
#[cfg(test)]
mod tests;
mod tpc;
mod trackml;
mod tracks;
mod verdicts;
mod vertices;

use std::collections::BTreeSet;

use bevy_ecs::prelude::{Res, ResMut, Resource};
use helixa_core::detector::Description;
use helixa_core::hits::HitIds;
use helixa_core::results::{TrackHits, Tracks};
use helixa_core::results::{TrackVertices, Vertices};
use helixa_core::schedule::{On, Plugin, Reads};
use helixa_core::table::Table;
use helixa_sim::truth::{Collisions, Particles, Truth};

pub use self::binned::{Binned, Sums, Variable};
pub use self::criteria::Criteria;
pub use self::files::{Evaluation, Stored, is_tpc};
pub use self::report::{ONE_SIGMA, Report};
pub use self::residuals::Residuals;
pub use self::spread::quantile;
pub use self::study::{Placing, Rate, Study};
pub use self::tally::{Share, Tally};
pub use self::verdicts::{TrackVerdict, TruthView, Verdicts};

#[derive(Resource)]
struct Rules {
    beam: [f32; 2],
    is_tpc: bool,
    criteria: Criteria,
}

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
    known: TruthView<'a>,
    /// Then tracks are matched by the rules for a TPC.
    is_tpc: bool,
    finds: Finds,
    tracks: &'a Tracks,
    track_hits: &'a TrackHits,
    /// This event's alone.
    seeds: Option<&'a [[u32; 3]]>,
    collisions: Option<&'a Collisions>,
    vertices: Option<(&'a Vertices, &'a TrackVertices)>,
}

#[derive(Clone, Copy)]
struct Vertexing<'a> {
    collisions: &'a Collisions,
    vertices: &'a Vertices,
    assigned: &'a TrackVertices,
}

impl EventView<'_> {
    fn add_to(&self, tally: &mut Tally, study: &mut Study, criteria: &Criteria) {
        tally.events += 1;
        let mut vertices = None;
        if self.finds != Finds::Seeds {
            let verdicts = if self.is_tpc { tpc::evaluate(self, tally) } else { tracks::evaluate(self, tally) };
            vertices = self.vertexing().map(|vertexing| vertices::evaluate(self, vertexing, &verdicts, tally));
            if !self.is_tpc {
                acts::evaluate(self, tally);
            }
        }
        self.seeds.into_iter().for_each(|seeds| acts::evaluate_seeds(&self.known, seeds, tally));
        study.add(self, criteria, vertices.as_ref());
    }

    fn vertexing(&self) -> Option<Vertexing<'_>> {
        self.collisions.zip(self.vertices).map(|(collisions, (vertices, assigned))| Vertexing {
            collisions,
            vertices,
            assigned,
        })
    }

    fn has_fits(&self) -> bool {
        self.finds == Finds::FittedTracks
    }

    fn hit_lists(&self) -> impl Iterator<Item = &[u32]> {
        hit_lists(self.tracks, self.track_hits, self.known.event)
    }

    /// The hits of each track, or of each seed if there are only seeds.
    pub fn candidates(&self) -> impl Iterator<Item = &[u32]> {
        let seeds = self.seeds.filter(|_| self.finds == Finds::Seeds).unwrap_or_default();
        self.hit_lists().chain(seeds.iter().map(|hits| &hits[..]))
    }

    /// Without their table, those that have a particle.
    fn collisions(&self) -> usize {
        let named = || self.known.all_particles().map(|particle| particle.vertex_id).collect::<BTreeSet<_>>().len();
        self.collisions.map_or_else(named, |collisions| collisions.event(self.known.event).len())
    }
}

pub fn beam_line(detector: &Description) -> [f32; 2] {
    [detector.beam.x as f32, detector.beam.y as f32]
}

/// The hits of each track of an event.
pub fn hit_lists<'a>(tracks: &'a Tracks, track_hits: &'a TrackHits, event: usize) -> impl Iterator<Item = &'a [u32]> {
    let rows = track_hits.event(event);
    let (owners, hits) = (&track_hits.track_id[rows.clone()], &track_hits.hit[rows]);
    let list = move |&own: &u32| &hits[owners.partition_point(|&id| id < own)..owners.partition_point(|&id| id <= own)];
    tracks.track_id[tracks.event(event)].iter().map(list)
}

/// The stage that adds each simulated event to its slot's [`Tally`], and to a [`Study`] by some criteria.
pub fn plugin_with(criteria: Criteria) -> Plugin {
    Plugin::new("evaluate", move |setup| {
        let detector = &setup.detector.description;
        setup.resource(Rules { beam: beam_line(detector), is_tpc: detector.tpc.is_some(), criteria: criteria.clone() });
        setup.resource(Tally::default()).resource(Study::default());
        // They stay empty in a chain without vertexing.
        setup.table::<Vertices>()?.table::<TrackVertices>()?.cpu_system(evaluate)
    })
}

#[allow(clippy::too_many_arguments)]
fn evaluate(
    _: On,
    rules: Res<Rules>,
    (mut tally, mut study): (ResMut<Tally>, ResMut<Study>),
    ids: Reads<HitIds>,
    truth: Reads<Truth>,
    particles: Reads<Particles>,
    collisions: Reads<Collisions>,
    tracks: Reads<Tracks>,
    track_hits: Reads<TrackHits>,
    vertices: Reads<Vertices>,
    assigned: Reads<TrackVertices>,
) {
    let Rules { beam, is_tpc, ref criteria } = *rules;
    for event in 0..ids.events() {
        let hit_ids = &ids.hit_id[ids.event(event)];
        let view = EventView {
            known: TruthView { event, beam, hit_ids, truth: &truth, particles: &particles },
            is_tpc,
            finds: Finds::FittedTracks,
            tracks: &tracks,
            track_hits: &track_hits,
            seeds: None,
            collisions: Some(&collisions),
            vertices: (vertices.events() > 0).then_some((&vertices, &assigned)),
        };
        view.add_to(&mut tally, &mut study, criteria);
    }
}
