fn note_point_of_hit(point: u32) {
    set_hit_points_point(points_source(point), point);
}
