//! CSV with a header, plain or gzipped.

use std::io::{BufRead, Cursor, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use helixa_core::reading::{self, MAX_LINE_BYTES, line_too_long, read_line};
use helixa_core::{Error, Result};

use super::batch::NamedBatch;
use super::cells::{Cell, Column, ROUNDED_ADVICE};
use super::csv_header::{self, Header};
use super::csv_numbers::{DecimalCommas, quoted};

const NOT_UTF8: &str = "this is not UTF-8 text; save it as that";
const BLOCK_BYTES: usize = 1 << 21;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Yields the blocks that follow the header.
pub struct Reader {
    path: PathBuf,
    bytes: Box<dyn BufRead + Send>,
    separator: u8,
    lines_read: u64,
}

/// Whole records of a file.
pub struct Block {
    text: Vec<u8>,
    separator: u8,
    lines_before: u64,
}

fn count(text: &[u8], wanted: u8) -> usize {
    // Sums that fit a byte are made many at a time.
    let of_chunk = |chunk: &[u8]| chunk.iter().fold(0u8, |sum, &byte| sum.wrapping_add((byte == wanted).into()));
    text.chunks(128).map(|chunk| usize::from(of_chunk(chunk))).sum()
}

/// Follows the quotes of a growing text as the parser does, for which one inside a field is a plain character.
#[derive(Default)]
struct Quotes {
    seen: usize,
    is_open: bool,
    /// A quote at this place doubles the one that has just closed.
    after_closing: Option<usize>,
}

impl Quotes {
    fn end_open(&mut self, text: &[u8], separator: u8) -> bool {
        let start = std::mem::replace(&mut self.seen, text.len());
        if count(&text[start..], b'"') > 0 {
            for at in (start..text.len()).filter(|&at| text[at] == b'"') {
                let starts_field = text[..at].last().is_none_or(|before| [separator, b'\n'].contains(before))
                    || text[..at] == *BYTE_ORDER_MARK;
                if self.is_open {
                    self.after_closing = Some(at + 1);
                }
                self.is_open = !self.is_open && (starts_field || self.after_closing == Some(at));
            }
        }
        self.is_open
    }
}

fn error_at(path: &Path, line: u64, cause: impl std::fmt::Display) -> Error {
    Error::input(cause).at(format!("{}:{line}", path.display()))
}

/// Where the first line starts that is too long. It looks at few bytes of a text of short lines.
fn first_long_line(text: &[u8]) -> Option<usize> {
    let mut start = 0;
    while let Some(window) = text.get(start..start + MAX_LINE_BYTES) {
        let Some(end) = window.iter().rposition(|&byte| byte == b'\n') else { return Some(start) };
        start += end + 1;
    }
    None
}

impl Reader {
    /// Stops at the header.
    pub fn open(path: &Path) -> Result<Self> {
        // With every record ended by exactly one line feed, a parser's position tells its line.
        let (mut bytes, mut head) = (reading::open(path)?.chain(&b"\n"[..]), Vec::new());
        for line in 1..=csv_header::MAX_LINES as u64 {
            read_line(&mut bytes, &mut head).map_err(|error| error_at(path, line, error))?;
        }
        let head = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&head);
        let head = str::from_utf8(head)
            .map_err(|error| error_at(path, 1 + count(&head[..error.valid_up_to()], b'\n') as u64, NOT_UTF8))?;
        let Header { lines_above, separator } =
            csv_header::find(head).map_err(|(line, cause)| error_at(path, line as u64, cause))?;
        let from_header: String = head.split_inclusive('\n').skip(lines_above).collect();
        // Between spaces, NumPy's mark would be a field.
        let from_header = Cursor::new(from_header.strip_prefix("# ").unwrap_or(&from_header).to_owned());
        let bytes = Box::new(from_header.chain(bytes));
        Ok(Self { path: path.to_owned(), bytes, separator, lines_read: lines_above as u64 })
    }

    /// With its line.
    pub fn header(&mut self) -> Result<(Vec<String>, u64)> {
        let (mut header, line) = (csv::StringRecord::new(), self.lines_read + 1);
        if let Some(block) = self.block(0)? {
            block.read_record(&self.path, &mut block.records(), &mut header)?;
        }
        Ok((header.iter().map(str::to_owned).collect(), line))
    }

    /// So many bytes, and on to the next line feed that is not within quotes.
    fn block(&mut self, bytes: usize) -> Result<Option<Block>> {
        let mut text = Vec::with_capacity(bytes + bytes / 64);
        let mut outcome = self.bytes.by_ref().take(bytes as u64).read_to_end(&mut text);
        let mut quotes = Quotes::default();
        while outcome.is_ok() {
            let start = text.len();
            outcome = read_line(&mut self.bytes, &mut text);
            // The parser will refuse a quote that is still open at the limit.
            if !quotes.end_open(&text, self.separator) || text.len() == start || text.len() > bytes + MAX_LINE_BYTES {
                break;
            }
        }
        if let Some(start) = first_long_line(&text) {
            text.truncate(start);
            outcome = Err(line_too_long());
        }
        let lines_before = self.lines_read;
        self.lines_read += count(&text, b'\n') as u64;
        outcome.map_err(|error| error_at(&self.path, self.lines_read + 1, error))?;
        Ok((!text.is_empty()).then_some(Block { text, separator: self.separator, lines_before }))
    }
}

impl Iterator for Reader {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        self.block(BLOCK_BYTES).transpose()
    }
}

