//! What an input gives a chain for one event.

use std::any::Any;

use helixa_core::hits::Hits;
use helixa_core::table::Table;
use helixa_io::events::given::Joined;
use helixa_sim::truth::Truth;

/// Its tables may be of any type, so that the code which runs a chain is compiled once for all kinds of input.
pub struct ChainInput {
    tables: Vec<Box<dyn Table>>,
    /// It only labels exported rows. No stage sees it.
    truth: Option<Truth>,
}

impl ChainInput {
    pub fn new(table: impl Table, truth: Option<Truth>) -> Self {
        Self { tables: vec![Box::new(table)], truth }
    }

    /// Hits with the user's seeds or candidates.
    pub fn joined(joined: Joined) -> Self {
        let mut input = Self::new(joined.hits, None);
        input.tables.extend(joined.given);
        input
    }

    pub fn tables(&self) -> impl Iterator<Item = &dyn Table> {
        self.tables.iter().map(|table| &**table)
    }

    /// `None` unless the chain starts from hits on layers.
    pub fn hits(&self) -> Option<&Hits> {
        self.tables().find_map(|table| (table as &dyn Any).downcast_ref())
    }

    pub fn truth(&self) -> Option<&Truth> {
        self.truth.as_ref()
    }
}
