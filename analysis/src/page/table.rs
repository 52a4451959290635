//! A table that is HTML, CSV, JSON and aligned text.

use std::fmt;

use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::text::{csv_text, escape, number};
use helixa_io::store::{Document, Target};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Cell {
    Text(String),
    Count(u64),
    /// Shown with four digits, and saved with all.
    Number(f64),
    Empty,
}

macro_rules! cells_from {
    ($($type:ty => |$value:ident| $cell:expr),+) => {
        $(impl From<$type> for Cell {
            fn from($value: $type) -> Self {
                $cell
            }
        })+
    };
}

cells_from! {
    String => |text| Self::Text(text),
    &str => |text| Self::Text(text.to_owned()),
    u64 => |count| Self::Count(count),
    usize => |count| Self::Count(count as u64),
    f64 => |value| if value.is_finite() { Self::Number(value) } else { Self::Empty }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

impl Cell {
    fn shown(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Count(count) => count.to_string(),
            Self::Number(value) => number(*value),
            Self::Empty => String::new(),
        }
    }

    fn csv(&self) -> String {
        match self {
            Self::Text(text) => csv_text(text),
            Self::Number(value) => value.to_string(),
            Self::Count(_) | Self::Empty => self.shown(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Table {
    /// Its key in the JSON, and the name of its CSV file.
    pub name: String,
    pub title: String,
    caption: String,
    columns: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(name: &str, title: &str, columns: &[impl AsRef<str>]) -> Self {
        let columns = columns.iter().map(|column| column.as_ref().to_owned()).collect();
        Self { name: name.to_owned(), title: title.to_owned(), caption: String::new(), columns, rows: Vec::new() }
    }

    /// A line under the title, on a page.
    #[must_use]
    pub fn with_caption(self, caption: &str) -> Self {
        Self { caption: caption.to_owned(), ..self }
    }

    /// A short row ends in empty cells.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().chain(std::iter::repeat(Cell::Empty)).take(self.columns.len()).collect());
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    fn is_numeric(&self, column: usize) -> bool {
        !self.rows.iter().any(|row| matches!(row[column], Cell::Text(_)))
    }

    /// Safe to open in a spreadsheet.
    pub fn csv(&self) -> String {
        let header: Vec<_> = self.columns.iter().map(|column| csv_text(column)).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::csv).collect());
        [header].into_iter().chain(rows).map(|cells| cells.join(",") + "\n").collect()
    }

    /// As `NAME.csv`. An earlier one is known by its first columns, since a scan's later ones vary.
    pub fn document(&self, folder: &Path) -> Document {
        const TELLING_COLUMNS: usize = 4;
        let text = self.csv();
        let opening: String = text.split_inclusive([',', '\n']).take(TELLING_COLUMNS).collect();
        (Target::new(folder.join(format!("{}.csv", self.name)), opening), text)
    }

    /// A list of rows, each an object by the columns' names.
    pub fn json(&self) -> Value {
        let object =
            |row: &Vec<Cell>| Map::from_iter(self.columns.iter().cloned().zip(row.iter().map(|cell| json!(cell))));
        self.rows.iter().map(object).collect()
    }

    /// The header and then the rows.
    fn shown(&self) -> impl Iterator<Item = Vec<String>> {
        [self.columns.clone()].into_iter().chain(self.rows.iter().map(|row| row.iter().map(Cell::shown).collect()))
    }

    pub(super) fn html(&self) -> String {
        let classes: Vec<_> = (0..self.columns.len())
            .map(|column| if self.is_numeric(column) { " class=\"number\"" } else { "" })
            .collect();
        let line = |(index, cells): (usize, Vec<String>)| {
            let tag = if index == 0 { "th" } else { "td" };
            let cells =
                cells.iter().zip(&classes).map(|(text, class)| format!("<{tag}{class}>{}</{tag}>", escape(text)));
            format!("<tr>{}</tr>\n", cells.collect::<String>())
        };
        format!(
            "<div class=\"table\" data-name=\"{}\"><h3>{}<button class=\"save-csv\" data-csv=\"{}\">Save CSV</button></h3>\n\
            <p>{}</p><table>\n{}</table></div>",
            escape(&self.name),
            escape(&self.title),
            escape(&self.csv()),
            escape(&self.caption),
            self.shown().enumerate().map(line).collect::<String>()
        )
    }
}

/// The header and the rows in aligned columns, for a terminal.
impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.shown().collect();
        let layout: Vec<_> = (0..self.columns.len())
            .map(|column| {
                (lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0), self.is_numeric(column))
            })
            .collect();
        for line in &lines {
            let padded = |(text, &(width, is_numeric)): (&String, &(usize, bool))| {
                if is_numeric { format!("  {text:>width$}") } else { format!("  {text:<width$}") }
            };
            writeln!(out, "{}", line.iter().zip(&layout).map(padded).collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
