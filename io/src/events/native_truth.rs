//! Truth in helixa's layout: the tables `truth`, `particles` and `vertices`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use helixa_core::context::Messages;
use helixa_core::{Error, Result};
use helixa_sim::truth::{Collision, Collisions, Particle, Truth, TruthRow};

use super::event_truth::{ByEvent, EventTruth, Quantity, unknown_particle};
use crate::dataset::Dataset;
use crate::format::frame::Kind::{self, AnyFloat, Finite, Id, Integer};
use crate::format::frame::{Frame, Wanted};

const HIT_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("hit_id", Id)];
const LABEL_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("hit_id", Id), ("particle_id", Id), ("leg", Id)];
const PARTICLE_INTEGERS: [(&str, Kind); 6] =
    [("event", Id), ("particle_id", Id), ("vertex_id", Id), ("origin", Id), ("n_layers", Id), ("charge", Integer)];
const PARTICLE_FLOATS: [&str; 6] = ["pt", "eta", "phi", "vx", "vy", "vz"];

pub(super) fn read(input: Dataset, with_particles: bool, messages: &Messages) -> Result<ByEvent<EventTruth>> {
    let mut events = read_labels(input, messages)?;
    if with_particles {
        add_particles(input, &mut events)?;
    }
    Ok(events)
}

/// A table that lists no noise may rightly lack an event, but so does one that was cut short.
pub(super) fn warn_of_unlabelled_event(messages: &Messages) {
    messages.warn(
        "Some events have hits but no row in `truth`, so all their hits count as noise and all their tracks as fakes. \
         Check that the table `truth` is complete.",
    );
}

fn read_labels(input: Dataset, messages: &Messages) -> Result<ByEvent<EventTruth>> {
    let hits = input.main_table("hits")?.read(Wanted::among_others(HIT_COLUMNS))?;
    let truth = input.require("truth")?.read(Wanted::among_others(LABEL_COLUMNS))?;
    check_row_count(&truth, &hits, messages)?;
    let stated_hit_ids = truth.optional_ids("hit_id");
    let mut unused_rows = if stated_hit_ids.is_some() { truth.rows_by_event() } else { ByEvent::new() };
    let mut events = ByEvent::new();
    for (number, mut hit_rows) in hits.rows_by_event() {
        let hit_ids = hits.sort_by_id(&mut hit_rows, "hit_id")?;
        let labels: Vec<_> = match stated_hit_ids {
            Some(stated) => {
                let rows = unused_rows.remove(&number).unwrap_or_default();
                rows.into_iter().map(|row| LabelRow { hit_id: stated[row], row }).collect()
            }
            None => hit_ids.iter().zip(hit_rows).map(|(&hit_id, row)| LabelRow { hit_id, row }).collect(),
        };
        if labels.is_empty() {
            warn_of_unlabelled_event(messages);
        }
        let table = event_labels(&truth, number, &hit_ids, labels)?;
        let is_tpc = hits.has_column("sector");
        events.insert(number, EventTruth { is_tpc, hit_ids, truth: table, ..EventTruth::default() });
    }
    match unused_rows.first_key_value() {
        Some((number, rows)) => Err(truth.error(rows[0], format!("event {number} has no hits, but has truth here"))),
        None => Ok(events),
    }
}

/// Without a column `hit_id`, the rows of `truth` go with those of `hits` by their order.
fn check_row_count(truth: &Frame, hits: &Frame, messages: &Messages) -> Result<()> {
    truth.ids("particle_id")?;
    let file = truth.path.display();
    if truth.optional_ids("hit_id").is_none() {
        if truth.rows != hits.rows {
            let cause = format!(
                "without a column `hit_id` this table needs one row for each hit, but it has {} for {}",
                truth.rows, hits.rows
            );
            return Err(Error::input(cause).at(file));
        }
        if let Some(found) = truth.lookalike("hit_id") {
            messages.warn(format!(
                "{file} has no column `hit_id`, so its rows are taken in the order of the hits. If `{found}` holds the \
                 hits' ids, rename it to `hit_id`, or the hits may get the wrong particles."
            ));
        }
    }
    if truth.rows == 0 && hits.rows > 0 {
        return Err(Error::input(format!("this table has no row for any of the {} hits", hits.rows)).at(file));
    }
    Ok(())
}

