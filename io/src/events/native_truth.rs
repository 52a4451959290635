//! Truth in helixa's layout: the tables `truth`, `particles` and `vertices`, beside the ids of the `hits`.

use std::collections::BTreeSet;

use helixa_core::context::{Context, Threads};
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_sim::truth::{Collision, Collisions, Truth};

use super::cells::CellLayout;
use super::event_truth::{EventTruth, Quantity};
use super::ids::{distinct_pairs, index_of};
use super::native_particles::ParticleTable;
use crate::dataset::Dataset;
use crate::format::frame::Frame;
use crate::format::frame::Kind::{self, AnyFloat, Finite, Id};
use crate::layout::CELLS;
use crate::stream::{EventTable, TableRows};

const HIT_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("hit_id", Id)];
const LABEL_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("hit_id", Id), ("particle_id", Id), ("leg", Id)];
const COLLISION_COLUMNS: &[(&str, Kind)] =
    &[("event", Id), ("vertex_id", Id), ("x", AnyFloat), ("y", AnyFloat), ("z", Finite), ("t", AnyFloat)];

pub(super) struct NativeTruth<'a> {
    hits: EventTable<'a>,
    labels: EventTable<'a>,
    /// Without it, the labels are all that is read.
    with_particles: bool,
    particles: Option<ParticleTable<'a>>,
    collisions: Option<EventTable<'a>>,
    /// The column of the hits that has their layers.
    layer_column: Option<&'static str>,
    /// Whether each particle's layers are counted from it, since `particles` does not state them.
    counts_layers: bool,
    unknown: BTreeSet<Quantity>,
}

impl<'a> NativeTruth<'a> {
    pub fn open(input: Dataset<'a>, with_particles: bool, context: &Context) -> Result<Self> {
        let written = input.simulated_events();
        // A hit that is made of cells has the place of its first cell as its id, so each cell stands for an id.
        let has_cells = CellLayout::of(input, false)?.is_some();
        let (table, columns) = if has_cells { (CELLS, &HIT_COLUMNS[..1]) } else { ("hits", HIT_COLUMNS) };
        let hits = EventTable::open(input.main_table(table)?, columns, &written)?;
        let labels = EventTable::open(input.require("truth")?, LABEL_COLUMNS, &written)?;
        labels.empty.ids("particle_id")?;
        let unknown = BTreeSet::new();
        let mut truth = Self {
            hits,
            labels,
            with_particles,
            particles: None,
            collisions: None,
            layer_column: None,
            counts_layers: false,
            unknown,
        };
        if with_particles {
            let particles =
                input.find("particles")?.map(|place| ParticleTable::open(place, &written, &context.threads));
            truth.particles = particles.transpose()?;
            let collisions = input.find("vertices")?.map(|place| EventTable::open(place, COLLISION_COLUMNS, &written));
            truth.collisions = collisions.transpose()?;
            truth.unknown = truth.particles.as_ref().map_or(Quantity::ALL.into(), ParticleTable::unknown);
            if !has_cells {
                truth.find_layers(!written.is_empty(), &context.threads);
            }
        }
        truth.match_rows_without_ids(context)?;
        truth.check_has_labels(&context.threads)?;
        truth.check_particles_have_events(&context.threads)?;
        Ok(truth)
    }

    pub fn is_tpc(&self) -> bool {
        self.hits.empty.has_column("sector")
    }

