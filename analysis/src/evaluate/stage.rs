//! Evaluation as a stage, for events that are simulated and reconstructed in one schedule.

use std::collections::BTreeSet;

use bevy_ecs::prelude::{Res, ResMut, Resource};
use helixa_core::hits::HitIds;
use helixa_core::results::{TrackHits, TrackVertices, Tracks, Vertices};
use helixa_core::schedule::{On, Plugin, Reads};
use helixa_core::table::Table;
use helixa_sim::truth::{Collisions, Particles, Truth};

use super::criteria::Criteria;
use super::study::Study;
use super::tally::Tally;
use super::verdicts::TruthView;
use super::view::{EventView, Finds, beam_line};

#[derive(Resource)]
struct Rules {
    beam: [f32; 2],
    is_tpc: bool,
    criteria: Criteria,
}

/// The stage that adds each simulated event to its slot's [`Tally`], and to a [`Study`] by some criteria.
pub fn plugin_with(criteria: Criteria) -> Plugin {
    Plugin::new("evaluate", move |setup| {
        let detector = &setup.detector.description;
        setup.resource(Rules { beam: beam_line(detector), is_tpc: detector.tpc.is_some(), criteria: criteria.clone() });
        setup.resource(Tally::default()).resource(Study::default());
        // These tables stay empty in a chain without vertexing.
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
            unknown: &BTreeSet::new(),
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
