//! Writing Parquet. A file is its [`MAGIC`], its row groups, which any thread can [`encode`], and a [`footer`].
//!
//! Each column of a group is one uncompressed page. Integers are [stored as steps](delta). Measured floats do not
//! shrink, so they go from their arrays to the file as they are. The library's writer would copy them three times.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_schema::{DataType, FieldRef};
use parquet::basic::{Compression, ConvertedType, Encoding, Repetition, Type as PhysicalType};
use parquet::errors::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::statistics::Statistics;
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type, TypePtr};
use serde::{Deserialize, Serialize};

use super::delta::{self, Integer};
use crate::format::batch::{NamedBatch, events_of, float_bytes, values_of};

/// The first bytes of every file.
pub const MAGIC: &[u8] = b"PAR1";
const CREATED_BY: &str = concat!("helixa version ", env!("CARGO_PKG_VERSION"));

/// What the footer says of a row group.
#[derive(Clone, Serialize, Deserialize)]
pub struct GroupSummary {
    rows: usize,
    /// The lowest and the highest value of the first column, by which readers skip the events that they do not need.
    events: [u64; 2],
    column_bytes: Vec<usize>,
}

/// Encodes the rows of `batches`, of which there is at least one, as a row group. Returns its bytes in pieces.
pub fn encode(batches: &[RecordBatch]) -> Result<(Vec<Buffer>, GroupSummary)> {
    let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    let mut pieces = Vec::new();
    let mut column_bytes = Vec::new();
    for (index, field) in batches[0].schema_ref().fields().iter().enumerate() {
        let arrays = batches.iter().map(|batch| batch.column(index));
        let (encoding, values) = match field.data_type() {
            DataType::Float32 => (Encoding::PLAIN, arrays.map(float_bytes).collect()),
            DataType::Int32 => (Encoding::DELTA_BINARY_PACKED, vec![encode_integers::<i32>(arrays)]),
            _ => (Encoding::DELTA_BINARY_PACKED, vec![encode_integers::<i64>(arrays)]),
        };
        let value_bytes: usize = values.iter().map(Buffer::len).sum();
        let header = page_header(rows.try_into()?, value_bytes.try_into()?, encoding);
        column_bytes.push(header.len() + value_bytes);
        pieces.push(Buffer::from_vec(header));
        pieces.extend(values);
    }
    Ok((pieces, GroupSummary { rows, events: range_of_events(batches), column_bytes }))
}

/// Parquet stores an unsigned integer as the signed one with the same bits.
fn encode_integers<'a, T: Integer>(arrays: impl Iterator<Item = &'a ArrayRef>) -> Buffer {
    let slices: Vec<&[T]> = arrays.map(|array| bytemuck::cast_slice(values_of(array).bytes())).collect();
    Buffer::from_vec(delta::encode(&slices))
}

fn range_of_events(batches: &[RecordBatch]) -> [u64; 2] {
    let events = batches.iter().flat_map(events_of);
    events.fold([u64::MAX, 0], |[lowest, highest], &event| [lowest.min(event), highest.max(event)])
}

/// Returns the format's struct `PageHeader` in Thrift's compact form.
fn page_header(rows: i32, bytes: i32, encoding: Encoding) -> Vec<u8> {
    /// Announces that the next field of a struct follows, and is an integer.
    const NEXT_INTEGER: u8 = 0x15;
    /// Announces that one field is skipped, and that a struct follows.
    const SKIP_TO_STRUCT: u8 = 0x2c;
    const END_OF_STRUCT: u8 = 0;
    const DATA_PAGE: i32 = 0;
    let push_fields = |header: &mut Vec<u8>, fields: &[i32]| {
        for &field in fields {
            header.push(NEXT_INTEGER);
            delta::push_signed(header, field.into());
        }
    };
    let mut header = Vec::new();
    // The size is stated before and after compression. The field that is skipped is the checksum.
    push_fields(&mut header, &[DATA_PAGE, bytes, bytes]);
    header.push(SKIP_TO_STRUCT);
    // An encoding must be named for the marks of nulls and of lists, though the page has neither.
    push_fields(&mut header, &[rows, encoding as i32, Encoding::RLE as i32, Encoding::RLE as i32]);
    header.extend([END_OF_STRUCT; 2]);
    header
}

/// Returns the last bytes of a file with these row groups, and with the columns of `example`.
pub fn footer(example: &NamedBatch, groups: &[GroupSummary]) -> Result<Vec<u8>> {
    let columns = example.batch.schema_ref().fields().iter().map(column_type).collect::<Result<_>>()?;
    let root = Type::group_type_builder(example.name).with_fields(columns).build()?;
    let schema = Arc::new(SchemaDescriptor::new(Arc::new(root)));
    let mut described = Vec::new();
    let mut start = MAGIC.len();
    for group in groups {
        described.push(group.describe(&schema, start)?);
        start += group.bytes();
    }
    let rows = groups.iter().map(|group| group.rows as i64).sum();
    let file = FileMetaData::new(1, rows, Some(CREATED_BY.to_owned()), None, schema, None);
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(file, described)).finish()?;
    Ok(bytes)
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

