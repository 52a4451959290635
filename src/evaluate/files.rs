//! Evaluation of a reconstruction that is on disk.

use std::path::Path;

use helixa_core::detector::Description;
use helixa_core::{Error, Result};

use super::{BeamLine, EventView, Tally, TruthView, Vertexing, acts, trackml};
use crate::io::folder_of;
use crate::io::results::Results;
use crate::io::run_json::RunInfo;
use crate::io::truth::{EventTruth, read_truth};

pub fn evaluate_files(input: &Path, reconstruction: &Path) -> Result<Tally> {
    let events = read_truth(input, true)?;
    let results = Results::read(reconstruction)?;
    let info = RunInfo::read(reconstruction)?;
    if let (Some(own), Some(source)) = (&info, RunInfo::read(folder_of(input))?)
        && own.seed.is_some()
        && (own.seed, own.events) != (source.seed, source.events)
    {
        let describe = |info: &RunInfo| format!("{} events of seed {}", info.events, info.seed.unwrap_or_default());
        return Err(Error::input(format!(
            "this is a reconstruction of {}, but {} has {}",
            describe(own),
            input.display(),
            describe(&source)
        ))
        .at(reconstruction.display()));
    }
    let mismatch = |cause: String| {
        Err(Error::input(format!("{cause}; give the input that was reconstructed")).at(reconstruction.display()))
    };
    let with_hits = events.values().filter(|event| !event.hit_ids.is_empty()).count() as u64;
    if let Some(own) = info.as_ref().filter(|own| own.events < with_hits) {
        return mismatch(format!(
            "this is a reconstruction of {} events, but {} has {with_hits}",
            own.events,
            input.display()
        ));
    }
    if let Some(number) = results.events().find(|number| !events.contains_key(number)) {
        return mismatch(format!("it has event {number}, which {} lacks", input.display()));
    }
    let detector = info.map(|info| Description::from_toml(info.detector)).transpose()?;
    let beam =
        detector.map_or_else(BeamLine::default, |detector| BeamLine([detector.beam.x as f32, detector.beam.y as f32]));
    let is_tpc = events.values().any(|event| event.is_tpc);
    let mut tally = Tally::default();
    for (&number, EventTruth { hit_ids, truth, weights, particles, collisions, .. }) in &events {
        let found = results.event(number, hit_ids)?;
        let vertexing = collisions.as_ref().filter(|_| results.has_vertices()).map(|collisions| Vertexing {
            collisions,
            vertices: &found.vertices,
            assigned: &found.assigned,
        });
        let (tracks, track_hits) = (&found.tracks, &found.track_hits);
        let known = TruthView { event: 0, beam: beam.0, hit_ids, truth, particles };
        let view = EventView { known, is_tpc, tracks, track_hits, vertexing };
        if results.has_tracks() {
            view.add_to(&mut tally);
            trackml::evaluate(&view, weights, &mut tally);
        } else {
            tally.events += 1;
        }
        if results.has_seeds() {
            acts::evaluate_seeds(&known, &found.seeds, &mut tally);
        }
    }
    Ok(tally)
}
