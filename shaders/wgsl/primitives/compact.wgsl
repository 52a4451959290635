fn compact(row: u32) {
    if (parent_get(given.scan.count, row) != 0u) {
        child_set(given.scan.source, parent_get(given.scan.first, row), row);
    }
}