impl GroupSummary {
    fn bytes(&self) -> usize {
        self.column_bytes.iter().sum()
    }

    /// The group begins `start` bytes into the file.
    fn describe(&self, schema: &SchemaDescPtr, start: usize) -> Result<RowGroupMetaData> {
        let mut chunks = Vec::new();
        let mut column_start = start;
        for (column, &bytes) in schema.columns().iter().zip(&self.column_bytes) {
            let is_float = column.physical_type() == PhysicalType::FLOAT;
            let encoding = if is_float { Encoding::PLAIN } else { Encoding::DELTA_BINARY_PACKED };
            let mut chunk = ColumnChunkMetaData::builder(column.clone())
                .set_compression(Compression::UNCOMPRESSED)
                .set_encodings(vec![encoding, Encoding::RLE])
                .set_num_values(self.rows as i64)
                .set_data_page_offset(column_start as i64)
                .set_total_compressed_size(bytes as i64)
                .set_total_uncompressed_size(bytes as i64);
            if chunks.is_empty() {
                let [lowest, highest] = self.events.map(|event| Some(event as i64));
                chunk = chunk.set_statistics(Statistics::int64(lowest, highest, None, Some(0), false));
            }
            chunks.push(chunk.build()?);
            column_start += bytes;
        }
        RowGroupMetaData::builder(schema.clone())
            .set_column_metadata(chunks)
            .set_num_rows(self.rows as i64)
            .set_total_byte_size(self.bytes() as i64)
            .set_file_offset(start as i64)
            .build()
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use helixa_core::table::Column;
    use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::format::batch::BatchBuilder;

    /// Its integers have up to `bits` random bits, and wrap around the ends of their types.
    fn random_table(rows: usize, bits: u32) -> NamedBatch {
        let mut random = rand_pcg::Pcg64::seed_from_u64(bits.into());
        let noise: Vec<u64> = (0..rows).map(|_| random.random::<u64>().unbounded_shr(64 - bits)).collect();
        let events: Vec<u64> = (0..rows as u64).map(|row| i64::MAX as u64 - 1 + row / 100).collect();
        let long: Vec<i64> = noise.iter().map(|&value| (i64::MAX - 3).wrapping_add(value as i64)).collect();
        let short: Vec<i32> = noise.iter().map(|&value| (i32::MIN + 3).wrapping_sub(value as i32)).collect();
        let floats: Vec<f32> = noise.iter().map(|&value| value as f32 - 0.5).collect();
        let builder = BatchBuilder::new("table").with("event", Column::U64(&events)).with("id", Column::U64(&noise));
        builder
            .with("long", Column::I64(&long))
            .with("short", Column::I32(&short))
            .with("x", Column::F32(&floats))
            .finish()
    }

    fn file_of(table: &NamedBatch, groups: &[&[RecordBatch]]) -> Bytes {
        let mut file = MAGIC.to_vec();
        let mut summaries = Vec::new();
        for group in groups {
            let (pieces, summary) = encode(group).unwrap();
            pieces.iter().for_each(|piece| file.extend_from_slice(piece));
            summaries.push(summary);
        }
        file.extend(footer(table, &summaries).unwrap());
        file.into()
    }

    #[test]
    fn the_library_reads_back_integers_of_every_width_in_groups_of_any_length() {
        for bits in 0..=64 {
            for rows in [1, 2, 33, 34, 129, 130, 700] {
                let table = random_table(rows, bits);
                let group = std::slice::from_ref(&table.batch);
                let reader = ParquetRecordBatchReaderBuilder::try_new(file_of(&table, &[group, group])).unwrap();
                let Some(Statistics::Int64(events)) = reader.metadata().row_group(1).column(0).statistics() else {
                    panic!("the events have no range");
                };
                let range = [events.min_opt(), events.max_opt()].map(|end| *end.unwrap() as u64);
                assert_eq!(range, [table.events()[0], table.events()[rows - 1]]);
                let read: Vec<_> = reader.with_batch_size(rows).build().unwrap().map(Result::unwrap).collect();
                assert_eq!(read.len(), 2);
                assert!(read.iter().all(|batch| batch.columns() == table.batch.columns()), "{rows} rows, {bits} bits");
            }
        }
    }

    #[test]
    fn the_bytes_do_not_depend_on_the_batches() {
        let table = random_table(1000, 13);
        let cut = [(0, 0), (0, 1), (1, 128), (129, 0), (129, 300), (429, 571)];
        let slices = cut.map(|(first, rows)| table.batch.slice(first, rows));
        assert!(file_of(&table, &[&slices]) == file_of(&table, &[std::slice::from_ref(&table.batch)]));
    }

    #[test]
    fn event_numbers_and_counting_ids_take_less_than_a_bit_each() {
        let (events, ids): (Vec<u64>, Vec<u64>) = (0..100_000).map(|row| (row / 15_000, row % 15_000)).unzip();
        let table = BatchBuilder::new("hits").with("event", Column::U64(&events)).with("hit_id", Column::U64(&ids));
        let (_, summary) = encode(&[table.finish().batch]).unwrap();
        assert!(summary.column_bytes.iter().all(|bytes| 8 * bytes < summary.rows), "{:?}", summary.column_bytes);
    }
}
