//! Columns for the page's scripts, as compressed bytes. As JSON, a million hits would take seconds to parse.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use helixa_core::table::{Column, Scalar, Table};
use serde_json::{Map, Value, json};

/// The columns, under names of the form `table.column`.
#[derive(Default)]
pub struct Arrays(Map<String, Value>);

impl Arrays {
    pub fn add<T: Scalar>(&mut self, name: &str, values: &[T]) -> &mut Self {
        self.add_column(name, T::column(values))
    }

    pub fn add_table(&mut self, name: &str, table: &dyn Table, columns: &[&str]) -> &mut Self {
        for (column_name, column) in
            table.named_columns().into_iter().filter(|(column_name, _)| columns.contains(column_name))
        {
            self.add_column(&format!("{name}.{column_name}"), column);
        }
        self
    }

    /// Adds the lists end to end. `NAME_starts` has where each list starts, and then where the last ends.
    pub fn add_lists(&mut self, name: &str, lists: &[impl AsRef<[u32]>]) -> &mut Self {
        let (mut entries, mut starts) = (Vec::new(), vec![0]);
        for list in lists {
            entries.extend_from_slice(list.as_ref());
            starts.push(entries.len() as u32);
        }
        self.add(name, &entries).add(&format!("{name}_starts"), &starts)
    }

    fn add_column(&mut self, name: &str, column: Column) -> &mut Self {
        let kind = match column {
            Column::U16(_) => "Uint16Array",
            Column::I16(_) => "Int16Array",
            Column::U32(_) => "Uint32Array",
            Column::I32(_) => "Int32Array",
            Column::U64(_) => "BigUint64Array",
            Column::I64(_) => "BigInt64Array",
            Column::F32(_) => "Float32Array",
        };
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
        let packed =
            encoder.write_all(column.bytes()).and_then(|()| encoder.finish()).expect("a vector takes any bytes");
        self.0.insert(name.to_owned(), json!({ "kind": kind, "bytes": BASE64_STANDARD.encode(packed) }));
        self
    }
}

impl From<Arrays> for Value {
    fn from(arrays: Arrays) -> Self {
        arrays.0.into()
    }
}