impl Block {
    fn records(&self) -> csv::Reader<&[u8]> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.separator);
        builder.has_headers(false).terminator(csv::Terminator::Any(b'\n')).flexible(true).from_reader(&self.text)
    }

    /// Returns the line on which the record starts, or `None` at the end.
    fn read_record(
        &self,
        path: &Path,
        records: &mut csv::Reader<&[u8]>,
        record: &mut csv::StringRecord,
    ) -> Result<Option<u64>> {
        let start = records.position();
        let blank_lines = self.text[start.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count();
        let line = self.lines_before + start.line() + blank_lines as u64;
        let is_read = records.read_record(record).map_err(|error| match error.kind() {
            csv::ErrorKind::Utf8 { .. } => error_at(path, line, NOT_UTF8),
            _ => error_at(path, line, error),
        })?;
        // The parser lets such a quote take in all that follows, even the line feed that ends the block.
        let end = records.position();
        if is_read
            && end.byte() as usize == self.text.len()
            && count(record.as_slice().as_bytes(), b'\n') as u64 == self.lines_before + end.line() - line
        {
            return Err(error_at(path, line, "a quote is never closed, or not within the limit of a line"));
        }
        Ok(is_read.then_some(line))
    }

    /// Fills the columns, and returns the line of each row.
    pub fn parse(&self, path: &Path, fields: usize, columns: &mut [Column]) -> Result<Vec<u64>> {
        let (mut records, mut record, mut lines) = (self.records(), csv::StringRecord::new(), Vec::new());
        let mut commas = DecimalCommas::default();
        while let Some(line) = self.read_record(path, &mut records, &mut record)? {
            if record.as_slice().chars().all(char::is_whitespace) {
                continue;
            }
            if record.len() != fields {
                return Err(error_at(path, line, self.wrong_length(&record, fields)));
            }
            for column in &mut *columns {
                let text = record[column.position].trim_ascii();
                let cell = Cell::parse(text).or_else(|| commas.parse(text.trim(), column, line));
                let outcome = cell.ok_or("a number").and_then(|cell| column.values.extend(std::iter::once(cell)));
                outcome.map_err(|demand| error_at(path, line, wrong_value(&record, column, cell, demand)))?;
            }
            lines.push(line);
        }
        let doubt = commas.doubt(|passes| self.find_point(path, columns, passes));
        doubt.map_or(Ok(lines), |(line, cause)| Err(error_at(path, line, cause)))
    }

    fn wrong_length(&self, record: &csv::StringRecord, fields: usize) -> String {
        let text = quoted(&record.iter().collect::<Vec<_>>().join(&char::from(self.separator).to_string()));
        let advice = match self.separator {
            b',' if record.len() > fields => "; with decimal commas, separate the fields by semicolons or tabs",
            b' ' => "; separate them by commas, semicolons, tabs or single spaces",
            _ => "",
        };
        format!("{text} has {} fields, but the header has {fields}{advice}", record.len())
    }

    /// The first field of these columns that has a point and `passes`, with its line. The block has been parsed.
    fn find_point(&self, path: &Path, columns: &[Column], passes: &dyn Fn(&str) -> bool) -> Option<(u64, String)> {
        self.text.contains(&b'.').then_some(())?;
        let (mut records, mut record) = (self.records(), csv::StringRecord::new());
        loop {
            let line = self.read_record(path, &mut records, &mut record).ok()??;
            let mut fields = columns.iter().filter_map(|column| record.get(column.position));
            if let Some(text) = fields.find(|text| text.contains('.') && passes(text)) {
                return Some((line, text.to_owned()));
            }
        }
    }
}

#[cold]
fn wrong_value(record: &csv::StringRecord, column: &Column, cell: Option<Cell>, demand: &str) -> String {
    let text = record[column.position].trim();
    let value = if text.is_empty() { "empty".to_owned() } else { quoted(text) };
    let cause = format!("`{}` must be {demand}, not {value}", column.name);
    if !record.as_slice().contains(|letter: char| letter.is_ascii_digit()) {
        format!("{cause}; delete this line if it holds units or repeats the header")
    } else if column.values.are_whole() && cell.is_some_and(Cell::is_rounded) {
        format!("{cause}; {ROUNDED_ADVICE}")
    } else if text.contains(',') && cell.is_none() || text.matches('.').count() > 1 {
        format!("{cause}; write numbers without separators of thousands")
    } else {
        cause
    }
}

pub fn header(example: &NamedBatch) -> String {
    example.columns().iter().map(|(name, _)| *name).collect::<Vec<_>>().join(",") + "\n"
}

/// All values are numbers, so nothing needs quotes.
pub fn encode(parts: &[(Arc<NamedBatch>, Range<usize>)]) -> std::io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for (sheet, rows) in parts {
        let columns = sheet.columns();
        for row in rows.clone() {
            for (index, (_, values)) in columns.iter().enumerate() {
                write!(text, "{}{:?}", if index == 0 { "" } else { "," }, values.display(row))?;
            }
            text.push(b'\n');
        }
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn records(text: Vec<u8>) -> Vec<csv::StringRecord> {
        Block { text, separator: b',', lines_before: 0 }.records().records().map(Result::unwrap).collect()
    }

    #[test]
    fn the_smallest_blocks_are_the_parsers_records_wherever_the_quotes_are() {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        for round in 0..2000 {
            let body = (0..24).map(|_| b"a\"\",\n"[random.random_range(0..5)]);
            let start = if round % 2 == 0 { BYTE_ORDER_MARK } else { &[] };
            let text: Vec<u8> = start.iter().copied().chain(body).chain(*b"\n").collect();
            let bytes = Box::new(Cursor::new(text.clone()));
            let mut reader = Reader { path: PathBuf::new(), bytes, separator: b',', lines_read: 0 };
            let blocks: Vec<_> = std::iter::from_fn(|| reader.block(0).unwrap()).map(|own| records(own.text)).collect();
            assert!(blocks.iter().all(|block| block.len() <= 1), "{blocks:?}");
            assert_eq!(blocks.concat(), records(text));
        }
    }
}
