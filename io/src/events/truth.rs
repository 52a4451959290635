//! The truth that comes with an input, in any layout.

use helixa_core::Result;
use helixa_core::context::{Context, Messages};
use helixa_sim::truth::NOISE;

pub use super::event_truth::{ByEvent, EventTruth, Quantity, UNKNOWN_CHARGE, is_listed, labels};
use super::foreign::{acts, trackml};
use super::native_truth;
use crate::dataset::Dataset;
use crate::layout::Layout;

pub fn has_truth<'a>(input: impl Into<Dataset<'a>>) -> Result<bool> {
    let input = input.into();
    Ok(match Layout::of(input)? {
        Layout::Native => input.find("truth")?.is_some(),
        Layout::TrackMl(events) => events.iter().any(|files| files.find(trackml::LABELS).is_some()),
        Layout::ActsCsv(events) => events.iter().any(|files| files.find(acts::truth::MAP).is_some()),
        Layout::ActsParquet(folder, _) => folder.join("particles").is_dir(),
    })
}

/// Reads the truth of every event, and warns if it is incomplete.
///
/// Without `with_particles`, the labels of the hits are enough, and particles and collisions may be left out.
pub fn read_truth<'a>(
    input: impl Into<Dataset<'a>>,
    with_particles: bool,
    context: &Context,
) -> Result<ByEvent<EventTruth>> {
    read_events(input.into(), with_particles, &context.messages)
}

fn read_events(input: Dataset, with_particles: bool, messages: &Messages) -> Result<ByEvent<EventTruth>> {
    let events = match Layout::of(input)? {
        Layout::Native => native_truth::read(input, with_particles, messages)?,
        Layout::TrackMl(events) => trackml::read_all_truth(&events, with_particles)?,
        Layout::ActsCsv(events) => {
            events.iter().map(|files| Ok((files.number, acts::truth::read(files)?))).collect::<Result<_>>()?
        }
        Layout::ActsParquet(folder, parts) => acts::parquet::read_truth(&folder, &parts)?,
    };
    if with_particles {
        warn_of_unlisted_particles(&events, input, messages);
        warn_of_unknown_quantities(&events, input, messages);
    }
    Ok(events)
}

fn warn_of_unlisted_particles(events: &ByEvent<EventTruth>, input: Dataset, messages: &Messages) {
    let Some((first_event, _)) = events.iter().find(|(_, event)| event.unlisted_particles().next().is_some()) else {
        return;
    };
    let unlisted = || events.values().flat_map(EventTruth::unlisted_particles);
    let particles = unlisted().count();
    let their_hits: u64 = unlisted().map(|particle| u64::from(particle.n_hits)).sum();
    let all_hits = events.values().flat_map(|event| &event.truth.particle_id).filter(|&&id| id != NOISE).count();
    messages.warn(format!(
        "The truth of {} names particles that its list of particles lacks: {particles} in all, the first in event \
         {first_event}. They made {their_hits} of the {all_hits} hits that are not noise. Their tracks are not fakes, \
         but efficiencies and resolutions cover only the listed particles. If the list should be complete, check that \
         it is of the same events and was not cut short.",
        input.name().display()
    ));
}

fn warn_of_unknown_quantities(events: &ByEvent<EventTruth>, input: Dataset, messages: &Messages) {
    if let Some(event) = events.values().find(|event| !event.unknown.is_empty()) {
        messages.warn(format!(
            "The truth of {} does not give {} for its particles, so the figures that need them are left out. To get \
             those figures, add these columns to the table `particles`.",
            input.name().display(),
            Quantity::list_columns(event.unknown.iter().copied())
        ));
    }
}
