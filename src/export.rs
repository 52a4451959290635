//! A batch's tables as the rows of files: with event numbers, and with ids in place of rows.

use arrow_array::ArrayRef;
use helixa_io::format::batch::{BatchBuilder, NamedBatch, SUBMISSION, array_of, id_array};
use std::ops::Range;

use helixa_core::imported::TrackIds;
use helixa_core::results::Seeds;
use helixa_core::results::{TrackHits, Tracks};
use helixa_core::results::{TrackVertices, Vertices};
use helixa_core::schedule::{Schedule, Slot};
use helixa_core::table::{Column, Table};
use helixa_core::{Error, NONE, Result};
use helixa_sim::truth::{NOISE, Truth};
use helixa_systems::ca::doublets::Doublets;
use helixa_systems::ca::hit_index::Points;
use helixa_systems::following::kalman_fit::TrackOrigins;
use helixa_systems::physics::kalman::TrackCouplings;
use helixa_systems::tpc::cleaner::Chains;
use helixa_systems::tpc::grid::Clusters;
use helixa_systems::tpc::links::Neighbours;

use helixa_io::events::truth::labels;

/// What the input knows of one event, and reconstruction does not.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// The id of each hit or, for a list of tracks, of each track.
    pub ids: &'a [u64],
    /// The table, and this event's place in it.
    pub truth: Option<(&'a Truth, usize)>,
}

/// Which of the optional files and columns are written.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub doublets: bool,
    pub has_truth: bool,
    pub seeds: bool,
    pub links: bool,
    pub submission: bool,
    /// Tables of a user's stages.
    pub own: &'static [&'static str],
}

impl Extras {
    /// Fails if the chain lacks a table that is to be kept.
    pub fn check(self, schedule: &Schedule) -> Result<()> {
        let is_written = |table: &str| schedule.stages().any(|(_, written)| written.contains(&table));
        let lacking = |table, chains| {
            Err(Error::input(format!("`--keep {table}` needs a chain that makes {table}, such as {chains}")))
        };
        if self.doublets && !is_written("doublets") {
            return lacking("doublets", "`ca`, which suits any silicon detector");
        }
        if self.seeds && !is_written("seeds") && !is_written("track_origins") {
            return lacking("seeds", "`ca-follow`, `triplet` or `seeds-acts`");
        }
        Ok(())
    }

    /// The tables that [`reconstructed`] reads, among those that a chain writes.
    pub fn tables(self, schedule: &Schedule) -> Vec<&'static str> {
        let is_written = |table: &&str| schedule.stages().any(|(_, written)| written.contains(table));
        let always = ["tracks", "track_couplings", "track_hits", "vertices", "track_vertices", "track_ids"];
        let mut tables: Vec<_> = always.into_iter().filter(is_written).collect();
        if self.seeds || tables.is_empty() && is_written(&"seeds") {
            // A follower that finds its own seeds keeps only those that became tracks.
            tables.push(["seeds", "track_origins"].into_iter().find(is_written).unwrap_or("seeds"));
        }
        if self.links || tables.is_empty() && is_written(&"neighbours") {
            tables.extend(["neighbours", "clusters"].into_iter().chain(["chains"].into_iter().filter(is_written)));
        }
        tables.extend(["doublets", "points"].into_iter().filter(|_| self.doublets));
        tables.extend(self.own);
        tables
    }
}

/// The files that a run writes.
#[derive(Clone)]
pub struct Exports {
    extras: Extras,
    tables: Vec<&'static str>,
}

impl Exports {
    pub fn new(schedule: &Schedule, keep: &[String], submission: bool) -> Result<Self> {
        let is_kept = |name: &str| keep.iter().any(|kept| kept == name);
        let usual = ["doublets", "seeds", "links"];
        let of_users = schedule.exports().iter().filter_map(|export| export.keep_name());
        let own: Vec<_> = of_users.filter(|name| is_kept(name) && !usual.contains(name)).collect();
        if let Some(name) = keep.iter().find(|name| !usual.contains(&name.as_str()) && !own.contains(&name.as_str())) {
            return Err(Error::input(format!("this chain has no table `{name}`")));
        }
        let [doublets, seeds, links] = usual.map(is_kept);
        if submission && !schedule.writes("track_hits") {
            return Err(Error::input("`--submission` needs a chain that finds tracks"));
        }
        let extras = Extras { doublets, has_truth: false, seeds, links, submission, own: own.leak() };
        extras.check(schedule)?;
        Ok(Self { extras, tables: extras.tables(schedule) })
    }

    pub fn needs_truth(&self) -> bool {
        self.extras.doublets
    }

