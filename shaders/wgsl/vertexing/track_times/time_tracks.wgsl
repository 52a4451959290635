// The twin of systems/src/vertexing/track_times/mod.rs.

#import physics/time_of_flight.rs
#import vertexing/first_hit.wgsl
#import vertexing/perigee.rs
#import vertexing/perigee.wgsl
#import vertexing/track_times/fit.rs

// The track's first row of `track_hits`, and its event's first row of `hits`.
var<private> first_of_track: u32;
var<private> first_of_event: u32;

fn TimedTrack_length_error(place: u32) -> f32 {
    return hits_sigma_v(first_of_event + track_hits_hit(first_of_track + place));
}

fn TimedTrack_hit(place: u32) -> TimedHit {
    let hit = first_of_event + track_hits_hit(first_of_track + place);
    let position = vec3(hits_x(hit) - given.beam.x, hits_y(hit) - given.beam.y, hits_z(hit));
    return TimedHit(position, hit_times_t(hit), time_variance(hit_times_sigma_t(hit), hits_sigma_v(hit)));
}

#kernel TIME_TRACKS
fn time_track(row: u32) {
    let event = tracks_event(row);
    first_of_track = first_hit_of(row, event);
    first_of_event = hits_begin(event);
    let track = perigee_of(row);
    let path = TimedPath(first_hit_of(row + 1u, event) - first_of_track, start_of(track), track.curvature, 0.0, 0.0, 0.0);
    let time = fit_time(path, 1.0 / momentum_of(track), relative_momentum_error(track), given.beam.var_t);
    let each = time.of_masses;
    set_track_times(row, TrackTime(
        time.t0, time.var_t0, time.mass, each.x, each.y, each.z, time.var_of_each, time.shares.y, time.shares.z,
    ));
}
