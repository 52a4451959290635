//! Writing CSV. All values are numbers, so nothing needs quotes.

use std::io::{self, Write};

use arrow_array::RecordBatch;

use crate::format::batch::{NamedBatch, values_of};

pub fn header(example: &NamedBatch) -> String {
    example.columns().iter().map(|(name, _)| *name).collect::<Vec<_>>().join(",") + "\n"
}

pub fn encode(batches: &[RecordBatch]) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for batch in batches {
        let columns: Vec<_> = batch.columns().iter().map(values_of).collect();
        for row in 0..batch.num_rows() {
            for (index, values) in columns.iter().enumerate() {
                write!(text, "{}{:?}", if index == 0 { "" } else { "," }, values.display(row))?;
            }
            text.push(b'\n');
        }
    }
    Ok(text)
}
