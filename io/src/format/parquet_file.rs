//! Reading Parquet files of numbers, or of lists of numbers.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use half::f16;
use helixa_core::reading::{FREE_UNPACKED_MIB, MAX_PACKING_RATIO, max_unpacked_bytes};
use helixa_core::{Error, Result};
use parquet::basic::{ConvertedType, LogicalType};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::schema::types::ColumnDescriptor;

use super::cells::{Cell, Column, ROUNDED_ADVICE, Values};
use super::column_names::plain;
use super::parquet_pages::{Pages, decode};

/// What a value counts for in the limits.
const BYTES_PER_VALUE: u64 = 8;
/// A whole file may pack so many times better than one row group, which is in memory at once.
const FILE_PACKING_FACTOR: u64 = 10;
/// Longer text is no number.
const MAX_TEXT_BYTES: usize = 64;

pub fn place(path: &Path, row: usize) -> String {
    format!("{}, row {}", path.display(), row + 1)
}

/// Holds the footer alone, so that several threads can read row groups at once.
pub struct Reader {
    pub path: PathBuf,
    footer: ParquetMetaData,
    file_bytes: u64,
    /// Of each column, in all row groups.
    values: Vec<u64>,
}

/// Why a column could not be read.
enum Fault {
    Broken(ParquetError),
    NoNumbers,
    /// What the first value that was not taken should have been.
    Value(&'static str),
    /// That value is a float too large to be an exact whole number.
    Rounded,
}

impl<E: Into<ParquetError>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}

/// A negative count becomes one that is past all limits.
fn values_of(group: &RowGroupMetaData, position: usize) -> u64 {
    (group.num_rows() as u64).max(group.column(position).num_values() as u64)
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |error| Error::input(error).at(path.display());
        let file = File::open(path).map_err(unreadable)?;
        let footer = decode(|| ParquetMetaDataReader::new().parse_and_finish(&file));
        let footer = footer.map_err(|error| Error::input(error).at(path.display()))?;
        let total =
            |position| footer.row_groups().iter().map(|group| values_of(group, position)).fold(0, u64::saturating_add);
        let values = (0..footer.file_metadata().schema_descr().num_columns()).map(total).collect();
        Ok(Self { path: path.to_owned(), file_bytes: file.metadata().map_err(unreadable)?.len(), footer, values })
    }

    /// pandas stores an index that counts evenly as a note alone. A wanted column must not go missing so.
    pub fn refuse_unstored<'a>(&self, mut wanted: impl Iterator<Item = &'a str>) -> Result<()> {
        let note =
            self.footer.file_metadata().key_value_metadata().into_iter().flatten().find(|own| own.key == "pandas");
        let note: serde_json::Value = note.and_then(|own| own.value.as_ref()?.parse().ok()).unwrap_or_default();
        let Some(index) = note["index_columns"][0]["name"].as_str().map(plain) else { return Ok(()) };
        if wanted.any(|name| name == index) && !self.header().iter().any(|name| plain(name) == index) {
            return Err(self.broken(format!("pandas has not stored the index `{index}`; save with `index=True`")));
        }
        Ok(())
    }

    pub fn header(&self) -> Vec<String> {
        self.footer.file_metadata().schema_descr().columns().iter().map(|column| column.path().string()).collect()
    }

    pub fn rows(&self) -> usize {
        self.footer.file_metadata().num_rows() as usize
    }

    pub fn groups(&self) -> usize {
        self.footer.num_row_groups()
    }

    pub fn rows_of(&self, group: usize) -> usize {
        self.footer.row_group(group).num_rows() as usize
    }

    /// Fills empty columns with a group that follows so many rows, and returns the number of its own.
    pub fn read_group(&self, group: usize, rows_before: usize, columns: &mut [Column]) -> Result<usize> {
        self.read(group, rows_before, columns, 0).map(|_| self.rows_of(group))
    }

    /// Fills the columns with the entries of their lists, and returns the length of each row's.
    pub fn read_lists(&self, columns: &mut [Column]) -> Result<Vec<usize>> {
        let lengths = (0..self.groups()).map(|group| self.read(group, 0, columns, 1));
        Ok(lengths.collect::<Result<Vec<_>>>()?.concat())
    }

    fn broken(&self, cause: impl Display) -> Error {
        Error::input(cause).at(self.path.display())
    }

    /// Refuses what the footer shows to be too large. Returns how many bytes the group may unpack to.
    fn check_size(&self, group: usize, columns: &[Column]) -> Result<u64> {
        let group = self.footer.row_group(group);
        let stored = group.columns().iter().map(|chunk| chunk.compressed_size() as u64).fold(0, u64::saturating_add);
        let most = max_unpacked_bytes(stored.min(self.file_bytes));
        let bytes = |values: &dyn Fn(usize) -> u64| {
            let sum = columns.iter().map(|column| values(column.position)).fold(0, u64::saturating_add);
            sum.max(group.num_rows() as u64).saturating_mul(BYTES_PER_VALUE)
        };
        let (part, ratio) = if bytes(&|position| values_of(group, position)) > most {
            ("a row group", MAX_PACKING_RATIO)
        } else if bytes(&|position| self.values[position]) > max_unpacked_bytes(FILE_PACKING_FACTOR * self.file_bytes) {
            ("this file", FILE_PACKING_FACTOR * MAX_PACKING_RATIO)
        } else {
            return Ok(most);
        };
        Err(self.broken(format!(
            "{part} unpacks to more than the limit of {FREE_UNPACKED_MIB} MiB plus {ratio} times its size; \
             if that is right, save it as several smaller files"
        )))
    }

    /// `depth` is 1 for lists, whose lengths it returns, and 0 for plain numbers.
    fn read(&self, group: usize, rows_before: usize, columns: &mut [Column], depth: i16) -> Result<Vec<usize>> {
        let mut file = File::open(&self.path).map_err(|error| self.broken(error))?;
        let (rows, max_bytes, mut common) = (self.rows_of(group), self.check_size(group, columns)?, None);
        for Column { position, name, values } in columns {
            let (chunk, earlier) = (self.footer.row_group(group).column(*position), values.rows());
            let lengths = if chunk.column_descr().max_rep_level() == depth {
                read_chunk(&mut file, chunk, rows, max_bytes, values)
            } else {
                Err(Fault::NoNumbers)
            };
            let at_value = |cause: String| Error::input(cause).at(place(&self.path, rows_before + values.rows()));
            let lengths = lengths.map_err(|fault| match fault {
                Fault::Broken(error) => self.broken(format!("column `{name}`: {error}")),
                Fault::NoNumbers if depth == 0 => self.broken(format!("column `{name}` must hold plain numbers")),
                Fault::NoNumbers => self.broken(format!("column `{name}` must hold lists of numbers")),
                Fault::Value(demand) => at_value(format!("`{name}` must be {demand}")),
                Fault::Rounded => at_value(format!("`{name}` must be a whole number; {ROUNDED_ADVICE}")),
            })?;
            if rows != if depth == 0 { values.rows() - earlier } else { lengths.len() } {
                return Err(self.broken(format!("column `{name}` is cut short")));
            }
            if *common.get_or_insert_with(|| lengths.clone()) != lengths {
                return Err(self.broken(format!("the lists of column `{name}` are not as long as the others")));
            }
        }
        Ok(common.unwrap_or_default())
    }
}