/// A row of the table `truth`, and the hit that it is about.
struct LabelRow {
    hit_id: u64,
    row: usize,
}

/// The labels of one event in ascending order of hit, with each pair of a hit and a particle once.
fn event_labels(truth: &Frame, number: u64, hit_ids: &[u64], mut labels: Vec<LabelRow>) -> Result<Truth> {
    let particle_ids = truth.ids("particle_id")?;
    let stated_events = truth.optional_ids("event");
    let legs = truth.optional_ids("leg");
    for &LabelRow { hit_id, row } in &labels {
        if hit_ids.binary_search(&hit_id).is_err() {
            return Err(truth.error(row, format!("event {number} has no hit {hit_id}")));
        }
        if stated_events.is_some_and(|stated| stated[row] != number) {
            return Err(truth.error(row, format!("the hit in the same row of `hits` is of another event, {number}")));
        }
    }
    labels.sort_by_key(|label| (label.hit_id, particle_ids[label.row]));
    labels.dedup_by_key(|label| (label.hit_id, particle_ids[label.row]));
    let truth_row = |&LabelRow { hit_id, row }: &LabelRow| TruthRow {
        hit_id,
        particle_id: particle_ids[row],
        leg: legs.map_or(0, |legs| legs[row] as u32),
        ..TruthRow::default()
    };
    Ok(labels.iter().map(truth_row).collect())
}

/// Gives each event its particles and collisions, and adds the events that have those but no hits.
fn add_particles(input: Dataset, events: &mut ByEvent<EventTruth>) -> Result<()> {
    let mut list = read_particles(input)?;
    if let Some(path) = list.as_ref().and_then(|list| list.without_events.as_ref()).filter(|_| events.len() > 1) {
        let cause = format!("there is no column `event` to say which of the {} events a particle is in", events.len());
        return Err(Error::input(cause).at(path.display()));
    }
    let mut collisions = read_collisions(input)?;
    let with_particles = list.iter().flat_map(|list| list.by_event.keys());
    for &number in with_particles.chain(collisions.iter().flat_map(ByEvent::keys)) {
        events.entry(number).or_default();
    }
    for (number, event) in events.iter_mut() {
        event.set_particles(list.as_mut().map(|list| list.by_event.remove(number).unwrap_or_default()));
        event.collisions =
            collisions.as_mut().map(|all| all.remove(number).unwrap_or_else(|| Collisions::from_iter([])));
    }
    let mut unknown = list.map_or_else(|| BTreeSet::from(Quantity::ALL), |list| list.unknown);
    if unknown.contains(&Quantity::Layers) && count_layers_from_hits(input, events)? {
        unknown.remove(&Quantity::Layers);
    }
    events.values_mut().for_each(|event| event.unknown.clone_from(&unknown));
    Ok(())
}

/// The table `particles`.
struct ParticleList {
    /// In ascending order of id.
    by_event: ByEvent<Vec<Particle>>,
    unknown: BTreeSet<Quantity>,
    /// Its path, if it has no column `event`.
    without_events: Option<PathBuf>,
}

