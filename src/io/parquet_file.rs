//! Parquet files of numbers, or of lists of numbers.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use helixa_core::{Error, Result};
use parquet::basic::{Compression, ConvertedType, Repetition, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{DataType, FloatType, Int32Type, Int64Type};
use parquet::errors::Result as ParquetResult;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescriptor, Type};

use super::frame::{Cell, Column};
use super::sheets::{Sheet, Values};

const ROWS_PER_GROUP: usize = 1 << 19;

pub fn place(path: &Path, row: usize) -> String {
    format!("{}, row {}", path.display(), row + 1)
}

pub struct Reader<'a> {
    path: &'a Path,
    file: SerializedFileReader<File>,
}

impl<'a> Reader<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::input(error).at(path.display()))?;
        Ok(Self {
            path,
            file: SerializedFileReader::new(file).map_err(|error| Error::input(error).at(path.display()))?,
        })
    }

    pub fn header(&self) -> Vec<String> {
        self.file
            .metadata()
            .file_metadata()
            .schema_descr()
            .columns()
            .iter()
            .map(|column| column.path().string())
            .collect()
    }

    /// Fills the columns, and returns the number of rows.
    pub fn read(&self, columns: &mut [Column]) -> Result<usize> {
        self.read_all(columns, 0).map(|(rows, _)| rows)
    }

    /// Fills the columns with the entries of their lists, and returns the length of each row's.
    pub fn read_lists(&self, columns: &mut [Column]) -> Result<Vec<usize>> {
        self.read_all(columns, 1).map(|(_, lengths)| lengths)
    }

    /// `depth` is 1 for lists and 0 for plain numbers.
    fn read_all(&self, columns: &mut [Column], depth: i16) -> Result<(usize, Vec<usize>)> {
        let broken = |cause: String| Error::input(cause).at(self.path.display());
        let (mut rows, mut lengths) = (0, Vec::new());
        for index in 0..self.file.num_row_groups() {
            let group = self.file.get_row_group(index).map_err(|error| broken(error.to_string()))?;
            let group_rows = group.metadata().num_rows() as usize;
            let mut common: Option<(usize, Vec<usize>)> = None;
            for column in &mut *columns {
                let descriptor = group.metadata().column(column.position).column_descr();
                let read = group
                    .get_column_reader(column.position)
                    .and_then(|reader| read_cells(reader, descriptor, group_rows));
                let read = read.map_err(|error| broken(format!("column `{}`: {error}", column.name)))?;
                let kind = if depth == 0 { "plain numbers" } else { "lists of numbers" };
                let (cells, own_lengths) = read
                    .filter(|_| descriptor.max_rep_level() == depth)
                    .ok_or_else(|| broken(format!("column `{}` must hold {kind}", column.name)))?;
                if group_rows != if depth == 0 { cells.len() } else { own_lengths.len() } {
                    return Err(broken(format!("column `{}` is cut short", column.name)));
                }
                if common.get_or_insert_with(|| (cells.len(), own_lengths.clone())).1 != own_lengths {
                    return Err(broken(format!("the lists of column `{}` are not as long as the others", column.name)));
                }
                for (row, cell) in cells.into_iter().enumerate() {
                    let demand = column
                        .values
                        .push(cell)
                        .map_err(|demand| Error::input(format!("`{}` must be {demand}", column.name)));
                    demand.map_err(|error| error.at(place(self.path, rows + row)))?;
                }
            }
            let (own_rows, own_lengths) = common.unwrap_or((group_rows, Vec::new()));
            rows += own_rows;
            lengths.extend(own_lengths);
        }
        Ok((rows, lengths))
    }
}

/// A column's values and, if it holds lists, their lengths.
type Cells = (Vec<Cell>, Vec<usize>);

/// `None` if the column does not hold numbers.
fn read_cells(reader: ColumnReader, descriptor: &ColumnDescriptor, rows: usize) -> ParquetResult<Option<Cells>> {
    use ConvertedType::{INT_8, INT_16, INT_32, INT_64, NONE, UINT_8, UINT_16, UINT_32, UINT_64};
    let is_unsigned = matches!(descriptor.converted_type(), UINT_8 | UINT_16 | UINT_32 | UINT_64);
    if !is_unsigned && !matches!(descriptor.converted_type(), NONE | INT_8 | INT_16 | INT_32 | INT_64) {
        return Ok(None);
    }
    let whole = |signed: i128, unsigned: i128| Cell::Whole(if is_unsigned { unsigned } else { signed });
    Ok(Some(match reader {
        ColumnReader::BoolColumnReader(reader) => {
            read_typed(reader, rows, descriptor, |value| Cell::Whole(value.into()))?
        }
        ColumnReader::Int32ColumnReader(reader) => {
            read_typed(reader, rows, descriptor, |value| whole(value.into(), (value as u32).into()))?
        }
        ColumnReader::Int64ColumnReader(reader) => {
            read_typed(reader, rows, descriptor, |value| whole(value.into(), (value as u64).into()))?
        }
        ColumnReader::FloatColumnReader(reader) => {
            read_typed(reader, rows, descriptor, |value| Cell::Float(value.into()))?
        }
        ColumnReader::DoubleColumnReader(reader) => read_typed(reader, rows, descriptor, Cell::Float)?,
        _ => return Ok(None),
    }))
}

