fn cluster_keys(hit: u32) {
    let grid = row_grids_row(place_of(hit, tpc_hits_event(hit)));
    let bin = bin_at(grid, vec2(tpc_hits_y(hit), tpc_hits_z(hit)));
    set_cluster_keys_bin(hit, grid.first_bin + bin.y * grid.bins_y + bin.x);
    set_cluster_keys_key(hit, 0u);
}
