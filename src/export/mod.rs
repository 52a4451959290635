//! A batch's tables as the rows of files: with event numbers, and with ids in place of rows.
//!
//! The stages declare which files they offer. This module chooses among those, and fills them.

mod matches;

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use helixa_core::cells::Cells;
use helixa_core::detector::Detector;
use helixa_core::export::{Export, Part, Tables, Values, When};
use helixa_core::imported::TrackIds;
use helixa_core::results::{TrackHits, Tracks};
use helixa_core::schedule::{Schedule, Slot};
use helixa_core::table::{Column, Table};
use helixa_core::{Error, NONE, Result};
use helixa_io::events::truth::labels;
use helixa_io::format::batch::{BatchBuilder, NamedBatch, SUBMISSION, array_of, id_array};
use helixa_sim::truth::{NOISE, Truth};
use rayon::prelude::*;

pub use self::matches::MATCHES;

/// The order in which format 1 lists its files. Any others follow by name.
const FILE_ORDER: [&str; 7] = ["tracks", "track_hits", SUBMISSION, "vertices", "seeds", "links", "doublets"];

/// What the input knows of one event, and reconstruction does not.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// The id of each hit or, for a list of tracks, of each track.
    pub ids: &'a [u64],
    /// The table of truth, and this event's place in it.
    pub truth: Option<(&'a Truth, usize)>,
}

/// The files that a run writes.
#[derive(Clone)]
pub struct Exports {
    /// For each file, the export that gives its rows, and then those that add columns.
    files: Vec<Vec<Export>>,
    tables: Vec<&'static str>,
    detector: Arc<Detector>,
    submission: bool,
    has_matches: bool,
    needs_truth: bool,
    has_truth: bool,
    /// A file with hit ids in signed columns, if there is one.
    file_with_signed_ids: Option<&'static str>,
}

impl Exports {
    /// Chooses the files that the chain always writes, and those that `keep` names.
    pub fn new(schedule: &Schedule, keep: &[String], submission: bool) -> Result<Self> {
        if submission && !schedule.writes("track_hits") {
            return Err(Error::input("`--submission` needs a chain that finds tracks"));
        }
        let has_matches = keep.iter().any(|name| name == MATCHES);
        if has_matches && (!schedule.writes("track_hits") || schedule.writes("cell_clusters")) {
            return Err(Error::input("`--keep matches` needs an input of hits, and a chain that finds tracks in them"));
        }
        let files = choose_files(schedule, keep)?;
        let tables = tables_of(&files, schedule);
        // Tables without rows tell the kinds of the columns.
        let blank = Tables(tables.iter().map(|name| schedule.table(name)).collect::<Result<_>>()?);
        let file_with = |is_kind: fn(&Values) -> bool| {
            let has_kind = |export: &&Export| export.columns(&blank).iter().any(|(_, values)| is_kind(values));
            files.iter().flatten().find(has_kind).map(|export| export.file)
        };
        // Truth is not read beside cells.
        let has_labels = file_with(|values| matches!(values, Values::SameParticle(_))).is_some();
        let needs_truth = has_matches || (has_labels && !schedule.writes("cell_clusters"));
        let file_with_signed_ids = file_with(|values| matches!(values, Values::HitsOrNone(_)));
        let detector = schedule.detector().clone();
        Ok(Self {
            files,
            tables,
            detector,
            submission,
            has_matches,
            needs_truth,
            has_truth: false,
            file_with_signed_ids,
        })
    }

    /// Tells whether a file is made with the truth, if the input has any.
    pub fn needs_truth(&self) -> bool {
        self.needs_truth
    }

    /// Says whether the events come with their truth.
    pub fn with_truth(self, has_truth: bool) -> Result<Self> {
        if self.has_matches && !has_truth {
            return Err(Error::input(
                "`--keep matches` needs to know which particle made each hit, but the input has no truth",
            ));
        }
        Ok(Self { has_truth, ..self })
    }