fn read_typed<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    rows: usize,
    descriptor: &ColumnDescriptor,
    convert: impl Fn(T::T) -> Cell,
) -> ParquetResult<Cells> {
    let (mut levels, mut repeats, mut values) = (Vec::new(), Vec::new(), Vec::new());
    reader.read_records(rows, Some(&mut levels), Some(&mut repeats), &mut values)?;
    let (mut values, present) = (values.into_iter().map(convert), descriptor.max_def_level());
    if present == 0 {
        return Ok((values.collect(), Vec::new()));
    }
    // A lower level than this stands for an empty list.
    let entry = descriptor.repeated_ancestor_def_level();
    let mut lengths = Vec::new();
    for (&repeat, &level) in repeats.iter().zip(&levels) {
        let length = if repeat == 0 { 0 } else { lengths.pop().unwrap_or(0) };
        lengths.push(length + usize::from(level >= entry));
    }
    let cell = |level| if level == present { values.next().unwrap_or(Cell::Empty) } else { Cell::Empty };
    Ok((levels.into_iter().filter(|&level| level >= entry).map(cell).collect(), lengths))
}

pub struct Writer {
    file: SerializedFileWriter<File>,
    /// The rows of the next group.
    waiting: Vec<Sheet>,
}

impl Writer {
    pub fn create(file: File, example: &Sheet) -> ParquetResult<Self> {
        let field = |(name, values): &(&str, Values)| {
            let (physical, converted) = match values {
                Values::Small(_) => (Physical::INT32, ConvertedType::NONE),
                Values::Large(_) => (Physical::INT64, ConvertedType::NONE),
                Values::Ids(_) => (Physical::INT64, ConvertedType::UINT_64),
                Values::Floats(_) => (Physical::FLOAT, ConvertedType::NONE),
            };
            Type::primitive_type_builder(name, physical)
                .with_converted_type(converted)
                .with_repetition(Repetition::REQUIRED)
                .build()
                .map(Arc::new)
        };
        let schema = Type::group_type_builder(example.name)
            .with_fields(example.columns.iter().map(field).collect::<ParquetResult<_>>()?)
            .build()?;
        let mut properties =
            WriterProperties::builder().set_compression(Compression::SNAPPY).set_dictionary_enabled(false);
        // Measured floats do not shrink, and nobody skips rows by their range. Both cost the one writing thread time.
        for (name, _) in example.columns.iter().filter(|(_, values)| matches!(values, Values::Floats(_))) {
            properties = properties
                .set_column_compression((*name).into(), Compression::UNCOMPRESSED)
                .set_column_statistics_enabled((*name).into(), EnabledStatistics::None);
        }
        let properties = properties.build();
        Ok(Self { file: SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties))?, waiting: Vec::new() })
    }

    pub fn write(&mut self, sheet: Sheet) -> ParquetResult<()> {
        if sheet.rows() > 0 {
            self.waiting.push(sheet);
        }
        if self.waiting.iter().map(Sheet::rows).sum::<usize>() >= ROWS_PER_GROUP { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> ParquetResult<()> {
        let mut group = self.file.next_row_group()?;
        let mut index = 0;
        while let Some(mut column) = group.next_column()? {
            for sheet in &self.waiting {
                match &sheet.columns[index].1 {
                    Values::Small(values) => column.typed::<Int32Type>().write_batch(values, None, None),
                    Values::Large(values) => column.typed::<Int64Type>().write_batch(values, None, None),
                    Values::Ids(values) => {
                        column.typed::<Int64Type>().write_batch(bytemuck::cast_slice(values), None, None)
                    }
                    Values::Floats(values) => column.typed::<FloatType>().write_batch(values, None, None),
                }?;
            }
            column.close()?;
            index += 1;
        }
        self.waiting.clear();
        group.close().map(drop)
    }

    pub fn finish(mut self) -> ParquetResult<()> {
        if !self.waiting.is_empty() {
            self.flush()?;
        }
        self.file.close().map(drop)
    }
}
