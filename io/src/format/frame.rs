//! A table read from a file, with what it takes to blame a line.

use helixa_core::context::Messages;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use helixa_core::reading::MAX_ROWS_PER_EVENT;
use helixa_core::{Error, Result};

pub use super::cells::Kind;
use super::cells::{Column, Values};
use super::column_names::{plain, resembles};
use super::pieces::Pieces;
use super::{csv_file, is_parquet, parquet_file};
use crate::layout::parquet_parts;

/// The columns to read. All are optional until they are asked for.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub columns: &'a [(&'static str, Kind)],
    /// If given, a column that is in neither list is told of, and refused if it seems to be an absent one misspelt.
    only_also: Option<(&'a [String], &'a Messages)>,
}

impl<'a> Wanted<'a> {
    pub fn among_others(columns: &'a [(&'static str, Kind)]) -> Self {
        Self { columns, only_also: None }
    }

    pub fn of_hits(self, ignored: (&'a [String], &'a Messages)) -> Self {
        Self { only_also: Some(ignored), ..self }
    }
}

/// An event's number and its rows.
pub type EventRows = (u64, Range<usize>);

/// Where a frame's rows are in their files.
#[derive(Clone)]
pub(crate) enum Origin {
    /// The line of the header and of each row, in CSV.
    Lines { header: u64, rows: Vec<u64> },
    /// In Parquet, rows are counted through all parts. `files` has the first row of each.
    Rows { first: usize, files: Vec<(usize, PathBuf)> },
}

impl Default for Origin {
    fn default() -> Self {
        Self::Rows { first: 0, files: Vec::new() }
    }
}

/// Consecutive rows of a table, or all of them.
#[derive(Clone)]
pub struct Frame {
    pub path: PathBuf,
    pub rows: usize,
    pub(crate) header: Vec<String>,
    pub(crate) columns: Vec<Column>,
    pub(crate) origin: Origin,
}

macro_rules! getters {
    ($optional:ident, $required:ident, $type:ty, $values:ident in $pattern:pat) => {
        pub fn $optional(&self, name: &str) -> Option<&[$type]> {
            self.columns.iter().find(|column| column.name == name).map(|column| match &column.values {
                $pattern => &$values[..],
                _ => unreachable!("column `{name}` was declared with another kind"),
            })
        }

        pub fn $required(&self, name: &str) -> Result<&[$type]> {
            self.$optional(name).ok_or_else(|| self.missing(name))
        }
    };
}

impl Frame {
    pub fn read(path: &Path, wanted: Wanted) -> Result<Self> {
        Pieces::of(path, wanted)?.whole()
    }

    /// The wanted columns of a file with this header.
    pub(crate) fn empty(path: &Path, header: Vec<String>, wanted: Wanted, origin: Origin) -> Result<Self> {
        let mut frame = Self { path: path.to_owned(), rows: 0, header: Vec::new(), columns: Vec::new(), origin };
        frame.choose(header, wanted).map(|()| frame)
    }

