//! Evaluation of a reconstruction that is on disk.

use std::collections::BTreeSet;
use std::path::Path;

use helixa_core::detector::Description;
use helixa_core::{Error, Result};
use helixa_sim::truth::{Collisions, NOISE, Particles, Truth};

use super::{BeamLine, EventView, Tally, Vertexing};
use crate::io::folder_of;
use crate::io::results::Results;
use crate::io::run_json::RunInfo;
use crate::io::truth::{read_collisions, read_labels, read_particles};

pub fn evaluate_files(input: &Path, reconstruction: &Path) -> Result<Tally> {
    let (labels, particles, collisions) = (read_labels(input)?, read_particles(input)?, read_collisions(input)?);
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
    let detector = info.map(|info| Description::from_toml(info.detector)).transpose()?;
    let beam =
        detector.map_or_else(BeamLine::default, |detector| BeamLine([detector.beam.x as f32, detector.beam.y as f32]));
    let collisions = collisions.filter(|_| results.has_vertices());

    let with_truth =
        labels.keys().chain(particles.keys()).chain(collisions.iter().flat_map(|events| events.keys())).copied();
    let (no_hits, no_particles, no_collisions) =
        ((Vec::new(), Truth::from_iter([])), Particles::from_iter([]), Collisions::from_iter([]));
    let mut tally = Tally::default();
    for number in with_truth.chain(results.events()).collect::<BTreeSet<_>>() {
        let (hit_ids, truth) = labels.get(&number).unwrap_or(&no_hits);
        let particles = particles.get(&number).unwrap_or(&no_particles);
        if let Some(id) =
            truth.particle_id.iter().find(|&&id| id != NOISE && particles.particle_id.binary_search(&id).is_err())
        {
            return Err(Error::input(format!(
                "`truth` names particle {id} of event {number}, which is not in `particles`"
            ))
            .at(input.display()));
        }
        let found = results.event(number, hit_ids)?;
        let vertexing = collisions.as_ref().map(|collisions| Vertexing {
            collisions: collisions.get(&number).unwrap_or(&no_collisions),
            vertices: &found.vertices,
            assigned: &found.assigned,
        });
        EventView {
            event: 0,
            beam,
            hit_ids,
            truth,
            particles,
            tracks: &found.tracks,
            track_hits: &found.track_hits,
            vertexing,
        }
        .add_to(&mut tally);
    }
    Ok(tally)
}
