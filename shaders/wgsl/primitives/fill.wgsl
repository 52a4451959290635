fn fill_column(row: u32) {
    filled_set(given.fill.column, row, given.fill.value);
}
