//! The truth that comes with an input.

use helixa_core::context::{Context, Messages};
use std::collections::BTreeMap;

use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_sim::truth::{Collision, Collisions, NOISE, Particle, Particles, Truth, TruthRow};

use crate::dataset::Dataset;
use crate::format::frame::Kind::{Finite, Id, Integer};
use crate::format::frame::Wanted;
use crate::layout::Layout;
use crate::layout::{acts, trackml};

/// A table for each event number.
pub type ByEvent<T> = BTreeMap<u64, T>;

/// The particles that made a hit. An event's truth is in ascending order of hit id.
pub fn labels(truth: &Truth, event: usize, hit_id: u64) -> &[u64] {
    let rows = truth.event(event);
    let ids = &truth.hit_id[rows.clone()];
    &truth.particle_id[rows][ids.partition_point(|&id| id < hit_id)..ids.partition_point(|&id| id <= hit_id)]
}

/// All that is known of one event.
pub struct EventTruth {
    pub is_tpc: bool,
    /// In ascending order.
    pub hit_ids: Vec<u64>,
    pub truth: Truth,
    /// For each row of `truth`, or empty: its weights in TrackML's score for all particles, and for
    /// primaries alone.
    pub weights: Vec<[f32; 2]>,
    pub particles: Particles,
    /// `None` if the input does not have them.
    pub collisions: Option<Collisions>,
}

impl Default for EventTruth {
    fn default() -> Self {
        let (truth, particles) = (Truth::from_iter([]), Particles::from_iter([]));
        Self { is_tpc: false, hit_ids: Vec::new(), truth, weights: Vec::new(), particles, collisions: None }
    }
}

pub fn has_truth<'a>(input: impl Into<Dataset<'a>>) -> Result<bool> {
    let input = input.into();
    Ok(match Layout::of(input)? {
        Layout::Own => input.find("truth")?.is_some(),
        Layout::TrackMl(events) => events.iter().any(|files| files.find(trackml::LABELS).is_some()),
        Layout::ActsCsv(events) => events.iter().any(|files| files.find(acts::truth::MAP).is_some()),
        Layout::ActsParquet(folder, _) => folder.join("particles").is_dir(),
    })
}

/// Without `with_particles`, the labels are enough, and particles and collisions may be left out.
pub fn read_truth<'a>(
    input: impl Into<Dataset<'a>>,
    with_particles: bool,
    context: &Context,
) -> Result<ByEvent<EventTruth>> {
    let input = input.into();
    match Layout::of(input)? {
        Layout::Own => read_own_truth(input, with_particles, context),
        Layout::TrackMl(events) => {
            events.iter().map(|files| Ok((files.number, trackml::read_truth(files, with_particles)?))).collect()
        }
        Layout::ActsCsv(events) => events.iter().map(|files| Ok((files.number, acts::truth::read(files)?))).collect(),
        Layout::ActsParquet(folder, parts) => acts::parquet::read_truth(&folder, &parts),
    }
}

fn read_own_truth(input: Dataset, with_particles: bool, context: &Context) -> Result<ByEvent<EventTruth>> {
    let mut events = read_labels(input, &context.messages)?;
    if !with_particles {
        return Ok(events);
    }
    for (number, particles) in read_particles(input)? {
        events.entry(number).or_default().particles = particles;
    }
    if let Some(mut collisions) = read_collisions(input)? {
        collisions.keys().for_each(|&number| _ = events.entry(number).or_default());
        for (number, event) in &mut events {
            event.collisions = Some(collisions.remove(number).unwrap_or_else(|| Collisions::from_iter([])));
        }
    }
    for (number, EventTruth { truth, particles, .. }) in &mut events {
        for id in truth.particle_id.iter().filter(|&&id| id != NOISE) {
            let unlisted = |_| {
                Error::input(format!("`truth` names particle {id} of event {number}, which is not in `particles`"))
                    .at(input.name().display())
            };
            particles.n_hits[particles.particle_id.binary_search(id).map_err(unlisted)?] += 1;
        }
    }
    Ok(events)
}

/// A table that lists no noise may rightly lack an event, but so does one that was cut short.
pub(crate) fn warn_of_unlabelled_event(messages: &Messages) {
    messages.warn("some events have hits but no row in `truth`, so all their hits count as noise");
}

