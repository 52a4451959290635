//! Finds each row of one twin among the rows of the other.
//!
//! One row that rounding moves across a cut shifts all later rows, and every number that points to them. So rows are
//! matched by a hash of what identifies them, and a pointer to a row stands for that row's hash.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::rules::{self, Identity, Rule};
use super::snapshot::{ColumnCopy, Snapshot, TableCopy};

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The rows that the columns `first` and `count` span, as far as `members` has them.
pub fn span_of(first: &ColumnCopy, count: &ColumnCopy, row: usize, members: &TableCopy) -> Range<usize> {
    let start = first.index(row);
    start.min(members.rows())..(start + count.index(row)).min(members.rows())
}

/// One twin's tables, with the identities of their rows.
pub struct Side<'a> {
    pub snapshot: &'a Snapshot,
    identities: Vec<OnceCell<Vec<u64>>>,
}

impl<'a> Side<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, identities: vec![OnceCell::new(); snapshot.tables.len()] }
    }

    /// A number for each row that no other row of its table has.
    pub fn identities(&self, table: &str) -> &[u64] {
        let position = self.snapshot.position(table);
        self.identities[position].get_or_init(|| {
            let table = &self.snapshot.tables[position];
            let mut repeats = HashMap::new();
            let mut identities = self.describe_rows(table);
            for (row, identity) in identities.iter_mut().enumerate() {
                let in_event = hash((table.event_of(row), *identity));
                let count = repeats.entry(in_event).or_insert(0);
                *identity = in_event.wrapping_add(*count);
                *count += 1;
            }
            identities
        })
    }

    /// A column's values, with each pointer to a row replaced by that row's identity.
    pub fn resolve(&self, table: &TableCopy, column: &str) -> Vec<Option<u64>> {
        let cells = &table.column(column).cells;
        let (target, counts_in_event) = match rules::of_table(table.name).of_column(column) {
            Rule::RowOf(target) => (target, false),
            Rule::RowInEventOf(target) => (target, true),
            _ => return cells.iter().map(|cell| cell.map(u64::from)).collect(),
        };
        let (identities, offsets) = (self.identities(target), &self.snapshot.table(target).offsets);
        let follow = |row: usize, pointer: u32| {
            let first = if counts_in_event { offsets[table.event_of(row)] as usize } else { 0 };
            // Markers for no row, such as -1, stand for themselves.
            identities.get(first + pointer as usize).copied().unwrap_or(pointer.into())
        };
        cells.iter().enumerate().map(|(row, cell)| cell.map(|pointer| follow(row, pointer))).collect()
    }

    fn describe_rows(&self, table: &TableCopy) -> Vec<u64> {
        let mut descriptions = vec![0; table.rows()];
        let mut add = |row: usize, value: Option<u64>| descriptions[row] = hash((descriptions[row], value));
        match rules::of_table(table.name).identity {
            // Equal rows of an event are told apart by their order.
            Identity::Position => (),
            Identity::Columns(names) => {
                for column in names.split(' ') {
                    self.resolve(table, column).into_iter().enumerate().for_each(|(row, value)| add(row, value));
                }
            }
            Identity::Like(other) => {
                (0..table.rows()).for_each(|row| add(row, self.identities(other).get(row).copied()));
            }
            Identity::Members { table: members, column } => {
                let members = self.snapshot.table(members);
                let (first, count, values) = (table.column("first"), table.column("n_hits"), members.column(column));
                for row in 0..table.rows() {
                    span_of(first, count, row, members).for_each(|member| add(row, Some(values.index(member) as u64)));
                }
            }
            Identity::MemberOf(name) => {
                let (first, count) = ["first", "n_hits"].map(|column| self.snapshot.table(name).column(column)).into();
                for (row, &identity) in self.identities(name).iter().enumerate() {
                    span_of(first, count, row, table).for_each(|member| add(member, Some(identity)));
                }
            }
            Identity::HitsOfTrack => {
                let hits = self.snapshot.table("track_hits");
                let values = hits.column("hit");
                pointers(hits, "track_id", table).for_each(|(row, track)| add(track, Some(values.index(row) as u64)));
            }
            Identity::FirstTrackOfVertex => {
                // Backwards, so that the first track is the last to be written.
                for (track, vertex) in pointers(self.snapshot.table("track_vertices"), "vertex_id", table).rev() {
                    descriptions[vertex] = track as u64;
                }
            }
        }
        descriptions
    }
}

/// Each row of `table` whose `column` names a row of `target` in its event, with that row.
fn pointers(table: &TableCopy, column: &str, target: &TableCopy) -> impl DoubleEndedIterator<Item = (usize, usize)> {
    let column = table.column(column);
    (0..table.rows()).filter_map(move |row| {
        let event = table.event_of(row);
        let pointed = target.offsets[event] as usize + column.index(row);
        (pointed < target.offsets[event + 1] as usize).then_some((row, pointed))
    })
}

/// For each of `identities`, its row among `others`.
pub fn partners(identities: &[u64], others: &[u64]) -> Vec<Option<usize>> {
    let rows: HashMap<u64, usize> = others.iter().copied().zip(0..).collect();
    identities.iter().map(|identity| rows.get(identity).copied()).collect()
}
