//! Parquet as other programs lay it out, and Arrow arrays of any type in memory.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::{
    ArrowPrimitiveType, Float16Type, Float32Type, Int8Type, Int16Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{
    ArrayRef, BinaryArray, Decimal128Array, DictionaryArray, Float64Array, Int8Array, Int64Array, LargeStringArray,
    ListArray, NullArray, PrimitiveArray, RecordBatch, StringArray, StringViewArray, StructArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use helixa_io::events::input::{HitOptions, Supply, hits};
use helixa_io::format::memory::MemoryTable;
use helixa_io::layout::Layout;
use parquet::arrow::ArrowWriter;
use rand::{RngExt, SeedableRng};

use super::{Events, Sample, cells_of, parquet_sample};

type Columns = Vec<(String, ArrayRef)>;

/// The sample's columns as doubles.
fn numbers(sample: &Sample) -> Vec<(String, Vec<f64>)> {
    let cells = cells_of(&sample.text);
    let values = |position: usize| cells[1..].iter().map(|row| row[position].parse().unwrap()).collect();
    cells[0].iter().enumerate().map(|(position, name)| (name.clone(), values(position))).collect()
}

fn batch(sample: &Sample) -> RecordBatch {
    let array = |(name, values): (String, Vec<f64>)| (name, Arc::new(Float64Array::from(values)) as ArrayRef);
    RecordBatch::try_from_iter(numbers(sample).into_iter().map(array)).unwrap()
}

fn columns_of(batch: &RecordBatch) -> Columns {
    batch.schema_ref().fields().iter().map(|field| field.name().clone()).zip(batch.columns().to_vec()).collect()
}

fn without(batch: &RecordBatch, name: &str) -> RecordBatch {
    RecordBatch::try_from_iter(columns_of(batch).into_iter().filter(|(found, _)| found != name)).unwrap()
}

fn replacing(batch: &RecordBatch, name: &str, array: ArrayRef) -> RecordBatch {
    RecordBatch::try_from_iter([columns_of(&without(batch, name)), vec![(name.to_owned(), array)]].concat()).unwrap()
}

/// The rows of each of the sample's two events.
fn event_rows(sample: &Sample) -> [Range<usize>; 2] {
    let [first, second] = [0, 1].map(|event| sample.expected[event].1.len());
    [0..first, first..first + second]
}

fn write(path: &Path, batch: &RecordBatch) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut writer = ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), None).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

#[test]
fn the_folders_of_other_programs_are_one_table() {
    let layouts = [
        ["hits/part.0.parquet", "hits/part.1.parquet"],
        ["hits.parquet/first.parquet", "hits.parquet/second.parquet"],
        ["hits/data_9.parquet", "hits/data_10.parquet"],
        ["hits/part-00000-3f2a-c000.snappy.parquet", "hits/part-00001-3f2a-c000.snappy.parquet"],
        ["hits/290aace4-0.parquet", "hits/290aace4-1.parquet"],
        ["hits/event=0/290aace4-0.parquet", "hits/event=1/290aace4-0.parquet"],
        ["hits/run=7/event=0/0.pq", "hits/run=7/event=1/0.pq"],
    ];
    for parts in layouts {
        let sample = Sample::new();
        let table = sample.shell.path(parts[0].split('/').next().unwrap());
        for (part, rows) in parts.into_iter().zip(event_rows(&sample)) {
            let rows = batch(&sample).slice(rows.start, rows.len());
            write(&sample.shell.path(part), &if part.contains("event=") { without(&rows, "event") } else { rows });
        }
        ["_SUCCESS", ".part-0.parquet"].iter().for_each(|mark| std::fs::write(table.join(mark), "").unwrap());
        assert_eq!(sample.of_path(&sample.shell.path("")), Ok(sample.expected.clone()), "{parts:?}");
        if !parts[0].contains("first") {
            assert_eq!(sample.of_path(&table), Ok(sample.expected.clone()), "{parts:?}");
        }
    }
}

#[test]
fn parquet_is_known_by_its_bytes_under_any_name() {
    let sample = Sample::new();
    let bytes = std::fs::read(parquet_sample("pandas-snappy-index.parquet")).unwrap();
    for name in ["hits.pq", "hits.parquet.gzip", "hits"] {
        assert_eq!(sample.of_file(name, &bytes), Ok(sample.expected.clone()), "{name}");
    }
}

