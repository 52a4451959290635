//! Writing files so that no failure harms what was there, and so that a run can go on after one.
//!
//! Every file has a partial name until all that belong together are on the disk. A `swap` then
//! puts them in place. Tables come through an [`Output`], and all other files through a [`Guard`].

mod appender;
mod checkpoint;
mod destination;
mod documents;
mod guard;
mod lock;
mod swap;
mod table_files;
mod table_writer;
mod tail;
mod writers;

use std::fs;
use std::path::PathBuf;

use helixa_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::checkpoint::Unfinished;
pub use self::checkpoint::{Checkpoint, Fingerprint, Found};
pub use self::destination::{Destination, Folder};
pub use self::documents::{Document, Target};
pub use self::guard::Guard;
pub use self::lock::Lock;
pub use self::swap::{lock_for_documents, recover};
pub use self::table_files::Storage;
use self::table_files::{SavedTable, TableFiles, names_parts};
pub use self::writers::{SummedTime, Writers};
use crate::disk::{self, partial};
use crate::format::batch::NamedBatch;
use crate::format::cannot_write;
use crate::run_json::{self, RunInfo};
pub use crate::swap_plan::refuse_half_swapped;

const CHECKPOINT: &str = "checkpoint.partial";

/// What a checkpoint holds. `sums` are the command's totals over the events so far.
#[derive(Serialize, Deserialize)]
struct Saved<S> {
    events: usize,
    tables: Vec<Vec<SavedTable>>,
    sums: S,
}

/// The tables of one pass over the events. If it is dropped unfinished, it leaves only what its checkpoint needs.
pub struct Output<'a> {
    destination: &'a Destination,
    /// For each folder.
    tables: Vec<Vec<TableFiles<'a>>>,
    events: usize,
    checkpoint: Checkpoint,
    has_checkpoint: bool,
}

impl<'a> Output<'a> {
    /// Goes on from a checkpoint with the same fingerprint, if there is one, and returns its sums.
    pub fn start<S: DeserializeOwned>(
        destination: &'a Destination,
        fingerprint: Fingerprint,
    ) -> Result<(Self, Found<S>)> {
        let columns = |batch: &NamedBatch| {
            (batch.name, batch.columns().iter().map(|column| column.0.to_owned()).collect::<Vec<_>>())
        };
        let tables: Vec<_> = destination.folders.iter().flat_map(|folder| &folder.examples).map(columns).collect();
        let fingerprint = fingerprint.with("tables", (tables, destination.storage));
        let checkpoint = Checkpoint { path: destination.root.join(CHECKPOINT), fingerprint };
        let mut output = Self { destination, tables: Vec::new(), events: 0, checkpoint, has_checkpoint: false };
        let (found, saved_rows) = output.checkpoint.read_with_rows::<Saved<S>>();
        let found = match found {
            Found::Usable(Saved { events, tables, sums }) => match output.restore(tables, &saved_rows) {
                Ok(tables) => {
                    (output.tables, output.events, output.has_checkpoint) = (tables, events, true);
                    return Ok((output, Found::Usable(sums)));
                }
                Err(_) => Found::Unusable("has lost some of its files".to_owned()),
            },
            Found::Unusable(why) => Found::Unusable(why),
            Found::Nothing => Found::Nothing,
        };
        output.clear()?;
        for folder in &destination.folders {
            let (path, fingerprint) = (destination.path_of(folder), output.checkpoint.fingerprint.clone());
            let unfinished = Unfinished { fingerprint, files: destination.files_of(folder) };
            disk::write_json(&path.join(Unfinished::FILE_NAME), &unfinished)?;
            let tables = folder
                .examples
                .iter()
                .map(|example| TableFiles::create(&path, destination.storage, &destination.writers, example));
            output.tables.push(tables.collect::<Result<_>>()?);
        }
        Ok((output, found))
    }

