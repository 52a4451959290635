// The twin of `fit_points` in systems/src/vertexing/vertices/adaptive/mod.rs.

#import vertexing/perigee.rs
#import vertexing/perigee.wgsl
#import vertexing/point_fit.rs
#import vertexing/points.wgsl
#import vertexing/vertices/lane_groups.wgsl

// The first row of the event, and the rows after its last track and after its last vertex.
var<workgroup> fitted_rows: vec3<u32>;
// This lane's part of the vertex that is being fitted.
var<private> own_task: LaneTask;

fn Members_sums_at(point: vec3<f32>, spread: f32) -> PointSums {
    var sums = PointSums();
    for (var track = own_task.tracks.x; track < own_task.tracks.y; track++) {
        if (sorted_tracks_vertex(track) != own_task.vertex) { continue; }
        let near = approach(perigee_of(sorted_tracks_source(track)), point);
        sums = with_track(sums, near, mixture_probability(track) * mixture_probability(track) * outlier_weight(near, spread));
    }
    let matrix = sum_over_group(own_task, vec4(sums.information.diagonal, 0.0), vec4(sums.information.mixed, 0.0));
    let rest = sum_over_group(own_task, vec4(sums.gradient, sums.chi2), vec4(0.0))[0];
    return PointSums(Symmetric(matrix[0].xyz, matrix[1].xyz), rest.xyz, rest.w);
}

fn fit_point() {
    let fit = vertex_fits_row(own_task.vertex);
    var fitted = FittedPoint();
    if (has_tracks) { fitted = fit_primary(given.beam, fit.z); }
    if (!own_task.is_writer || fit.is_vertex == 0u) { return; }
    if (has_converged(fitted)) {
        set_vertex_fits_z(own_task.vertex, fitted.position.z);
        set_vertex_fits_weight(own_task.vertex, 1.0 / (fitted.covariance.diagonal.z * max(fit.chi2 / f32(max(fit.ndof, 1u)), 1.0)));
    } else {
        fitted = on_beam_line(given.beam, fit.z);
    }
    let point = as_row(fitted, mixture_t(own_task.vertex), mixture_var_t(own_task.vertex));
    set_fitted_points(own_task.vertex, PointOfFit(
        point.x, point.y, point.var_x, point.var_y, point.cov_xy, point.cov_xz, point.cov_yz, point.t, point.var_t,
    ));
}

#kernel FIT_POINTS
fn fit_points(group: u32, lane: u32) {
    let share = share_of(group);
    if (lane == 0u) {
        let first = sorted_tracks_begin(share.event);
        fitted_rows = vec3(first, sorted_tracks_end(share.event), first);
        if (fitted_rows.y > first) { fitted_rows.z += mixture_count(first); }
    }
    let rows = workgroupUniformLoad(&fitted_rows);
    let at_once = vertices_at_once(rows.xy);
    for (var first = rows.x + share.part * at_once; first < rows.z; first += share.parts * at_once) {
        let count = min(rows.z - first, at_once);
        var tracks = vec2(0u);
        if (lane < count && vertex_fits_is_vertex(first + lane) != 0u) {
            tracks = vec2(vertex_fits_from_row(first + lane), vertex_fits_to_row(first + lane));
        }
        own_task = form_lane_groups(first, count, tracks, lane);
        fit_point();
    }
}
