//! Opens files within stated limits, so that a broken or packed one cannot take all memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Take};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;

use crate::{Error, Result};

/// The longest line of a text file, with its line end.
pub const MAX_LINE_BYTES: usize = 1 << 20;
/// The most hits, or other rows, of one event. A central lead collision leaves 1 to 3 million clusters in a TPC.
pub const MAX_ROWS_PER_EVENT: usize = 10_000_000;
/// Any compressed file may unpack to this many MiB, however small it is.
pub const FREE_UNPACKED_MIB: u64 = 128;
/// Beyond those, it may unpack to this many times its size. Measured numbers pack by less than 10.
pub const MAX_PACKING_RATIO: u64 = 100;

const DECODER_BUFFER_BYTES: usize = 1 << 16;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const XZ_MAGIC: [u8; 6] = *b"\xfd7zXZ\0";
/// An xz file states the memory that unpacking it takes. That of `xz -9` needs 65 MiB.
const MAX_XZ_MEMORY_KIB: u32 = 256 << 10;

/// The most bytes that `stored` compressed bytes may unpack to.
pub fn max_unpacked_bytes(stored: u64) -> u64 {
    stored.saturating_mul(MAX_PACKING_RATIO).saturating_add(FREE_UNPACKED_MIB << 20)
}

/// `Take` only serves to count the packed bytes.
type Packed = Take<Box<dyn BufRead + Send>>;

struct Unpacked<D> {
    decoder: D,
    packed: fn(&D) -> &Packed,
    unpacked: u64,
}

impl<D: Read> Read for Unpacked<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unpacked > max_unpacked_bytes(u64::MAX - (self.packed)(&self.decoder).limit()) {
            return Err(io::Error::other(format!(
                "this file unpacks to more than the limit of {FREE_UNPACKED_MIB} MiB plus {MAX_PACKING_RATIO} times \
                 its size; if it is not damaged, unpack it first"
            )));
        }
        self.decoder.read(buffer).inspect(|&count| self.unpacked += count as u64)
    }
}

/// The bytes of a plain or gzipped file.
pub fn open(path: &Path) -> Result<Box<dyn BufRead + Send>> {
    let bytes = File::open(path).and_then(|file| unpacked(Box::new(BufReader::new(file))));
    bytes.map_err(|error| Error::input(error).at(path.display()))
}

/// Unpacks a stream if it is gzipped.
pub fn unpacked(mut bytes: Box<dyn BufRead + Send>) -> io::Result<Box<dyn BufRead + Send>> {
    if !bytes.fill_buf()?.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    let decoder = MultiGzDecoder::new(bytes.take(u64::MAX));
    Ok(Box::new(BufReader::new(Unpacked { decoder, packed: MultiGzDecoder::get_ref, unpacked: 0 })))
}

/// The bytes of a file that is plain, gzipped, or packed with xz, as generators' files often are.
pub fn open_also_xz(path: &Path) -> Result<Box<dyn BufRead + Send>> {
    let mut bytes = open(path)?;
    // A fault shows again when the first line is read, and then has a line number.
    if !bytes.fill_buf().is_ok_and(|start| start.starts_with(&XZ_MAGIC)) {
        return Ok(bytes);
    }
    let decoder = XzReader::new_mem_limit(bytes.take(u64::MAX), true, MAX_XZ_MEMORY_KIB);
    Ok(Box::new(BufReader::new(Unpacked { decoder, packed: XzReader::inner, unpacked: 0 })))
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark. Any other byte, as in a comment in Latin-1, becomes U+FFFD.
pub fn as_utf8<R: Read>(bytes: R) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build_with_buffer(bytes, vec![0; DECODER_BUFFER_BYTES])
        .expect("the buffer holds a character")
}

pub fn line_too_long() -> io::Error {
    let limit = MAX_LINE_BYTES >> 20;
    io::Error::other(format!("this line is longer than the limit of {limit} MiB"))
}

/// Appends a line with its end to `text`, and returns its length, which is 0 at the end of the input.
pub fn read_line(input: &mut impl BufRead, text: &mut Vec<u8>) -> io::Result<usize> {
    let length = input.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', text)?;
    if length > MAX_LINE_BYTES { Err(line_too_long()) } else { Ok(length) }
}

/// Reads a whole text file of at most `max_mib` MiB.
pub fn read_text(path: &Path, max_mib: u64) -> Result<String> {
    let fail = |cause: String| Error::input(cause).at(path.display());
    let mut bytes = Vec::new();
    let length = File::open(path).and_then(|file| as_utf8(file).take((max_mib << 20) + 1).read_to_end(&mut bytes));
    if length.map_err(|error| fail(error.to_string()))? as u64 > max_mib << 20 {
        return Err(fail(format!("this file is larger than the limit of {max_mib} MiB")));
    }
    Ok(String::from_utf8(bytes).expect("the decoder gives UTF-8"))
}
