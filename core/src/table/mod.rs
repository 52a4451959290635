//! Tables: named, typed columns whose rows are grouped by event.
//!
//! One [`table!`](crate::table!) declaration gives the host storage, the ECS component, the layout
//! of the GPU buffer, the WGSL accessors and the file schema.

mod column;
mod companion;

use std::any::Any;
use std::ops::Range;

pub use column::{Column, ColumnStorage, Scalar, ScalarType};
pub use companion::Companion;

/// The name and columns of a table. Names are unique within a schedule.
#[derive(Debug, PartialEq, Eq)]
pub struct Schema {
    pub name: &'static str,
    /// The name of the struct that holds one row.
    pub row: &'static str,
    pub columns: &'static [(&'static str, ScalarType)],
}

impl Schema {
    /// Returns the bytes that one row takes in the columns before `column`.
    pub fn bytes_before(&self, column: usize) -> usize {
        self.columns[..column].iter().map(|(_, scalar)| scalar.bytes()).sum()
    }

    /// Returns the bytes that one row takes.
    pub fn row_bytes(&self) -> usize {
        self.bytes_before(self.columns.len())
    }
}

/// The first row of each event of a batch, and then the number of rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offsets(Vec<u32>);

impl Default for Offsets {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Offsets {
    #[inline]
    pub fn as_slice(&self) -> &[u32] {
        &self.0
    }

    /// Returns the rows of each event.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }

    pub(crate) fn assign(&mut self, offsets: &[u32]) {
        self.0.clear();
        self.0.extend_from_slice(offsets);
    }
}

/// What every table can do. Only the macro `table!` implements it.
///
/// A table holds a batch of events. Its columns are vectors of one length, in which each event has
/// consecutive rows.
// The methods that are not hidden are public API.
pub trait Table: Any + Send + Sync {
    #[doc(hidden)]
    fn schema(&self) -> &'static Schema;
    #[doc(hidden)]
    fn offsets(&self) -> &Offsets;
    #[doc(hidden)]
    fn offsets_mut(&mut self) -> &mut Offsets;
    #[doc(hidden)]
    fn companion(&self) -> &Companion;
    #[doc(hidden)]
    fn companion_mut(&mut self) -> &mut Companion;
    #[doc(hidden)]
    fn column(&self, index: usize) -> Column<'_>;
    #[doc(hidden)]
    fn column_mut(&mut self, index: usize) -> &mut dyn ColumnStorage;
    #[doc(hidden)]
    fn columns_mut(&mut self) -> Vec<&mut dyn ColumnStorage>;
    /// Returns a table of the same kind that has only this event.
    #[doc(hidden)]
    fn copy_of_event(&self, event: usize) -> Box<dyn Table>;

    /// Returns the number of rows in all events.
    fn rows(&self) -> usize;

    /// Returns the number of events.
    #[inline]
    fn events(&self) -> usize {
        self.offsets().0.len() - 1
    }

    /// Returns the rows of one event, which is counted from 0 in the batch.
    #[inline]
    fn event(&self, event: usize) -> Range<usize> {
        let offsets = &self.offsets().0;
        offsets[event] as usize..offsets[event + 1] as usize
    }

    /// Returns every column with its name.
    #[doc(hidden)]
    fn named_columns(&self) -> Vec<(&'static str, Column<'_>)> {
        let columns = self.schema().columns.iter().enumerate();
        columns.map(|(index, (name, _))| (*name, self.column(index))).collect()
    }

    /// Cuts every column short, or pads it with zeros. The events' offsets stay.
    #[doc(hidden)]
    fn set_rows(&mut self, rows: usize) {
        for index in 0..self.schema().columns.len() {
            self.column_mut(index).set_len(rows);
        }
    }

    /// Removes all events and keeps the memory.
    fn clear(&mut self) {
        self.set_rows(0);
        self.offsets_mut().assign(&[0]);
    }

    /// Appends a row of zeros, and returns its number.
    fn add_row(&mut self) -> usize {
        self.set_rows(self.rows() + 1);
        self.rows() - 1
    }

    /// Ends an event, which gets the rows that were pushed since the previous event ended.
    fn end_event(&mut self) {
        let rows = u32::try_from(self.rows()).expect("a batch has fewer than 2^32 rows");
        self.offsets_mut().0.push(rows);
    }

    /// Removes the rows pushed since the last event ended.
    #[doc(hidden)]
    fn discard_open_event(&mut self) {
        self.set_rows(self.offsets().0[self.events()] as usize);
    }

    /// Replaces the contents by one row of zeros for each row of `other`, in the same events.
    fn shape_like(&mut self, other: &dyn Table) {
        self.clear();
        self.reshape_like(other);
    }

    /// Gets one row for each row of `other`, and keeps whatever values it had in them.
    #[doc(hidden)]
    fn reshape_like(&mut self, other: &dyn Table) {
        self.set_rows(other.rows());
        self.offsets_mut().assign(other.offsets().as_slice());
    }

