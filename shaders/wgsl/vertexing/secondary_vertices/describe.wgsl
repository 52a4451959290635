// The twin of `compute` in systems/src/vertexing/secondary_vertices/cpu.rs.

#import vertexing/first_hit.wgsl
#import vertexing/perigee.rs
#import vertexing/perigee.wgsl

#kernel DESCRIBE
fn describe_track(row: u32) {
    let event = tracks_event(row);
    let is_crowded = tracks_end(event) - tracks_begin(event) > given.cuts.max_tracks;
    if (is_crowded && row == tracks_begin(event)) { add_note(event, given.cuts.too_many_tracks); }
    let hit = hits_begin(event) + track_hits_hit(first_hit_of(row, event));
    let position = vec3(hits_x(hit) - given.beam.x, hits_y(hit) - given.beam.y, 0.0);
    let impact = track_impacts_row(row);
    let apartness = impact.ip_d0 * impact.ip_d0 / impact.var_ip_d0 + impact.ip_z0 * impact.ip_z0 / impact.var_ip_z0;
    set_decay_tracks_apartness(row, select(apartness, -1.0, is_crowded || !is_finite(apartness)));
    set_decay_tracks_first_arc(row, approach(perigee_of(row), position).arc);
}
