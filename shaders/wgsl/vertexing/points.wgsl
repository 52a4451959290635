// The twins of `as_row` and `primary_at` in systems/src/vertexing/points.rs.

#import vertexing/point_fit.rs

fn as_row(fitted: FittedPoint, t: f32, var_t: f32) -> VertexPoint {
    let place = fitted.position.xy + vec2(given.beam.x, given.beam.y);
    let variances = fitted.covariance.diagonal;
    let mixed = fitted.covariance.mixed;
    return VertexPoint(place.x, place.y, variances.x, variances.y, mixed.x, mixed.y, mixed.z, t, var_t);
}

fn primary_at(row: u32) -> FittedPoint {
    let point = vertex_points_row(row);
    let variances = vec3(point.var_x, point.var_y, 1.0 / vertices_weight(row));
    let covariance = Symmetric(variances, vec3(point.cov_xy, point.cov_xz, point.cov_yz));
    return FittedPoint(vec3(point.x - given.beam.x, point.y - given.beam.y, vertices_z(row)), covariance, 0.0);
}