fn read_labels(input: Dataset, messages: &Messages) -> Result<ByEvent<EventTruth>> {
    let hits = input.main_table("hits")?.read(Wanted::among_others(&[("event", Id), ("hit_id", Id)]))?;
    let columns = [("event", Id), ("hit_id", Id), ("particle_id", Id), ("leg", Id)];
    let truth = input.require("truth")?.read(Wanted::among_others(&columns))?;
    let (particle_ids, stated_ids) = (truth.ids("particle_id")?, truth.optional_ids("hit_id"));
    if stated_ids.is_none() && truth.rows != hits.rows {
        let cause = format!("without `hit_id` it needs a row for each hit, but has {} for {}", truth.rows, hits.rows);
        return Err(Error::input(cause).at(truth.path.display()));
    }
    if let Some(found) = truth.lookalike("hit_id").filter(|_| stated_ids.is_none()) {
        let file = truth.path.display();
        messages
            .warn(format!("{file}: its rows are taken in the order of the hits; if `{found}` is `hit_id`, rename it"));
    }
    if truth.rows == 0 && hits.rows > 0 {
        return Err(Error::input(format!("it has no row for any of the {} hits", hits.rows)).at(truth.path.display()));
    }
    let mut truth_rows = if stated_ids.is_some() { truth.rows_by_event() } else { BTreeMap::new() };
    let (mut events, legs) = (ByEvent::new(), truth.optional_ids("leg"));
    for (number, mut rows) in hits.rows_by_event() {
        let ids = hits.sort_by_id(&mut rows, "hit_id")?;
        let mut pairs: Vec<(u64, usize)> = match stated_ids {
            Some(stated) => {
                truth_rows.remove(&number).unwrap_or_default().into_iter().map(|row| (stated[row], row)).collect()
            }
            None => ids.iter().copied().zip(rows).collect(),
        };
        if pairs.is_empty() {
            warn_of_unlabelled_event(messages);
        }
        for &(hit_id, row) in &pairs {
            if ids.binary_search(&hit_id).is_err() {
                return Err(truth.error(row, format!("event {number} has no hit {hit_id}")));
            }
            if truth.optional_ids("event").is_some_and(|stated| stated[row] != number) {
                return Err(truth.error(row, format!("the hit in this position is of event {number}")));
            }
        }
        pairs.sort_by_key(|&(hit_id, row)| (hit_id, particle_ids[row]));
        pairs.dedup_by_key(|&mut (hit_id, row)| (hit_id, particle_ids[row]));
        let table = pairs.iter().map(|&(hit_id, row)| TruthRow {
            hit_id,
            particle_id: particle_ids[row],
            leg: legs.map_or(0, |legs| legs[row] as u32),
            ..TruthRow::default()
        });
        events.insert(
            number,
            EventTruth {
                is_tpc: hits.has_column("sector"),
                hit_ids: ids,
                truth: table.collect(),
                ..EventTruth::default()
            },
        );
    }
    match truth_rows.first_key_value() {
        Some((number, rows)) => Err(truth.error(rows[0], format!("event {number} has no hits"))),
        None => Ok(events),
    }
}

/// Each event's particles in ascending order of id, with the columns that evaluation reads.
fn read_particles(input: Dataset) -> Result<ByEvent<Particles>> {
    const NUMBERS: [&str; 6] = ["pt", "eta", "phi", "vx", "vy", "vz"];
    let whole =
        [("event", Id), ("particle_id", Id), ("vertex_id", Id), ("origin", Id), ("n_layers", Id), ("charge", Integer)];
    let columns: Vec<_> = whole.into_iter().chain(NUMBERS.map(|name| (name, Finite))).collect();
    let frame = input.require("particles")?.read(Wanted::among_others(&columns))?;
    let (particle_id, vertex_id, origin) = (frame.ids("particle_id")?, frame.ids("vertex_id")?, frame.ids("origin")?);
    let (n_layers, charge, numbers) = (frame.ids("n_layers")?, frame.integers("charge")?, frame.all_floats(NUMBERS)?);
    let particle = |row: usize| {
        let [pt, eta, phi, vx, vy, vz] = numbers.map(|column| column[row]);
        let (origin, n_layers, charge) = (origin[row] as u32, n_layers[row] as u32, charge[row] as i32);
        Particle {
            particle_id: particle_id[row],
            vertex_id: vertex_id[row],
            origin,
            charge,
            pt,
            eta,
            phi,
            vx,
            vy,
            vz,
            n_layers,
            ..Particle::default()
        }
    };
    frame.tables_by_id("particle_id", particle)
}

/// Each event's collisions in ascending order of id. `None` if the input has no such table.
fn read_collisions(input: Dataset) -> Result<Option<ByEvent<Collisions>>> {
    let Some(place) = input.find("vertices")? else { return Ok(None) };
    let frame = place.read(Wanted::among_others(&[("event", Id), ("vertex_id", Id), ("z", Finite)]))?;
    let (vertex_id, z) = (frame.ids("vertex_id")?, frame.floats("z")?);
    frame
        .tables_by_id("vertex_id", |row| Collision { vertex_id: vertex_id[row], z: z[row], ..Collision::default() })
        .map(Some)
}