    /// Returns the tables that must come back from the GPU.
    pub fn tables(&self) -> Vec<&'static str> {
        self.tables.clone()
    }

    /// Refuses an event whose hit ids, in ascending order, do not fit the files' columns.
    pub fn check_ids(&self, ids: &[u64]) -> Result<()> {
        match (self.file_with_signed_ids, ids.last()) {
            (Some(file), Some(&id)) if id > i64::MAX as u64 => {
                Err(Error::input(format!("hit id {id} of the input does not fit the signed columns of `{file}`")))
            }
            _ => Ok(()),
        }
    }

    /// Returns each file's rows for the batch that `slot` has run. `events` has the events' numbers.
    pub fn batches(&self, slot: &Slot, events: &[u64], names: &[Names]) -> Vec<NamedBatch> {
        let tables = Tables(self.tables.iter().filter_map(|name| slot.table(name).ok()).collect());
        let filler = Filler { tables, detector: &self.detector, events, names, has_truth: self.has_truth };
        let mut batches = map_each(self.files.iter().collect(), |parts| filler.file(parts));
        if self.submission {
            batches.push(submission(filler.tables.required(), events, names));
        }
        batches.extend(self.has_matches.then(|| filler.matches()));
        let rank = |name| FILE_ORDER.iter().position(|&file| file == name).unwrap_or(FILE_ORDER.len());
        batches.sort_by_key(|batch| (rank(batch.name), batch.name));
        batches
    }
}

fn choose_files(schedule: &Schedule, keep: &[String]) -> Result<Vec<Vec<Export>>> {
    let ends_early = !["tracks", "track_hits", "vertices", "track_vertices"].iter().any(|table| schedule.writes(table));
    let is_wanted = |export: &&Export| {
        let is_kept = keep.iter().any(|name| name == export.file);
        is_kept || export.when == When::Always || (export.when == When::KeptOrLast && ends_early)
    };
    let offered_as = |part| schedule.exports().iter().filter(move |export| export.part == part);
    let mut files: Vec<Vec<Export>> = Vec::new();
    for export in offered_as(Part::Whole).chain(offered_as(Part::Fallback)).filter(is_wanted) {
        match files.iter().find(|parts| parts[0].file == export.file) {
            Some(_) if export.part == Part::Fallback => (),
            Some(parts) => {
                let (first, second, file) = (parts[0].rows, export.rows, export.file);
                return Err(Error::failure(format!(
                    "the tables `{first}` and `{second}` are both exported as `{file}`"
                )));
            }
            None => {
                let more_columns = offered_as(Part::MoreColumns).filter(|more| more.file == export.file);
                files.push([export].into_iter().chain(more_columns).cloned().collect());
            }
        }
    }
    Ok(files)
}

/// Returns the tables that the files are made from, among those that the chain writes.
fn tables_of(files: &[Vec<Export>], schedule: &Schedule) -> Vec<&'static str> {
    // These give the ids of a user's tracks, and of hits that are made of cells.
    let mut tables = vec!["track_ids", "cell_clusters"];
    for export in files.iter().flatten() {
        tables.push(export.rows);
        tables.extend(&export.other_tables);
    }
    tables.retain(|table| schedule.writes(table) || *table == Cells::default().schema().name);
    tables.sort_unstable();
    tables.dedup();
    tables
}

/// Turns the columns of one batch into Arrow arrays.
struct Filler<'a> {
    tables: Tables<'a>,
    detector: &'a Detector,
    events: &'a [u64],
    names: &'a [Names<'a>],
    has_truth: bool,
}