    pub fn with_truth(mut self, has_truth: bool) -> Self {
        self.extras.has_truth = has_truth;
        self
    }

    pub fn tables(&self) -> Vec<&'static str> {
        self.tables.clone()
    }

    pub fn batches(&self, slot: &Slot, events: &[u64], names: &[Names]) -> Vec<NamedBatch> {
        reconstructed(slot, events, names, self.extras)
    }

    pub fn extras(&self) -> Extras {
        self.extras
    }
}

/// The files of a reconstructed batch.
pub fn reconstructed(slot: &Slot, events: &[u64], names: &[Names], extras: Extras) -> Vec<NamedBatch> {
    let mut sheets = Vec::new();
    let assigned = slot.get::<TrackVertices>().filter(|assigned| assigned.events() == events.len());
    if let Some(tracks) = slot.get::<Tracks>() {
        let vertex_ids = assigned.map_or_else(|| vec![-1; tracks.rows()], |assigned| assigned.vertex_id.clone());
        let columns = tracks.named_columns();
        let sheet = BatchBuilder::with_events("tracks", tracks, events)
            .with_array("track_id", track_ids(tracks, &tracks.track_id, slot))
            .with(columns[1].0, columns[1].1)
            .with("vertex_id", Column::I32(&vertex_ids));
        let sheet = columns[2..].iter().fold(sheet, |sheet, &(name, column)| sheet.with(name, column));
        sheets.push(slot.get::<TrackCouplings>().into_iter().fold(sheet, |sheet, couplings| sheet.with_all(couplings)));
    } else if let Some(assigned) = assigned {
        let ids = names.iter().flat_map(|names| names.ids).copied().collect();
        sheets.push(
            BatchBuilder::with_events("tracks", assigned, events)
                .with_array("track_id", id_array(ids))
                .with_all(assigned),
        );
    }
    if let Some(table) = slot.get::<TrackHits>() {
        sheets.push(
            BatchBuilder::with_events("track_hits", table, events)
                .with_array("track_id", track_ids(table, &table.track_id, slot))
                .with_array("hit_id", hit_ids(table, &table.hit, names)),
        );
        sheets.extend(extras.submission.then(|| submission(table, events, names)));
    }
    sheets.extend(
        slot.get::<Vertices>()
            .map(|vertices| BatchBuilder::with_events("vertices", vertices, events).with_all(vertices)),
    );
    if slot.is_output("seeds")
        && let Some(table) = slot.get::<Seeds>()
    {
        let sheet = seeds(table, [&table.bottom, &table.middle, &table.top], events, names);
        sheets.push(
            table.named_columns().into_iter().skip(3).fold(sheet, |sheet, (name, column)| sheet.with(name, column)),
        );
    } else if slot.is_output("track_origins")
        && let Some(table) = slot.get::<TrackOrigins>()
    {
        let sheet = seeds(table, [&table.bottom, &table.middle, &table.top], events, names);
        sheets.push(sheet.with("quality", Column::F32(&table.score)).with("z_vertex", Column::F32(&table.z_vertex)));
    }
    if slot.is_output("neighbours")
        && let (Some(neighbours), Some(clusters)) = (slot.get(), slot.get())
    {
        sheets.push(links(clusters, neighbours, slot.get(), events, names));
    }
    if extras.doublets
        && let (Some(table), Some(points)) = (slot.get(), slot.get())
    {
        sheets.push(doublets(table, points, events, names, extras.has_truth));
    }
    sheets.extend(extras.own.iter().filter_map(|name| Some(own(slot.table(name).ok()?, slot, events, names))));
    sheets.into_iter().map(BatchBuilder::finish).collect()
}

/// A table of a user's stage. Its rows of hits and tracks become ids, as ours do.
fn own(table: &dyn Table, slot: &Slot, events: &[u64], names: &[Names]) -> BatchBuilder {
    let add = |sheet: BatchBuilder, column| match column {
        ("hit", Column::U32(hits)) => sheet.with_array("hit_id", hit_ids(table, hits, names)),
        ("track_id", Column::U32(tracks)) => sheet.with_array("track_id", track_ids(table, tracks, slot)),
        (name, column) => sheet.with(name, column),
    };
    table.named_columns().into_iter().fold(BatchBuilder::with_events(table.schema().name, table, events), add)
}

/// The ids for a column of `table` that holds rows of the hits, from 0 in each event.
fn hit_ids(table: &dyn Table, hits: &[u32], names: &[Names]) -> ArrayRef {
    ids_of(table, names, |rows, names| hits[rows].iter().map(|&hit| names.ids[hit as usize]))
}