#[test]
fn a_list_for_each_event_gives_the_same_hits() {
    let sample = Sample::new();
    let (flat, path) = (without(&batch(&sample), "event"), sample.shell.path("hits.parquet"));
    let lists = |values: ArrayRef, lengths: [usize; 2]| -> ArrayRef {
        let field = Arc::new(Field::new_list_field(values.data_type().clone(), true));
        Arc::new(ListArray::new(field, OffsetBuffer::from_lengths(lengths), values, None))
    };
    let lengths = event_rows(&sample).map(|rows| rows.len());
    let read = |batch: &RecordBatch| {
        write(&path, batch);
        sample.of_path(&path)
    };

    let columns = columns_of(&flat).into_iter().map(|(name, values)| (name, lists(values, lengths)));
    let jagged = RecordBatch::try_from_iter(columns).unwrap();
    assert_eq!(read(&jagged), Ok(sample.expected.clone()));
    let records = lists(Arc::new(StructArray::from(flat.clone())), lengths);
    assert_eq!(read(&RecordBatch::try_from_iter([("hits", records)]).unwrap()), Ok(sample.expected.clone()));
    let numbered = read(&replacing(&jagged, "event", Arc::new(Int64Array::from(vec![5, 12])))).unwrap();
    assert_eq!(Vec::from_iter(numbered.iter().map(|event| event.0)), [5, 12]);
    assert_eq!(numbered[1].2, sample.expected[1].2);

    let uneven = lists(flat.column_by_name("y").unwrap().clone(), [lengths[0] + 1, lengths[1] - 1]);
    assert!(read(&replacing(&jagged, "y", uneven)).unwrap_err().contains("not as long as the others"));
    let with_gap = (0..flat.num_rows()).map(|row| (row != lengths[0] + 2).then_some(0.0));
    let with_gap = lists(Arc::new(Float64Array::from_iter(with_gap)), lengths);
    let message = read(&replacing(&jagged, "z", with_gap)).unwrap_err();
    assert!(message.contains("row 2, entry 3: `z` must be a finite number, not null"), "{message}");
}

#[test]
fn a_flipped_bit_is_caught_by_the_checksum_of_its_page() {
    let sample = Sample::new();
    let mut bytes = std::fs::read(parquet_sample("checksums.parquet")).unwrap();
    assert_eq!(sample.of_file("hits.parquet", &bytes), Ok(sample.expected.clone()));
    let (_, x) = numbers(&sample).into_iter().find(|(name, _)| name == "x").unwrap();
    let position = bytes.windows(8).position(|stored| stored == x[0].to_le_bytes()).unwrap();
    bytes[position] ^= 1;
    let message = sample.of_file("hits.parquet", &bytes).unwrap_err();
    assert!(message.contains("column `x` is damaged") && message.contains("checksum"), "{message}");
}

#[test]
fn a_dictionary_cannot_multiply_a_long_text_past_the_limit() {
    let (sample, rows) = (Sample::new(), 20_000);
    let long = Arc::new(StringArray::from(vec!["0".repeat(10_000)]));
    let x: ArrayRef = Arc::new(DictionaryArray::new(Int8Array::from(vec![0; rows]), long));
    let zeros: ArrayRef = Arc::new(Int8Array::from(vec![0; rows]));
    let path = sample.shell.path("hits.parquet");
    write(&path, &RecordBatch::try_from_iter([("x", x), ("y", zeros.clone()), ("z", zeros)]).unwrap());
    assert!(sample.of_path(&path).unwrap_err().contains("unpack to more than the limit"));
}

fn of_memory(sample: &Sample, batches: Vec<RecordBatch>) -> Result<Events, String> {
    let (table, context) = (MemoryTable { name: "hits".to_owned(), batches }, Default::default());
    let reader = hits(Supply::Memory(&table, 0..0), &Layout::Native, &sample.rig.detector, HitOptions::new(&context));
    let events = reader.and_then(|reader| reader.read_all()).map_err(|error| error.to_string())?.events;
    Ok(events.into_iter().map(|event| (event.number, event.ids, event.table)).collect())
}

