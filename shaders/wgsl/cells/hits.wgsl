// Makes a hit of each cluster. The CPU twin is in systems/src/cells/hits.rs.

#import cells/fired.wgsl
#import cells/measure.rs
#import cells/neighbours.rs

// The cells are added in their order, so the sums are the same in every run.
#kernel MAKE_HITS
fn make_hit(row: u32) {
    let first = cell_clusters_source(row);
    let module_row = FiredCells_module_of(first);
    let plane = modules_row(module_row);
    let sensor = given.sensors[plane.layer];
    var sums = start_cluster(FiredCells_key_of(first));
    let last = cell_links_last(first);
    for (var cell = first; cell <= last; cell++) {
        if (cell_links_root(cell) == first && !is_repeat(given.rule.time_window, first, cell)) {
            sums = with_cell(sums, FiredCells_key_of(cell), fired_cells_charge(cell), sensor.charge_offset);
        }
    }
    let u = measure_u(sums, sensor, plane.half_u);
    let v = measure_v(sums, sensor, plane.half_v);
    let along_u = vec3(plane.u_x, plane.u_y, plane.u_z) * u.position;
    let along_v = vec3(plane.v_x, plane.v_y, plane.v_z) * v.position;
    let at = vec3(plane.center_x, plane.center_y, plane.center_z) + (along_u + along_v);
    let errors = vec2(widened_by_alignment(u.error, sensor), widened_by_alignment(v.error, sensor));
    set_hits(row, Hit(at.x, at.y, at.z, errors.x, errors.y, module_row, plane.layer, v.size));
    set_cluster_shapes(row, ClusterShape(u.error, v.error, u.size, sums.cells, sums.charge));
}

#kernel TIME_HITS
fn time_hit(row: u32) {
    let first = cell_clusters_source(row);
    var earliest = cell_times_t(first);
    let last = cell_links_last(first);
    for (var cell = first + 1u; cell <= last; cell++) {
        if (cell_links_root(cell) == first) { earliest = min(earliest, cell_times_t(cell)); }
    }
    set_hit_times(row, HitTime(earliest, given.sensors[hits_layer(row)].sigma_t));
}
