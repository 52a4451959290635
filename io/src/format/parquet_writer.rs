//! Writing Parquet: any thread encodes a row group, and one appends the groups to the file.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use helixa_core::table::{Column, Scalar};
use parquet::basic::{Compression, ConvertedType, Repetition, Type as Physical};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::errors::Result;
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetMetaDataWriter,
};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type};

use super::batch::NamedBatch;

/// The bytes of each column, with what the file's footer must say of them.
pub struct Group(Vec<(Bytes, ColumnCloseResult)>);

pub struct Writer<W: Write>(SerializedFileWriter<W>);

pub struct Encoder {
    columns: Vec<ColumnDescPtr>,
    properties: Arc<WriterProperties>,
}

impl<W: Write + Send> Writer<W> {
    pub fn create(file: W, example: &NamedBatch) -> Result<Self> {
        let field = |(name, values): &(&str, Column)| {
            let (physical, converted) = match values {
                Column::I32(_) => (Physical::INT32, ConvertedType::NONE),
                Column::I64(_) => (Physical::INT64, ConvertedType::NONE),
                Column::U64(_) => (Physical::INT64, ConvertedType::UINT_64),
                _ => (Physical::FLOAT, ConvertedType::NONE),
            };
            Type::primitive_type_builder(name, physical)
                .with_converted_type(converted)
                .with_repetition(Repetition::REQUIRED)
                .build()
                .map(Arc::new)
        };
        let schema = Type::group_type_builder(example.name)
            .with_fields(example.columns().iter().map(field).collect::<Result<_>>()?)
            .build()?;
        // An index of the pages would stay in memory until the file is closed.
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        // Measured floats do not shrink, and nobody skips rows by their range.
        for (name, _) in example.columns().iter().filter(|(_, values)| matches!(values, Column::F32(_))) {
            properties = properties
                .set_column_compression((*name).into(), Compression::UNCOMPRESSED)
                .set_column_statistics_enabled((*name).into(), EnabledStatistics::None);
        }
        SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build())).map(Self)
    }

    pub fn encoder(&self) -> Encoder {
        Encoder { columns: self.0.schema_descr().columns().to_vec(), properties: self.0.properties().clone() }
    }

    pub fn append(&mut self, Group(columns): Group) -> Result<()> {
        let mut group = self.0.next_row_group()?;
        columns.into_iter().try_for_each(|(bytes, summary)| group.append_column(&bytes, summary))?;
        group.close().map(drop)
    }

    /// Returns the file with all groups so far in it, and a footer for them.
    pub fn pause(&mut self) -> Result<(&mut W, Vec<u8>)> {
        let (groups, mut footer) = (self.0.flushed_row_groups().to_vec(), Vec::new());
        let (rows, schema) = (groups.iter().map(|group| group.num_rows()).sum(), self.0.schema_descr().clone());
        let file = FileMetaData::new(1, rows, None, None, Arc::new(schema), None);
        ParquetMetaDataWriter::new(&mut footer, &ParquetMetaData::new(file, groups)).finish()?;
        self.0.flush()?;
        Ok((self.0.inner_mut(), footer))
    }

    /// Appends the groups that a file had when it was [paused](Self::pause).
    pub fn append_again(&mut self, path: &Path, footer: Vec<u8>) -> Result<()> {
        let options = ParquetMetaDataOptions::new().with_encoding_stats_as_mask(false);
        let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
        let (file, described) = (File::open(path)?, reader.parse_and_finish(&Bytes::from(footer))?);
        for known in described.row_groups() {
            let mut group = self.0.next_row_group()?;
            for column in known.columns() {
                // Reading forgets that a signed column has its range in the older fields too.
                let (is_signed, builder) =
                    (column.column_descr().sort_order().is_signed(), column.clone().into_builder());
                let builder = match column.statistics().cloned() {
                    Some(Statistics::Int32(own)) => {
                        builder.set_statistics(own.with_backwards_compatible_min_max(is_signed).into())
                    }
                    Some(Statistics::Int64(own)) => {
                        builder.set_statistics(own.with_backwards_compatible_min_max(is_signed).into())
                    }
                    _ => builder,
                };
                let summary = ColumnCloseResult {
                    bytes_written: column.compressed_size() as u64,
                    rows_written: known.num_rows() as u64,
                    metadata: builder.build()?,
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
        self.0.into_inner()
    }
}

impl Encoder {
    pub fn encode(&self, rows: &[(Arc<NamedBatch>, Range<usize>)]) -> Result<Group> {
        let column = |(index, descriptor): (usize, &ColumnDescPtr)| {
            let parts: Vec<_> = rows.iter().map(|(sheet, rows)| (sheet.columns()[index].1, rows)).collect();
            let mut bytes = TrackedWrite::new(Vec::new());
            let pages = Box::new(SerializedPageWriter::new(&mut bytes));
            let mut writer = get_column_writer(descriptor.clone(), self.properties.clone(), pages);
            match &mut writer {
                ColumnWriter::Int32ColumnWriter(writer) => writer.write_batch(&joined(&parts), None, None),
                ColumnWriter::Int64ColumnWriter(writer) => writer.write_batch(&joined(&parts), None, None),
                ColumnWriter::FloatColumnWriter(writer) => writer.write_batch(&joined(&parts), None, None),
                _ => unreachable!("the schema has no other type"),
            }?;
            let summary = writer.close()?;
            Ok((bytes.into_inner()?.into(), summary))
        };
        self.columns.iter().enumerate().map(column).collect::<Result<_>>().map(Group)
    }
}

/// Written in parts, a column would have its pages cut by the size of the batches.
fn joined<T: Scalar>(parts: &[(Column, &Range<usize>)]) -> Vec<T> {
    let slices = parts.iter().map(|&(column, rows)| &bytemuck::cast_slice(column.bytes())[rows.clone()]);
    slices.collect::<Vec<&[T]>>().concat()
}
