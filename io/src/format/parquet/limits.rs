//! Holds a Parquet file to the limits on input, by standing between the library's decoder and the file's pages.
//!
//! Left alone, the library takes a page's word for how much memory it needs, and unpacks gzip without any bound.
//! Brotli is unpacked here for a second reason: the library's feature for it would also build a large encoder.

use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use helixa_core::reading::{FREE_UNPACKED_MIB, MAX_PACKING_RATIO, max_unpacked_bytes};
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::format::source::Source;

/// What a value counts for in the limits.
const BYTES_PER_VALUE: u64 = 8;
/// A whole file may pack this many times better than one row group, which is in memory at once.
const FILE_PACKING_FACTOR: u64 = 10;
/// The widest number of a fixed length is a decimal of 128 bits.
const MAX_FIXED_BYTES: i32 = 16;
const TOO_LARGE: &str = "its pages unpack to more than the limit";
const BROTLI_BUFFER_BYTES: usize = 1 << 16;

/// Calls the library, which panics on some kinds of damage. That is the file's fault, so it becomes an error.
pub fn catching_panics<T>(call: impl FnOnce() -> Result<T>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(call)).map_err(|_| "its data contradict each other")?;
    // Each layer of the library puts its name in front.
    outcome.map_err(|error| error.to_string().rsplit("Parquet error: ").next().unwrap_or_default().to_owned())
}

fn refusal(cause: &str) -> ParquetError {
    ParquetError::General(cause.to_owned())
}

/// The values of some columns in a row group. A negative count becomes one that is past all limits.
pub fn values_in(group: &RowGroupMetaData, columns: &[usize]) -> u64 {
    let rows = group.num_rows() as u64;
    let values = columns.iter().map(|&position| rows.max(group.column(position).num_values() as u64));
    values.fold(0, u64::saturating_add).max(rows)
}

fn past_limit(source: &Source, what: &str, ratio: u64) -> helixa_core::Error {
    source.error(format!(
        "{what} unpacks to more than the limit of {FREE_UNPACKED_MIB} MiB plus {ratio} times its size; \
         if the file is not damaged, save it as several smaller files"
    ))
}

pub fn check_file(source: &Source, values: u64, file_bytes: u64) -> helixa_core::Result<()> {
    if values.saturating_mul(BYTES_PER_VALUE) > max_unpacked_bytes(FILE_PACKING_FACTOR * file_bytes) {
        return Err(past_limit(source, "this file", FILE_PACKING_FACTOR * MAX_PACKING_RATIO));
    }
    Ok(())
}

/// One row group, as the library's Arrow reader asks for it.
pub struct LimitedGroup<'a> {
    source: &'a Source,
    metadata: &'a ParquetMetaData,
    group: &'a RowGroupMetaData,
    /// What the pages of each column may unpack to.
    max_bytes: u64,
}

impl<'a> LimitedGroup<'a> {
    /// Refuses a group whose `columns` are too large according to the footer.
    pub fn new(
        source: &'a Source,
        metadata: &'a ParquetMetaData,
        index: usize,
        columns: &[usize],
        file_bytes: u64,
    ) -> helixa_core::Result<Self> {
        let group = metadata.row_group(index);
        let stored = group.columns().iter().map(|chunk| chunk.compressed_size() as u64).fold(0, u64::saturating_add);
        let max_bytes = max_unpacked_bytes(stored.min(file_bytes));
        if values_in(group, columns).saturating_mul(BYTES_PER_VALUE) > max_bytes {
            return Err(past_limit(source, "a row group", MAX_PACKING_RATIO));
        }
        Ok(Self { source, metadata, group, max_bytes })
    }

    pub fn rows(&self) -> usize {
        self.group.num_rows() as usize
    }
}

