fn pack_cluster(row: u32) {
    let hit = clusters_source(row);
    let event = tpc_hits_event(hit);
    let place = place_of(hit, event);
    let grid = row_grids_row(place);
    let offset = vec2(tpc_hits_y(hit) - grid.low_y, tpc_hits_z(hit) - grid.low_z);
    let steps = (vec2<u32>(offset * (2.0 * vec2(grid.steps_per_y, grid.steps_per_z))) + 1u) / 2u;
    set_clusters(row, Cluster(hit - tpc_hits_begin(event), place, steps.x | (steps.y << 16u)));
}