    pub fn tables(&self) -> Vec<&EventTable<'a>> {
        let particles = self.particles.as_ref().map(|particles| &particles.table);
        [&self.hits, &self.labels].into_iter().chain(particles).chain(&self.collisions).collect()
    }

    /// Reads the hits' layers or pad rows too, if they have such numbers.
    fn find_layers(&mut self, is_simulated: bool, threads: &Threads) {
        let column = if self.is_tpc() { "row" } else { "layer" };
        if !self.hits.empty.has_column(column) {
            return;
        }
        // Layers may have names in place of numbers. Any other fault shows again when the hits are read.
        if let Ok(hits) = self.hits.with_columns(&[HIT_COLUMNS, &[(column, Id)]].concat())
            && (is_simulated || hits.visit_pieces(threads, |_| ()).is_ok())
        {
            self.hits = hits;
            self.layer_column = Some(column);
            self.counts_layers = self.unknown.remove(&Quantity::Layers);
        }
    }

    /// Without a column `hit_id`, the rows of `truth` go with those of `hits` by their order.
    fn match_rows_without_ids(&mut self, context: &Context) -> Result<()> {
        if self.labels.empty.has_column("hit_id") {
            return Ok(());
        }
        let file = self.labels.empty.path.display();
        let hits = self.hits.hold(&context.threads)?;
        let (hit_count, label_count) = (hits.frame.rows, self.labels.hold(&context.threads)?.frame.rows);
        if label_count != hit_count {
            let cause = format!(
                "without a column `hit_id` this table needs one row for each hit, but it has {label_count} for \
                 {hit_count}"
            );
            return Err(Error::input(cause).at(file));
        }
        if let Some(found) = self.labels.empty.lookalike("hit_id") {
            context.messages.warn(format!(
                "{file} has no column `hit_id`, so its rows are taken in the order of the hits. If `{found}` holds the \
                 hits' ids, rename it to `hit_id`, or the hits may get the wrong particles."
            ));
        }
        self.labels.hold_in_order_of(hits, &context.threads)
    }

    fn check_has_labels(&self, threads: &Threads) -> Result<()> {
        if self.labels.has_rows()? {
            return Ok(());
        }
        let mut hit_count = 0;
        self.hits.visit_pieces(threads, |frame| hit_count += frame.rows)?;
        if hit_count > 0 {
            let cause = format!("this table has no row for any of the {hit_count} hits");
            return Err(Error::input(cause).at(self.labels.empty.path.display()));
        }
        Ok(())
    }

    fn check_particles_have_events(&self, threads: &Threads) -> Result<()> {
        let particles = self.particles.as_ref().map(|particles| &particles.table.empty);
        let Some(particles) = particles.filter(|particles| !particles.has_column("event")) else { return Ok(()) };
        let mut events = BTreeSet::new();
        self.hits.visit_pieces(threads, |frame| events.extend(frame.runs_of_events().map(|(number, _)| number)))?;
        if let count @ 2.. = events.len() {
            let cause = format!("there is no column `event` to say which of the {count} events a particle is in");
            return Err(Error::input(cause).at(particles.path.display()));
        }
        Ok(())
    }

    /// Makes an event of its `rows` in these tables. It may have particles or collisions but no hits.
    pub fn event(&self, number: u64, rows: &TableRows) -> Result<EventTruth> {
        let (hits_as_stored, labels) = (rows.of(&self.hits), rows.of(&self.labels));
        if hits_as_stored.rows == 0 && labels.rows > 0 {
            return Err(labels.error(0, format!("event {number} has no hits, but has truth here")));
        }
        let hits = hits_as_stored.clone().sorted_by_id("hit_id")?;
        let hit_ids = hits.optional_ids("hit_id").map_or_else(|| (0..hits.rows as u64).collect(), <[u64]>::to_vec);
        let labelled_hits = labels.optional_ids("hit_id").or(hits_as_stored.optional_ids("hit_id")).unwrap_or(&hit_ids);
        check_labels(&labels, number, labelled_hits, &hit_ids)?;
        let truth = truth_table(&labels, labelled_hits)?;

        let unknown = self.unknown.clone();
        let mut event = EventTruth { is_tpc: self.is_tpc(), hit_ids, truth, unknown, ..EventTruth::default() };
        if self.with_particles {
            event.set_particles(self.particles.as_ref().map(|particles| particles.event(rows)).transpose()?);
            event.collisions = self.collisions.as_ref().map(|table| collisions(rows.of(table))).transpose()?;
        }
        if let Some(column) = self.layer_column {
            let layers = hits.ids(column)?;
            event.layers_of_hits = layers.iter().map(|&layer| layer.try_into().unwrap_or(u16::MAX)).collect();
            if self.counts_layers {
                let hits_of_labels = event.truth.hit_id.iter().filter_map(|&id| index_of(&event.hit_ids, id));
                let layers_of_labels: Vec<_> = hits_of_labels.map(|hit| layers[hit]).collect();
                event.count_layers(layers_of_labels.into_iter());
            }
        }
        Ok(event)
    }
}

/// `labelled_hits` has the id of the hit that each label is about, and `hit_ids` those of the event in ascending order.
fn check_labels(labels: &Frame, number: u64, labelled_hits: &[u64], hit_ids: &[u64]) -> Result<()> {
    if let Some(row) = labelled_hits.iter().position(|&id| index_of(hit_ids, id).is_none()) {
        return Err(labels.error(row, format!("event {number} has no hit {}", labelled_hits[row])));
    }
    // Only labels that go with the hits by their order can state another event.
    let stated_events = labels.optional_ids("event").filter(|_| !labels.has_column("hit_id")).unwrap_or_default();
    match stated_events.iter().position(|&stated| stated != number) {
        Some(row) => Err(labels.error(row, format!("the hit in the same row of `hits` is of another event, {number}"))),
        None => Ok(()),
    }
}

/// The labels of one event in ascending order of hit, with each pair of a hit and a particle once.
fn truth_table(labels: &Frame, labelled_hits: &[u64]) -> Result<Truth> {
    let particle_ids = labels.ids("particle_id")?;
    let rows = distinct_pairs(labelled_hits, particle_ids);
    let mut truth = Truth::default();
    truth.hit_id = rows.iter().map(|&row| labelled_hits[row]).collect();
    truth.particle_id = rows.iter().map(|&row| particle_ids[row]).collect();
    if let Some(legs) = labels.optional_ids("leg") {
        truth.leg = rows.iter().map(|&row| legs[row] as u32).collect();
    }
    // No figure needs the other columns, so they are not read, and are zero.
    truth.set_rows(rows.len());
    truth.end_event();
    Ok(truth)
}

/// The collisions of one event in ascending order of id. What the table does not say is NaN.
fn collisions(frame: Frame) -> Result<Collisions> {
    let frame = frame.sorted_by_id("vertex_id")?;
    let ids = frame.ids("vertex_id")?;
    let z = frame.floats("z")?;
    let optional = ["x", "y", "t"].map(|name| frame.optional_floats(name));
    let collision = |row: usize| {
        let [x, y, t] = optional.map(|column| column.map_or(f32::NAN, |column| column[row]));
        Collision { vertex_id: ids[row], x, y, z: z[row], t }
    };
    Ok((0..frame.rows).map(collision).collect())
}
