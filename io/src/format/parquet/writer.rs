//! Writing Parquet: any thread encodes a row group, and one appends the groups to the file.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef};
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, ConvertedType, Repetition, Type as PhysicalType};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetMetaDataWriter,
};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::statistics::Statistics;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type, TypePtr};

use crate::format::batch::NamedBatch;

/// The encoder gets this many rows at a time. So the pages do not depend on how the rows were batched, and the
/// list of indices that the library makes for each call stays in the cache.
const ROWS_PER_WRITE: usize = 1 << 13;

/// The encoded columns of a row group.
pub struct Group(Vec<ArrowColumnChunk>);

pub struct Writer<W: Write> {
    file: SerializedFileWriter<W>,
    encoders: ArrowRowGroupWriterFactory,
}

/// Encodes one row group.
pub struct Encoder(Vec<ArrowColumnWriter>);

fn properties(example: &RecordBatch) -> WriterProperties {
    // An index of the pages would stay in memory until the file is closed.
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    // Measured floats do not shrink, and nobody skips rows by their range.
    for field in example.schema_ref().fields().iter().filter(|field| *field.data_type() == DataType::Float32) {
        properties = properties
            .set_column_compression(field.name().as_str().into(), Compression::UNCOMPRESSED)
            .set_column_statistics_enabled(field.name().as_str().into(), EnabledStatistics::None);
    }
    properties.build()
}

/// A column's type as format 1 states it. The library's conversion from Arrow would add a logical type.
fn column_type(field: &FieldRef) -> Result<TypePtr> {
    let (physical, converted) = match field.data_type() {
        DataType::Int32 => (PhysicalType::INT32, ConvertedType::NONE),
        DataType::Int64 => (PhysicalType::INT64, ConvertedType::NONE),
        DataType::UInt64 => (PhysicalType::INT64, ConvertedType::UINT_64),
        _ => (PhysicalType::FLOAT, ConvertedType::NONE),
    };
    let builder = Type::primitive_type_builder(field.name(), physical).with_converted_type(converted);
    builder.with_repetition(Repetition::REQUIRED).build().map(Arc::new)
}

impl<W: Write + Send> Writer<W> {
    pub fn create(file: W, NamedBatch { name, batch }: &NamedBatch) -> Result<Self> {
        let columns = batch.schema_ref().fields().iter().map(column_type).collect::<Result<_>>()?;
        let schema = Type::group_type_builder(name).with_fields(columns).build()?;
        let file = SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties(batch)))?;
        Ok(Self { encoders: ArrowRowGroupWriterFactory::try_new(&file, batch.schema())?, file })
    }

    pub fn encoder(&self) -> Result<Encoder> {
        // The index of the group only matters in an encrypted file.
        self.encoders.create_column_writers(0).map(Encoder)
    }

    pub fn append(&mut self, Group(columns): Group) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        columns.into_iter().try_for_each(|column| column.append_to_row_group(&mut group))?;
        group.close().map(drop)
    }

    /// Returns the file with all groups so far in it, and a footer for them.
    pub fn pause(&mut self) -> Result<(&mut W, Vec<u8>)> {
        let groups = self.file.flushed_row_groups().to_vec();
        let rows = groups.iter().map(|group| group.num_rows()).sum();
        let description = FileMetaData::new(1, rows, None, None, Arc::new(self.file.schema_descr().clone()), None);
        let mut footer = Vec::new();
        ParquetMetaDataWriter::new(&mut footer, &ParquetMetaData::new(description, groups)).finish()?;
        self.file.flush()?;
        Ok((self.file.inner_mut(), footer))
    }

    /// Appends the groups that a file had when it was [paused](Self::pause).
    pub fn append_again(&mut self, path: &Path, footer: Vec<u8>) -> Result<()> {
        let options = ParquetMetaDataOptions::new().with_encoding_stats_as_mask(false);
        let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
        let (file, metadata) = (File::open(path)?, reader.parse_and_finish(&Bytes::from(footer))?);
        for saved in metadata.row_groups() {
            let mut group = self.file.next_row_group()?;
            for column in saved.columns() {
                let summary = ColumnCloseResult {
                    bytes_written: column.compressed_size() as u64,
                    rows_written: saved.num_rows() as u64,
                    metadata: as_first_written(column)?,
                    bloom_filter: None,
                    column_index: None,
                    offset_index: None,
                };
                group.append_column(&file, summary)?;
            }
            group.close()?;
        }
        Ok(())
    }

    /// Writes the footer, and returns the file.
    pub fn finish(self) -> Result<W> {
        self.file.into_inner()
    }
}

/// Reading a footer forgets that a signed column has its range in the format's older fields too.
fn as_first_written(column: &ColumnChunkMetaData) -> Result<ColumnChunkMetaData> {
    let is_signed = column.column_descr().sort_order().is_signed();
    let statistics = match column.statistics().cloned() {
        Some(Statistics::Int32(range)) => range.with_backwards_compatible_min_max(is_signed).into(),
        Some(Statistics::Int64(range)) => range.with_backwards_compatible_min_max(is_signed).into(),
        _ => return Ok(column.clone()),
    };
    column.clone().into_builder().set_statistics(statistics).build()
}

impl Encoder {
    pub fn encode(mut self, batches: &[RecordBatch]) -> Result<Group> {
        let (mut slices, mut room) = (Vec::new(), ROWS_PER_WRITE);
        for batch in batches {
            let mut start = 0;
            while start < batch.num_rows() {
                let rows = room.min(batch.num_rows() - start);
                slices.push(batch.slice(start, rows));
                start += rows;
                room -= rows;
                if room == 0 {
                    self.write(&std::mem::take(&mut slices))?;
                    room = ROWS_PER_WRITE;
                }
            }
        }
        self.write(&slices)?;
        self.0.into_iter().map(ArrowColumnWriter::close).collect::<Result<_>>().map(Group)
    }

    fn write(&mut self, slices: &[RecordBatch]) -> Result<()> {
        let Some(first) = slices.first() else { return Ok(()) };
        let batch = concat_batches(first.schema_ref(), slices)?;
        for ((writer, field), array) in self.0.iter_mut().zip(batch.schema_ref().fields()).zip(batch.columns()) {
            compute_leaves(field, array)?.iter().try_for_each(|leaf| writer.write(leaf))?;
        }
        Ok(())
    }
}
