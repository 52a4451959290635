//! How the work of seeding is shared out.

/// The hits of one cell of the grid have together the tries of this number of hits.
const FULL_SHARES_PER_CELL: u32 = 100;

/// The tries of each hit in a cell of this size. So a region that explodes keeps the best seeds that it finds early, and
/// cannot use up the work of the whole event.
#[inline(always)]
pub fn tries_for_each(max_tries: u32, cell_size: u32) -> u32 {
    if cell_size <= FULL_SHARES_PER_CELL {
        return max_tries;
    }
    max_tries / cell_size * FULL_SHARES_PER_CELL
}
