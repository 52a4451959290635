//! Copies of tables that can be compared, and spoilt, without knowing their types.

use helixa_core::schedule::Slot;
use helixa_core::table::{Column, Table};

use super::rules::{self, Rule};

/// Some tables of one batch.
#[derive(Clone, PartialEq)]
pub struct Snapshot {
    pub tables: Vec<TableCopy>,
}

#[derive(Clone, PartialEq)]
pub struct TableCopy {
    pub name: &'static str,
    /// The first row of each event, and then the number of rows.
    pub offsets: Vec<u32>,
    pub columns: Vec<ColumnCopy>,
}

#[derive(Clone, PartialEq)]
pub struct ColumnCopy {
    pub name: &'static str,
    pub is_float: bool,
    /// The bits of each value, or `None` where the stage leaves the value unspecified.
    pub cells: Vec<Option<u32>>,
}

impl Snapshot {
    pub fn of(tables: &[&dyn Table]) -> Self {
        Self { tables: tables.iter().map(|table| TableCopy::of(*table)).collect() }
    }

    pub fn in_slot(slot: &Slot, names: &[&str]) -> Self {
        Self::of(&Vec::from_iter(names.iter().map(|name| slot.table(name).unwrap())))
    }

    pub fn position(&self, name: &str) -> usize {
        let position = self.tables.iter().position(|table| table.name == name);
        position.unwrap_or_else(|| panic!("a rule needs the table `{name}`, which this stage does not write"))
    }

    pub fn table(&self, name: &str) -> &TableCopy {
        &self.tables[self.position(name)]
    }
}

impl TableCopy {
    fn of(table: &dyn Table) -> Self {
        let name = table.schema().name;
        let columns = table.named_columns().into_iter().map(|(name, values)| ColumnCopy::of(name, values)).collect();
        let mut copy = Self { name, offsets: table.offsets().as_slice().to_vec(), columns };
        let rules = rules::of_table(name);
        for (columns, rule) in rules.columns {
            for column in columns.split(' ') {
                // This also refuses a rule whose column is gone.
                let cells = &mut copy.column_mut(column).cells;
                if matches!(rule, Rule::Workspace) {
                    cells.fill(None);
                }
            }
        }
        for (flag, columns) in rules.specified_where {
            let flags = copy.column(flag).cells.clone();
            for column in columns.split(' ') {
                let cells = copy.column_mut(column).cells.iter_mut().zip(&flags);
                cells.filter(|(_, flag)| **flag == Some(0)).for_each(|(cell, _)| *cell = None);
            }
        }
        copy
    }

    pub fn rows(&self) -> usize {
        self.columns[0].cells.len()
    }

    pub fn event_of(&self, row: usize) -> usize {
        self.offsets.partition_point(|&first| first as usize <= row) - 1
    }

    fn position(&self, name: &str) -> usize {
        let position = self.columns.iter().position(|column| column.name == name);
        position.unwrap_or_else(|| panic!("a rule names the column `{name}`, which `{}` does not have", self.name))
    }

    pub fn column(&self, name: &str) -> &ColumnCopy {
        &self.columns[self.position(name)]
    }

    pub fn column_mut(&mut self, name: &str) -> &mut ColumnCopy {
        let position = self.position(name);
        &mut self.columns[position]
    }

    pub fn remove_row(&mut self, row: usize) {
        for column in &mut self.columns {
            column.cells.remove(row);
        }
        self.offsets.iter_mut().filter(|first| **first as usize > row).for_each(|first| *first -= 1);
    }
}

impl ColumnCopy {
    fn of(name: &'static str, values: Column) -> Self {
        let size = values.scalar_type().bytes();
        assert!(size <= size_of::<u32>(), "no kernel can write the column `{name}`");
        let bits = |bytes: &[u8]| Some(bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
        Self {
            name,
            is_float: matches!(values, Column::F32(_)),
            cells: values.bytes().chunks(size).map(bits).collect(),
        }
    }

    pub fn index(&self, row: usize) -> usize {
        self.cells[row].expect("the value is specified") as usize
    }

    pub fn number(&self, row: usize) -> f64 {
        let bits = self.cells[row].expect("the value is specified");
        if self.is_float { f32::from_bits(bits).into() } else { bits.into() }
    }
}
