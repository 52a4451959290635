//! Tells decimal commas from commas that set off thousands.

use crate::format::convert::{Conversion, quoted};

const ADVICE: &str = "write all numbers with one decimal mark, and without separators of thousands";

/// A number as spreadsheets write it, with a decimal comma or a typographic minus, in the form that parses.
pub fn plain_number(text: &str) -> String {
    text.trim().replace(',', ".").replace('\u{2212}', "-")
}

/// Whether a comma or a point might set off thousands, as in `12,000`.
fn may_be_grouped(text: &str, mark: char) -> bool {
    let parts = text.trim().trim_start_matches('-').split_once(mark);
    parts.is_some_and(|(before, after)| (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3)
}

/// A field's line, and what a message says of it.
pub type Field = (u64, String);

/// The numbers with a comma in a block of rows.
#[derive(Default)]
pub struct DecimalCommas {
    first: Option<Field>,
    /// The first whose comma might set off thousands.
    first_grouped: Option<Field>,
    is_certain: bool,
}

impl DecimalCommas {
    /// Takes note of a field that was read as a [`plain_number`].
    pub fn note(&mut self, text: &str, column: &Conversion, line: u64) {
        if !text.contains(',') {
            return;
        }
        let field = || (line, format!("`{}` is {}", column.name, quoted(text)));
        let is_grouped = may_be_grouped(text, ',');
        self.first.get_or_insert_with(field);
        if is_grouped {
            self.first_grouped.get_or_insert_with(field);
        }
        self.is_certain |= !(is_grouped && column.kind.is_whole());
    }

    /// The line of a number that might be meant otherwise, and why. `find_point` gives the block's first field that
    /// has a point and passes a test.
    pub fn ambiguity(self, find_point: impl Fn(&dyn Fn(&str) -> bool) -> Option<Field>) -> Option<Field> {
        let is_grouped = self.first_grouped.is_some();
        let (line, field) = self.first_grouped.or(self.first)?;
        match find_point(&|text| is_grouped || may_be_grouped(text, '.')) {
            Some((other, text)) => Some((line, format!("{field}, but line {other} has {}: {ADVICE}", quoted(&text)))),
            None if self.is_certain => None,
            None => Some((line, format!("{field}, whose comma may mark decimals or thousands: {ADVICE}"))),
        }
    }
}
