//! The pages of a Parquet column, held to the limits. The library takes their headers' word for how
//! much memory they need, and unpacks gzip without any bound.

use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

/// In Thrift's compact form: the next field follows, and is an integer of 32 bits.
const NEXT_INTEGER: u8 = 0x15;
const MAX_INTEGER_BYTES: usize = 5;
const TOO_LARGE: &str = "its pages unpack to more than the limit";
const BROTLI_BUFFER_BYTES: usize = 1 << 16;

/// Calls the library, which panics on some kinds of damage. That is the file's fault, so it becomes an error.
pub fn decode<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(call));
    outcome.unwrap_or_else(|_| Err(refusal("the file is damaged")))
}

fn refusal(cause: &str) -> ParquetError {
    ParquetError::General(cause.to_owned())
}

fn too_large() -> ParquetError {
    refusal(TOO_LARGE)
}

/// The unpacked size that a page's header states, which follows the page's kind.
fn stated_bytes(header: &[u8]) -> Option<u64> {
    let [NEXT_INTEGER, ..0x80, NEXT_INTEGER, size @ ..] = header else { return None };
    let last = size.iter().take(MAX_INTEGER_BYTES).position(|byte| byte & 0x80 == 0)?;
    // Seven bits a byte, the lowest first, and the very lowest for the sign.
    Some(size[..=last].iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f)) >> 1)
}

struct Stored {
    bytes: Bytes,
    max_page_bytes: u64,
}

impl Length for Stored {
    fn len(&self) -> u64 {
        self.bytes.len() as u64
    }
}

/// The library opens a reader at each page, and uses it only if it does not yet know the page's header.
struct PageHeader(Result<<Bytes as ChunkReader>::T, &'static str>);

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.as_mut().map_err(|cause| io::Error::other(*cause))?.read(buffer)
    }
}

impl ChunkReader for Stored {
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

type Unpack = fn(&[u8]) -> Box<dyn Read + '_>;

pub struct Pages {
    inner: SerializedPageReader<Stored>,
    /// For the codecs that are not left to the library.
    unpack: Option<Unpack>,
    has_dictionary: bool,
    bytes_left: u64,
    values_left: u64,
}

impl Pages {
    /// `bytes` are those of `chunk`, which may unpack to `max_bytes`.
    pub fn new(bytes: Bytes, chunk: &ColumnChunkMetaData, rows: usize, max_bytes: u64) -> Result<Self> {
        let unpack: Option<Unpack> = match chunk.compression() {
            Compression::GZIP(_) => Some(|packed| Box::new(flate2::bufread::MultiGzDecoder::new(packed))),
            Compression::BROTLI(_) => {
                Some(|packed| Box::new(brotli_decompressor::Decompressor::new(packed, BROTLI_BUFFER_BYTES)))
            }
            _ => None,
        };
        let codec = if unpack.is_some() { Compression::UNCOMPRESSED } else { chunk.compression() };
        let moved = chunk.clone().into_builder().set_dictionary_page_offset(None).set_data_page_offset(0);
        let (moved, stored) = (moved.set_compression(codec).build()?, Stored { bytes, max_page_bytes: max_bytes });
        let inner = SerializedPageReader::new(Arc::new(stored), &moved, rows, None)?;
        Ok(Self {
            inner,
            unpack,
            has_dictionary: false,
            bytes_left: max_bytes,
            values_left: chunk.num_values().try_into()?,
        })
    }

    fn unpack(&self, page: &mut Page, unpack: Unpack) -> Result<()> {
        let (bytes, plain) = match page {
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        };
        let (levels, packed) = bytes.split_at_checked(plain).ok_or_else(|| refusal("a page is cut short"))?;
        let mut unpacked = levels.to_vec();
        if !packed.is_empty() {
            unpack(packed).take(self.bytes_left + 1).read_to_end(&mut unpacked)?;
        }
        *bytes = unpacked.into();
        Ok(())
    }

    fn admit(&mut self, mut page: Page) -> Result<Page> {
        self.unpack.map(|unpack| self.unpack(&mut page, unpack)).transpose()?;
        let (bytes, values) = (page.buffer().len() as u64, u64::from(page.num_values()));
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(too_large)?;
        if page.is_dictionary_page() {
            self.has_dictionary = true;
            // The widest thing that an entry is decoded to.
            let fits = values <= bytes && values * size_of::<ByteArray>() as u64 <= self.bytes_left;
            return if fits { Ok(page) } else { Err(too_large()) };
        }
        if matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY) && !self.has_dictionary {
            return Err(refusal("its dictionary is missing"));
        }
        // These state a number of values of their own, for which the library makes room.
        if matches!(page.encoding(), Encoding::DELTA_BYTE_ARRAY | Encoding::DELTA_LENGTH_BYTE_ARRAY) {
            return Err(refusal("delta-encoded text and decimals are not read; store plain numbers"));
        }
        let surplus = || refusal("its pages have more values than the footer states");
        self.values_left = self.values_left.checked_sub(values).ok_or_else(surplus)?;
        Ok(page)
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.inner.get_next_page()?.map(|page| self.admit(page)).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.inner.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.inner.skip_next_page()
    }
}
