//! Reads the row groups of a Parquet file, whose rows hold numbers or one list of numbers for each event.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray, UInt32Array, UInt64Array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType;
use arrow_select::take::take;
use helixa_core::{Error, Result};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::statistics::Statistics;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::limits::{self, LimitedGroup, catching_panics};
use super::parts::Part;
use crate::event_range::EventRange;
use crate::format::column_names::plain;
use crate::format::convert::Conversion;
use crate::format::frame::{Frame, Numbering, Origin, Wanted};
use crate::format::header::Header;
use crate::format::source::Source;

/// The names that writers give to the inner levels of a list.
const LIST_LEVELS: [&str; 5] = ["list", "item", "element", "array", "bag"];

/// What a file says of itself. It holds no open file, so that several threads can read row groups at once.
pub struct Footer {
    source: Source,
    metadata: ParquetMetaData,
    file_bytes: u64,
}

impl Footer {
    pub fn read(source: Source) -> Result<Self> {
        let file_bytes = source.size().map_err(|error| source.error(error))?;
        let metadata = catching_panics(|| match source.piped() {
            Some(bytes) => ParquetMetaDataReader::new().parse_and_finish(bytes),
            None => ParquetMetaDataReader::new().parse_and_finish(&File::open(&source.path)?),
        });
        let unreadable =
            |cause| source.error(format!("this is not a Parquet file, or it is cut short or damaged: {cause}"));
        Ok(Self { metadata: metadata.map_err(unreadable)?, source, file_bytes })
    }

    fn leaves(&self) -> &[ColumnDescPtr] {
        self.metadata.file_metadata().schema_descr().columns()
    }

    /// The whole path of each column, such as `x` or `x.list.item`.
    pub fn paths(&self) -> Vec<String> {
        self.leaves().iter().map(|leaf| leaf.path().string()).collect()
    }

    /// A list goes by its innermost name, as the `x` of `hits.list.item.x`, unless an outer column has that name.
    fn names(&self) -> Vec<String> {
        let is_outer = |name: &str| self.leaves().iter().any(|leaf| leaf.path().parts()[0] == name);
        let name = |leaf: &ColumnDescPtr| {
            let mut named_levels = leaf.path().parts().iter().filter(|part| !LIST_LEVELS.contains(&part.as_str()));
            let innermost = named_levels.next_back().filter(|_| is_list(leaf));
            let usable = innermost.filter(|name| named_levels.next().is_none() || !is_outer(name));
            usable.cloned().unwrap_or_else(|| leaf.path().string())
        };
        self.leaves().iter().map(name).collect()
    }

    /// The name of pandas' index. If that counts evenly, pandas stores only this note of it.
    fn pandas_index(&self) -> Option<String> {
        let note = self.metadata.file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == "pandas")?;
        let note: serde_json::Value = note.value.as_ref()?.parse().ok()?;
        note["index_columns"][0]["name"].as_str().map(plain)
    }

    /// One column of a row group, inside whatever lists and structures hold it.
    fn read_leaf(&self, group: &LimitedGroup, position: usize) -> Result<ArrayRef, String> {
        let schema = self.metadata.file_metadata().schema_descr();
        catching_panics(|| {
            let levels = parquet_to_arrow_field_levels(schema, ProjectionMask::leaves(schema, [position]), None)?;
            let mut batches = ParquetRecordBatchReader::try_new_with_row_groups(&levels, group, group.rows(), None)?;
            match batches.next().transpose()? {
                Some(batch) if batch.num_rows() == group.rows() => Ok(batch.column(0).clone()),
                _ => Err(ParquetError::General("it is cut short".to_owned())),
            }
        })
    }
}

fn is_list(leaf: &ColumnDescriptor) -> bool {
    leaf.max_rep_level() > 0
}

/// Where the values of a column are.
enum Stored {
    InFile,
    /// The name of the file's folder gives one value for all rows.
    InPartition(String),
    /// In a table of lists without event numbers, the rows are the events from 0.
    RowNumber,
}

/// The values of a column in a row group.
struct Decoded {
    values: ArrayRef,
    /// Where each row's list starts, if the rows hold lists.
    offsets: Option<OffsetBuffer<i32>>,
}

/// A row group of a file.
#[derive(Clone, Copy)]
pub struct Group {
    index: usize,
    rows_before: usize,
}