    /// Ranges of rows of frames that have the columns of this one, one after the other.
    pub(crate) fn joined<'a>(&self, parts: impl IntoIterator<Item = (&'a Self, Range<usize>)>) -> Self {
        let mut joined = self.clone();
        parts.into_iter().for_each(|(frame, rows)| joined.append(frame, rows));
        joined
    }

    /// Adds the rows that follow this frame's in their table.
    pub(crate) fn append(&mut self, other: &Self, rows: Range<usize>) {
        for (own, theirs) in self.columns.iter_mut().zip(&other.columns) {
            own.values.append(&theirs.values, rows.clone());
        }
        match (&mut self.origin, &other.origin) {
            (Origin::Lines { rows: own, .. }, Origin::Lines { rows: theirs, .. }) => {
                own.extend_from_slice(&theirs[rows.clone()])
            }
            (Origin::Rows { first, files }, Origin::Rows { first: their_first, files: their_files }) => {
                *first = their_first + rows.start - self.rows;
                files.extend_from_slice(their_files);
                files.dedup();
            }
            _ => unreachable!("a table has one format"),
        }
        self.rows += rows.len();
    }

    /// The wanted columns that the file has.
    pub(crate) fn column_names(&self) -> Vec<&'static str> {
        self.columns.iter().map(|column| column.name).collect()
    }

    /// Reads a Parquet file that has a row for each event, with the event's number in the column
    /// `number` and a list in every other. Returns the lists' entries as rows, and each event's.
    pub fn read_lists(
        path: &Path,
        number: &'static str,
        columns: &[(&'static str, Kind)],
    ) -> Result<(Self, Vec<EventRows>)> {
        let events = Self::read(path, Wanted::among_others(&[(number, Kind::Id)]))?;
        let reader = parquet_file::Reader::open(path)?;
        let names = reader.header().iter().map(|name| name.split('.').next().unwrap_or(name).to_owned()).collect();
        let origin = Origin::Rows { first: 0, files: vec![(0, path.to_owned())] };
        let mut frame = Self::empty(path, names, Wanted::among_others(columns), origin)?;
        let lengths = reader.read_lists(&mut frame.columns)?;
        let rows = |length: usize| {
            frame.rows += length;
            frame.rows - length..frame.rows
        };
        let ranges = events.ids(number)?.iter().copied().zip(lengths.into_iter().map(rows)).collect();
        Ok((frame, ranges))
    }

    fn choose(&mut self, header: Vec<String>, wanted: Wanted) -> Result<()> {
        self.header = header.iter().map(|name| plain(name)).collect();
        // Of `z` and `Z`, one can be ignored by its own spelling.
        let is_skipped = |position: usize| {
            wanted.only_also.is_some_and(|(ignored, _)| ignored.contains(&header[position]))
                && self.header.iter().filter(|own| **own == self.header[position]).count() > 1
        };
        for (position, found) in self.header.iter().enumerate().filter(|&(position, _)| !is_skipped(position)) {
            if let Some(&(name, kind)) = wanted.columns.iter().find(|(name, _)| name == found) {
                if self.columns.iter().any(|column| column.name == name) {
                    return Err(self.header_error(format!("two columns are named `{name}`")));
                }
                self.columns.push(Column { position, name, values: Values::new(kind) });
            }
        }
        // The parts of a table may differ in the order of their columns.
        self.columns.sort_by_key(|column| column.name);
        wanted.only_also.map_or(Ok(()), |(ignored, messages)| self.check_others(wanted, ignored, messages))
    }

    fn check_others(&self, wanted: Wanted, ignored: &[String], messages: &Messages) -> Result<()> {
        let names = || wanted.columns.iter().map(|(name, _)| *name);
        let known: Vec<_> = names().map(str::to_owned).chain(ignored.iter().map(|name| plain(name))).collect();
        let others: Vec<_> = self.header.iter().filter(|found| !known.contains(found)).collect();
        let absent: Vec<_> = names().filter(|name| !self.has_column(name)).collect();
        for found in &others {
            if let Some(name) = absent.iter().find(|name| resembles(found, name)) {
                return Err(self.header_error(format!(
                    "unknown column `{found}`: rename it if it is `{name}`, or else give `--ignore-column '{found}'`"
                )));
            }
        }
        if !others.is_empty() {
            let shown = others.iter().map(|name| if name.is_empty() { "one without a name" } else { name });
            messages.note(format!("unused columns of the hits: {}", shown.collect::<Vec<_>>().join(", ")));
        }
        Ok(())
    }

    /// A column that may have been meant to be `name`.
    pub(crate) fn lookalike(&self, name: &str) -> Option<&String> {
        self.header.iter().find(|found| resembles(found, name))
    }

    /// Multiplies those of some columns of floats that it has.
    pub(crate) fn scale(&mut self, names: &[&str], factor: f32) {
        for column in self.columns.iter_mut().filter(|column| factor != 1.0 && names.contains(&column.name)) {
            if let Values::Floats { values, .. } = &mut column.values {
                values.iter_mut().for_each(|value| *value *= factor);
            }
        }
    }

    getters!(optional_ids, ids, u64, values in Values::Ids(values));
    getters!(optional_integers, integers, i64, values in Values::Integers(values));
    getters!(optional_floats, floats, f32, values in Values::Floats { values, .. });
    getters!(optional_doubles, doubles, f64, values in Values::Doubles(values));

    /// Whether the file has a column, wanted or not.
    pub fn has_column(&self, name: &str) -> bool {
        self.header.iter().any(|own| own == name)
    }

    /// Several required columns of floats.
    pub fn all_floats<const N: usize>(&self, names: [&str; N]) -> Result<[&[f32]; N]> {
        let mut columns = [&[][..]; N];
        for (column, name) in columns.iter_mut().zip(names) {
            *column = self.floats(name)?;
        }
        Ok(columns)
    }

    /// The rows of each event in their order. Without a column `event`, all are in event 0.
    pub fn rows_by_event(&self) -> BTreeMap<u64, Vec<usize>> {
        let mut groups = BTreeMap::<u64, Vec<usize>>::new();
        self.runs_of_events().for_each(|(number, rows)| groups.entry(number).or_default().extend(rows));
        groups
    }

    /// Each run of consecutive rows that are of one event.
    pub(crate) fn runs_of_events(&self) -> impl Iterator<Item = EventRows> {
        let (events, mut end) = (self.optional_ids("event"), 0);
        let runs = events.unwrap_or_default().chunk_by(u64::eq).map(move |run| {
            end += run.len();
            (run[0], end - run.len()..end)
        });
        runs.chain((events.is_none() && self.rows > 0).then_some((0, 0..self.rows)))
    }

    /// Sorts the rows of one event by a column of ids, which must be unique, and returns the ids.
    /// Without that column, rows are numbered from 0.
    pub fn sort_by_id(&self, rows: &mut [usize], name: &str) -> Result<Vec<u64>> {
        if let Some(&row) = rows.get(MAX_ROWS_PER_EVENT) {
            return Err(self.overfull(row));
        }
        let Some(ids) = self.optional_ids(name) else { return Ok((0..rows.len() as u64).collect()) };
        rows.sort_by_key(|&row| ids[row]);
        match rows.windows(2).find(|pair| ids[pair[0]] == ids[pair[1]]) {
            Some(pair) => {
                Err(self.error(pair[1], format!("{name} {} is also at {}", ids[pair[1]], self.place(pair[0]))))
            }
            None => Ok(rows.iter().map(|&row| ids[row]).collect()),
        }
    }

    /// A table for each event, with its rows in ascending order of a column of unique ids.
    pub fn tables_by_id<R, T: FromIterator<R>>(
        &self,
        name: &str,
        row: impl Fn(usize) -> R,
    ) -> Result<BTreeMap<u64, T>> {
        let table = |(number, mut rows): (u64, Vec<usize>)| {
            self.sort_by_id(&mut rows, name)?;
            Ok((number, rows.into_iter().map(&row).collect()))
        };
        self.rows_by_event().into_iter().map(table).collect()
    }

    pub fn place(&self, row: usize) -> String {
        match &self.origin {
            Origin::Lines { rows, .. } => format!("{}:{}", self.path.display(), rows[row]),
            Origin::Rows { first, files } => {
                let (start, path) = files.iter().rfind(|file| file.0 <= first + row).expect("every row is of a file");
                parquet_file::place(path, first + row - start)
            }
        }
    }

    pub fn error(&self, row: usize, cause: impl Display) -> Error {
        Error::input(cause).at(self.place(row))
    }

    /// The error for the row that takes its event past the limit.
    pub(crate) fn overfull(&self, row: usize) -> Error {
        let advice = if self.has_column("event") { "" } else { "; without a column `event`, all rows are of one" };
        self.error(row, format!("this event has more than the limit of {MAX_ROWS_PER_EVENT} rows{advice}"))
    }

    fn header_error(&self, cause: impl Display) -> Error {
        let line = if let Origin::Lines { header, .. } = self.origin { format!(":{header}") } else { String::new() };
        Error::input(cause).at(format!("{}{line}", self.path.display()))
    }

    fn missing(&self, name: &str) -> Error {
        self.header_error(format!("there is no column `{name}`, only {}", self.header.join(", ")))
    }
}

/// The names of a file's columns, spelt as ours are.
pub fn header_of(path: &Path) -> Result<Vec<String>> {
    let header = if path.is_dir() {
        return header_of(&parquet_parts(path)?[0]);
    } else if is_parquet(path) {
        parquet_file::Reader::open(path)?.header()
    } else {
        csv_file::Reader::open(path)?.header()?.0
    };
    Ok(header.iter().map(|name| plain(name)).collect())
}