    /// Replaces the contents by `events` events, each with `rows` rows of zeros.
    fn shape_per_event(&mut self, events: usize, rows: usize) {
        self.clear();
        self.set_rows(events * rows);
        self.offsets_mut().0.extend((1..=events).map(|event| (event * rows) as u32));
    }

    /// Appends the events of another table of the same kind.
    #[doc(hidden)]
    fn append(&mut self, other: &dyn Table) {
        assert_eq!(self.schema().name, other.schema().name);
        let first = self.rows() as u32;
        for index in 0..self.schema().columns.len() {
            self.column_mut(index).extend_from_bytes(other.column(index).bytes());
        }
        self.offsets_mut().0.extend(other.offsets().0[1..].iter().map(|end| first + end));
    }
}

/// Declares a table, its name in kernels and files, and the type of one of its rows.
///
/// ```
/// use helixa_core::table::Table;
/// helixa_core::table! {
///     /// Pairs of hits.
///     pub struct Edges("edges") of Edge { from: u32, to: u32, length: f32 }
/// }
/// let mut edges = Edges::default();
/// edges.push(Edge { from: 0, to: 1, length: 2.5 });
/// edges.end_event();
/// assert_eq!(edges.length[edges.event(0)], [2.5]);
/// ```
///
/// With `of use Edge`, the rows have a type that exists already, and whose fields are the columns.
#[macro_export]
macro_rules! table {
    ($(#[$meta:meta])* $vis:vis struct $table:ident($name:literal) of $row:ident {
        $($(#[$column_meta:meta])* $column:ident: $type:ty),+ $(,)?
    }) => {
        #[doc = concat!("One row of [`", stringify!($table), "`].")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        $vis struct $row { $($(#[$column_meta])* pub $column: $type),+ }

        $crate::table! {
            $(#[$meta])* $vis struct $table($name) of use $row { $($(#[$column_meta])* $column: $type),+ }
        }
    };
    ($(#[$meta:meta])* $vis:vis struct $table:ident($name:literal) of use $row:ident {
        $($(#[$column_meta:meta])* $column:ident: $type:ty),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        $vis struct $table {
            offsets: $crate::table::Offsets,
            __companion: $crate::table::Companion,
            $($(#[$column_meta])* pub $column: Vec<$type>),+
        }

        // Few tables need all of these.
        #[allow(dead_code)]
        impl $table {
            /// Appends a row.
            #[inline]
            pub fn push(&mut self, row: $row) {
                $(self.$column.push(row.$column);)+
            }

            /// Returns the values of a row.
            #[inline]
            pub fn row(&self, index: usize) -> $row {
                $row { $($column: self.$column[index]),+ }
            }

            /// Replaces a row.
            #[inline]
            pub fn set(&mut self, index: usize, row: $row) {
                $(self.$column[index] = row.$column;)+
            }
        }

        /// Collects rows into a table of one event.
        impl FromIterator<$row> for $table {
            fn from_iter<I: IntoIterator<Item = $row>>(rows: I) -> Self {
                let mut table = Self::default();
                rows.into_iter().for_each(|row| table.push(row));
                $crate::table::Table::end_event(&mut table);
                table
            }
        }

        impl $crate::bevy_ecs::component::Component for $table {
            const STORAGE_TYPE: $crate::bevy_ecs::component::StorageType =
                $crate::bevy_ecs::component::StorageType::Table;
            type Mutability = $crate::bevy_ecs::component::Mutable;
        }

        impl $crate::table::Table for $table {
            fn schema(&self) -> &'static $crate::table::Schema {
                &$crate::table::Schema {
                    name: $name,
                    row: stringify!($row),
                    columns: &[$((stringify!($column), <$type as $crate::table::Scalar>::TYPE)),+],
                }
            }

            #[inline]
            fn offsets(&self) -> &$crate::table::Offsets {
                &self.offsets
            }

            fn offsets_mut(&mut self) -> &mut $crate::table::Offsets {
                &mut self.offsets
            }

            fn companion(&self) -> &$crate::table::Companion {
                &self.__companion
            }

            fn companion_mut(&mut self) -> &mut $crate::table::Companion {
                &mut self.__companion
            }

            fn column(&self, index: usize) -> $crate::table::Column<'_> {
                [$($crate::table::Scalar::column(&self.$column)),+][index]
            }

            fn column_mut(&mut self, index: usize) -> &mut dyn $crate::table::ColumnStorage {
                let columns = [$(&mut self.$column as &mut dyn $crate::table::ColumnStorage),+];
                columns.into_iter().nth(index).expect("the column is in the schema")
            }

            fn columns_mut(&mut self) -> Vec<&mut dyn $crate::table::ColumnStorage> {
                vec![$(&mut self.$column),+]
            }

            fn copy_of_event(&self, event: usize) -> Box<dyn $crate::table::Table> {
                let rows = $crate::table::Table::event(self, event);
                let mut copy = Self { $($column: self.$column[rows.clone()].to_vec(),)+ ..Self::default() };
                $crate::table::Table::end_event(&mut copy);
                Box::new(copy)
            }

            #[inline]
            fn rows(&self) -> usize {
                [$(self.$column.len()),+][0]
            }
        }
    };
}