/// Reads the wanted columns of one file of a table.
pub struct PartReader {
    pub empty: Frame,
    footer: Footer,
    /// For each position in the header.
    stored: Vec<Stored>,
    /// The column whose lists say how many entries each row has, if the rows hold lists.
    list_column: Option<usize>,
    /// The rows of the table's earlier files.
    rows_before: usize,
    /// The columns of the file that are decoded.
    decoded: Vec<usize>,
    /// Their values in the whole file.
    file_values: u64,
}

impl PartReader {
    pub fn open(Part { source, partition }: Part, wanted: Wanted, rows_before: usize) -> Result<Self> {
        let footer = Footer::read(source)?;
        let mut names = footer.names();
        let mut stored: Vec<_> = names.iter().map(|_| Stored::InFile).collect();
        let position = |names: &[String], name: &str| names.iter().position(|found| plain(found) == name);
        for (name, value) in partition {
            if position(&names, &plain(&name)).is_none() {
                names.push(name);
                stored.push(Stored::InPartition(value));
            }
        }
        if let Some(index) = footer.pandas_index()
            && wanted.kind_of(&index).is_some()
            && position(&names, &index).is_none()
        {
            return Err(footer
                .source
                .error(format!("pandas has not stored the index `{index}`; save with `index=True`")));
        }

        let place = footer.source.path.display().to_string();
        let mut header = Header::new(place.clone(), &names, wanted)?;
        let holds_lists = |&position: &usize| footer.leaves().get(position).is_some_and(|leaf| is_list(leaf));
        let wants_events = wanted.kind_of("event").is_some();
        // Who reads only the event numbers and ids of hits must still get a row for each hit.
        let coordinate = position(&names, "z").filter(|_| wants_events);
        let list_column = header.columns.iter().map(|column| column.position).chain(coordinate).find(holds_lists);
        if list_column.is_some() && wants_events && position(&names, "event").is_none() {
            names.push("event".to_owned());
            stored.push(Stored::RowNumber);
            header = Header::new(place, &names, wanted)?;
        }

        let mut decoded: Vec<_> = header.columns.iter().map(|column| column.position).chain(list_column).collect();
        decoded.retain(|&position| position < footer.leaves().len());
        decoded.sort_unstable();
        decoded.dedup();
        let groups = footer.metadata.row_groups().iter();
        let file_values = groups.map(|group| limits::values_in(group, &decoded)).fold(0, u64::saturating_add);
        let empty = Frame::empty(&footer.source.path, header);
        Ok(Self { empty, footer, stored, list_column, rows_before, decoded, file_values })
    }

    /// The rows of the file, which are events if they hold lists.
    pub fn stored_rows(&self) -> usize {
        self.footer.metadata.file_metadata().num_rows() as usize
    }

    /// The rows of its frames, if the footer tells.
    pub fn flat_rows(&self) -> Option<usize> {
        self.list_column.is_none().then(|| self.stored_rows())
    }

    /// Those that have rows.
    pub fn groups(&self) -> Vec<Group> {
        let (mut groups, mut rows_before) = (Vec::new(), 0usize);
        for (index, group) in self.footer.metadata.row_groups().iter().enumerate() {
            groups.extend((group.num_rows() != 0).then_some(Group { index, rows_before }));
            rows_before = rows_before.saturating_add(group.num_rows() as usize);
        }
        groups
    }

    /// The lowest and the highest event number in a row group, if the footer or the file's folder states them.
    pub fn events_in(&self, group: Group) -> Option<EventRange> {
        let position = self.empty.header.columns.iter().find(|column| column.name == "event")?.position;
        let chunk = match &self.stored[position] {
            Stored::InFile => self.footer.metadata.row_group(group.index).column(position),
            Stored::InPartition(value) => return value.parse().ok().map(EventRange::only),
            Stored::RowNumber => return None,
        };
        let (lowest, highest) = match chunk.statistics()? {
            Statistics::Int32(range) => (i64::from(*range.min_opt()?), i64::from(*range.max_opt()?)),
            Statistics::Int64(range) => (*range.min_opt()?, *range.max_opt()?),
            _ => return None,
        };
        // Writers differ in how they order numbers with the highest bit set, and a decimal is stored with a factor.
        let is_plain = 0 <= lowest && lowest <= highest && chunk.column_descr().type_scale() <= 0;
        is_plain.then_some(EventRange { first: lowest as u64, last: highest as u64 })
    }

