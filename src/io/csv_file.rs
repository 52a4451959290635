//! CSV with a header, plain or gzipped.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

use helixa_core::{Error, Result};

use super::frame::{Cell, Column};
use super::sheets::Sheet;

/// A field in a message is cut off here.
const MAX_QUOTED_CHARACTERS: usize = 40;

pub struct Reader<'a> {
    path: &'a Path,
    records: csv::Reader<Box<dyn Read>>,
}

impl<'a> Reader<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::input(error).at(path.display()))?;
        let is_gzipped = path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("gz"));
        let bytes: Box<dyn Read> =
            if is_gzipped { Box::new(flate2::read::MultiGzDecoder::new(file)) } else { Box::new(file) };
        // With every record ended by exactly one line feed, the reader's position tells its line.
        let bytes: Box<dyn Read> = Box::new(bytes.chain(&b"\n"[..]));
        let records =
            csv::ReaderBuilder::new().terminator(csv::Terminator::Any(b'\n')).flexible(true).from_reader(bytes);
        Ok(Self { path, records })
    }

    pub fn header(&mut self) -> Result<Vec<String>> {
        match self.records.headers().cloned() {
            Ok(header) if header.is_empty() => {
                Err(Error::input("the file is empty; it needs a header").at(self.path.display()))
            }
            Ok(header) => Ok(header.iter().map(str::to_owned).collect()),
            Err(error) => Err(self.explain(&error)),
        }
    }

    /// Fills the columns, and returns the line of each row.
    pub fn read(mut self, columns: &mut [Column]) -> Result<Vec<u64>> {
        let (mut record, mut lines) = (csv::StringRecord::new(), Vec::new());
        let fields = self.header()?.len();
        while self.records.read_record(&mut record).map_err(|error| self.explain(&error))? {
            let line = self.records.position().line() - 1;
            if record.len() == 1 && record[0].trim().is_empty() {
                continue;
            }
            if record.len() != fields {
                let cause = format!("{} fields, but the header has {fields}", record.len());
                return Err(Error::input(cause).at(format!("{}:{line}", self.path.display())));
            }
            for column in &mut *columns {
                let text = record[column.position].trim();
                parse(text).and_then(|cell| column.values.push(cell)).map_err(|demand| {
                    let text: String = text.chars().take(MAX_QUOTED_CHARACTERS).collect();
                    Error::input(format!("`{}` must be {demand}, not `{text}`", column.name))
                        .at(format!("{}:{line}", self.path.display()))
                })?;
            }
            lines.push(line);
        }
        Ok(lines)
    }

    fn explain(&self, error: &csv::Error) -> Error {
        let cause = match error.kind() {
            csv::ErrorKind::Utf8 { .. } => "this is not UTF-8 text".to_owned(),
            _ => error.to_string(),
        };
        let line = error.position().unwrap_or_else(|| self.records.position()).line();
        Error::input(cause).at(format!("{}:{line}", self.path.display()))
    }
}

fn parse(text: &str) -> Result<Cell, &'static str> {
    if text.is_empty() {
        return Ok(Cell::Empty);
    }
    text.parse().map(Cell::Whole).or_else(|_| text.parse().map(Cell::Float)).map_err(|_| "a number")
}

pub struct Writer(BufWriter<File>);

impl Writer {
    pub fn create(file: File, example: &Sheet) -> std::io::Result<Self> {
        let mut out = BufWriter::new(file);
        writeln!(out, "{}", example.columns.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(","))?;
        Ok(Self(out))
    }

    /// All values are numbers, so nothing needs quotes.
    pub fn write(&mut self, sheet: &Sheet) -> std::io::Result<()> {
        for row in 0..sheet.rows() {
            for (index, (_, values)) in sheet.columns.iter().enumerate() {
                write!(self.0, "{}{:?}", if index == 0 { "" } else { "," }, values.column().display(row))?;
            }
            writeln!(self.0)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}
