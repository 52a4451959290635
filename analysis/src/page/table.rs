//! A table that can be written as HTML, CSV, JSON or aligned text.

use std::fmt;
use std::path::Path;

use helixa_io::store::{Document, Target};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::text::{csv_text, escape, number};

/// On a terminal, a caption is wrapped at this number of characters.
const CAPTION_WIDTH: usize = 110;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Cell {
    Text(String),
    Count(u64),
    /// This number is shown with four digits, and saved with all.
    Number(f64),
    /// A number with its unit, such as `12 kB`, is aligned as numbers are.
    WithUnit(String),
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
            Self::Text(text) | Self::WithUnit(text) => text.clone(),
            Self::Count(count) => count.to_string(),
            Self::Number(value) => number(*value),
            Self::Empty => String::new(),
        }
    }

    fn csv(&self) -> String {
        match self {
            Self::Text(text) | Self::WithUnit(text) => csv_text(text),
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

    /// Adds some sentences under the title that explain the columns.
    #[must_use]
    pub fn with_caption(self, caption: &str) -> Self {
        Self { caption: caption.to_owned(), ..self }
    }

    /// Adds a row. If it is short, it is padded with empty cells.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().chain(std::iter::repeat(Cell::Empty)).take(self.columns.len()).collect());
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    fn is_numeric(&self, column: usize) -> bool {
        !self.rows.iter().any(|row| matches!(row[column], Cell::Text(_)))
    }

    /// Writes CSV in which a spreadsheet takes no cell for a formula.
    pub fn csv(&self) -> String {
        let header: Vec<_> = self.columns.iter().map(|column| csv_text(column)).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::csv).collect());
        [header].into_iter().chain(rows).map(|cells| cells.join(",") + "\n").collect()
    }

    /// Returns the file `NAME.csv`. An earlier one is recognised by its first columns, since a scan's later ones vary.
    pub fn document(&self, folder: &Path) -> Document {
        const IDENTIFYING_COLUMNS: usize = 4;
        let text = self.csv();
        let opening: String = text.split_inclusive([',', '\n']).take(IDENTIFYING_COLUMNS).collect();
        (Target::new(folder.join(format!("{}.csv", self.name)), opening), text)
    }

    /// Returns a list of rows, each an object whose keys are the columns' names.
    pub fn json(&self) -> Value {
        let object =
            |row: &Vec<Cell>| Map::from_iter(self.columns.iter().cloned().zip(row.iter().map(|cell| json!(cell))));
        self.rows.iter().map(object).collect()
    }

    /// Writes the title, the caption and the aligned rows, for a terminal.
    pub fn text_with_heading(&self) -> String {
        let mut text = self.title.clone();
        let mut line_length = CAPTION_WIDTH;
        for word in self.caption.split_whitespace() {
            let length = 1 + word.chars().count();
            let fits = line_length + length <= CAPTION_WIDTH;
            line_length = if fits { line_length + length } else { length };
            text.push(if fits { ' ' } else { '\n' });
            text += word;
        }
        format!("{text}\n{self}")
    }

    /// Returns the header and then the rows, as text.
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
            "<div class=\"table\" data-name=\"{}\"><h3>{}\
            <button class=\"save-csv\" data-csv=\"{}\">Save CSV</button></h3>\n\
            <p>{}</p><table>\n{}</table></div>",
            escape(&self.name),
            escape(&self.title),
            escape(&self.csv()),
            with_code(&self.caption),
            self.shown().enumerate().map(line).collect::<String>()
        )
    }
}

/// The header and the rows in aligned columns, for a terminal.
impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.shown().collect();
        let width_of = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let layout: Vec<_> =
            (0..self.columns.len()).map(|column| (width_of(column), self.is_numeric(column))).collect();
        for cells in &lines {
            let mut line = String::new();
            for (text, &(width, is_numeric)) in cells.iter().zip(&layout) {
                line += &if is_numeric { format!("  {text:>width$}") } else { format!("  {text:<width$}") };
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

/// Escapes a text, and sets what stands between backticks as code.
fn with_code(text: &str) -> String {
    let marked = |(place, part)| if place % 2 == 1 { format!("<code>{}</code>", escape(part)) } else { escape(part) };
    text.split('`').enumerate().map(marked).collect()
}