    pub fn read(&self, group: Group) -> Result<Frame> {
        let Footer { source, metadata, file_bytes } = &self.footer;
        let pages = LimitedGroup::new(source, metadata, group.index, &self.decoded, *file_bytes)?;
        limits::check_file(source, self.file_values, *file_bytes)?;

        let mut lists = self.list_column.map(|position| self.decode(&pages, position)).transpose()?;
        let offsets = lists.as_ref().and_then(|lists| lists.offsets.clone());
        let origin = |numbering, rows| Origin { path: Arc::<Path>::from(&*source.path), numbering, rows: 0..rows };
        let before = group.rows_before;
        let rows = origin(Numbering::Rows { before }, pages.rows());
        let entries = match (&offsets, &lists) {
            (Some(offsets), Some(lists)) => {
                origin(Numbering::Lists { before, offsets: offsets.clone() }, lists.values.len())
            }
            _ => rows.clone(),
        };

        let mut arrays = Vec::new();
        for column in &self.empty.header.columns {
            let decoded = match lists.take_if(|_| self.list_column == Some(column.position)) {
                Some(decoded) => decoded,
                None => self.values_of(column, &pages, group)?,
            };
            arrays.push(match (&offsets, &decoded.offsets) {
                (None, None) => rows.convert(column, &decoded.values)?,
                (Some(expected), Some(found)) if expected[..] == found[..] => {
                    entries.convert(column, &decoded.values)?
                }
                (Some(offsets), None) if column.name == "event" || column.position >= self.footer.leaves().len() => {
                    repeated(&rows.convert(column, &decoded.values)?, offsets.lengths())?
                }
                (Some(_), None) => {
                    let name = column.name;
                    return Err(source.error(format!("column `{name}` must hold lists of numbers, as the others do")));
                }
                _ => {
                    return Err(
                        source.error(format!("the lists of column `{}` are not as long as the others", column.name))
                    );
                }
            });
        }
        Ok(self.empty.with_rows(arrays, entries))
    }

    fn values_of(&self, column: &Conversion, pages: &LimitedGroup, group: Group) -> Result<Decoded> {
        let values: ArrayRef = match &self.stored[column.position] {
            Stored::InFile => return self.decode(pages, column.position),
            Stored::InPartition(value) => {
                let value = column.apply(&StringArray::from(vec![value.as_str()]));
                let value = value.map_err(|refusal| self.footer.source.error(refusal.cause))?;
                repeated(&value, [pages.rows()].into_iter())?
            }
            Stored::RowNumber => {
                let first = self.rows_before.saturating_add(group.rows_before) as u64;
                Arc::new(UInt64Array::from_iter_values((0..pages.rows() as u64).map(|row| first.wrapping_add(row))))
            }
        };
        Ok(Decoded { values, offsets: None })
    }

    fn decode(&self, pages: &LimitedGroup, position: usize) -> Result<Decoded> {
        let leaf = &self.footer.leaves()[position];
        let fail =
            |cause: &str| self.footer.source.error(format!("column `{}` {cause}", self.footer.names()[position]));
        if leaf.max_rep_level() > 1 {
            return Err(fail("holds lists within lists; store one number in each row, or one list for each event"));
        }
        let values = self.footer.read_leaf(pages, position);
        let values = values.map_err(|cause| fail(&format!("is damaged, or cannot be decoded: {cause}")))?;
        let mut decoded = Decoded { values, offsets: None };
        loop {
            let array = decoded.values.clone();
            match array.data_type() {
                DataType::Struct(_) if array.null_count() > 0 => return Err(fail("is part of records that are null")),
                DataType::Struct(_) => decoded.values = array.as_struct().column(0).clone(),
                DataType::List(_) => {
                    let lists = array.as_list::<i32>();
                    decoded = Decoded { values: lists.values().clone(), offsets: Some(lists.offsets().clone()) };
                }
                _ => return Ok(decoded),
            }
        }
    }
}

/// Each value as many times as its count says.
fn repeated(values: &ArrayRef, counts: impl Iterator<Item = usize>) -> Result<ArrayRef> {
    let mut indices = Vec::new();
    for (index, count) in (0..).zip(counts) {
        indices.resize(indices.len() + count, index);
    }
    take(values, &UInt32Array::from(indices), None).map_err(Error::failure)
}