impl RowGroups for LimitedGroup<'_> {
    fn num_rows(&self) -> usize {
        self.rows()
    }

    /// Fetches the column in one read, where the library would make several for each page.
    fn column_chunks(&self, position: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.group.column(position);
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let bytes = self.source.bytes_at(start.try_into()?, chunk.compressed_size().try_into()?)?;
        Ok(Box::new(OneChunk(Some(Box::new(LimitedPages::new(bytes, chunk, self.rows(), self.max_bytes)?)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}

/// The unpacked size that a page's header states. The library allocates it, and has no way to ask for it first.
fn stated_bytes(header: &[u8]) -> Option<u64> {
    /// In Thrift's compact form, this announces an integer of 32 bits. The first is the page's kind.
    const INTEGER: u8 = 0x15;
    const MAX_INTEGER_BYTES: usize = 5;
    let [INTEGER, ..0x80, INTEGER, size @ ..] = header else { return None };
    let last = size.iter().take(MAX_INTEGER_BYTES).position(|byte| byte & 0x80 == 0)?;
    // Each byte has seven bits, the lowest come first, and the very lowest is the sign.
    Some(size[..=last].iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f)) >> 1)
}

/// The stored bytes of a column, which refuse to show the header of a page that is too large.
struct LimitedBytes {
    bytes: Bytes,
    max_page_bytes: u64,
}

impl Length for LimitedBytes {
    fn len(&self) -> u64 {
        self.bytes.len() as u64
    }
}

/// The library opens a reader at each page, but uses it only if it does not yet know the page's header.
struct PageHeader(Result<<Bytes as ChunkReader>::T, &'static str>);

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.as_mut().map_err(|cause| io::Error::other(*cause))?.read(buffer)
    }
}

impl ChunkReader for LimitedBytes {
    type T = PageHeader;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(PageHeader(match self.bytes.get(start as usize..).and_then(stated_bytes) {
            None => Err("the header of a page is broken"),
            Some(bytes) if bytes > self.max_page_bytes => Err(TOO_LARGE),
            Some(_) => Ok(self.bytes.get_read(start)?),
        }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.bytes.get_bytes(start, length)
    }
}

type Unpacker = fn(&[u8]) -> Box<dyn Read + '_>;

struct LimitedPages {
    pages: SerializedPageReader<LimitedBytes>,
    /// For the codecs that are not left to the library.
    unpacker: Option<Unpacker>,
    is_text: bool,
    /// By how much the longest entry of the dictionary exceeds what a value counts for.
    excess_bytes_per_value: u64,
    bytes_left: u64,
    values_left: u64,
}

impl LimitedPages {
    /// `bytes` are those of `chunk`, which may unpack to `max_bytes`.
    fn new(bytes: Bytes, chunk: &ColumnChunkMetaData, rows: usize, max_bytes: u64) -> Result<Self> {
        if chunk.column_type() == Type::FIXED_LEN_BYTE_ARRAY && chunk.column_descr().type_length() > MAX_FIXED_BYTES {
            return Err(refusal("its values have more than 128 bits; store plain numbers"));
        }
        let unpacker: Option<Unpacker> = match chunk.compression() {
            Compression::GZIP(_) => Some(|packed| Box::new(flate2::bufread::MultiGzDecoder::new(packed))),
            Compression::BROTLI(_) => {
                Some(|packed| Box::new(brotli_decompressor::Decompressor::new(packed, BROTLI_BUFFER_BYTES)))
            }
            _ => None,
        };
        let codec = if unpacker.is_some() { Compression::UNCOMPRESSED } else { chunk.compression() };
        let in_memory = chunk.clone().into_builder().set_dictionary_page_offset(None).set_data_page_offset(0);
        let in_memory = in_memory.set_compression(codec).build()?;
        let bytes = Arc::new(LimitedBytes { bytes, max_page_bytes: max_bytes });
        Ok(Self {
            pages: SerializedPageReader::new(bytes, &in_memory, rows, None)?,
            unpacker,
            is_text: chunk.column_type() == Type::BYTE_ARRAY,
            excess_bytes_per_value: 0,
            bytes_left: max_bytes,
            values_left: chunk.num_values().try_into()?,
        })
    }

    fn unpack(&self, page: &mut Page, unpacker: Unpacker) -> Result<()> {
        let (bytes, level_bytes) = match page {
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        };
        let (levels, packed) = bytes.split_at_checked(level_bytes).ok_or_else(|| refusal("a page is cut short"))?;
        let mut unpacked = levels.to_vec();
        if !packed.is_empty() {
            unpacker(packed).take(self.bytes_left + 1).read_to_end(&mut unpacked)?;
        }
        *bytes = unpacked.into();
        Ok(())
    }

    fn charge(&mut self, bytes: u64) -> Result<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(|| refusal(TOO_LARGE))?;
        Ok(())
    }

    fn admit(&mut self, mut page: Page) -> Result<Page> {
        if let Some(unpacker) = self.unpacker {
            self.unpack(&mut page, unpacker)?;
        }
        let values = u64::from(page.num_values());
        self.charge(page.buffer().len() as u64)?;
        if page.is_dictionary_page() {
            if self.is_text {
                self.excess_bytes_per_value = longest_text(page.buffer()).saturating_sub(BYTES_PER_VALUE);
            }
            // The library makes room for all entries that the page states.
            return if values * BYTES_PER_VALUE <= self.bytes_left { Ok(page) } else { Err(refusal(TOO_LARGE)) };
        }
        match page.encoding() {
            // The decoder copies a text for each row that refers to it.
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                self.charge(values * self.excess_bytes_per_value)?
            }
            // These encodings state a second number of values, for which the library makes room unchecked.
            Encoding::DELTA_BYTE_ARRAY | Encoding::DELTA_LENGTH_BYTE_ARRAY => {
                return Err(refusal("delta-encoded text and decimals are not read; store plain numbers"));
            }
            _ => {}
        }
        let surplus = || refusal("its pages have more values than the footer states");
        self.values_left = self.values_left.checked_sub(values).ok_or_else(surplus)?;
        Ok(page)
    }
}

/// In a dictionary, each text follows its length.
fn longest_text(mut entries: &[u8]) -> u64 {
    let mut longest = 0;
    while let Some((length, rest)) = entries.split_first_chunk() {
        let length = rest.len().min(u32::from_le_bytes(*length) as usize);
        longest = longest.max(length);
        entries = &rest[length..];
    }
    longest as u64
}

impl Iterator for LimitedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for LimitedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.pages.get_next_page()?.map(|page| self.admit(page)).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}