/// Fetches a column of a row group in one read, where the library would make several for each page.
fn open_chunk(
    file: &mut File,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    max_bytes: u64,
) -> Result<ColumnReader, Fault> {
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
    let length = u64::try_from(chunk.compressed_size())?;
    file.seek(SeekFrom::Start(start.try_into()?))?;
    let mut bytes = Vec::with_capacity(length.min(file.metadata()?.len()) as usize);
    file.take(length).read_to_end(&mut bytes)?;
    let pages = decode(|| Pages::new(Bytes::from(bytes), chunk, rows, max_bytes))?;
    Ok(get_column_reader(chunk.column_descr_ptr(), Box::new(pages)))
}

fn decimal(digits: i128, scale: i32) -> Cell {
    match 10i128.checked_pow(scale as u32) {
        Some(unit) if digits % unit == 0 => Cell::Whole(digits / unit),
        _ => Cell::Float(digits as f64 / 10f64.powi(scale)),
    }
}

/// A decimal's digits are a signed number with its highest byte first.
fn digits_of(bytes: &[u8]) -> Option<i128> {
    let (&first, rest) = bytes.split_first().filter(|_| bytes.len() <= size_of::<i128>())?;
    Some(rest.iter().fold((first as i8).into(), |sum: i128, &byte| sum << 8 | i128::from(byte)))
}

