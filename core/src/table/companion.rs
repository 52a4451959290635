//! Optional columns that travel with a table of input.

use std::fmt;
use std::sync::Arc;

use super::Table;

/// A table with a row for each row of its owner, such as the times of hits. A slot that gets the owner as input gets
/// this too, so no code between a reader and a slot need know of it.
#[derive(Clone, Default)]
pub struct Companion(Option<Arc<dyn Table>>);

impl Companion {
    pub fn of(table: impl Table) -> Self {
        Self(Some(Arc::new(table)))
    }

    pub fn table(&self) -> Option<&dyn Table> {
        self.0.as_deref()
    }

    fn bytes(&self) -> Option<Vec<&[u8]>> {
        Some(self.table()?.named_columns().into_iter().map(|(_, column)| column.bytes()).collect())
    }
}

impl PartialEq for Companion {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl fmt::Debug for Companion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table().map(|table| table.schema().name).fmt(out)
    }
}