impl Filler<'_> {
    fn file(&self, parts: &[Export]) -> NamedBatch {
        let table = self.tables.rows_of(&parts[0]);
        let columns = parts.iter().flat_map(|export| export.columns(&self.tables));
        let ready_or_waiting = map_each(columns.collect(), |(name, values)| match values {
            // Labels are made from earlier columns.
            Values::SameParticle(_) => (name, Err(values)),
            _ => (name, Ok(self.array(table, values, &[]))),
        });
        let mut arrays = Vec::new();
        for (name, column) in ready_or_waiting {
            let array = column.unwrap_or_else(|values| self.array(table, values, &arrays));
            arrays.extend(array.map(|array| (name, array)));
        }
        let builder = BatchBuilder::with_events(parts[0].file, table, self.events);
        arrays.into_iter().fold(builder, |builder, (name, array)| builder.with_array(name, array)).finish()
    }

    fn matches(&self) -> NamedBatch {
        let tracks: &Tracks = self.tables.required();
        let ids = self.array(tracks, Values::Tracks((&tracks.track_id).into()), &[]).map(|ids| ("track_id", ids));
        let columns = ids.into_iter().chain(matches::columns(tracks, self.tables.required(), self.names));
        let builder = BatchBuilder::with_events(MATCHES, tracks, self.events);
        columns.fold(builder, |builder, (name, array)| builder.with_array(name, array)).finish()
    }

    /// `values` has one entry for each row of `table`. Returns `None` for a column that the file does not get.
    fn array(&self, table: &dyn Table, values: Values, earlier: &[(&str, ArrayRef)]) -> Option<ArrayRef> {
        let names = self.names;
        Some(match values {
            Values::Plain(column) => array_of(column),
            Values::Integers(values) => array_of(Column::I32(&values)),
            Values::Hits(hits) => id_array(map_rows(table, |event, row| names[event].ids[hits[row] as usize])),
            Values::HitsOfBatch(hits) => {
                let all_ids: Vec<u64> = names.iter().flat_map(|names| names.ids).copied().collect();
                id_array(hits.iter().map(|&hit| all_ids[hit as usize]).collect())
            }
            Values::HitsOrNone(hits) => {
                let signed_id = |event: usize, row: usize| match hits[row] {
                    NONE => -1,
                    hit => names[event].ids[hit as usize] as i64,
                };
                array_of(Column::I64(&map_rows(table, signed_id)))
            }
            Values::Modules(rows) => {
                let is_known = |row: u32| (row as usize) < self.detector.modules.layer.len();
                let id_of = |&row: &u32| if is_known(row) { self.detector.module_id(row) as i64 } else { -1 };
                array_of(Column::I64(&Vec::from_iter(rows.iter().map(id_of))))
            }
            Values::Floats(values) => array_of(Column::F32(&values)),
            Values::Tracks(tracks) => match self.tables.get::<TrackIds>() {
                Some(ids) => {
                    id_array(map_rows(table, |event, row| ids.id(ids.event(event).start + tracks[row] as usize)))
                }
                None => array_of(Column::U32(&tracks)),
            },
            Values::SameParticle(_) if !self.has_truth => return None,
            Values::SameParticle(columns) => {
                let [first, second] = columns.map(|column| ids_in(earlier, column));
                let is_true =
                    map_rows(table, |event, row| share_a_particle(&names[event], first[row], second[row]).into());
                array_of(Column::I32(&is_true))
            }
        })
    }
}

/// Shares the items among the threads of the pool that calls it. Outside one, rayon would start a pool for the process.
fn map_each<T: Send, U: Send>(items: Vec<T>, change: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    match rayon::current_thread_index() {
        Some(_) => items.into_par_iter().map(change).collect(),
        None => items.into_iter().map(change).collect(),
    }
}

/// Calls `value(event, row)` for every row of `table`. Unlike a flat iterator, this allocates once.
fn map_rows<T>(table: &dyn Table, value: impl Fn(usize, usize) -> T) -> Vec<T> {
    let mut values = Vec::with_capacity(table.rows());
    for (event, rows) in table.offsets().ranges().enumerate() {
        values.extend(rows.map(|row| value(event, row)));
    }
    values
}

fn ids_in<'a>(arrays: &'a [(&str, ArrayRef)], column: &str) -> &'a [u64] {
    let (_, array) = arrays.iter().find(|(name, _)| *name == column).expect("the column of hits comes first");
    array.as_primitive::<UInt64Type>().values()
}

fn share_a_particle(names: &Names, first_hit: u64, second_hit: u64) -> bool {
    let Some((truth, event)) = names.truth else { return false };
    let of_second = labels(truth, event, second_hit);
    labels(truth, event, first_hit).iter().any(|particle| *particle != NOISE && of_second.contains(particle))
}

/// TrackML's form has every hit once, with the first track that has it. Tracks count from 1, and 0 is none.
fn submission(table: &TrackHits, events: &[u64], names: &[Names]) -> NamedBatch {
    let (mut numbers, mut hits, mut tracks) = (Vec::new(), Vec::new(), Vec::new());
    for ((rows, &number), names) in table.offsets().ranges().zip(events).zip(names) {
        let first = hits.len();
        hits.extend(names.ids);
        numbers.resize(hits.len(), number);
        tracks.resize(hits.len(), 0);
        for row in rows.rev() {
            tracks[first + table.hit[row] as usize] = u64::from(table.track_id[row]) + 1;
        }
    }
    BatchBuilder::new(SUBMISSION)
        .with_array("event_id", id_array(numbers))
        .with_array("hit_id", id_array(hits))
        .with_array("track_id", id_array(tracks))
        .finish()
}
