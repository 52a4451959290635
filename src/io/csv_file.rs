//! CSV with a header, plain or gzipped.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use helixa_core::{Error, Result};

use super::cells::{Cell, Column};
use super::sheets::Sheet;

/// A field in a message is cut off here.
const MAX_QUOTED_CHARACTERS: usize = 40;
const BLOCK_BYTES: usize = 1 << 21;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Yields the blocks that follow the header.
pub struct Reader {
    path: PathBuf,
    bytes: BufReader<Box<dyn Read + Send>>,
    lines_read: u64,
}

/// Whole records of a file.
pub struct Block {
    text: Vec<u8>,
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
    fn end_open(&mut self, text: &[u8]) -> bool {
        let start = std::mem::replace(&mut self.seen, text.len());
        if count(&text[start..], b'"') > 0 {
            for at in (start..text.len()).filter(|&at| text[at] == b'"') {
                let starts_field = matches!(text[..at], [] | [.., b',' | b'\n']) || text[..at] == *BYTE_ORDER_MARK;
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

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::input(error).at(path.display()))?;
        let is_gzipped = path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("gz"));
        let bytes: Box<dyn Read + Send> =
            if is_gzipped { Box::new(flate2::read::MultiGzDecoder::new(file)) } else { Box::new(file) };
        // With every record ended by exactly one line feed, a parser's position tells its line.
        Ok(Self { path: path.to_owned(), bytes: BufReader::new(Box::new(bytes.chain(&b"\n"[..]))), lines_read: 0 })
    }

    pub fn header(&mut self) -> Result<Vec<String>> {
        let mut header = csv::StringRecord::new();
        while let Some(block) = self.block(0)? {
            if block.read_record(&self.path, &mut block.records(), &mut header)?.is_some() {
                return Ok(header.iter().map(str::to_owned).collect());
            }
        }
        Err(Error::input("the file is empty; it needs a header").at(self.path.display()))
    }

    /// So many bytes, and on to the next line feed that is not within quotes.
    fn block(&mut self, bytes: usize) -> Result<Option<Block>> {
        let mut text = Vec::with_capacity(bytes + bytes / 64);
        let mut outcome = self.bytes.by_ref().take(bytes as u64).read_to_end(&mut text);
        let mut quotes = Quotes::default();
        while outcome.is_ok() {
            let start = text.len();
            outcome = self.bytes.read_until(b'\n', &mut text);
            if !quotes.end_open(&text) || text.len() == start {
                break;
            }
        }
        let lines_before = self.lines_read;
        self.lines_read += count(&text, b'\n') as u64;
        outcome.map_err(|error| error_at(&self.path, self.lines_read + 1, error))?;
        Ok((!text.is_empty()).then_some(Block { text, lines_before }))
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
            csv::ErrorKind::Utf8 { .. } => error_at(path, line, "this is not UTF-8 text"),
            _ => error_at(path, line, error),
        })?;
        // The parser lets such a quote take in all that follows, even the line feed that ends the block.
        let end = records.position();
        if is_read
            && end.byte() as usize == self.text.len()
            && count(record.as_slice().as_bytes(), b'\n') as u64 == self.lines_before + end.line() - line
        {
            return Err(error_at(path, line, "a quote is never closed"));
        }
        Ok(is_read.then_some(line))
    }

    /// Fills the columns, and returns the line of each row.
    pub fn parse(&self, path: &Path, fields: usize, columns: &mut [Column]) -> Result<Vec<u64>> {
        let (mut records, mut record, mut lines) = (self.records(), csv::StringRecord::new(), Vec::new());
        while let Some(line) = self.read_record(path, &mut records, &mut record)? {
            if record.len() == 1 && record[0].trim().is_empty() {
                continue;
            }
            if record.len() != fields {
                return Err(error_at(path, line, format!("{} fields, but the header has {fields}", record.len())));
            }
            for column in &mut *columns {
                let text = record[column.position].trim();
                parse(text).and_then(|cell| column.values.extend(std::iter::once(cell))).map_err(|demand| {
                    let text: String = text.chars().take(MAX_QUOTED_CHARACTERS).collect();
                    error_at(path, line, format!("`{}` must be {demand}, not `{text}`", column.name))
                })?;
            }
            lines.push(line);
        }
        Ok(lines)
    }
}

fn parse(text: &str) -> Result<Cell, &'static str> {
    if text.is_empty() {
        return Ok(Cell::Empty);
    }
    text.parse().map(Cell::Whole).or_else(|_| text.parse().map(Cell::Float)).map_err(|_| "a number")
}

pub fn header(example: &Sheet) -> String {
    example.columns.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(",") + "\n"
}

/// All values are numbers, so nothing needs quotes.
pub fn encode(parts: &[(Arc<Sheet>, Range<usize>)]) -> std::io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for (sheet, rows) in parts {
        for row in rows.clone() {
            for (index, (_, values)) in sheet.columns.iter().enumerate() {
                write!(text, "{}{:?}", if index == 0 { "" } else { "," }, values.column().display(row))?;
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
        Block { text, lines_before: 0 }.records().records().map(Result::unwrap).collect()
    }

    #[test]
    fn the_smallest_blocks_are_the_parsers_records_wherever_the_quotes_are() {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        for round in 0..2000 {
            let body = (0..24).map(|_| b"a\"\",\n"[random.random_range(0..5)]);
            let start = if round % 2 == 0 { BYTE_ORDER_MARK } else { &[] };
            let text: Vec<u8> = start.iter().copied().chain(body).chain(*b"\n").collect();
            let bytes = BufReader::new(Box::new(std::io::Cursor::new(text.clone())) as Box<dyn Read + Send>);
            let mut reader = Reader { path: PathBuf::new(), bytes, lines_read: 0 };
            let blocks: Vec<_> = std::iter::from_fn(|| reader.block(0).unwrap()).map(|own| records(own.text)).collect();
            assert!(blocks.iter().all(|block| block.len() <= 1), "{blocks:?}");
            assert_eq!(blocks.concat(), records(text));
        }
    }
}
