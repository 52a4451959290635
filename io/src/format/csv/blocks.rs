//! Cuts text into blocks of whole records, which several threads can then parse.

use std::fmt::Display;
use std::io::{BufRead, Read};
use std::path::Path;
use std::sync::Arc;

use csv::StringRecord;
use helixa_core::reading::{MAX_LINE_BYTES, line_too_long, read_line};
use helixa_core::{Error, Result};

const BLOCK_BYTES: usize = 1 << 21;

pub struct Blocks {
    path: Arc<Path>,
    text: Box<dyn BufRead + Send>,
    separator: u8,
    lines_read: u64,
}

/// Whole records of a file.
pub struct Block {
    text: Vec<u8>,
    separator: u8,
    lines_before: u64,
}

pub fn error_at(path: &Path, line: u64, cause: impl Display) -> Error {
    Error::input(cause).at(format!("{}:{line}", path.display()))
}

pub fn count(text: &[u8], wanted: u8) -> usize {
    // Sums that fit a byte are made many at a time.
    let of_chunk = |chunk: &[u8]| chunk.iter().fold(0u8, |sum, &byte| sum.wrapping_add((byte == wanted).into()));
    text.chunks(128).map(|chunk| usize::from(of_chunk(chunk))).sum()
}

/// Follows the quotes of a growing text as the parser does, for which one inside a field is a plain character.
#[derive(Default)]
struct Quotes {
    bytes_seen: usize,
    is_open: bool,
    /// A quote at this place doubles the one that has just closed.
    after_closing: Option<usize>,
}

impl Quotes {
    fn are_open_at_end(&mut self, text: &[u8], separator: u8) -> bool {
        let start = std::mem::replace(&mut self.bytes_seen, text.len());
        if count(&text[start..], b'"') > 0 {
            for at in (start..text.len()).filter(|&at| text[at] == b'"') {
                let starts_field = text[..at].last().is_none_or(|before| [separator, b'\n'].contains(before));
                if self.is_open {
                    self.after_closing = Some(at + 1);
                }
                self.is_open = !self.is_open && (starts_field || self.after_closing == Some(at));
            }
        }
        self.is_open
    }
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

impl Blocks {
    pub(super) fn new(path: Arc<Path>, text: Box<dyn BufRead + Send>, separator: u8, lines_read: u64) -> Self {
        Self { path, text, separator, lines_read }
    }

    pub(super) fn next_record(&mut self) -> Result<StringRecord> {
        let mut record = StringRecord::new();
        if let Some(block) = self.block(0)? {
            block.records(&self.path).read(&mut record)?;
        }
        Ok(record)
    }

    /// Takes `bytes` bytes, and goes on to the next line feed that is not within quotes.
    fn block(&mut self, bytes: usize) -> Result<Option<Block>> {
        let mut text = Vec::with_capacity(bytes + bytes / 64);
        let mut outcome = self.text.by_ref().take(bytes as u64).read_to_end(&mut text);
        let mut quotes = Quotes::default();
        while outcome.is_ok() {
            let start = text.len();
            outcome = read_line(&mut self.text, &mut text);
            // The parser will refuse a quote that is still open at the limit.
            let can_go_on = text.len() > start && text.len() <= bytes + MAX_LINE_BYTES;
            if !(quotes.are_open_at_end(&text, self.separator) && can_go_on) {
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

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        self.block(BLOCK_BYTES).transpose()
    }
}

impl Block {
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.text.contains(&byte)
    }

    pub(super) fn records<'a>(&'a self, path: &'a Path) -> Records<'a> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.separator).terminator(csv::Terminator::Any(b'\n')).has_headers(false).flexible(true);
        Records { block: self, path, parser: builder.from_reader(&self.text) }
    }
}

/// The records of a block.
pub(super) struct Records<'a> {
    block: &'a Block,
    path: &'a Path,
    parser: csv::Reader<&'a [u8]>,
}

impl Records<'_> {
    /// Returns the line on which the record starts, or `None` at the end.
    pub fn read(&mut self, record: &mut StringRecord) -> Result<Option<u64>> {
        let Block { text, lines_before, .. } = self.block;
        let start = self.parser.position();
        let blank_lines = text[start.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count();
        let line = lines_before + start.line() + blank_lines as u64;
        let is_read = self.parser.read_record(record).map_err(|error| error_at(self.path, line, error))?;
        // The parser lets such a quote take in all that follows, even the line feed that ends the block.
        let end = self.parser.position();
        if is_read
            && end.byte() as usize == text.len()
            && count(record.as_slice().as_bytes(), b'\n') as u64 == lines_before + end.line() - line
        {
            return Err(error_at(self.path, line, "a quote opens here, and is not closed within 1 MiB"));
        }
        Ok(is_read.then_some(line))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use rand::{RngExt, SeedableRng};

    use super::*;

    fn records(text: Vec<u8>) -> Vec<StringRecord> {
        let block = Block { text, separator: b',', lines_before: 0 };
        block.records(Path::new("")).parser.records().map(Result::unwrap).collect()
    }

    #[test]
    fn the_smallest_blocks_are_the_parsers_records_wherever_the_quotes_are() {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        for _ in 0..2000 {
            let text: Vec<u8> = (0..24).map(|_| b"a\"\",\n"[random.random_range(0..5)]).chain(*b"\n").collect();
            let mut reader = Blocks::new(Path::new("").into(), Box::new(Cursor::new(text.clone())), b',', 0);
            let blocks = std::iter::from_fn(|| reader.block(0).unwrap());
            let blocks: Vec<_> = blocks.map(|block| records(block.text)).collect();
            assert!(blocks.iter().all(|block| block.len() <= 1), "{blocks:?}");
            assert_eq!(blocks.concat(), records(text));
        }
    }
}
