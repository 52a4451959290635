//! Numbers as spreadsheets write them. Only a field that is no plain number gets here.

use super::cells::{Cell, Column};

/// A field in a message is cut off here.
const MAX_QUOTED_CHARACTERS: usize = 40;

pub fn quoted(text: &str) -> String {
    format!("`{}`", text.trim().chars().take(MAX_QUOTED_CHARACTERS).collect::<String>().replace(char::is_control, " "))
}

/// Whether a comma or a point might set off thousands, as in `12,000`.
fn may_be_grouped(text: &str, mark: char) -> bool {
    let parts = text.trim().trim_start_matches('-').split_once(mark);
    parts.is_some_and(|(before, after)| (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3)
}

/// Its line, and its column and text as a message names them.
type Field = (u64, String);

/// Reads decimal commas in a block of rows, and remembers what it takes to tell that they are such.
#[derive(Default)]
pub struct DecimalCommas {
    first: Option<Field>,
    /// The first that might set off thousands.
    first_grouped: Option<Field>,
    is_certain: bool,
}

impl DecimalCommas {
    #[cold]
    pub fn parse(&mut self, text: &str, column: &Column, line: u64) -> Option<Cell> {
        let cell = Cell::parse(&text.replace(',', ".").replace('\u{2212}', "-"))?;
        if text.contains(',') {
            let (field, is_grouped) =
                (|| (line, format!("`{}` is {}", column.name, quoted(text))), may_be_grouped(text, ','));
            self.first.get_or_insert_with(field);
            if is_grouped {
                self.first_grouped.get_or_insert_with(field);
            }
            self.is_certain |= !(is_grouped && column.values.are_whole());
        }
        Some(cell)
    }

    /// The line of a number that might be meant otherwise, and why. `find` gives the block's first
    /// field that has a point and passes a test, with its line.
    pub fn doubt(self, find: impl Fn(&dyn Fn(&str) -> bool) -> Option<(u64, String)>) -> Option<(u64, String)> {
        let is_grouped = self.first_grouped.is_some();
        let (line, field) = self.first_grouped.or(self.first)?;
        let advice = "write all numbers with one decimal mark, and without separators of thousands";
        match find(&|text| is_grouped || may_be_grouped(text, '.')) {
            Some((other, text)) => Some((line, format!("{field}, but line {other} has {}: {advice}", quoted(&text)))),
            None if self.is_certain => None,
            None => Some((line, format!("{field}, whose comma may mark decimals or thousands: {advice}"))),
        }
    }
}