/// Appends to `values`, and returns the lengths of the lists, if it holds any.
fn read_chunk(
    file: &mut File,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    max_bytes: u64,
    values: &mut Values,
) -> Result<Vec<usize>, Fault> {
    use ColumnReader::*;
    use ConvertedType::{DECIMAL, ENUM, INT_8, INT_16, INT_32, INT_64, NONE, UINT_8, UINT_16, UINT_32, UINT_64, UTF8};
    if rows == 0 {
        return Ok(Vec::new());
    }
    let descriptor = chunk.column_descr();
    let (target, scale) = (Target { rows, descriptor, values }, descriptor.type_scale());
    let is_half = descriptor.logical_type_ref() == Some(&LogicalType::Float16);
    let whole = |value: i128| Some(Cell::Whole(value));
    let of_bytes = |bytes: &[u8]| Some(decimal(digits_of(bytes)?, scale));
    match (open_chunk(file, chunk, rows, max_bytes)?, descriptor.converted_type()) {
        (BoolColumnReader(reader), _) => target.fill(reader, |&value| whole(value.into())),
        (Int32ColumnReader(reader), NONE | INT_8 | INT_16 | INT_32) => {
            target.fill(reader, |&value| whole(value.into()))
        }
        (Int64ColumnReader(reader), NONE | INT_64) => target.fill(reader, |&value| whole(value.into())),
        (Int32ColumnReader(reader), UINT_8 | UINT_16 | UINT_32) => {
            target.fill(reader, |&value| whole((value as u32).into()))
        }
        (Int64ColumnReader(reader), UINT_64) => target.fill(reader, |&value| whole((value as u64).into())),
        (FloatColumnReader(reader), _) => target.fill_floats(reader, f32::MANTISSA_DIGITS, |&value| Some(value.into())),
        (DoubleColumnReader(reader), _) => target.fill_floats(reader, f64::MANTISSA_DIGITS, |&value| Some(value)),
        (FixedLenByteArrayColumnReader(reader), _) if is_half => {
            target.fill_floats(reader, f16::MANTISSA_DIGITS, |value| {
                Some(f16::from_le_bytes(value.data().try_into().ok()?).to_f64())
            })
        }
        (Int32ColumnReader(reader), DECIMAL) => target.fill(reader, |&value| Some(decimal(value.into(), scale))),
        (Int64ColumnReader(reader), DECIMAL) => target.fill(reader, |&value| Some(decimal(value.into(), scale))),
        (FixedLenByteArrayColumnReader(reader), DECIMAL) => target.fill(reader, |value| of_bytes(value.data())),
        (ByteArrayColumnReader(reader), DECIMAL) => target.fill(reader, |value| of_bytes(value.data())),
        // The categories of Polars are always text.
        (ByteArrayColumnReader(reader), UTF8 | ENUM) => target.fill(reader, |value| {
            Cell::parse(str::from_utf8(Some(value.data()).filter(|text| text.len() <= MAX_TEXT_BYTES)?).ok()?.trim())
        }),
        _ => Err(Fault::NoNumbers),
    }
}

struct Target<'a> {
    rows: usize,
    descriptor: &'a ColumnDescriptor,
    values: &'a mut Values,
}

impl Target<'_> {
    /// A float with so many binary digits holds only whole numbers below their power of two exactly.
    fn fill_floats<T: DataType>(
        self,
        reader: ColumnReaderImpl<T>,
        digits: u32,
        convert: impl Fn(&T::T) -> Option<f64>,
    ) -> Result<Vec<usize>, Fault> {
        if !self.values.are_whole() {
            return self.fill(reader, |value| convert(value).map(Cell::Float));
        }
        let is_rounded = |value: f64| value.is_finite() && value.abs() >= (1u64 << digits) as f64;
        self.fill_or(reader, Fault::Rounded, |own| convert(own).filter(|&own| !is_rounded(own)).map(Cell::Float))
    }

    fn fill<T: DataType>(
        self,
        reader: ColumnReaderImpl<T>,
        convert: impl Fn(&T::T) -> Option<Cell>,
    ) -> Result<Vec<usize>, Fault> {
        self.fill_or(reader, Fault::Value("a number"), convert)
    }

    /// Stops with `unfit` at a value that does not convert.
    fn fill_or<T: DataType>(
        self,
        mut reader: ColumnReaderImpl<T>,
        unfit: Fault,
        convert: impl Fn(&T::T) -> Option<Cell>,
    ) -> Result<Vec<usize>, Fault> {
        let (mut levels, mut repeats) = (Vec::new(), Vec::new());
        let mut stored = Vec::with_capacity(self.rows);
        decode(|| reader.read_records(self.rows, Some(&mut levels), Some(&mut repeats), &mut stored))?;
        // A lower level than this stands for an empty list.
        let (entry, present) = (self.descriptor.repeated_ancestor_def_level(), self.descriptor.max_def_level());
        let mut lengths = Vec::new();
        for (&repeat, &level) in repeats.iter().zip(&levels) {
            let length = if repeat == 0 { 0 } else { lengths.pop().unwrap_or(0) };
            lengths.push(length + usize::from(level >= entry));
        }
        let has_gaps = levels.len() > stored.len();
        // This search is compiled away for the types whose values all convert.
        let first_unfit = stored.iter().position(|value| convert(value).is_none());
        let mut stored =
            stored[..first_unfit.unwrap_or(stored.len())].iter().map(|value| convert(value).unwrap_or(Cell::Empty));
        let outcome = if has_gaps {
            let cell = |level| if level == present { stored.next() } else { Some(Cell::Empty) };
            self.values.extend(levels.into_iter().filter(|&level| level >= entry).map_while(cell))
        } else {
            self.values.extend(stored)
        };
        outcome.map_err(Fault::Value)?;
        if first_unfit.is_some() { Err(unfit) } else { Ok(lengths) }
    }
}
