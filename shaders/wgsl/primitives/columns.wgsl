// Kernels that serve any table, whose columns they address by number.

#kernel FILL
fn fill_column(row: u32) {
    filled_set(given.fill.column, row, given.fill.value);
}

#kernel COMPACT
fn compact(row: u32) {
    // A row that is kept writes its own number to the row that the scan gave it.
    if (parent_get(given.scan.count, row) != 0u) {
        child_set(given.scan.source, parent_get(given.scan.first, row), row);
    }
}
