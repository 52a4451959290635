// The row of the grids that a hit belongs to.
fn place_of(hit: u32, event: u32) -> u32 {
    return (event * 2u * given.chamber.sectors_per_side + tpc_hits_sector(hit)) * given.chamber.rows + tpc_hits_row_(hit);
}
