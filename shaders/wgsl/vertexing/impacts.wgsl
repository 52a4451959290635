// The twin of systems/src/vertexing/impacts.rs.

#import vertexing/impact.rs
#import vertexing/perigee.wgsl
#import vertexing/point_fit.rs
#import vertexing/points.wgsl

fn vertex_for(row: u32, event: u32) -> u32 {
    if (track_vertices_vertex_id(row) >= 0) { return vertices_begin(event) + u32(track_vertices_vertex_id(row)); }
    var best = NONE;
    var most = 0.0;
    for (var vertex = vertices_begin(event); vertex < vertices_end(event); vertex++) {
        let suits = affinity(track_list_z0(row) - vertices_z(vertex), track_list_var_z0(row), f32(vertices_ndof(vertex) + 1u));
        if (suits > most) {
            best = vertex;
            most = suits;
        }
    }
    return best;
}

#kernel IMPACTS
fn find_impact(row: u32) {
    let event = track_impacts_event(row);
    let vertex = vertex_for(row, event);
    var point = on_beam_line(given.beam, track_list_z0(row));
    if (vertex != NONE) { point = primary_at(vertex); }
    let impact = impact_on(perigee_of(row), point);
    let vertex_id = select(i32(vertex - vertices_begin(event)), -1, vertex == NONE);
    set_track_impacts(row, TrackImpact(vertex_id, impact.d0, impact.z0, impact.var_d0, impact.var_z0));
}