    fn restore(&self, saved: Vec<Vec<SavedTable>>, saved_rows: &[u8]) -> Result<Vec<Vec<TableFiles<'a>>>> {
        let Destination { storage, writers, .. } = self.destination;
        let restore = |(folder, saved): (&'a Folder, Vec<SavedTable>)| {
            let path = self.destination.path_of(folder);
            if Unfinished::read(&path).is_none_or(|left| left.fingerprint != self.checkpoint.fingerprint) {
                return Err(Error::failure("another run has written here since"));
            }
            let table = |(example, saved)| TableFiles::restore(&path, *storage, writers, example, saved, saved_rows);
            folder.examples.iter().zip(saved).map(table).collect()
        };
        self.destination.folders.iter().zip(saved).map(restore).collect()
    }

    /// Removes the checkpoint and the partial files, of this run or of an earlier one.
    fn clear(&self) -> Result<()> {
        let mut outcome = self.checkpoint.remove();
        for folder in &self.destination.folders {
            let path = self.destination.path_of(folder);
            let left = Unfinished::read(&path).map_or(Vec::new(), |left| left.files);
            let notes = [run_json::FILE_NAME, Unfinished::FILE_NAME].map(str::to_owned);
            for name in self.destination.files_of(folder).into_iter().chain(left).chain(notes) {
                let file = partial(&path.join(&name));
                outcome = outcome.and(if names_parts(&name) && file.is_dir() {
                    fs::remove_dir_all(&file).map_err(|error| cannot_write(&file, error))
                } else {
                    disk::remove_file(&file)
                });
            }
            outcome = outcome.and(disk::remove_file(&path.join(Unfinished::FILE_NAME)));
        }
        outcome
    }

    /// The number of events written, with those before the checkpoint.
    pub fn events(&self) -> usize {
        self.events
    }

    /// `batches` has the tables of each folder, with the rows of these ascending `events`. A table that had
    /// no example is left out. Rows are encoded on other threads, so an error may show later.
    pub fn write(&mut self, events: &[u64], batches: impl IntoIterator<Item = Vec<NamedBatch>>) -> Result<()> {
        let mut for_parts = Vec::new();
        for ((folder, tables), batches) in self.tables.iter_mut().enumerate().zip(batches) {
            for batch in batches {
                match tables.iter().position(|table| table.example.name == batch.name) {
                    Some(index) if tables[index].is_in_parts() => for_parts.push((folder, index, batch)),
                    Some(index) => tables[index].write(&batch, 0..batch.rows())?,
                    None => {}
                }
            }
        }
        let (per_part, mut rest) = (self.destination.storage.events_per_file().unwrap_or(usize::MAX), events);
        while let Some(part @ [first, ..]) = rest.split_off(..rest.len().min(per_part - self.events % per_part)) {
            for (folder, index, batch) in &for_parts {
                let (numbers, last) = (batch.events(), &part[part.len() - 1]);
                let rows =
                    numbers.partition_point(|event| event < first)..numbers.partition_point(|event| event <= last);
                self.tables[*folder][*index].write(batch, rows)?;
            }
            self.events += part.len();
            if self.events.is_multiple_of(per_part) {
                self.close_files(TableFiles::is_in_parts)?;
            }
        }
        Ok(())
    }

    /// Closes some files, whose last rows are encoded in parallel.
    fn close_files(&mut self, is_due: impl Fn(&TableFiles<'a>) -> bool) -> Result<()> {
        let mut due: Vec<_> = self.tables.iter_mut().flatten().filter(|table| is_due(table)).collect();
        due.iter_mut().try_for_each(|table| table.end_rows())?;
        due.into_iter().try_for_each(TableFiles::close_file)
    }

    /// With `--events-per-file`, this must come between two parts.
    pub fn save(&mut self, sums: &impl Serialize) -> Result<()> {
        let mut rows = Vec::new();
        let tables =
            self.tables.iter_mut().map(|tables| tables.iter_mut().map(|table| table.save(&mut rows)).collect());
        let saved = Saved { events: self.events, tables: tables.collect::<Result<_>>()?, sums };
        self.destination.folders.iter().for_each(|folder| disk::sync_folder(&self.destination.path_of(folder)));
        self.checkpoint.write_with_rows(&saved, &rows).map(|()| self.has_checkpoint = true)
    }

    /// Leaves nothing behind, as no run could go on from here.
    pub fn abandon(mut self) {
        self.has_checkpoint = false;
    }

    /// Puts the tables in place, with a `run.json` for each folder. `views` are the files that show
    /// the tables which were here. Returns the folders in which earlier results are kept.
    pub fn finish(mut self, infos: impl IntoIterator<Item = RunInfo>, views: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let destination = self.destination;
        // A table without any event still has one part, which gives its columns.
        let per_part = destination.storage.events_per_file().unwrap_or(usize::MAX);
        let has_open_part = self.events == 0 || !self.events.is_multiple_of(per_part);
        self.close_files(|table| has_open_part || !table.is_in_parts())?;
        self.tables.iter_mut().flatten().try_for_each(TableFiles::sync_closed)?;
        for (folder, info) in destination.folders.iter().zip(infos) {
            let path = destination.path_of(folder).join(run_json::FILE_NAME);
            let parts = destination.storage.events_per_file().map(|size| self.events.div_ceil(size).max(1));
            let text = serde_json::to_string_pretty(&RunInfo { files: destination.files_of(folder), parts, ..info });
            disk::write_partial(&path, (text.map_err(|error| cannot_write(&path, error))? + "\n").as_bytes())?;
        }
        destination.commit(views).inspect(|_| self.has_checkpoint = false)
    }
}

impl Drop for Output<'_> {
    fn drop(&mut self) {
        self.tables.clear();
        if !self.has_checkpoint {
            let _ = self.clear();
        }
    }
}
