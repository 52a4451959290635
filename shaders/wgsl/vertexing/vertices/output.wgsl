// The twin of systems/src/vertexing/vertices/output.rs.

#import vertexing/point_fit.rs
#import vertexing/points.wgsl

#kernel WRITE
fn write_vertex(row: u32) {
    if (vertex_fits_is_vertex(row) == 0u) { return; }
    let fit = vertex_fits_row(row);
    let vertex_id = fit.output_row - vertices_begin(sorted_tracks_event(row));
    set_vertices(fit.output_row, Vertex(vertex_id, 0u, fit.z, fit.weight, fit.chi2, fit.ndof, fit.sum_pt2));
    if (has_fitted_points) {
        let point = fitted_points_row(row);
        set_vertex_points(fit.output_row, VertexPoint(
            point.x, point.y, point.var_x, point.var_y, point.cov_xy, point.cov_xz, point.cov_yz, point.t, point.var_t,
        ));
    } else {
        set_vertex_points(fit.output_row, as_row(on_beam_line(given.beam, fit.z), 0.0, given.beam.var_t));
    }
}

#kernel RANK
fn rank_vertex(row: u32) {
    let event = vertices_event(row);
    let sum_pt2 = vertices_sum_pt2(row);
    var rank = 0u;
    for (var other = vertices_begin(event); other < vertices_end(event); other++) {
        rank += u32(vertices_sum_pt2(other) > sum_pt2 || (vertices_sum_pt2(other) == sum_pt2 && other < row));
    }
    set_vertices_rank(row, rank);
}

#kernel ASSIGN
fn assign_track(row: u32) {
    let vertex = sorted_tracks_vertex(row);
    if (vertex == NONE) { return; }
    let vertex_id = vertices_vertex_id(vertex_fits_output_row(vertex));
    set_track_vertices_vertex_id(sorted_tracks_source(row), i32(vertex_id));
}