/// `None` if the input has no such table.
fn read_particles(input: Dataset) -> Result<Option<ParticleList>> {
    let Some(place) = input.find("particles")? else { return Ok(None) };
    let columns = [PARTICLE_INTEGERS, PARTICLE_FLOATS.map(|name| (name, AnyFloat))].concat();
    let frame = place.read(Wanted::among_others(&columns))?;
    let ids = frame.ids("particle_id")?;
    let [collisions, origins, layers] = ["vertex_id", "origin", "n_layers"].map(|name| frame.optional_ids(name));
    let charges = frame.optional_integers("charge");
    let mut floats = [None; PARTICLE_FLOATS.len()];
    for (column, name) in floats.iter_mut().zip(PARTICLE_FLOATS) {
        *column = known_floats(&frame, name)?;
    }
    let particle = |row: usize| {
        let blank = unknown_particle(ids[row]);
        let [pt, eta, phi, vx, vy, vz] = floats.map(|column| column.map_or(f32::NAN, |column| column[row]));
        Particle {
            vertex_id: collisions.map_or(blank.vertex_id, |column| column[row]),
            origin: origins.map_or(blank.origin, |column| column[row] as u32),
            charge: charges.map_or(blank.charge, |column| column[row] as i32),
            n_layers: layers.map_or(0, |column| column[row] as u32),
            pt,
            eta,
            phi,
            vx,
            vy,
            vz,
            ..blank
        }
    };
    let is_known = |name: &&str| match PARTICLE_FLOATS.iter().position(|float| float == name) {
        Some(index) => floats[index].is_some(),
        None => frame.has_column(name),
    };
    let unknown = Quantity::ALL.into_iter().filter(|quantity| !quantity.columns().iter().all(is_known)).collect();
    let without_events = (!frame.has_column("event")).then(|| frame.path.clone());
    Ok(Some(ParticleList { by_event: frame.tables_by_id("particle_id", particle)?, unknown, without_events }))
}

/// A column that is NaN throughout counts as absent. One with only some gaps would bias the figures, and is refused.
fn known_floats<'a>(frame: &'a Frame, name: &str) -> Result<Option<&'a [f32]>> {
    let Some(values) = frame.optional_floats(name) else { return Ok(None) };
    match values.iter().position(|value| !value.is_finite()) {
        None => Ok(Some(values)),
        Some(_) if values.iter().all(|value| value.is_nan()) => Ok(None),
        Some(row) => {
            let cause = format!(
                "`{name}` must be a finite number, not {}; leave out the particles for which it is not known, or the \
                 whole column",
                values[row]
            );
            Err(frame.error(row, cause))
        }
    }
}

/// Counts each particle's layers, or pad rows, from its hits. Returns whether the hits have such numbers.
fn count_layers_from_hits(input: Dataset, events: &mut ByEvent<EventTruth>) -> Result<bool> {
    let column = if events.values().any(|event| event.is_tpc) { "row" } else { "layer" };
    let columns = [HIT_COLUMNS, &[(column, Id)]].concat();
    // The other columns were read before, so this fails only for layers that are not numbers.
    let Ok(hits) = input.main_table("hits")?.read(Wanted::among_others(&columns)) else { return Ok(false) };
    let Some(layers) = hits.optional_ids(column) else { return Ok(false) };
    for (number, mut rows) in hits.rows_by_event() {
        let hit_ids = hits.sort_by_id(&mut rows, "hit_id")?;
        let event = events.entry(number).or_default();
        let layer_of = |id: &u64| layers[rows[hit_ids.partition_point(|other| other < id)]];
        let layers_of_labels: Vec<_> = event.truth.hit_id.iter().map(layer_of).collect();
        event.count_layers(layers_of_labels.into_iter());
    }
    Ok(true)
}

/// Each event's collisions in ascending order of id. `None` if the input has no such table.
fn read_collisions(input: Dataset) -> Result<Option<ByEvent<Collisions>>> {
    let Some(place) = input.find("vertices")? else { return Ok(None) };
    let frame = place.read(Wanted::among_others(&[("event", Id), ("vertex_id", Id), ("z", Finite)]))?;
    let ids = frame.ids("vertex_id")?;
    let z = frame.floats("z")?;
    let collision = |row: usize| Collision { vertex_id: ids[row], z: z[row], ..Collision::default() };
    frame.tables_by_id("vertex_id", collision).map(Some)
}
