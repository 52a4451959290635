//! Numbers as spreadsheets write them. Only a field that is no plain number gets here.

use super::cells::{Cell, Column};

/// A field in a message is cut off here.
const MAX_QUOTED_CHARACTERS: usize = 40;

pub fn quoted(text: &str) -> String {
    format!("`{}`", text.trim().chars().take(MAX_QUOTED_CHARACTERS).collect::<String>().replace(char::is_control, " "))
}

/// Whether a comma might set off thousands, as in `12,000`.
fn may_be_grouped(text: &str) -> bool {
    let parts = text.trim_start_matches('-').split_once(',');
    parts.is_some_and(|(before, after)| (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3)
}

/// Reads decimal commas in a block of rows, and remembers what it takes to tell that they are such.
#[derive(Default)]
pub struct DecimalCommas {
    /// The line of the first, and its field as a message names it.
    pub first: Option<(u64, String)>,
    is_certain: bool,
}

impl DecimalCommas {
    #[cold]
    pub fn parse(&mut self, text: &str, column: &Column, line: u64) -> Option<Cell> {
        let cell = Cell::parse(&text.replace(',', ".").replace('\u{2212}', "-"))?;
        if text.contains(',') {
            self.first.get_or_insert_with(|| (line, format!("`{}` is {}", column.name, quoted(text))));
            self.is_certain |= !(column.values.are_whole() && may_be_grouped(text));
        }
        Some(cell)
    }

    /// Why the commas might mean something else. `point` is a field of the block that has one, with its line.
    pub fn doubt(&self, point: Option<(u64, String)>) -> Option<String> {
        let advice = "write all numbers with one decimal mark, and without separators of thousands";
        match point {
            Some((line, text)) => Some(format!("but line {line} has {}: {advice}", quoted(&text))),
            None => (!self.is_certain).then(|| format!("whose comma may mark decimals or thousands: {advice}")),
        }
    }
}