fn integers<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(values: &[f64]) -> Option<ArrayRef> {
    let whole = |&value: &f64| (value as i64).try_into().ok().filter(|_| value.fract() == 0.0);
    Some(Arc::new(PrimitiveArray::<T>::from_iter_values(values.iter().map(whole).collect::<Option<Vec<_>>>()?)))
}

/// The values in every type that holds them exactly.
fn in_all_types(values: &[f64]) -> Vec<ArrayRef> {
    type Half = <Float16Type as ArrowPrimitiveType>::Native;
    let doubles = Float64Array::from(values.to_vec());
    let texts = || values.iter().map(f64::to_string);
    let decimals = Decimal128Array::from_iter_values(values.iter().map(|value| (value * 1e12) as i128));
    let backwards = Int8Array::from_iter_values((0..values.len() as i8).rev());
    let reversed = Float64Array::from_iter_values(values.iter().rev().copied());
    let always: [ArrayRef; 8] = [
        Arc::new(doubles.unary::<_, Float16Type>(Half::from_f64)),
        Arc::new(doubles.unary::<_, Float32Type>(|value| value as f32)),
        Arc::new(decimals.with_precision_and_scale(30, 12).unwrap()),
        Arc::new(StringArray::from_iter_values(texts())),
        Arc::new(LargeStringArray::from_iter_values(texts())),
        Arc::new(StringViewArray::from_iter_values(texts())),
        Arc::new(DictionaryArray::new(backwards, Arc::new(reversed))),
        Arc::new(doubles),
    ];
    let whole = [
        integers::<Int8Type>,
        integers::<Int16Type>,
        integers::<UInt8Type>,
        integers::<UInt16Type>,
        integers::<UInt32Type>,
        integers::<UInt64Type>,
    ];
    always.into_iter().chain(whole.iter().filter_map(|convert| convert(values))).collect()
}

#[test]
fn any_types_and_any_slices_in_memory_give_the_same_hits() {
    let (sample, mut random) = (Sample::new(), rand_pcg::Pcg64::seed_from_u64(1));
    let rows = event_rows(&sample)[1].end;
    let choices: Vec<_> = numbers(&sample).into_iter().map(|(name, values)| (name, in_all_types(&values))).collect();
    for round in 0..60 {
        let mut columns: Columns = vec![
            ("blob".to_owned(), Arc::new(BinaryArray::from_iter_values(vec![b"?"; rows]))),
            ("nothing".to_owned(), Arc::new(NullArray::new(rows))),
        ];
        for (name, arrays) in &choices {
            columns.push((name.clone(), arrays[random.random_range(0..arrays.len())].clone()));
        }
        let (whole, cut) = (RecordBatch::try_from_iter(columns).unwrap(), random.random_range(0..=rows));
        let mut batches = vec![whole.slice(0, cut), whole.slice(cut, 0), whole.slice(cut, rows - cut)];
        if round % 4 == 0 {
            batches.reverse();
        }
        assert_eq!(of_memory(&sample, batches), Ok(sample.expected.clone()), "cut at {cut}: {}", whole.schema());
    }
}

#[test]
fn layers_in_memory_may_be_names_and_a_null_is_named_by_its_row() {
    let sample = Sample::new();
    let (whole, layers) = (batch(&sample), &sample.rig.detector.layers);
    let (_, numbers) = numbers(&sample).into_iter().find(|(name, _)| name == "layer").unwrap();
    let names: DictionaryArray<Int8Type> = numbers.iter().map(|&layer| layers[layer as usize].name.as_str()).collect();
    assert_eq!(of_memory(&sample, vec![replacing(&whole, "layer", Arc::new(names))]), Ok(sample.expected.clone()));

    let with_gap = Float64Array::from_iter((0..whole.num_rows()).map(|row| (row != 4).then_some(1.0)));
    let broken = replacing(&whole, "y", Arc::new(with_gap));
    let outcome = of_memory(&sample, vec![broken.slice(0, 3), broken.slice(3, 3)]);
    assert_eq!(outcome, Err("hits, row 5: `y` must be a finite number, not null".to_owned()));
}
