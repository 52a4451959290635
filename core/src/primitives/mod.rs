//! Scan, compaction, sort and rationing, each as kernels and as their CPU twin.

mod ration;
mod scan;
mod sort;

pub use ration::Ration;
pub use scan::{Limit, compact_on_cpu, scan_on_cpu};
pub use sort::{ordered_bits, sort_on_cpu, sort_rationed_on_cpu};

use crate::table::Table;

/// Returns the position of a 32-bit column, for kernels that serve every table.
fn column_index(table: &dyn Table, name: &str) -> u32 {
    let schema = table.schema();
    let index = schema.columns.iter().position(|(column, _)| *column == name);
    let index = index.unwrap_or_else(|| panic!("table `{}` has no column `{name}`", schema.name));
    assert!(
        schema.columns[..=index].iter().all(|(_, scalar)| scalar.bytes() == 4),
        "`{name}` must follow 32-bit columns"
    );
    index as u32
}
