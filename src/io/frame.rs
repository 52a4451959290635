//! A table read from a file, with what it takes to blame a line.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use super::{csv_file, parquet_file};

/// The largest whole number up to which a double holds them all.
const MAX_EXACT_DOUBLE: f64 = (1u64 << 53) as f64;

/// What a column must hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A whole number from 0 to 2^64 - 1.
    Id,
    Integer,
    Finite,
    /// NaN, infinities and empty fields too.
    AnyFloat,
}

/// One value of a file.
#[derive(Clone, Copy)]
pub enum Cell {
    Whole(i128),
    Float(f64),
    Empty,
}

pub enum Values {
    Ids(Vec<u64>),
    Integers(Vec<i64>),
    Floats { values: Vec<f32>, must_be_finite: bool },
}

impl Values {
    fn new(kind: Kind) -> Self {
        match kind {
            Kind::Id => Self::Ids(Vec::new()),
            Kind::Integer => Self::Integers(Vec::new()),
            Kind::Finite | Kind::AnyFloat => Self::Floats { values: Vec::new(), must_be_finite: kind == Kind::Finite },
        }
    }

    /// Fails with what the value should have been.
    pub fn push(&mut self, cell: Cell) -> Result<(), &'static str> {
        let whole = match cell {
            Cell::Whole(value) => Some(value),
            Cell::Float(value) if value.fract() == 0.0 && value.abs() <= MAX_EXACT_DOUBLE => Some(value as i128),
            _ => None,
        };
        match self {
            Self::Ids(values) => {
                values.push(whole.and_then(|value| value.try_into().ok()).ok_or("a whole number from 0")?)
            }
            Self::Integers(values) => {
                values.push(whole.and_then(|value| value.try_into().ok()).ok_or("a whole number")?)
            }
            Self::Floats { values, must_be_finite } => {
                let value = match cell {
                    Cell::Whole(value) => value as f32,
                    Cell::Float(value) => value as f32,
                    Cell::Empty => f32::NAN,
                };
                if *must_be_finite && !value.is_finite() {
                    return Err("a finite number");
                }
                values.push(value);
            }
        }
        Ok(())
    }
}

/// The columns to read. All are optional until they are asked for.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub columns: &'a [(&'static str, Kind)],
    /// If given, any column that is in neither list is an error: it may be a misspelt one.
    pub only_also: Option<&'a [String]>,
}

impl<'a> Wanted<'a> {
    pub fn among_others(columns: &'a [(&'static str, Kind)]) -> Self {
        Self { columns, only_also: None }
    }
}

/// An event's number and its rows.
pub type EventRows = (u64, Range<usize>);

/// A column that is being read, with its position in the file.
pub struct Column {
    pub position: usize,
    pub name: &'static str,
    pub values: Values,
}

pub struct Frame {
    pub path: PathBuf,
    pub rows: usize,
    header: Vec<String>,
    columns: Vec<Column>,
    /// For CSV, the line on which each row starts.
    lines: Option<Vec<u64>>,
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
        let mut frame = Self { path: path.to_owned(), rows: 0, header: Vec::new(), columns: Vec::new(), lines: None };
        if is_parquet(path) {
            let reader = parquet_file::Reader::open(path)?;
            frame.choose(reader.header(), wanted)?;
            frame.rows = reader.read(&mut frame.columns)?;
        } else {
            let mut reader = csv_file::Reader::open(path)?;
            frame.lines = Some(Vec::new());
            frame.choose(reader.header()?, wanted)?;
            let lines = reader.read(&mut frame.columns)?;
            (frame.rows, frame.lines) = (lines.len(), Some(lines));
        }
        Ok(frame)
    }

    /// Reads a Parquet file that has a row for each event, with the event's number in the column
    /// `number` and a list in every other. Returns the lists' entries as rows, and each event's.
    pub fn read_lists(
        path: &Path,
        number: &'static str,
        columns: &[(&'static str, Kind)],
    ) -> Result<(Self, Vec<EventRows>)> {
        let events = Self::read(path, Wanted::among_others(&[(number, Kind::Id)]))?;
        let mut frame = Self { path: path.to_owned(), rows: 0, header: Vec::new(), columns: Vec::new(), lines: None };
        let reader = parquet_file::Reader::open(path)?;
        let names = reader.header().iter().map(|name| name.split('.').next().unwrap_or(name).to_owned()).collect();
        frame.choose(names, Wanted::among_others(columns))?;
        let lengths = reader.read_lists(&mut frame.columns)?;
        let rows = |length: usize| {
            frame.rows += length;
            frame.rows - length..frame.rows
        };
        let ranges = events.ids(number)?.iter().copied().zip(lengths.into_iter().map(rows)).collect();
        Ok((frame, ranges))
    }

    fn choose(&mut self, header: Vec<String>, wanted: Wanted) -> Result<()> {
        self.header = header.iter().map(|name| name.trim().to_lowercase()).collect();
        for (position, found) in self.header.iter().enumerate() {
            if let Some(&(name, kind)) = wanted.columns.iter().find(|(name, _)| name == found) {
                if self.columns.iter().any(|column| column.name == name) {
                    return Err(self.header_error(format!("two columns are named `{name}`")));
                }
                self.columns.push(Column { position, name, values: Values::new(kind) });
            } else if wanted
                .only_also
                .is_some_and(|others| !others.iter().any(|other| other.eq_ignore_ascii_case(found)))
            {
                let names: Vec<_> = wanted.columns.iter().map(|(name, _)| *name).collect();
                let advice = format!("expected some of {}; `--ignore-column '{found}'` skips it", names.join(", "));
                return Err(self.header_error(format!("unknown column `{found}`: {advice}")));
            }
        }
        Ok(())
    }

    getters!(optional_ids, ids, u64, values in Values::Ids(values));
    getters!(optional_integers, integers, i64, values in Values::Integers(values));
    getters!(optional_floats, floats, f32, values in Values::Floats { values, .. });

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
        let events = self.optional_ids("event");
        let mut groups = BTreeMap::<u64, Vec<usize>>::new();
        (0..self.rows).for_each(|row| groups.entry(events.map_or(0, |events| events[row])).or_default().push(row));
        groups
    }

    /// Sorts the rows of one event by a column of ids, which must be unique, and returns the ids.
    /// Without that column, rows are numbered from 0.
    pub fn sort_by_id(&self, rows: &mut [usize], name: &str) -> Result<Vec<u64>> {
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
        match &self.lines {
            Some(lines) => format!("{}:{}", self.path.display(), lines[row]),
            None => parquet_file::place(&self.path, row),
        }
    }

    pub fn error(&self, row: usize, cause: impl Display) -> Error {
        Error::input(cause).at(self.place(row))
    }

    fn header_error(&self, cause: impl Display) -> Error {
        Error::input(cause).at(format!("{}{}", self.path.display(), if self.lines.is_some() { ":1" } else { "" }))
    }

    fn missing(&self, name: &str) -> Error {
        self.header_error(format!("there is no column `{name}`, only {}", self.header.join(", ")))
    }
}

/// The names of a file's columns, in lower case.
pub fn header_of(path: &Path) -> Result<Vec<String>> {
    let header = if is_parquet(path) {
        parquet_file::Reader::open(path)?.header()
    } else {
        csv_file::Reader::open(path)?.header()?
    };
    Ok(header.iter().map(|name| name.trim().to_lowercase()).collect())
}

fn is_parquet(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("parquet"))
}
