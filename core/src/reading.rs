//! Opens files within stated limits, so that a broken or packed one cannot take all memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Take};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result};

/// With its line end.
pub const MAX_LINE_BYTES: usize = 1 << 20;
/// Hits, or any other rows. A central lead collision leaves 1 to 3 million clusters in a TPC.
pub const MAX_ROWS_PER_EVENT: usize = 10_000_000;
/// Anything may unpack to so many MiB, ...
pub const FREE_UNPACKED_MIB: u64 = 128;
/// ... and beyond them to so many times its size. Measured numbers pack by less than 10.
pub const MAX_PACKING_RATIO: u64 = 100;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The most bytes that so many stored ones may unpack to.
pub fn max_unpacked_bytes(stored: u64) -> u64 {
    stored.saturating_mul(MAX_PACKING_RATIO).saturating_add(FREE_UNPACKED_MIB << 20)
}

struct Gunzipped {
    /// The limit counts down the packed bytes, and is never reached.
    decoder: MultiGzDecoder<Take<BufReader<File>>>,
    unpacked: u64,
}

impl Read for Gunzipped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unpacked > max_unpacked_bytes(u64::MAX - self.decoder.get_ref().limit()) {
            return Err(io::Error::other(format!(
                "this unpacks to more than the limit of {FREE_UNPACKED_MIB} MiB plus {MAX_PACKING_RATIO} times its size; \
                 if that is right, unpack it first"
            )));
        }
        self.decoder.read(buffer).inspect(|&count| self.unpacked += count as u64)
    }
}

/// The bytes of a plain or gzipped file.
pub fn open(path: &Path) -> Result<Box<dyn BufRead + Send>> {
    let unreadable = |error| Error::input(error).at(path.display());
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    if !file.fill_buf().map_err(unreadable)?.starts_with(&GZIP_MAGIC) {
        return Ok(Box::new(file));
    }
    Ok(Box::new(BufReader::new(Gunzipped { decoder: MultiGzDecoder::new(file.take(u64::MAX)), unpacked: 0 })))
}

pub fn line_too_long() -> io::Error {
    let limit = MAX_LINE_BYTES >> 20;
    io::Error::other(format!("this line is longer than the limit of {limit} MiB; lines must end in LF or CRLF"))
}

/// Appends a line with its end to `text`, and returns its length, which is 0 at the end of the input.
pub fn read_line(input: &mut impl BufRead, text: &mut Vec<u8>) -> io::Result<usize> {
    let length = input.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', text)?;
    if length > MAX_LINE_BYTES { Err(line_too_long()) } else { Ok(length) }
}

/// A whole file of UTF-8 text.
pub fn read_text(path: &Path, max_mib: u64) -> Result<String> {
    let (fail, mut bytes) = (|cause: String| Error::input(cause).at(path.display()), Vec::new());
    let length = File::open(path).and_then(|file| file.take((max_mib << 20) + 1).read_to_end(&mut bytes));
    if length.map_err(|error| fail(error.to_string()))? as u64 > max_mib << 20 {
        return Err(fail(format!("this file is larger than the limit of {max_mib} MiB")));
    }
    String::from_utf8(bytes).map_err(|_| fail("this is not UTF-8 text; save it as that".to_owned()))
}
