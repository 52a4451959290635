//! Evaluation as a stage, for events that are simulated and reconstructed in one schedule.
//!
//! On the CPU it adds each event to its slot's [`Tally`] and [`Study`]. On the GPU its kernels sum up the batch, and a
//! closing step adds those sums to the same two. That step runs only once the batch has succeeded.

use std::collections::BTreeSet;

use bevy_ecs::prelude::{InMut, Query, Res, ResMut, Resource};
use helixa_core::hits::{HitIds, Hits, TpcHits};
use helixa_core::results::{
    PlaneStates, SecondaryTracks, SecondaryVertices, TrackHits, TrackTimes, TrackVertices, Tracks, VertexPoints,
    Vertices,
};
use helixa_core::schedule::{Backend, On, Plugin, Reads, Writes};
use helixa_core::table::Table;
use helixa_shaders::evaluate::rules::EvaluationRules;
use helixa_shaders::evaluate::sums::{Accumulator, EVENT_COLLISIONS, EVENT_COUNTS};
use helixa_sim::truth::{Collisions, Particles, Truth};

use super::collector::{Collector, binned_spreads};
use super::criteria::Criteria;
use super::details::Surfaces;
use super::kernels::{self, BinnedSpread, BinnedSpreads, EventSums, SumEntries, Written};
use super::kind::TrackKind;
use super::rules::rules_for;
use super::secondary;
use super::study::Study;
use super::tally::Tally;
use super::verdicts::TruthView;
use super::view::{EventView, Finds, beam_line, hit_lists};

#[derive(Resource)]
struct Evaluator {
    beam: [f32; 2],
    kind: TrackKind,
    written: Written,
    criteria: Criteria,
    surfaces: Surfaces,
}

impl Evaluator {
    fn rules(&self) -> EvaluationRules {
        let mut rules = rules_for(&self.criteria, self.beam, self.kind);
        rules.scope.bending = self.surfaces.bending;
        rules
    }
}

/// The stage that adds each simulated event to its slot's [`Tally`], and to a [`Study`] by some criteria.
pub fn plugin_with(criteria: Criteria) -> Plugin {
    Plugin::new("evaluate", move |setup| {
        let detector = &setup.detector.description;
        let evaluator = Evaluator {
            beam: beam_line(detector),
            kind: TrackKind::in_detector(detector, setup.is_written(PlaneStates::default().schema().name)),
            written: Written {
                vertices: setup.is_written(Vertices::default().schema().name),
                points: setup.is_written(VertexPoints::default().schema().name),
                track_times: setup.is_written(TrackTimes::default().schema().name),
            },
            criteria: criteria.clone(),
            surfaces: Surfaces::of(setup.detector),
        };
        setup.resource(evaluator).resource(Tally::default()).resource(Study::default());
        setup.table::<BinnedSpreads>()?.table::<EventSums>()?.table::<SumEntries>()?;
        setup.optional_table::<VertexPoints>()?.optional_table::<TrackTimes>()?.optional_table::<PlaneStates>()?;
        setup.optional_table::<Hits>()?.optional_table::<TpcHits>()?;
        // These tables stay empty in a chain without vertexing.
        setup.table::<Vertices>()?.table::<TrackVertices>()?.system(evaluate)?;
        setup.opening_step(tell_binned_spreads).closing_step(add_sums);
        if setup.is_written(SecondaryVertices::default().schema().name) {
            setup.table::<SecondaryVertices>()?.table::<SecondaryTracks>()?.closing_step(add_secondary_vertices);
        }
        Ok(())
    })
}

fn tell_binned_spreads(_: On, tally: Res<Tally>, mut table: Writes<BinnedSpreads>) {
    table.clear();
    table.push(BinnedSpread { bits: binned_spreads(&tally) });
    table.end_event();
}

/// The schedule learns from these parameters which tables the kernels read and write.
fn evaluate(
    InMut(backend): On,
    (evaluator, mut tally, mut study): (Res<Evaluator>, ResMut<Tally>, ResMut<Study>),
    (ids, truth, particles, collisions): (Reads<HitIds>, Reads<Truth>, Reads<Particles>, Reads<Collisions>),
    (tracks, track_hits, hits, clusters): (Reads<Tracks>, Reads<TrackHits>, Query<&Hits>, Query<&TpcHits>),
    (vertices, assigned): (Reads<Vertices>, Reads<TrackVertices>),
    (points, track_times, states): (Query<&VertexPoints>, Query<&TrackTimes>, Query<&PlaneStates>),
    (_, mut event_sums, mut entries): (Reads<BinnedSpreads>, Writes<EventSums>, Writes<SumEntries>),
) {
    let Evaluator { beam, kind, written, ref criteria, ref surfaces } = *evaluator;
    if let Backend::Gpu(recorder) = backend {
        return kernels::record(recorder, &evaluator.rules(), written, &surfaces.spans);
    }
    // The closing step must not add the sums of an earlier batch again.
    event_sums.clear();
    entries.clear();
    let layers = match kind {
        TrackKind::Tpc => clusters.iter().next().map(|clusters| &clusters.row),
        _ => hits.iter().next().map(|hits| &hits.layer),
    };
    for event in 0..ids.events() {
        let view = EventView {
            known: TruthView::simulated(event, beam, &ids, &truth, &particles),
            unknown: &BTreeSet::new(),
            kind,
            finds: Finds::FittedTracks,
            assumed_beam: beam,
            surfaces,
            layers_of_hits: layers.and_then(|layers| layers.get(ids.event(event))).unwrap_or_default(),
            tracks: &tracks,
            track_hits: &track_hits,
            seeds: None,
            collisions: Some(&collisions),
            vertices: written.vertices.then_some((&vertices, &assigned)),
            points: points.iter().next(),
            track_times: track_times.iter().next(),
            states: states.iter().next(),
            secondary: None,
        };
        view.add_to(&mut tally, &mut study, criteria);
    }
}

/// Secondary vertices are few, and are judged on the host whichever backend has found them.
fn add_secondary_vertices(
    _: On,
    (evaluator, mut tally, mut study): (Res<Evaluator>, ResMut<Tally>, ResMut<Study>),
    (ids, truth, particles): (Reads<HitIds>, Reads<Truth>, Reads<Particles>),
    (tracks, track_hits): (Reads<Tracks>, Reads<TrackHits>),
    (vertices, members): (Reads<SecondaryVertices>, Reads<SecondaryTracks>),
) {
    for event in 0..ids.events() {
        let known = TruthView::simulated(event, evaluator.beam, &ids, &truth, &particles);
        secondary::evaluate(
            &known,
            hit_lists(&tracks, &track_hits, event),
            (&vertices, &members),
            &mut tally,
            &mut study,
        );
    }
}

fn add_sums(
    _: On,
    (evaluator, mut tally, mut study): (Res<Evaluator>, ResMut<Tally>, ResMut<Study>),
    event_sums: Reads<EventSums>,
    entries: Reads<SumEntries>,
) {
    if event_sums.events() == 0 {
        return;
    }
    let mut sums = Collector::new(&mut tally, &mut study, &evaluator.rules());
    for (&key, &value) in entries.key.iter().zip(&entries.value) {
        sums.add_entry(key, value);
    }
    for rows in event_sums.offsets().ranges() {
        let counts = &event_sums.count[rows];
        (0..EVENT_COUNTS).for_each(|count| sums.add_to_event(count, counts[count as usize]));
        sums.end_event(Some(counts[EVENT_COLLISIONS as usize] as usize), evaluator.written.vertices);
    }
    sums.finish();
}
