// Finds the connected components of the cells. The CPU twin is in systems/src/cells/connect.rs.
//
// A cluster is a tree in which each cell points to an earlier one. Whatever the order of the lanes, its root is
// therefore its first cell.

#import cells/fired.wgsl
#import cells/neighbours.rs

fn is_masked(row: u32) -> bool {
    let cell = vec2(FiredCells_module_of(row), FiredCells_key_of(row));
    var low = 0u;
    var high = given.mask.cells;
    while (low < high) {
        let middle = (low + high) >> 1u;
        let other = vec2(masked_cells_module_row(middle), masked_cells_key(middle));
        if (other.x < cell.x || (other.x == cell.x && other.y < cell.y)) { low = middle + 1u; } else { high = middle; }
    }
    return low < given.mask.cells && masked_cells_module_row(low) == cell.x && masked_cells_key(low) == cell.y;
}

#kernel START_CELLS
fn start_cell(row: u32) {
    set_cell_links_root(row, select(row, NONE, is_masked(row)));
    set_cell_links_last(row, row);
}

// Each cell on the way is pointed to its grandparent, which keeps the trees of a large cluster flat.
fn root_of_cell(start: u32) -> u32 {
    var row = start;
    var parent = cell_links_root(row);
    while (parent != row) {
        let grandparent = cell_links_root(parent);
        if (grandparent != parent) { atomicMin(&cell_links_words[cell_links_root_at(row)], grandparent); }
        row = parent;
        parent = grandparent;
    }
    return row;
}

fn CellForest_join(row: u32, earlier: u32) {
    if (cell_links_root(earlier) == NONE) { return; }
    var roots = vec2(root_of_cell(row), root_of_cell(earlier));
    while (roots.x != roots.y) {
        let first = min(roots.x, roots.y);
        // Another lane may have given the later root a parent meanwhile, which must then be joined too.
        let its_parent = atomicMin(&cell_links_words[cell_links_root_at(max(roots.x, roots.y))], first);
        roots = vec2(root_of_cell(first), root_of_cell(its_parent));
    }
}

#kernel JOIN_CELLS
fn join_cell(row: u32) {
    if (cell_links_root(row) == NONE) { return; }
    let event = fired_cells_event(row);
    let begin = fired_cells_begin(event);
    if (is_repeat(given.rule.time_window, begin, row)) { add_note(event, given.mask.repeat_note); }
    join_neighbours(given.rule, begin, row);
}

#kernel SETTLE_CELLS
fn settle_cell(row: u32) {
    var root = cell_links_root(row);
    if (root != NONE && root != row) {
        root = root_of_cell(root);
        atomicMin(&cell_links_words[cell_links_root_at(row)], root);
        atomicMax(&cell_links_words[cell_links_last_at(root)], row);
    }
    set_cell_links_is_first(row, u32(root == row));
}