/// A column for `table`, event by event. Unlike a flat iterator, that allocates once.
fn ids_of<E, I: Iterator<Item = u64>>(
    table: &dyn Table,
    events: impl IntoIterator<Item = E>,
    of_event: impl Fn(Range<usize>, E) -> I,
) -> ArrayRef {
    let mut ids = Vec::with_capacity(table.rows());
    table.offsets().ranges().zip(events).for_each(|(rows, event)| ids.extend(of_event(rows, event)));
    id_array(ids)
}

/// A column of `table` that holds rows of the tracks, from 0 in each event, or the user's own ids for them.
fn track_ids(table: &dyn Table, tracks: &[u32], slot: &Slot) -> ArrayRef {
    let Some(ids) = slot.get::<TrackIds>() else { return array_of(Column::U32(tracks)) };
    ids_of(table, ids.offsets().ranges(), |rows, own| {
        tracks[rows].iter().map(move |&track| ids.id(own.start + track as usize))
    })
}

fn seeds(table: &dyn Table, hits: [&[u32]; 3], events: &[u64], names: &[Names]) -> BatchBuilder {
    let roles = ["bottom", "middle", "top"].into_iter().zip(hits);
    roles.fold(BatchBuilder::with_events("seeds", table, events), |sheet, (role, hits)| {
        sheet.with_array(role, hit_ids(table, hits, names))
    })
}

/// In order of the hits' ids. With `chains`, the links after cleaning and the start hits too.
fn links(
    clusters: &Clusters,
    neighbours: &Neighbours,
    chains: Option<&Chains>,
    events: &[u64],
    names: &[Names],
) -> BatchBuilder {
    let (mut order, mut ids) = (vec![0; clusters.rows()], Vec::new());
    for (rows, names) in clusters.offsets().ranges().zip(names) {
        rows.clone().for_each(|row| order[rows.start + clusters.source[row] as usize] = row);
        ids.extend(clusters.source[rows].iter().map(|&hit| names.ids[hit as usize]));
    }
    let named = |links: &[u32]| {
        array_of(Column::I64(
            &order
                .iter()
                .map(|&row| if links[row] == NONE { -1 } else { ids[links[row] as usize] as i64 })
                .collect::<Vec<_>>(),
        ))
    };
    let sheet = BatchBuilder::with_events("links", clusters, events)
        .with_array("hit_id", id_array(order.iter().map(|&row| ids[row]).collect()))
        .with_array("up", named(&neighbours.up))
        .with_array("down", named(&neighbours.down));
    let Some(chains) = chains else { return sheet };
    let starts = array_of(Column::I32(&order.iter().map(|&row| (chains.length[row] != 0).into()).collect::<Vec<_>>()));
    sheet
        .with_array("clean_up", named(&chains.up))
        .with_array("clean_down", named(&chains.down))
        .with_array("start", starts)
}

/// TrackML's form: every hit once, with the first track that has it. Tracks count from 1, and 0 is none.
fn submission(table: &TrackHits, events: &[u64], names: &[Names]) -> BatchBuilder {
    let (mut numbers, mut hits, mut tracks) = (Vec::new(), Vec::new(), Vec::new());
    for ((rows, &number), names) in table.offsets().ranges().zip(events).zip(names) {
        let first = hits.len();
        hits.extend(names.ids);
        numbers.resize(hits.len(), number);
        tracks.resize(hits.len(), 0);
        rows.rev().for_each(|row| tracks[first + table.hit[row] as usize] = u64::from(table.track_id[row]) + 1);
    }
    let columns = [("event_id", numbers), ("hit_id", hits), ("track_id", tracks)];
    columns.into_iter().fold(BatchBuilder::new(SUBMISSION), |sheet, (name, ids)| sheet.with_array(name, id_array(ids)))
}

fn doublets(table: &Doublets, points: &Points, events: &[u64], names: &[Names], has_truth: bool) -> BatchBuilder {
    let (mut inner, mut outer, mut is_true, mut first_hit) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (rows, names) in table.offsets().ranges().zip(names) {
        let id = |point: u32| names.ids[points.source[point as usize] as usize - first_hit];
        for row in rows {
            let (from, to) = (id(table.inner[row]), id(table.outer[row]));
            inner.push(from);
            outer.push(to);
            if let Some((truth, event)) = names.truth {
                let is_shared = |particle: &u64| *particle != NOISE && labels(truth, event, to).contains(particle);
                is_true.push(labels(truth, event, from).iter().any(is_shared).into());
            }
        }
        first_hit += names.ids.len();
    }
    let sheet = BatchBuilder::with_events("doublets", table, events)
        .with_array("inner", id_array(inner))
        .with_array("outer", id_array(outer));
    if has_truth { sheet.with("is_true", Column::I32(&is_true)) } else { sheet }
}
