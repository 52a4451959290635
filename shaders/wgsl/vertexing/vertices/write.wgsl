// The twin of vertices/output.rs.

#kernel WRITE
fn write_vertex(row: u32) {
    if (sites_is_vertex(row) == 0u) { return; }
    let site = sites_row(row);
    let vertex_id = site.place - vertices_begin(line_event(row));
    set_vertices(site.place, Vertex(vertex_id, 0u, site.z, site.weight, site.chi2, site.ndof, site.sum_pt2));
}

#kernel RANK
fn rank_vertex(row: u32) {
    let event = vertices_event(row);
    let own = vertices_sum_pt2(row);
    var rank = 0u;
    for (var other = vertices_begin(event); other < vertices_end(event); other++) {
        rank += u32(vertices_sum_pt2(other) > own || (vertices_sum_pt2(other) == own && other < row));
    }
    set_vertices_rank(row, rank);
}

#kernel ASSIGN
fn assign_track(row: u32) {
    let home = line_vertex(row);
    if (home == NONE) { return; }
    set_track_vertices_vertex_id(line_source(row), i32(vertices_vertex_id(sites_place(home))));
}
