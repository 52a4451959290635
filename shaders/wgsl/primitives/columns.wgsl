#kernel FILL
fn fill_column(row: u32) {
    filled_set(given.fill.column, row, given.fill.value);
}

#kernel COMPACT
fn compact(row: u32) {
    if (parent_get(given.scan.count, row) != 0u) {
        child_set(given.scan.source, parent_get(given.scan.first, row), row);
    }
}
