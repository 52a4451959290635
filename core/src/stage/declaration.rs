//! What a stage declares, with its types erased.

use super::Stage;
use super::table_set::{Access, TableInfo};
use crate::Result;
use crate::audit::Step;
use crate::export::{self, Export};
use crate::hits::Hits;
use crate::schedule::{self, Plugin, Role};

/// All that a stage says about itself before it is built.
pub(super) struct Declaration {
    pub name: &'static str,
    role: Role,
    pub reads: Vec<TableInfo>,
    pub writes: Vec<TableInfo>,
    pub exports: Vec<Export>,
    pub cuts: &'static [&'static Step],
}

impl Declaration {
    pub fn of<S: Stage>() -> Self {
        let (reads, writes) = (S::Reads::listed(), S::Writes::listed());
        Self { name: S::NAME, role: S::ROLE, reads, writes, exports: S::exports(), cuts: S::cuts() }
    }

    /// Lets `--keep` write every table that has no file yet.
    pub fn export_the_rest(&mut self) {
        for schema in self.writes.iter().map(|table| table.schema) {
            let is_exported = self.exports.iter().any(|export| export.rows == schema.name);
            if !is_exported && export::of_result(schema.name).is_none() {
                self.exports.push(Export::of_schema(schema));
            }
        }
    }

    /// `add_system` makes the stage, and adds its system to the schedule.
    pub fn into_plugin(self, add_system: Box<AddSystem>) -> Plugin {
        let names = |tables: &[TableInfo]| tables.iter().map(|table| table.schema.name).collect::<Vec<_>>();
        let (reads, writes) = (names(&self.reads), names(&self.writes));
        let results = writes.iter().filter_map(|table| export::of_result(table));
        let exports = results.chain(self.exports.iter().cloned()).collect();
        let (name, role) = (self.name, self.role);
        let mut plugin = Plugin::new(name, move |setup| {
            if let Some(audit) = setup.audit() {
                audit.declare(self.cuts);
            }
            add_system(&self, setup)?;
            self.register_tables(setup).map_err(|error| error.at(format!("stage `{name}`")))
        });
        (plugin.role, plugin.read_tables, plugin.written_tables, plugin.exports) = (role, reads, writes, exports);
        plugin
    }

    fn register_tables(&self, setup: &mut schedule::Setup) -> Result<()> {
        if self.reads.iter().any(|table| table.schema.name == "hits" && !table.is_optional) {
            setup.input::<Hits>()?;
        }
        let optional = self.reads.iter().filter(|table| table.is_optional);
        self.writes.iter().chain(optional).try_for_each(|table| (table.register)(setup))
    }
}

type AddSystem = dyn Fn(&Declaration, &mut schedule::Setup) -> Result<()> + Send + Sync;
