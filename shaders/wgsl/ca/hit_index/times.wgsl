// The twin of `Points::timed`.

#import physics/time_of_flight.rs

fn timed_point(point: u32) -> TimedHit {
    let time = hit_times_row(points_source(point));
    return TimedHit(vec3(points_x(point), points_y(point), points_z(point)), time.t, time.sigma_t * time.sigma_t);
}
