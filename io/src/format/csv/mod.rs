//! Tables as text, in all the forms in which people save them. No other module knows of these forms.
//!
//! `heading` finds the names and the separator, `blocks` cuts the rest into blocks of whole records, and `decoder`
//! turns a block into a frame.

mod blocks;
mod decimal_commas;
mod decoder;
mod heading;
pub mod writer;

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use helixa_core::Result;
use helixa_core::reading::{self, read_line};

use self::blocks::{Blocks, error_at};
pub(super) use self::decoder::Decoder;
use self::heading::Table;
use super::source::Source;

/// The first line must end within this many bytes for its end to be known as a bare CR.
const START_BYTES: u64 = 1 << 16;

/// Reads the header, and returns the blocks of rows below it.
pub(super) fn open(source: &Source) -> Result<(Table, Blocks)> {
    let path = Arc::<Path>::from(&*source.path);
    let mut text = lines_of(source)?;
    let mut head = Vec::new();
    for line in 1..=heading::MAX_LINES as u64 {
        read_line(&mut text, &mut head).map_err(|error| error_at(&path, line, error))?;
    }
    let head = String::from_utf8(head).expect("the decoder gives UTF-8");
    let found = heading::find(&head).map_err(|(line, cause)| error_at(&path, line as u64, cause))?;

    let below: String = head.split_inclusive('\n').skip(found.lines_above).collect();
    let below = if found.names.is_none() { heading::without_comment_mark(&below) } else { &below };
    let text = Box::new(Cursor::new(below.to_owned()).chain(text));
    let mut blocks = Blocks::new(path.clone(), text, found.separator, found.lines_above as u64);
    let (names, line) = match found.names {
        Some(names) => (names, found.lines_above as u64),
        None => (heading::names_of(blocks.next_record()?, found.separator), found.lines_above as u64 + 1),
    };
    Ok((Table { path, names, line, separator: found.separator }, blocks))
}

/// The text of a file, in which every line ends with a line feed.
fn lines_of(source: &Source) -> Result<Box<dyn BufRead + Send>> {
    let mut text = reading::as_utf8(source.unpacked()?);
    let mut start = Vec::new();
    if let Err(error) = text.by_ref().take(START_BYTES).read_to_end(&mut start) {
        return Err(error_at(&source.path, 1 + blocks::count(&start, b'\n') as u64, error));
    }
    source.refuse_other_formats(&start)?;
    let mut first_line_end = start.iter().skip_while(|byte| !b"\r\n".contains(byte)).skip_while(|&&byte| byte == b'\r');
    let has_bare_returns = first_line_end.next() != Some(&b'\n') && start.contains(&b'\r');
    let text = Cursor::new(start).chain(text).chain(&b"\n"[..]);
    Ok(if has_bare_returns { Box::new(BufReader::new(BareReturns(text))) } else { Box::new(BufReader::new(text)) })
}

/// Reads lines that end in CR alone, as spreadsheets on the Mac have saved them.
struct BareReturns<R>(R);

impl<R: Read> Read for BareReturns<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        buffer[..length].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(length)
    }
}
