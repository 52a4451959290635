//! Reading Parquet files of numbers, or of lists of numbers.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use helixa_core::{Error, Result};
use parquet::basic::ConvertedType;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescriptor;

use super::cells::{Cell, Column, Values};

/// Room is made for at most so many values on the word of a footer, which may be corrupt.
const MAX_RESERVED_VALUES: usize = 1 << 24;

pub fn place(path: &Path, row: usize) -> String {
    format!("{}, row {}", path.display(), row + 1)
}

/// Holds the footer alone, so that several threads can read row groups at once.
pub struct Reader {
    pub path: PathBuf,
    footer: ParquetMetaData,
}

/// Why a column could not be read.
enum Fault {
    Broken(ParquetError),
    NoNumbers,
    /// What the first value that was not taken should have been.
    Value(&'static str),
}

impl<E: Into<ParquetError>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let footer = File::open(path).map_err(|error| Error::input(error).at(path.display()))?;
        let footer = ParquetMetaDataReader::new().parse_and_finish(&footer);
        Ok(Self { path: path.to_owned(), footer: footer.map_err(|error| Error::input(error).at(path.display()))? })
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

    /// `depth` is 1 for lists, whose lengths it returns, and 0 for plain numbers.
    fn read(&self, group: usize, rows_before: usize, columns: &mut [Column], depth: i16) -> Result<Vec<usize>> {
        let mut file = File::open(&self.path).map_err(|error| self.broken(error))?;
        let (rows, mut common) = (self.rows_of(group), None);
        for Column { position, name, values } in columns {
            let (chunk, earlier) = (self.footer.row_group(group).column(*position), values.rows());
            let lengths = if chunk.column_descr().max_rep_level() == depth {
                read_chunk(&mut file, chunk, rows, values)
            } else {
                Err(Fault::NoNumbers)
            };
            let lengths = lengths.map_err(|fault| match fault {
                Fault::Broken(error) => self.broken(format!("column `{name}`: {error}")),
                Fault::NoNumbers if depth == 0 => self.broken(format!("column `{name}` must hold plain numbers")),
                Fault::NoNumbers => self.broken(format!("column `{name}` must hold lists of numbers")),
                Fault::Value(demand) => Error::input(format!("`{name}` must be {demand}"))
                    .at(place(&self.path, rows_before + values.rows())),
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
fn open_chunk(file: &mut File, chunk: &ColumnChunkMetaData, rows: usize) -> Result<ColumnReader, Fault> {
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
    let length = u64::try_from(chunk.compressed_size())?;
    file.seek(SeekFrom::Start(start.try_into()?))?;
    let mut bytes = Vec::with_capacity(length.min(file.metadata()?.len()) as usize);
    file.take(length).read_to_end(&mut bytes)?;
    let moved = chunk.clone().into_builder().set_dictionary_page_offset(None).set_data_page_offset(0).build()?;
    let pages = SerializedPageReader::new(Arc::new(Bytes::from(bytes)), &moved, rows, None)?;
    Ok(get_column_reader(chunk.column_descr_ptr(), Box::new(pages)))
}

/// Appends to `values`, and returns the lengths of the lists, if it holds any.
fn read_chunk(
    file: &mut File,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    values: &mut Values,
) -> Result<Vec<usize>, Fault> {
    use ConvertedType::{INT_8, INT_16, INT_32, INT_64, NONE, UINT_8, UINT_16, UINT_32, UINT_64};
    let descriptor = chunk.column_descr();
    let is_unsigned = matches!(descriptor.converted_type(), UINT_8 | UINT_16 | UINT_32 | UINT_64);
    if !is_unsigned && !matches!(descriptor.converted_type(), NONE | INT_8 | INT_16 | INT_32 | INT_64) {
        return Err(Fault::NoNumbers);
    }
    if rows == 0 {
        return Ok(Vec::new());
    }
    let target = Target { rows, descriptor, values };
    let whole = |signed: i128, unsigned: i128| Cell::Whole(if is_unsigned { unsigned } else { signed });
    match open_chunk(file, chunk, rows)? {
        ColumnReader::BoolColumnReader(reader) => target.fill(reader, |value| Cell::Whole(value.into())),
        ColumnReader::Int32ColumnReader(reader) => {
            target.fill(reader, |value| whole(value.into(), (value as u32).into()))
        }
        ColumnReader::Int64ColumnReader(reader) => {
            target.fill(reader, |value| whole(value.into(), (value as u64).into()))
        }
        ColumnReader::FloatColumnReader(reader) => target.fill(reader, |value| Cell::Float(value.into())),
        ColumnReader::DoubleColumnReader(reader) => target.fill(reader, Cell::Float),
        _ => Err(Fault::NoNumbers),
    }
}

struct Target<'a> {
    rows: usize,
    descriptor: &'a ColumnDescriptor,
    values: &'a mut Values,
}

impl Target<'_> {
    fn fill<T: DataType>(
        self,
        mut reader: ColumnReaderImpl<T>,
        convert: impl Fn(T::T) -> Cell,
    ) -> Result<Vec<usize>, Fault> {
        let (mut levels, mut repeats) = (Vec::new(), Vec::new());
        let mut stored = Vec::with_capacity(self.rows.min(MAX_RESERVED_VALUES));
        reader.read_records(self.rows, Some(&mut levels), Some(&mut repeats), &mut stored)?;
        // A lower level than this stands for an empty list.
        let (entry, present) = (self.descriptor.repeated_ancestor_def_level(), self.descriptor.max_def_level());
        let mut lengths = Vec::new();
        for (&repeat, &level) in repeats.iter().zip(&levels) {
            let length = if repeat == 0 { 0 } else { lengths.pop().unwrap_or(0) };
            lengths.push(length + usize::from(level >= entry));
        }
        let has_gaps = levels.len() > stored.len();
        let mut stored = stored.into_iter().map(convert);
        let outcome = if has_gaps {
            let cell = |level| if level == present { stored.next().unwrap_or(Cell::Empty) } else { Cell::Empty };
            self.values.extend(levels.into_iter().filter(|&level| level >= entry).map(cell))
        } else {
            self.values.extend(stored)
        };
        outcome.map(|()| lengths).map_err(Fault::Value)
    }
}
