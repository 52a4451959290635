//! Turns a block of records into a frame.

use csv::StringRecord;
use helixa_core::Result;

use super::blocks::{Block, error_at};
use super::decimal_commas::{DecimalCommas, Field, plain_number};
use super::heading::Table;
use crate::format::convert::{Conversion, Parser, quoted};
use crate::format::frame::{Frame, Numbering, Origin, Wanted};
use crate::format::header::Header;

pub struct Decoder {
    pub empty: Frame,
    table: Table,
    /// The fields that a row must have. A header that ends with a separator has more.
    named_fields: usize,
}

fn is_blank(text: &str) -> bool {
    text.chars().all(char::is_whitespace)
}

impl Decoder {
    pub(in crate::format) fn new(table: Table, wanted: Wanted) -> Result<Self> {
        let named_fields = table.names.iter().rposition(|name| !is_blank(name)).map_or(0, |last| last + 1);
        let header =
            Header::new(format!("{}:{}", table.path.display(), table.line), &table.names[..named_fields], wanted)?;
        Ok(Self { empty: Frame::empty(&table.path, header), table, named_fields })
    }

    fn columns(&self) -> &[Conversion] {
        &self.empty.header.columns
    }

    pub fn decode(&self, block: Block) -> Result<Frame> {
        let path = &self.table.path;
        let mut parsers: Vec<_> = self.columns().iter().map(Parser::new).collect();
        let mut commas = DecimalCommas::default();
        let mut lines = Vec::new();
        self.for_each_row(&block, |line, record| {
            for parser in &mut parsers {
                let text = record[parser.column.position].trim_ascii();
                if parser.push(text) {
                    continue;
                }
                if !parser.push(&plain_number(text)) {
                    return Err(error_at(path, line, wrong_value(record, parser.column)));
                }
                commas.note(text, parser.column, line);
            }
            lines.push(line);
            Ok(())
        })?;
        if let Some((line, cause)) = commas.ambiguity(|passes| self.find_point(&block, passes)) {
            return Err(error_at(path, line, cause));
        }
        let origin = Origin { path: path.clone(), rows: 0..lines.len(), numbering: Numbering::Lines(lines.into()) };
        Ok(self.empty.with_rows(parsers.into_iter().map(Parser::finish).collect(), origin))
    }

    /// Skips blank lines and comments. Each row comes with its line, and has all fields that the header names.
    fn for_each_row(&self, block: &Block, mut visit: impl FnMut(u64, &StringRecord) -> Result<()>) -> Result<()> {
        let mut records = block.records(&self.table.path);
        let (mut record, mut spare) = (StringRecord::new(), StringRecord::new());
        while let Some(line) = records.read(&mut record)? {
            if is_blank(record.as_slice()) {
                continue;
            }
            if self.table.separator == b' ' && record.len() != self.table.names.len() {
                self.close_gaps(&record, &mut spare);
                std::mem::swap(&mut record, &mut spare);
            }
            if record[0].trim_ascii_start().starts_with('#') && self.is_comment(&record) {
                continue;
            }
            if !self.has_right_length(&record) {
                return Err(error_at(&self.table.path, line, self.wrong_length(&record)));
            }
            visit(line, &record)?;
        }
        Ok(())
    }

    /// In aligned columns, a run of spaces is one separator.
    fn close_gaps(&self, record: &StringRecord, closed: &mut StringRecord) {
        closed.clear();
        // A space before the header's first name may be the padding of a column, and not the name of an index.
        let filled = record.iter().filter(|field| !is_blank(field));
        if self.table.names.first().is_some_and(String::is_empty) && filled.clone().count() != self.table.names.len() {
            closed.push_field(if record.as_slice().starts_with('#') { "#" } else { "" });
        }
        closed.extend(filled);
    }

    /// A row may end with separators that the header lacks, and the other way round.
    fn has_right_length(&self, record: &StringRecord) -> bool {
        let fields = self.table.names.len();
        record.len() == fields || record.len() >= self.named_fields && record.iter().skip(fields).all(is_blank)
    }

    /// A record that starts with `#` is a comment, unless it looks like a row whose first value starts so.
    #[cold]
    fn is_comment(&self, record: &StringRecord) -> bool {
        // A quote in a comment would hide the rows up to the next quote.
        if record.as_slice().contains('\n') {
            return false;
        }
        if !self.has_right_length(record) {
            return true;
        }
        if self.columns().iter().any(|column| column.position == 0) {
            let first = record[0].trim();
            let is_spreadsheet_error = first == "#N/A" || first.ends_with(['!', '?']) || first.starts_with("###");
            return !is_spreadsheet_error || record.iter().skip(1).all(is_blank);
        }
        !self.columns().iter().any(|column| plain_number(&record[column.position]).parse::<f64>().is_ok())
    }

    fn wrong_length(&self, record: &StringRecord) -> String {
        let (fields, separator) = (self.table.names.len(), self.table.separator);
        let text = quoted(&record.iter().collect::<Vec<_>>().join(&char::from(separator).to_string()));
        let advice = match separator {
            b',' if record.len() > fields => "; with decimal commas, separate the fields by semicolons or tabs",
            b' ' if record.len() == fields + 1 => "; if the first is an index, give it a name or leave it out",
            b' ' => "; if names or values contain spaces, separate the fields by commas, semicolons or tabs",
            _ => "",
        };
        format!("{text} has {} fields, but the header has {fields}{advice}", record.len())
    }

    /// The first field that is read, has a point and `passes`. The block has been decoded without an error.
    fn find_point(&self, block: &Block, passes: &dyn Fn(&str) -> bool) -> Option<Field> {
        block.contains(b'.').then_some(())?;
        let mut found = None;
        let search = self.for_each_row(block, |line, record| {
            let mut fields = self.columns().iter().map(|column| &record[column.position]);
            if found.is_none() {
                found = fields.find(|text| text.contains('.') && passes(text)).map(|text| (line, text.to_owned()));
            }
            Ok(())
        });
        search.ok().and(found)
    }
}

#[cold]
fn wrong_value(record: &StringRecord, column: &Conversion) -> String {
    let text = record[column.position].trim();
    let cause = column.text_must_be(text);
    let has_marks = text.contains(',') || text.matches('.').count() > 1;
    let has_number = |field: &str| plain_number(field).parse::<f64>().is_ok();
    if !record.iter().any(has_number) {
        format!("{cause}; delete this line if it holds units or repeats the header, and state a unit as in `x [cm]`")
    } else if has_marks && !has_number(text) {
        format!("{cause}; write numbers without separators of thousands")
    } else {
        cause
    }
}
